// Walks the chain as a resolver does: the parent's NS records, their glue, and then each name server.

import type { DnsReply } from '../../dns/client/client.ts';
import { lookUpAddresses } from '../../dns/client/resolver.ts';
import { ServerList } from '../../dns/client/servers.ts';
import type { Cluster } from '../../http/admin/api.ts';
import { sameList, sortedUnique } from '../../model/collections.ts';
import { messageOf } from '../../model/log.ts';
import { readParentNameServers } from '../../publish/delegation/parent.ts';
import { server } from '../../runtime/settings/values.ts';
import { checkAgreement, type ZoneExam } from './agreement.ts';
import { type Check, check } from './check.ts';
import { checkSigning } from './dnssec.ts';
import { checkNameServer, type NameServer, ownAddresses } from './name-server.ts';
import { type Finding, finding } from './reasons.ts';

export async function checkZone(exam: ZoneExam): Promise<Check[]> {
  const { cluster, zone, network } = exam;
  const { error } = zone.delegation ?? {};
  const delegated = (...findings: Finding[]) =>
    check('delegation', `${zone.parent} delegates ${zone.name} to every cluster`, [
      error && finding('DelegationFailing', error, 'Mend that cause. The controller keeps trying.'),
      !cluster.leader &&
        cluster.delegationProvider !== 'none' &&
        finding(
          'LeaderNotReached',
          { zone: zone.name },
          'Port-forward to the pod that holds the Lease, and use --server. If none holds it, read their logs.',
        ),
      ...findings,
    ]);

  const servers = network.parentServers ?? cluster.parentServers.map(server(53));
  if (servers.length === 0) {
    const remedy = `Name a server of ${zone.parent} with --parent-server.`;
    return [delegated(finding('ParentUnknown', { zone: zone.name }, remedy))];
  }
  const parent = new ServerList({ client: network.dns, servers, clock: network.clock });
  const names: readonly string[] | Error = await readParentNameServers({ ...network, servers }, zone).catch(
    async (failure) => ((await deniesZone(parent, zone.name)) ? [] : new Error(messageOf(failure))),
  );
  if (names instanceof Error) {
    const remedy = 'Correct EDGE_DNS_SERVERS. If only the cluster can reach them, name another with --parent-server.';
    return [delegated(finding('ParentUnreachable', { parent: zone.parent, error: names.message }, remedy))];
  }
  if (names.length === 0) {
    const remedy = howToPublish(cluster, `NS records for ${zone.name}: ${Object.values(zone.nameServers).join(', ')}`);
    return [delegated(finding('ZoneNotDelegated', { parent: zone.parent, zone: zone.name }, remedy))];
  }

  const witnesses = Object.entries(zone.witnessNames ?? {}).filter(([, name]) => names.includes(name));
  const others = names.filter((name) => !witnesses.some(([, lame]) => lame === name));
  const unlist = `Take the record out of ${zone.parent}, and set WITNESS_TAGS in every cluster that lists that tag.`;
  const examined = await Promise.all(others.map((name) => checkGlueAndServer(exam, parent, name)));
  const answering = examined.flatMap((result) => result.answering);
  return [
    delegated(
      ...witnesses.map(([tag, name]) => finding('WitnessDelegated', { name, zone: zone.name, tag }, unlist)),
      ...compareNames(exam, others),
    ),
    ...examined.flatMap(({ checks }) => checks),
    ...(await checkSigning(exam, parent, answering)),
    ...(answering.length > 0 ? [await checkAgreement(exam, answering)] : []),
  ];
}

/** Tells a parent that has no delegation from one that cannot be reached. */
function deniesZone(parent: ServerList, zone: string): Promise<boolean> {
  const read = ({ rcode, answers, authorities }: DnsReply) =>
    rcode === 'NXDOMAIN' || (answers.length === 0 && authorities.some(({ type }) => type === 'SOA')) || undefined;
  return parent.ask({ name: zone, type: 'NS', recursion: true }, read).catch(() => false);
}

function compareNames({ cluster, zone }: ZoneExam, names: readonly string[]): Finding[] {
  const expected = Object.entries(zone.nameServers);
  const strangers = names.filter((name) => !expected.some(([, own]) => own === name));
  // A delegation that is kept by hand may use any names.
  if (cluster.delegationProvider === 'none' && strangers.length === names.length) return [];
  const missing = expected.filter(([, name]) => !names.includes(name));
  const remedy = `Add its cluster to EXT_GSLB_CLUSTERS_GEO_TAGS, or take the record out of ${zone.parent}.`;
  return [
    ...missing.map(([tag, name]) =>
      finding('NameServerMissing', { name, zone: zone.name, tag }, howToPublish(cluster, `the NS record ${name}`)),
    ),
    ...strangers.map((name) => finding('NameServerUnexpected', { name, zone: zone.name }, remedy)),
  ];
}

async function checkGlueAndServer(
  { cluster, zone, network }: ZoneExam,
  parent: ServerList,
  name: string,
): Promise<{ checks: Check[]; answering: NameServer[] }> {
  const lookups = await Promise.allSettled([lookUpAddresses(parent, name, 'A'), lookUpAddresses(parent, name, 'AAAA')]);
  const glue = sortedUnique(lookups.flatMap((lookup) => (lookup.status === 'fulfilled' ? lookup.value.addresses : [])));
  const ours = name === zone.nameServers[cluster.tag] ? ownAddresses(cluster, zone) : [];
  const remedy = howToPublish(cluster, `the address of ${name}${ours.length > 0 ? ` (${ours.join(', ')})` : ''}`);
  const values = { name, parent: zone.parent, glue, ours };
  const glueCheck = check('delegation', `${name} has glue${glue.length > 0 ? `: ${glue.join(', ')}` : ''}`, [
    glue.length === 0 && finding('GlueMissing', values, remedy),
    glue.length > 0 && ours.length > 0 && !sameList(glue, ours) && finding('GlueWrong', values, remedy),
  ]);

  const servers = glue.map((host) => ({ name, address: { host, port: network.dnsPort ?? cluster.peerDnsPort } }));
  const results = await Promise.all(servers.map((each) => checkNameServer(network, each, zone.name)));
  return {
    checks: [glueCheck, ...results.map((result) => result.check)],
    answering: servers.filter((_, index) => results[index]?.answers),
  };
}

function howToPublish({ delegationProvider, namespace }: Cluster, what: string): string {
  const where = 'in the cluster that it belongs to';
  switch (delegationProvider) {
    case 'externalDns':
      return `ExternalDNS should publish ${what}. Read its log, and the DNSEndpoints in ${namespace}, ${where}.`;
    case 'infoblox':
      return `The controller should write ${what} to Infoblox. Read its log ${where}, and check INFOBLOX_DNS_VIEW.`;
    default:
      return `In the parent zone, set ${what}. Or have it done, with EXTDNS_ENABLED or INFOBLOX_GRID_HOST.`;
  }
}
