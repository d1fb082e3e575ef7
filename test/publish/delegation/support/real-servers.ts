import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  BIND_ADDRESS,
  configureUnbound,
  UNBOUND_ADDRESS,
  type UnboundOptions,
} from '../../../../local-playground/lab/name-servers.ts';
import { program } from '../../../../local-playground/lab/programs.ts';
import type { Endpoint } from '../../../../src/model/kinds/dns-endpoint.ts';
import type { Network } from './network.ts';

export const PARENT = BIND_ADDRESS;
export const RESOLVER = UNBOUND_ADDRESS;

export function writeFiles(folder: string, files: Record<string, string>): void {
  mkdirSync(folder, { recursive: true });
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
}

/** A zone file for example.com, with these further lines. */
export function parentZoneFile(records: readonly string[]): string {
  return ['$TTL 60', '@ SOA ns hostmaster 1 60 60 600 1', '@ NS ns', `ns A ${PARENT}`, ...records, ''].join('\n');
}

/** Writes a configuration that serves each zone from the file of its name in `folder`, and returns BIND's arguments. */
export function configureBind(folder: string, zones: readonly string[], { host = PARENT, port = 53 } = {}): string[] {
  writeFiles(folder, {
    'named.conf': `
      options {
        directory "${folder}"; pid-file none; session-keyfile none;
        listen-on port ${port} { ${host}; }; listen-on-v6 { none; };
        recursion no; dnssec-validation no; notify no;
      };
      controls { };
      ${zones.map((zone) => `zone "${zone}" { type primary; file "${zone}"; };`).join('\n')}`,
  });
  return ['-g', '-4', '-n', '1', '-c', join(folder, 'named.conf')];
}

/** BIND as the server of example.com, holding the records of these DNSEndpoint entries. */
export function startBind(network: Network, folder: string, endpoints: readonly Endpoint[]) {
  const records = endpoints.flatMap(({ dnsName, recordTTL, recordType, targets }) =>
    targets.map((target) => `${dnsName}. ${recordTTL} ${recordType} ${target}${recordType === 'NS' ? '.' : ''}`),
  );
  writeFiles(folder, { 'example.com': parentZoneFile(records) });
  return serveParent(network, folder);
}

/** BIND, serving the file example.com in `folder`. */
export async function serveParent(network: Network, folder: string) {
  // BIND listens only on addresses that an interface has.
  await network.run('ip', 'address', 'add', `${PARENT}/32`, 'dev', 'lo');
  return network.start({
    name: 'BIND',
    command: program('named'),
    args: configureBind(folder, ['example.com']),
    isReady: async () => (await network.dig(PARENT, 'example.com', 'SOA')).length > 0,
  });
}

export function startUnbound(network: Network, folder: string, options: UnboundOptions = {}) {
  return network.start({
    name: 'Unbound',
    command: program('unbound'),
    args: configureUnbound(folder, options),
    isReady: async () => (await network.dig(options.address ?? RESOLVER, 'example.com', 'SOA')).length > 0,
  });
}
