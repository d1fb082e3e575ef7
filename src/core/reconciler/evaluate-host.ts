// One route's hosts, each judged alone: its addresses, its backends and its probes.

import type { Backend } from '../../mappers/mapper.ts';
import { isOrdinary } from '../../mappers/rules.ts';
import { compareText } from '../../model/collections.ts';
import type { HealthPolicy, Policy } from '../../model/policy.ts';
import type { Problem } from '../../model/problem.ts';
import type { Standing } from '../../model/standing.ts';
import type { BackendHealth, RouteHostState } from '../../model/state.ts';
import { backendHealth, hostHealth } from '../health/backends.ts';
import { judge } from '../health/standing.ts';
import type { Located } from './addresses.ts';
import type { Claim } from './claims.ts';
import { underDrain } from './drains.ts';
import { type Evaluation, MAX_ALIKE_PROBLEMS, type Previous } from './evaluation.ts';
import { problem } from './reasons.ts';

/** What a route shows of a host's health, best first. Only the routes with the best that there is count. */
export const EVIDENCE_RANKS = ['checked', 'unchecked', 'conditional', 'incidental', 'auxiliary'] as const;
type EvidenceRank = (typeof EVIDENCE_RANKS)[number];

type Checked = Omit<RouteHostState, 'standing'> &
  Located & {
    readonly evidence: EvidenceRank;
  };

export type EvaluatedHost = RouteHostState &
  Checked &
  Previous & {
    /** Its Standing but for a drain. */
    readonly judged: Standing;
  };

const NONE: readonly never[] = [];

/** `located` holds the addresses of each of the evaluation's hosts. */
export function evaluateHosts(
  evaluation: Evaluation,
  located: readonly Located[],
  previousOf: (claim: Claim) => Previous | undefined,
): EvaluatedHost[] {
  const { config, scope, lookup, namespace: owner, drain, problems } = evaluation;
  const { probe } = config.policy;
  const rules = { minReady: config.minReady, clusterDomain: scope.routes.clusterDomain };
  const known = new Map<string, BackendHealth>();
  function healthOf(backend: Backend): BackendHealth {
    const key = backend.type === 'service' ? `${backend.namespace}/${backend.name}` : ` ${backend.description}`;
    const health = known.get(key) ?? backendHealth(backend, lookup, rules);
    known.set(key, health);
    return health;
  }

  return evaluation.hosts.map((claim, at) => {
    const { host, zone } = claim;
    const { sources, addresses, pending, keptSince, standIn, typed } = located[at] as Located;
    const ignored = config.healthPolicy === 'none';
    const backends = ignored ? NONE : checkBackends(claim, config.healthPolicy, healthOf, problems);
    const evidence = evidenceOf(claim, (backend) => !healthOf(backend).unchecked, ignored);
    const isTrusted = (address: string) =>
      config.exposed.length === 0 &&
      (!typed || claim.addresses.includes(address) || scope.exposedIps.includes(address));
    const probes = probe
      ? addresses.map((address) => ({
          address,
          result: evaluation.probe({ probe, host, address, trusted: isTrusted(address), owner }),
        }))
      : NONE;
    const health = hostHealth(backends, config.healthPolicy);
    const state = judgeHost(
      { host, zone, health, backends, addresses, probes, sources, pending, keptSince, standIn, typed, evidence },
      previousOf(claim)?.answered ?? NONE,
      drain,
    );
    problems.push(...probeProblems(state), ...fallbackProblems(config.policy, claim));
    const { detail = '' } = state.judged;
    if (health === 'Unhealthy') problems.push(problem('NoReadyEndpoints', { host, detail }));
    return state;
  });
}

function evidenceOf(
  { remembered, auxiliary, backends }: Claim,
  isChecked: (backend: Backend) => boolean,
  ignored: boolean,
): EvidenceRank {
  // It holds the host's last verdict, whichever route gave that.
  if (remembered) return 'checked';
  if (auxiliary) return 'auxiliary';
  // No backend at all is evidence too: the route's traffic reaches nothing.
  if (backends.length === 0) return ignored ? 'unchecked' : 'checked';
  const ordinary = backends.filter(isOrdinary);
  if (ordinary.length > 0) return !ignored && ordinary.some(isChecked) ? 'checked' : 'unchecked';
  return !ignored && backends.some(isChecked) ? 'conditional' : 'incidental';
}

export function judgeHost(state: Checked, answered: readonly string[], drain: string | undefined): EvaluatedHost {
  const judged = judge(state, answered);
  const host = {
    host: state.host,
    zone: state.zone,
    health: state.health,
    backends: state.backends,
    addresses: state.addresses,
    probes: state.probes,
    sources: state.sources,
    pending: state.pending,
    keptSince: state.keptSince,
    standIn: state.standIn,
    evidence: state.evidence,
    standing: underDrain(judged, state.addresses, drain),
    judged,
    answered: judged.eligible ? judged.addresses : NONE,
  };
  return state.typed ? { ...host, typed: true } : host;
}

/** Whether it would be eligible but for a drain. Undefined until the first probe or lookup is back. */
export function isServing({ judged, pending }: EvaluatedHost): boolean | undefined {
  return judged.reason === 'ProbePending' || (judged.reason === 'NoAddress' && pending) ? undefined : judged.eligible;
}

export function probeProblems({ host, probes }: Pick<RouteHostState, 'host' | 'probes'>): Problem[] {
  const problems: Problem[] = [];
  for (const { address, result } of probes) {
    if (result.state !== 'refused' || problems.length === MAX_ALIKE_PROBLEMS) continue;
    problems.push(problem('ProbeRefused', { host, address, detail: result.detail }));
  }
  return problems;
}

/** A CNAME may not stand at the apex, beside SOA and NS (RFC 1034, 3.6.2), nor point at itself. */
export function fallbackFits({ whenAllDown }: Policy, { host, zone }: Pick<Claim, 'host' | 'zone'>): boolean {
  return whenAllDown.type !== 'alias' || (host !== zone.name && host !== whenAllDown.hostname);
}

function fallbackProblems(policy: Policy, claim: Claim): readonly Problem[] {
  const { host } = claim;
  const { whenAllDown } = policy;
  if (whenAllDown.type === 'alias' && host.startsWith('*.') && whenAllDown.hostname.endsWith(host.slice(1))) {
    return [problem('FallbackUnusable.loop', { host, alias: whenAllDown.hostname })];
  }
  return fallbackFits(policy, claim) ? NONE : [problem('FallbackUnusable', { host })];
}

function checkBackends(
  { host, backends }: Claim,
  policy: HealthPolicy,
  healthOf: (backend: Backend) => BackendHealth,
  problems: Problem[],
): BackendHealth[] {
  // Beside ordinary traffic a conditional backend cannot keep the host up, but under `all` it can take it down.
  const everyOne = policy === 'all' || !backends.some(isOrdinary);
  const counted = everyOne ? backends : backends.filter((one) => one.type === 'assumed' || isOrdinary(one));
  const byName = new Map(counted.map(healthOf).map((one) => [one.name, one]));
  const sorted = [...byName.values()].toSorted((a, b) => compareText(a.name, b.name));
  if (sorted.length === 0) problems.push(problem('BackendNotFound.none', { host }));
  for (const { name } of sorted.filter(({ health }) => health === 'NotFound').slice(0, MAX_ALIKE_PROBLEMS)) {
    problems.push(problem('BackendNotFound', { host, subject: name }));
  }
  return sorted;
}
