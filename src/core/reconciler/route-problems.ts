import { isIpv6 } from '../../model/addresses.ts';
import { compareText, sameJson } from '../../model/collections.ts';
import type { Policy } from '../../model/policy.ts';
import type { Problem } from '../../model/problem.ts';
import type { HostState, RouteState } from '../../model/state.ts';
import { namespaceOf } from '../../model/state.ts';
import { preferencesOf } from '../../strategies/steering.ts';
import type { Serving } from '../health/condition.ts';
import { holdProblems } from '../holds/problems.ts';
import { k8sCrdProblems } from './k8s-crd.ts';
import { olderPeerProblems } from './older-peers.ts';
import { problem } from './reasons.ts';

/** Keeps the status annotation far below Kubernetes' limit on annotations. Errors come first. */
const MAX_PROBLEMS = 50;

type PolicyPart = Exclude<keyof Policy, 'revision' | 'namespace'>;

const POLICY_PARTS: Readonly<Record<PolicyPart, string>> = {
  strategy: 'strategy, primary-geotag or weights',
  ttl: 'dns-ttl-seconds',
  whenAllDown: 'when-all-down or fallback',
  probe: 'probe',
  splitBrainSeconds: 'splitbrain-threshold-seconds',
  failbackDelaySeconds: 'failback-delay-seconds',
  share: 'weights, weight-mode or weight-by',
  geoMap: 'geo-map',
  manualFailback: 'failback',
  group: 'group',
  quorum: 'quorum',
  externals: 'external',
};

/** The route's own problems, and those that come from who else has its hosts and from what serves them. */
export function routeProblems(
  route: RouteState,
  hosts: ReadonlyMap<string, HostState>,
  only?: string,
  dns?: Serving,
): Problem[] {
  const names = only === undefined ? route.hosts.map(({ host }) => host) : [only];
  const own = route.problems.filter(({ host }) => only === undefined || host === undefined || host === only);
  const all = [...own, ...names.flatMap((host) => sharingProblems(route, hosts.get(host)))];
  if (dns?.addresses.length === 0) {
    const held = names.flatMap((host) => hosts.get(host) ?? []).filter(({ routes }) => routes[0] === route.key);
    all.push(...held.flatMap(k8sCrdProblems));
  }
  if (all.length < 2) return all;
  const distinct: Problem[] = [];
  for (const one of all.sort(compareProblems)) {
    const other = distinct.at(-1);
    if (!other || compareProblems(other, one) !== 0) distinct.push(one);
    else distinct[distinct.length - 1] = other.host === one.host ? one : { ...one, host: undefined };
  }
  return distinct.slice(0, MAX_PROBLEMS);
}

function compareProblems(a: Problem, b: Problem): number {
  return compareText(a.severity, b.severity) || compareText(a.reason, b.reason) || compareText(a.message, b.message);
}

/** The problem of claiming the host from this namespace, when another has it. */
export function conflictProblem(namespace: string, state: HostState | undefined): Problem | undefined {
  const holder = namespaceOf(state?.routes[0]);
  if (!state || holder === undefined || holder === namespace) return undefined;
  return problem('HostConflict', { host: state.host, namespace: holder });
}

function sharingProblems({ key, config, object }: RouteState, state: HostState | undefined): Problem[] {
  const holder = state?.routes[0];
  if (!state || !config || !holder) return [];
  const { host, policy, clusters } = state;
  const conflict = conflictProblem(object.metadata.namespace, state);
  if (conflict) return [conflict];
  const [revision, own] = [policy.revision ?? 0, config.policy.revision ?? 0];
  const problems: Problem[] = [];
  if (own < revision) problems.push(problem('PolicySuperseded', { host, revision, own, tag: state.policyFrom }));
  if (holder !== key) {
    if (own !== revision) return problems;
    const parts = differences(config.policy, policy);
    return parts ? [problem('PolicyOverridden', { host, subject: holder, parts })] : [];
  }
  if (state.unchecked) problems.push(problem('NothingChecked', { host }));
  problems.push(
    ...olderPeerProblems(state),
    ...familyProblems(state),
    ...holdProblems(state),
    ...(state.problems ?? []),
  );
  for (const { tag, policy: theirs } of clusters) {
    const parts = theirs && theirs.revision === policy.revision && differences(policy, theirs);
    if (parts) problems.push(problem('PolicyDrift', { host, tag, parts }));
  }
  return problems;
}

/** An empty answer is cached for every client (RFC 7871, 7.4), so one rule can take a family from them all. */
function familyProblems({ host, policy, clusters }: HostState): Problem[] {
  const preferences = preferencesOf(policy);
  if (preferences.length === 1) return [];
  const known = clusters.filter(({ standing }) => standing.addresses.length > 0);
  return ['IPv4', 'IPv6'].flatMap((family) => {
    const having = known.filter(({ standing }) => standing.addresses.some((ip) => isIpv6(ip) === (family === 'IPv6')));
    if (having.length === 0 || having.length === known.length) return [];
    const lacking = preferences.find(({ stop, tiers }) => {
      const isOwn = ({ tag }: { tag: string }) => tiers.some((tier) => tier.includes(tag));
      return stop && known.some(isOwn) && !having.some(isOwn);
    });
    return lacking ? [problem('StopLacksFamily', { host, family, tags: lacking.tiers.flat().join(', ') })] : [];
  });
}

/** Hosts share Policy objects, so nearly every comparison is the same as the last one for that peer. */
const lastCompared = new WeakMap<Policy, { readonly ours: Policy; readonly parts: string }>();

export function differences(ours: Policy, theirs: Policy): string {
  if (ours === theirs) return '';
  const last = lastCompared.get(theirs);
  if (last?.ours === ours) return last.parts;
  const parts = (Object.keys(POLICY_PARTS) as PolicyPart[])
    .filter((part) => !sameJson(ours[part], theirs[part]))
    .map((part) => POLICY_PARTS[part])
    .join('; ');
  lastCompared.set(theirs, { ours, parts });
  return parts;
}
