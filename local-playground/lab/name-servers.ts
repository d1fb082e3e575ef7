// BIND and Unbound on port 53, which is the only port that a delegation can lead to. Run them under isolated.sh.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { dig } from './dns.ts';
import type { Lab } from './lab.ts';
import { isIsolated } from './neighbours.ts';
import { PARENT_ZONE } from './objects.ts';
import { LabProcess } from './process.ts';
import { program } from './programs.ts';

/** Not 127.0.0.1, which k8gb-lite takes for its own test mode. */
export const BIND_ADDRESS = '127.53.0.1';
export const UNBOUND_ADDRESS = '127.53.0.2';

/** The zone-file lines that delegate the zone to these clusters, given as tag and name server's address. */
export function delegationTo(clusters: Readonly<Record<string, string>>): string[] {
  return Object.entries(clusters).flatMap(([tag, address]) => [
    `cloud NS gslb-ns-${tag}-cloud`,
    `gslb-ns-${tag}-cloud A ${address}`,
  ]);
}

/** BIND as the parent zone's server, with these zone-file lines. It allows unsigned updates and transfers. */
export function startParentBind(lab: Lab, records: readonly string[] = []): Promise<LabProcess> {
  if (!isIsolated()) throw new Error('BIND on port 53 runs only under local-playground/lab/isolated.sh');
  // BIND listens only on addresses that an interface has.
  execFileSync(program('ip'), ['address', 'replace', `${BIND_ADDRESS}/32`, 'dev', 'lo']);
  const folder = mkdtempSync(join(lab.directory, 'bind-'));
  const apex = ['$TTL 30', '@ SOA ns hostmaster 1 60 60 600 1', '@ NS ns', `ns A ${BIND_ADDRESS}`];
  writeFileSync(join(folder, 'zone'), [...apex, ...records, ''].join('\n'));
  writeFileSync(
    join(folder, 'named.conf'),
    `options {
      directory "${folder}"; pid-file none; session-keyfile none;
      listen-on { ${BIND_ADDRESS}; }; listen-on-v6 { none; };
      recursion no; dnssec-validation no; notify no;
    };
    controls { };
    zone "${PARENT_ZONE}" { type primary; file "zone"; allow-update { 127/8; }; allow-transfer { 127/8; }; };`,
  );
  return start(lab, 'named', ['-g', '-4', '-n', '1', '-c', join(folder, 'named.conf')], BIND_ADDRESS);
}

/** Every record that BIND holds, as `name type data`. */
export function parentRecords(): string[] {
  const args = ['-r', `@${BIND_ADDRESS}`, PARENT_ZONE, 'AXFR', '+noall', '+answer', '+nottlid', '+noclass', '+onesoa'];
  const lines = execFileSync(program('dig'), args, { encoding: 'utf8' }).trim().split('\n');
  return lines.map((line) => line.replace(/\s+/g, ' ')).sort();
}

export type UnboundOptions = {
  readonly address?: string;
  readonly minTtl?: number;
  /** A file with the parent's DNSKEY or DS. With one, Unbound validates, and answers from cached denials (RFC 8198). */
  readonly trustAnchor?: string;
};

/**
 * Writes a configuration into `folder`, and returns Unbound's arguments. As a client's resolver, it is told only where
 * the parent is, and follows the delegation from there.
 */
export function configureUnbound(folder: string, options: UnboundOptions = {}): string[] {
  const { address = UNBOUND_ADDRESS, minTtl = 0, trustAnchor } = options;
  const file = join(folder, 'unbound.conf');
  mkdirSync(folder, { recursive: true });
  writeFileSync(
    file,
    `server:
      interface: ${address}
      cache-min-ttl: ${minTtl}
      directory: "${folder}"
      username: ""
      chroot: ""
      pidfile: ""
      use-syslog: no
      do-ip6: no
      do-not-query-localhost: no
      qname-minimisation: yes
      rrset-roundrobin: yes
      module-config: "${trustAnchor ? 'validator iterator' : 'iterator'}"
      trust-anchor-file: "${trustAnchor ?? ''}"
      trust-anchor-signaling: no
      aggressive-nsec: yes
      val-log-level: 2
    stub-zone:
      name: "${PARENT_ZONE}"
      stub-addr: ${BIND_ADDRESS}
    `,
  );
  return ['-d', '-c', file];
}

export function startResolver(lab: Lab): Promise<LabProcess> {
  return start(lab, 'unbound', configureUnbound(mkdtempSync(join(lab.directory, 'unbound-'))), UNBOUND_ADDRESS);
}

function start(lab: Lab, name: string, args: readonly string[], host: string): Promise<LabProcess> {
  const isReady = async () => (await dig(53, `ns.${PARENT_ZONE}`, { host, timeoutMs: 500 })).addresses.length > 0;
  return lab.own(new LabProcess({ name, command: program(name), args, isReady })).start();
}
