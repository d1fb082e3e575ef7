import type { RouteHost } from '../../mappers/mapper.ts';
import { compact, compareText } from '../../model/collections.ts';
import { isHost, LOCAL_TARGETS_PREFIX, normalizeName, type Zone, zoneOf } from '../../model/names.ts';
import type { Problem } from '../../model/problem.ts';
import type { RouteState } from '../../model/state.ts';
import { quote } from '../../model/text.ts';
import { mergeHosts } from './map-route.ts';
import type { Scope } from './options.ts';
import { problem } from './reasons.ts';

const MAX_HOSTS_PER_ROUTE = 1000;

export type Claim = RouteHost & {
  readonly zone: Zone;
  /** Its addresses are those with which it was eligible before a restart. */
  readonly remembered?: true;
};

/** The hosts that a route in this namespace may claim, each once and sorted. The others add to `problems`. */
export function claimsOf(hosts: readonly RouteHost[], namespace: string, scope: Scope, problems: Problem[]): Claim[] {
  const entries = new Map<string, [RouteHost, ...RouteHost[]]>();
  for (const entry of hosts) {
    const host = normalizeName(String(entry.host));
    const listed = entries.get(host);
    if (listed) listed.push(entry);
    else entries.set(host, [entry]);
  }
  if (entries.size > MAX_HOSTS_PER_ROUTE) {
    problems.push(problem('TooManyHosts', { limit: MAX_HOSTS_PER_ROUTE, count: entries.size }));
  }
  const claims: Claim[] = [];
  for (const [host, listed] of [...entries].slice(0, MAX_HOSTS_PER_ROUTE)) {
    const zone = zoneOf(host, scope.zones);
    const refusal = refusalOf(host, zone, namespace, scope);
    if (refusal) problems.push(refusal);
    else if (zone) {
      const { addresses, exposed, beside, backends, shut, broken, standIn, auxiliary } =
        listed.length === 1 ? listed[0] : mergeHosts(listed);
      const given = exposed ? [...addresses, ...exposed, ...(beside ?? [])] : addresses;
      // A program's own Mapper may give anything, and only here does that fail just its route.
      if (given.some((one) => typeof one !== 'string') || backends.some((one) => typeof one.type !== 'string')) {
        throw new Error(`the addresses or backends of ${host} are malformed`);
      }
      const claim = { host, zone, addresses: compact(addresses), backends, shut, broken, standIn, auxiliary };
      claims.push(exposed ? { ...claim, exposed, beside } : claim);
    }
  }
  return claims.sort((a, b) => compareText(a.host, b.host));
}

function refusalOf(host: string, zone: Zone | undefined, namespace: string, scope: Scope): Problem | undefined {
  if (!isHost(host)) return problem('InvalidHost', { host, quoted: quote(host, 300) });
  if (!zone) return problem('HostOutsideZone', { host, zones: scope.zones.map(({ name }) => name) });
  if (host.startsWith(LOCAL_TARGETS_PREFIX)) return problem('ReservedHost', { host, prefix: LOCAL_TARGETS_PREFIX });
  const rule = zoneOf(host, scope.routes.hostNamespaces);
  if (rule && !rule.namespaces.includes(namespace)) {
    return problem('HostNotAllowed', { host, name: rule.name, namespaces: rule.namespaces });
  }
  return undefined;
}

/**
 * The routes that serve a host, oldest first, out of all that claim it. A namespace that already has the host keeps
 * it, so that nobody takes a live name by adding it to an older route. Age only decides when none or several have it.
 */
export function owners<Route extends RouteState>(
  claimants: readonly Route[],
  holds: (route: Route) => boolean,
): Route[] {
  if (claimants.length < 2) return [...claimants];
  const byAge = claimants.toSorted(
    (a, b) =>
      compareText(a.object.metadata.creationTimestamp ?? '', b.object.metadata.creationTimestamp ?? '') ||
      compareText(a.key, b.key),
  );
  const namespace = (byAge.find(holds) ?? byAge[0])?.object.metadata.namespace;
  return byAge.filter(({ object }) => object.metadata.namespace === namespace);
}
