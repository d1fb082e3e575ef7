import { relative } from 'node:path';
import { printLine } from '../src/cli/output.ts';
import { FAILOVER_HOST, NEAREST_HOST, WEIGHTED_HOST } from './examples.ts';
import { CLI } from './lab/controller.ts';
import { ZONE } from './lab/objects.ts';
import { findProgram, REPOSITORY } from './lab/programs.ts';
import { optionsFor } from './lab/site.ts';
import { CLIENTS } from './places.ts';
import { type Playground, TAGS } from './playground.ts';

/** Commands to paste into another terminal, each alone on its line. */
export function printGuide({ sites, nameServers, parentPort, httpPort, fleet }: Playground): void {
  const { apiServer, folder, address } = sites.eu;
  const fronted = TAGS.find((tag) => nameServers[tag].viaCoreDns);

  printLine();
  printLine('Give orders in us, and list them:', 'dim');
  const inUs = optionsFor(sites.us, fleet.controller('us')).map(shortPath).join(' ');
  const command = `node ${shortPath(CLI)}`;
  printLine(`${command} drain ${FAILOVER_HOST} --cluster eu --for 1m ${inUs}`);
  printLine(`${command} shift ${WEIGHTED_HOST} eu:10,us:90 --over 30s --for 1m ${inUs}`);
  printLine(`${command} orders --server ${fleet.controller('us').url}`);

  printLine(`Ask for a client in ${Object.keys(CLIENTS).join(', ')}:`, 'dim');
  for (const { network } of Object.values(CLIENTS)) {
    printLine(`dig @${nameServers.us.host} -p ${nameServers.us.port} +subnet=${network} +short ${NEAREST_HOST}`);
  }

  printLine(`Ask eu, us and za${fronted ? ` (${fronted} through CoreDNS)` : ''}, from another terminal:`, 'dim');
  for (const { host, port } of Object.values(nameServers)) printLine(`dig @${host} -p ${port} +short ${FAILOVER_HOST}`);

  printLine('See the parent zone, and inside eu (us and za are alike):', 'dim');
  printLine(`dig @127.0.0.1 -p ${parentPort} +norec NS ${ZONE}`);
  if (httpPort !== undefined) printLine(`curl ${address}:${httpPort}`);
  if (apiServer) printLine(`${kubectl()} --kubeconfig ${shortPath(apiServer.kubeconfig)} get ingress`);
  if (folder) printLine(`ls ${shortPath(folder.path)}`);

  // Not eu's, which is the first to be stopped.
  printLine(`Status page: ${fleet.controller('us').url}/`);
}

function kubectl(): string {
  const path = findProgram('kubectl');
  return path?.startsWith(REPOSITORY) ? shortPath(path) : 'kubectl';
}

function shortPath(path: string): string {
  return path.startsWith(REPOSITORY) ? relative(process.cwd(), path) : path;
}
