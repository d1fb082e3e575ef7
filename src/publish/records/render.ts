// What a route's DNSEndpoint should be, in k8gb's shape. Equal states give equal output.
import { plainAnswer } from '../../core/health/plain-answer.ts';
import { isIpv6 } from '../../model/addresses.ts';
import { type Answer, addressesOf, type WeightedCluster } from '../../model/decision.ts';
import { HOLDS_ANNOTATION, writeHolds } from '../../model/hold.ts';
import { type DnsEndpoint, dnsEndpointName, type Endpoint } from '../../model/kinds/dns-endpoint.ts';
import { MEMORY_ANNOTATION, type RouteMemory, readMemory, writeMemory } from '../../model/memory.ts';
import { localTargetsName } from '../../model/names.ts';
import type { Labels } from '../../model/object.ts';
import type { HostState, ReconcilerView, RouteState } from '../../model/state.ts';
import { descriptorOf } from '../../strategies/registry.ts';
import { markedEndpoint } from '../marks.ts';

/**
 * Undefined for a route that serves no host. A route that only adds to another's host gets one with no records, for
 * the sake of its memory. A host whose answer is not known yet keeps what `published` says of it.
 */
export function renderDnsEndpoint(
  route: RouteState,
  view: Pick<ReconcilerView, 'hosts'>,
  published?: DnsEndpoint,
): DnsEndpoint | undefined {
  const served = route.hosts
    .flatMap(({ host }) => view.hosts.get(host) ?? [])
    .filter(({ routes }) => routes.includes(route.key));
  if (served.length === 0) return undefined;

  const held = served.filter(({ routes }) => routes[0] === route.key);
  const { apiVersion, kind, metadata } = route.object;
  const { name, namespace, uid } = metadata;
  // Every route of a host has its holds, so that they outlive the oldest.
  const holds = writeHolds(served);
  const annotations = {
    [MEMORY_ANNOTATION]: memoryOf(route, held, published),
    ...(holds && { [HOLDS_ANNOTATION]: holds }),
  };
  // No `blockOwnerDeletion`: it needs a further permission, and nothing should wait for us.
  const owners = uid ? { ownerReferences: [{ apiVersion, kind, name, uid, controller: true }] } : {};
  const endpoints = held.flatMap((state) => [localTargets(state), hostRecords(state, published)]).flatMap(endingInA);
  return markedEndpoint(
    'local',
    { name: dnsEndpointName(route.kind.kind, name), namespace, annotations, ...owners },
    endpoints,
  );
}

function localTargets({ host, zone, local, policy, awaitsHolds }: HostState): Endpoint[] {
  return local?.eligible && !awaitsHolds
    ? addressRecords(localTargetsName(host, zone), policy.ttl, local.addresses)
    : [];
}

function hostRecords(
  { host, policy, decision, awaitsHolds }: HostState,
  published: DnsEndpoint | undefined,
): Endpoint[] {
  if (awaitsHolds) return [];
  const { ttl } = decision;
  const answer = plainAnswer(decision.answer);
  if (answer.type === 'unknown') return published?.spec?.endpoints?.filter(({ dnsName }) => dnsName === host) ?? [];

  // The plugin reads weights under roundRobin alone.
  const strategy = answer.type === 'weighted' ? 'roundRobin' : descriptorOf(policy.strategy).k8sCrd;
  const records =
    answer.type === 'alias'
      ? [{ dnsName: host, recordType: 'CNAME', recordTTL: ttl, targets: [answer.hostname] }]
      : addressRecords(host, ttl, addressesOf(answer));
  return records.map((record) => ({ ...record, labels: { strategy, ...weightLabels(answer, record.recordType) } }));
}

/**
 * CoreDNS's k8s_crd plugin serves the last entry of a name as A records, whatever its type: AAAA as 0.0.0.0, and CNAME
 * as a malformed packet. An empty A entry hides those from it, and leaves them for a restarted replica to recall.
 */
function endingInA(records: Endpoint[]): Endpoint[] {
  const last = records.at(-1);
  if (!last || last.recordType === 'A') return records;
  return [...records, { dnsName: last.dnsName, recordType: 'A', recordTTL: last.recordTTL, targets: [] }];
}

function addressRecords(dnsName: string, recordTTL: number, addresses: readonly string[]) {
  return ['AAAA', 'A']
    .map((recordType) => ({ dnsName, recordType, recordTTL, targets: ofType(addresses, recordType) }))
    .filter(({ targets }) => targets.length > 0);
}

function weightLabels(answer: Answer, recordType: string): Labels {
  if (answer.type !== 'weighted') return {};
  // The plugin splits a label at every dash, so a tag's own dashes become underscores.
  const groups = disjoint(answer.clusters, recordType).map((one) => ({ ...one, tag: one.tag.replaceAll('-', '_') }));
  // It tells clusters apart by tag and weight run together, which is the same for dc1 with 15 and dc with 115.
  const end = new Set(groups.map(({ tag, weight }) => tag + weight)).size < groups.length ? '_' : '';
  return Object.fromEntries(
    groups.flatMap(({ tag, weight, addresses }) =>
      addresses.map((ip, index) => [`weight-${tag}${end}-${index}-${weight}`, ip]),
    ),
  );
}

/** The plugin ignores all weights if an address has two labels. A cluster with none of its own adds to the other's. */
function disjoint(clusters: readonly WeightedCluster[], recordType: string): WeightedCluster[] {
  const groups: { tag: string; weight: number; addresses: string[] }[] = [];
  const holderOf = (ip: string) => groups.find(({ addresses }) => addresses.includes(ip));
  for (const { tag, weight: exact, addresses } of clusters) {
    const weight = Math.ceil(exact);
    const all = ofType(addresses, recordType);
    const own = all.filter((ip) => !holderOf(ip));
    const holder = all[0] && holderOf(all[0]);
    if (own.length > 0) groups.push({ tag, weight, addresses: own });
    else if (holder) holder.weight += weight;
  }
  return groups;
}

function ofType(addresses: readonly string[], recordType: string): string[] {
  return addresses.filter((address) => isIpv6(address) === (recordType === 'AAAA'));
}

function memoryOf(route: RouteState, held: readonly HostState[], published: DnsEndpoint | undefined): string {
  const text = writeMemory(route, held);
  const undecided = held.filter(({ decision }) => decision.answer.type === 'unknown');
  if (undecided.length === 0) return text;

  const before = readMemory(published?.metadata.annotations);
  const memory: RouteMemory = JSON.parse(text);
  for (const { host } of undecided) {
    const { peers, externals, lastKnown } = before?.hosts[host] ?? {};
    memory.hosts[host] = { ...memory.hosts[host], peers, externals, lastKnown };
  }
  return JSON.stringify(memory);
}
