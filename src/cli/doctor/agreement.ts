import { variesByQuery } from '../../core/health/condition.ts';
import type { Cluster, Host, Page, ZoneJson } from '../../http/admin/api.ts';
import { answerText, counted, some } from '../../http/admin/page/words.ts';
import { isIpv6 } from '../../model/addresses.ts';
import { sameList, sortedUnique } from '../../model/collections.ts';
import type { AdminClient } from '../admin-client.ts';
import { type Check, check, type Network } from './check.ts';
import { ask, labelOf, type NameServer } from './name-server.ts';
import { finding } from './reasons.ts';

export type ZoneExam = {
  readonly admin: AdminClient;
  readonly cluster: Cluster;
  readonly zone: ZoneJson;
  readonly network: Network;
};

/** Asking about every host would trip the name servers' rate limit. The worst ones are where clusters differ. */
const SAMPLE = 20;

/** Whether the name servers answer a sample of the zone's hosts as this cluster has decided. */
export async function checkAgreement(exam: ZoneExam, servers: readonly NameServer[]): Promise<Check> {
  const { admin, cluster, zone, network } = exam;
  const sample = async () =>
    (await admin.get<Page<Host>>('hosts', { zone: zone.name, sort: 'severity', limit: SAMPLE })).items.filter(
      ({ state }) => state !== 'Pending',
    );
  const hosts = await sample();
  const findings = servers.map(async (server) => {
    const suspects = await differences(network, server, hosts);
    if (suspects.size === 0) return undefined;
    // A failover may have been under way, so a difference counts only when a second look finds it too.
    const again = (await sample()).filter(({ host }) => suspects.has(host));
    const confirmed = [...(await differences(network, server, again)).values()];
    if (confirmed.length === 0) return undefined;
    return finding(
      'AnswersDiffer',
      { server: labelOf(server), tag: cluster.tag, differences: some(confirmed, 3) },
      'Run `gslb-lite explain HOST` in both clusters. Their annotations differ, or one cannot hear a peer, or lacks the route.',
    );
  });
  const claim = `the name servers of ${zone.name} agree with ${cluster.tag} (${counted(hosts.length, 'host')} asked)`;
  return check('delegation', claim, await Promise.all(findings));
}

/** By host, in words. */
async function differences(network: Network, server: NameServer, hosts: readonly Host[]): Promise<Map<string, string>> {
  const given = await Promise.all(hosts.map((host) => unexpectedAnswer(network, server, host)));
  const found = new Map<string, string>();
  for (const [index, { host, answer }] of hosts.entries()) {
    if (given[index]) found.set(host, `${host} is ${given[index]}, not ${answerText(answer, 4)}`);
  }
  return found;
}

async function unexpectedAnswer(network: Network, server: NameServer, subject: Host) {
  const { host, answer } = subject;
  const ipv6 = answer.addresses.length > 0 && answer.addresses.every(isIpv6);
  const reply = await ask(network, { server: server.address, name: host, type: ipv6 ? 'AAAA' : 'A' });
  if (typeof reply === 'string') return 'unanswered';
  // k8s_crd has no other way to say that a host has no address.
  if (reply.rcode === 'NXDOMAIN' && answer.addresses.length === 0 && !answer.cname) return undefined;
  if (reply.rcode === 'SERVFAIL' && answer.stranded) return undefined;
  if (reply.rcode !== 'NOERROR') return reply.rcode;
  const given = sortedUnique(reply.answers.filter(({ name }) => name === host).map(({ data }) => data));
  return couldGet(subject, given, ipv6) ? undefined : some(given, 4) || 'empty';
}

/** Whether some client could get these records, sorted, from this cluster. */
export function couldGet({ answer, clusters }: Host, given: readonly string[], ipv6: boolean): boolean {
  const { cname, addresses, varies, stranded = [] } = answer;
  const ofFamily = (address: string) => isIpv6(address) === ipv6;
  const expected = cname ? [cname] : addresses.filter(ofFamily);
  const serving = clusters.filter((member) => member.serving);
  // The tier that a client gets may have only the other family.
  if (given.length === 0 && varies) return serving.some((member) => !member.addresses.some(ofFamily));
  // Each cluster resolves an external's hostname itself, and may be told addresses that we were not.
  const resolved = serving.some((member) => member.external === 'hostname');
  if (!varies && !resolved && !variesByQuery(answer.reason)) return sameList(given, expected);
  const isForeign = (address: string) => resolved && !clusters.some((member) => member.addresses.includes(address));
  return given.length > 0 && given.every((each) => [...expected, ...stranded].includes(each) || isForeign(each));
}
