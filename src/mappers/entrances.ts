// Which hosts reach a route through its Gateways, for Gateway API and Istio alike.
import { MAX_NAME_LENGTH } from '../model/names.ts';
import type { Problem } from '../model/problem.ts';
import { quote } from '../policy/text.ts';
import { noHosts } from './hosts.ts';
import { limitHosts, limitListenerHosts } from './limits.ts';
import { mapperProblem } from './reasons.ts';

/** Stands for any host, on a listener or a route that names none. */
export const ANY_HOST = '*';

/** The host itself and every wildcard that covers it. `*.` covers one or more labels, and never the bare domain. */
function patternsOf(host: string): Set<string> {
  const patterns = new Set([host, ANY_HOST]);
  for (let dot = host.indexOf('.', host.length - MAX_NAME_LENGTH); dot >= 0; dot = host.indexOf('.', dot + 1)) {
    patterns.add(`*${host.slice(dot)}`);
  }
  return patterns;
}

/** For an offered host, each own host that covers it or that it covers, with the narrower of the two. */
function matcherOf(owned: readonly string[]): (offered: string) => { own: string; host: string }[] {
  const all = new Set(owned);
  const covered = new Map<string, { own: string; host: string }[]>();
  for (const own of all) {
    for (const pattern of patternsOf(own)) {
      const matches = covered.get(pattern) ?? [];
      matches.push({ own, host: own });
      covered.set(pattern, matches);
    }
  }
  return (offered) => {
    const covering = [...patternsOf(offered)].filter((pattern) => all.has(pattern));
    return [...(covered.get(offered) ?? []), ...covering.map((own) => ({ own, host: offered }))];
  };
}

/** A Gateway that takes the route, or that may once it exists. */
export type Entrance = {
  /** `Gateway infra/public`. */
  readonly name: string;
  readonly hosts: readonly string[];
  readonly addresses: readonly string[];
  /** The Gateway does not exist, so `hosts` is a guess. */
  readonly missing?: boolean;
};

/**
 * A Gateway that does not exist leaves the route's own hosts in place with no address, so that this cluster still
 * answers for them with the addresses of the others.
 */
export function missingEntrance(name: string, problems: Problem[]): Entrance {
  problems.push(mapperProblem('GatewayNotFound', `${name} was not found`));
  return { name, hosts: [ANY_HOST], addresses: [], missing: true };
}

/** The addresses of each host that both the route and an entrance accept. With no `wanted`, the entrances name them. */
export function hostsThrough(
  entrances: readonly Entrance[],
  wanted: readonly string[],
  problems: Problem[],
): Map<string, string[]> {
  const served = new Map<string, (readonly string[])[]>();
  const unmatched = new Set(wanted);
  const match = matcherOf(wanted.length > 0 ? wanted : [ANY_HOST]);
  let seen = 0;
  for (const { name, hosts: all, addresses } of entrances) {
    const hosts = limitListenerHosts([...new Set(all)], seen, problems);
    seen += hosts.length;
    let matched = false;
    for (const offered of hosts) {
      for (const { own, host } of match(offered)) {
        matched = true;
        unmatched.delete(own);
        const lists = served.get(host) ?? [];
        if (host !== ANY_HOST && lists.at(-1) !== addresses) served.set(host, [...lists, addresses]);
      }
    }
    if (!matched && hosts.length > 0) {
      const offered = quote(hosts.join(', '));
      problems.push(
        mapperProblem('NoMatchingListenerHostname', `no host of the route matches ${name}, which serves ${offered}`),
      );
    }
  }
  if (served.size > 0) {
    for (const host of unmatched) {
      problems.push(mapperProblem('HostNotOnListener', `${quote(host)} matches no hostname of the route's Gateways`));
    }
  } else if (wanted.length === 0 && entrances.length > 0 && !entrances.some(({ missing }) => missing)) {
    problems.push(noHosts());
  }
  return new Map(limitHosts([...served], problems).map(([host, lists]) => [host, [...new Set(lists.flat())]]));
}
