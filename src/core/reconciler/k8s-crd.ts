// What CoreDNS's k8s_crd plugin cannot serve of a host. It is what answers when our responder is off.
import { isIpv6 } from '../../model/addresses.ts';
import { isWithin } from '../../model/names.ts';
import type { Policy } from '../../model/policy.ts';
import { type Problem, problemsFrom } from '../../model/problem.ts';
import type { HostState } from '../../model/state.ts';
import { descriptorOf } from '../../strategies/registry.ts';

export const K8S_CRD_REASONS = {
  NotServedByCoreDNS: ['warning', 'k8s_crd serves no AAAA, so {host} gets its IPv4 addresses alone'],
  'NotServedByCoreDNS.ipv6': [
    'warning',
    'k8s_crd serves no AAAA, and {host} has only IPv6 addresses in {places}: it is NXDOMAIN while they are the answer',
  ],
  'NotServedByCoreDNS.alias': [
    'warning',
    'k8s_crd serves no CNAME, so {host} is NXDOMAIN when all is down: give IPv4 addresses as the fallback',
  ],
  'NotServedByCoreDNS.wildcard': ['warning', 'k8s_crd serves no wildcard: list the hosts that {host} stands for'],
  'NotServedByCoreDNS.reserved': ['warning', 'k8s_crd keeps {host} for itself: use another name'],
  'NotServedByCoreDNS.map': [
    'warning',
    'k8s_crd has no geo-map, so every client of {host} is answered as one that no rule names',
  ],
  'NotServedByCoreDNS.stop': [
    'warning',
    'k8s_crd has no geo-map, so stop is not kept: the clients of {host} that it should confine get what any other client gets',
  ],
  'NotServedByCoreDNS.strategy': ['warning', 'k8s_crd has no {strategy}, so it serves {host} as {served}'],
  'NotServedByCoreDNS.weights': ['warning', 'k8s_crd has no weights beside geoip, so {host} is served without them'],
  'NotServedByCoreDNS.sticky': [
    'warning',
    'k8s_crd has no sticky, so a client of {host} may get another member each time',
  ],
} as const;

const problem = problemsFrom(K8S_CRD_REASONS);

/** They go by what the answer may become, so that they come before a failure does. */
export function k8sCrdProblems({ host, zone, policy, clusters }: HostState): Problem[] {
  const { whenAllDown } = policy;
  if (host.startsWith('*.')) return [problem('NotServedByCoreDNS.wildcard', { host })];
  if (host === zone.name || isWithin(host, `dns.${zone.name}`))
    return [problem('NotServedByCoreDNS.reserved', { host })];

  const sources = clusters.map(({ tag, standing }) => ({ place: tag, addresses: standing.addresses }));
  if (whenAllDown.type === 'addresses') sources.push({ place: 'its fallback', addresses: whenAllDown.addresses });
  const withIpv6 = sources.filter(({ addresses }) => addresses.some(isIpv6));
  const places = withIpv6.filter(({ addresses }) => addresses.every(isIpv6)).map(({ place }) => place);
  const problems: Problem[] = whenAllDown.type === 'alias' ? [problem('NotServedByCoreDNS.alias', { host })] : [];
  if (places.length > 0) problems.push(problem('NotServedByCoreDNS.ipv6', { host, places }));
  else if (withIpv6.length > 0) problems.push(problem('NotServedByCoreDNS', { host }));
  return [...problems, ...steeringProblems(host, policy)];
}

function steeringProblems(host: string, { strategy, geoMap, share }: Policy): Problem[] {
  const { name, k8sCrd: served, placesClients } = descriptorOf(strategy);
  const problems: Problem[] = [];
  if (geoMap?.some(({ clients }) => !clients.includes('*'))) {
    const confines = geoMap.some(({ clients, stop }) => stop && !clients.includes('*'));
    problems.push(problem(confines ? 'NotServedByCoreDNS.stop' : 'NotServedByCoreDNS.map', { host }));
  }
  if (name !== served) problems.push(problem('NotServedByCoreDNS.strategy', { host, strategy: name, served }));
  if (share?.mode === 'sticky') problems.push(problem('NotServedByCoreDNS.sticky', { host }));
  if (placesClients && (share?.by || share?.weights.length))
    problems.push(problem('NotServedByCoreDNS.weights', { host }));
  return problems;
}
