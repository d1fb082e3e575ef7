import { backendHealth, hostHealth } from '../health/backends.ts';
import { judge } from '../health/standing.ts';
import { MAX_ADDRESSES, targetIp } from '../model/addresses.ts';
import { compareText, sameList, sortedUnique } from '../model/collections.ts';
import { isDnsName, normalizeName } from '../model/names.ts';
import type { Lookup } from '../model/object.ts';
import type { Policy, RouteConfig } from '../model/policy.ts';
import type { ProbeResult, ProbeTarget, Resolution } from '../model/ports.ts';
import type { Problem } from '../model/problem.ts';
import type { Standing } from '../model/standing.ts';
import type { BackendHealth, RouteHostState } from '../model/state.ts';
import type { Claim } from './claims.ts';
import { underDrain } from './drains.ts';
import type { Scope } from './options.ts';
import { problem } from './reasons.ts';

/** What one evaluation of a route may consult. Whatever it consults wakes the route when it changes. */
export type Evaluation = {
  readonly scope: Scope;
  readonly namespace: string;
  readonly config: RouteConfig;
  readonly lookup: Lookup;
  /** Says who drained the route, if anyone did. */
  readonly drain: string | undefined;
  readonly problems: Problem[];
  resolve(hostname: string): Resolution;
  probe(target: ProbeTarget): ProbeResult;
};

/** What stays in force while a lookup or a first probe is out. */
export type Previous = {
  /** The addresses and hostnames that gave `addresses`. Absent when they were recalled after a restart. */
  readonly sources?: readonly string[];
  readonly addresses: readonly string[];
  /** Those that were fit to be answered. */
  readonly answered: readonly string[];
};

export type EvaluatedHost = RouteHostState &
  Required<Previous> & {
    /** Its Standing but for a drain. */
    readonly judged: Standing;
    /** Whether it would be eligible but for a drain. Undefined until the first probe or lookup is back. */
    readonly serving: boolean | undefined;
  };

const NONE: readonly never[] = [];

export function evaluateHost(claim: Claim, previous: Previous | undefined, evaluation: Evaluation): EvaluatedHost {
  const { host, zone } = claim;
  const { config, scope, namespace: owner, drain, problems } = evaluation;
  const exposed = config.exposed.length > 0;
  const wanted = exposed ? config.exposed : scope.exposedIps.length > 0 ? scope.exposedIps : claim.addresses;
  const { sources, addresses, pending } = resolveAddresses(host, wanted, previous, evaluation);

  const backends = checkBackends(claim, evaluation);
  const health = hostHealth(backends, config.healthPolicy);
  const { probe } = config.policy;
  const probes = probe
    ? addresses.map((address) => ({
        address,
        result: evaluation.probe({ probe, host, address, trusted: !exposed, owner }),
      }))
    : NONE;
  for (const { address, result } of probes) {
    if (result.state === 'refused')
      problems.push(problem('ProbeRefused', `${address} is not probed: ${result.detail}`));
  }
  const { whenAllDown } = config.policy;
  if (whenAllDown.type === 'alias' && host.startsWith('*.') && whenAllDown.hostname.endsWith(host.slice(1))) {
    const message = `${host} also matches its fallback, which loops unless ${whenAllDown.hostname} has its own record`;
    problems.push(problem('FallbackUnusable', message));
  } else if (!fallbackFits(config.policy, claim)) {
    problems.push(problem('FallbackUnusable', `${host} cannot be a CNAME for its fallback; give it IP addresses`));
  }

  const judged = judge({ health, backends, addresses, probes }, previous?.answered ?? NONE);
  if (judged.reason === 'BackendUnhealthy') problems.push(problem('NoReadyEndpoints', `${host}: ${judged.detail}`));
  const unknown = judged.reason === 'ProbePending' || (judged.reason === 'NoAddress' && pending);
  return {
    host,
    zone,
    health,
    backends,
    addresses,
    probes,
    standing: underDrain(judged, addresses, drain),
    judged,
    sources: sameList(sources, addresses) ? addresses : sources,
    answered: judged.eligible ? judged.addresses : NONE,
    serving: unknown ? undefined : judged.eligible,
  };
}

/** A CNAME may not stand at the apex, beside SOA and NS (RFC 1034, 3.6.2), nor point at itself. */
export function fallbackFits({ whenAllDown }: Policy, { host, zone }: Pick<Claim, 'host' | 'zone'>): boolean {
  return whenAllDown.type !== 'alias' || (host !== zone.name && host !== whenAllDown.hostname);
}

function checkBackends({ host, backends }: Claim, { config, scope, lookup, problems }: Evaluation): BackendHealth[] {
  if (config.healthPolicy === 'none') return [];
  const rules = { minReady: config.minReady, clusterDomain: scope.routes.clusterDomain };
  const byName = new Map(
    backends.map((backend) => backendHealth(backend, lookup, rules)).map((one) => [one.name, one]),
  );
  if (byName.size === 0) problems.push(problem('BackendNotFound', `${host} has no backend that can take traffic`));
  for (const { name, health } of byName.values()) {
    if (health === 'NotFound') problems.push(problem('BackendNotFound', `${name} does not exist`));
  }
  return [...byName.values()].toSorted((a, b) => compareText(a.name, b.name));
}

function resolveAddresses(
  host: string,
  sources: readonly string[],
  previous: Previous | undefined,
  { resolve, problems }: Evaluation,
): { sources: readonly string[]; addresses: readonly string[]; pending: boolean } {
  const found: string[] = [];
  const missing = new Set<Resolution['state']>();
  for (const source of new Set(sources)) {
    const ip = targetIp(source);
    const hostname = normalizeName(source);
    if (ip !== undefined) found.push(ip);
    else if (isDnsName(hostname) && !/^[\d.]+$/.test(hostname)) {
      const resolution = resolve(hostname);
      if (resolution.state === 'resolved') found.push(...resolution.addresses);
      else missing.add(resolution.state);
      if (resolution.state === 'failed') {
        problems.push(problem('HostnameUnresolved', `${hostname} has given no address: ${resolution.detail}`));
      }
    } else problems.push(problem('InvalidAddress', `${JSON.stringify(source.slice(0, 300))} is not an address`));
  }
  if (found.length === 0 && missing.size === 0) {
    const advice = 'wait for its load balancer, or set k8gb.io/exposed-ip-addresses';
    problems.push(problem('NoAddress', `${host} has no address yet: ${advice}`));
  }
  // Unknown is not down. But once a new hostname has failed to resolve, the old one's addresses say nothing about it.
  const pending = missing.has('pending');
  const unchanged = missing.has('failed') && sameList(previous?.sources ?? sources, sources);
  if (found.length === 0 && previous && (pending || unchanged)) {
    return { sources: previous.sources ?? sources, addresses: previous.addresses, pending };
  }

  const addresses = sortedUnique(found);
  if (addresses.length > MAX_ADDRESSES) {
    problems.push(problem('TooManyAddresses', `only ${MAX_ADDRESSES} of the addresses of ${host} are served`));
  }
  return { sources, addresses: addresses.slice(0, MAX_ADDRESSES), pending };
}
