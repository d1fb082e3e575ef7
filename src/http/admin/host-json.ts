import { conditionOf, hasRoute, reasonOf, servingTags, sharesOf } from '../../core/health/condition.ts';
import { groupKey } from '../../core/health/group.ts';
import { canonicalIp } from '../../model/addresses.ts';
import { addressesOf, type Decision, type SteeredAnswer } from '../../model/decision.ts';
import type { QuorumView } from '../../model/ports.ts';
import type { ClusterStanding } from '../../model/standing.ts';
import type { HostState } from '../../model/state.ts';
import { isEligible } from '../../strategies/decide.ts';
import { descriptorOf } from '../../strategies/registry.ts';
import {
  type AnswerJson,
  type Host,
  type HostCondition,
  type HostInCluster,
  type OutcomeJson,
  type RouteProblem,
  timestamp,
} from './api.ts';
import type { History } from './history.ts';
import { holdJson, orderJson } from './order-json.ts';

export function answerJson({ answer, reason, ttl }: Decision): AnswerJson {
  const cname = answer.type === 'alias' ? answer.hostname : undefined;
  const json = { reason, clusters: servingTags(answer), addresses: addressesOf(answer), cname, ttl };
  if (answer.type === 'steered') return { ...json, varies: true, stranded: strandedOf(answer) };
  return answer.type === 'weighted' || answer.type === 'geo' ? { ...json, varies: true } : json;
}

export function outcomeJson(decision: Decision): Omit<OutcomeJson, 'rule'> {
  const shares = sharesOf(decision.answer);
  return { answer: answerJson(decision), shares: shares && Object.fromEntries(shares) };
}

function strandedOf({ rules, clusters, fallback, lastKnown = [] }: SteeredAnswer): readonly string[] | undefined {
  const isOpen = (tier: readonly string[]) => clusters.some(({ tag }) => tier.includes(tag));
  if (!rules?.some(({ stop, tiers }) => stop && !tiers.some(isOpen))) return undefined;
  if (!fallback) return lastKnown.flatMap(({ addresses }) => addresses);
  return fallback.type === 'alias' ? [fallback.hostname] : fallback.addresses;
}

/** The Decision of such a host is only this cluster's vote. */
export function lacksLease({ host, policy }: HostState, quorum: QuorumView | undefined): boolean {
  return policy.quorum === true && quorum !== undefined && (!quorum.possible || quorum.lacks(host));
}

/** This replica gives SERVFAIL for a host whose lease it lacks, however well the members are. */
export function conditionHere(state: HostState, quorum: QuorumView | undefined): HostCondition {
  const condition = conditionOf(state);
  return condition !== 'Down' && lacksLease(state, quorum) ? 'Pending' : condition;
}

export function hostJson(
  state: HostState,
  problems: readonly RouteProblem[],
  history: History,
  quorum?: QuorumView,
): Host {
  const answer: AnswerJson = { ...answerJson(state.decision), ...(lacksLease(state, quorum) && { noQuorum: true }) };
  const shares = sharesOf(state.decision.answer);
  return {
    host: state.host,
    zone: state.zone.name,
    state: conditionHere(state, quorum),
    strategy: descriptorOf(state.policy.strategy).name,
    group: groupKey(state.policy),
    routes: state.routes,
    answer,
    clusters: state.clusters.map((cluster) => {
      const serving = answer.clusters.includes(cluster.tag);
      return {
        tag: cluster.tag,
        eligible: isEligible(cluster),
        serving,
        share: serving ? shares?.get(cluster.tag) : 0,
        reason: reasonOf(cluster),
        detail: cluster.standing.detail,
        addresses: cluster.standing.addresses,
        heard: cluster.heard,
        via: cluster.via,
        external: externalKind(state, cluster),
        ready: cluster.standing.ready,
        hasRoute: hasRoute(cluster),
        since: timestamp(history.since(state.host, cluster.tag)),
      };
    }),
    problems,
    orders: state.orders?.map(orderJson),
    holds: state.holds?.map((hold) => holdJson(state, hold)),
  };
}

/** An external is `pending` until its first probe. One that has a cluster's tag is left out, and that cluster stays. */
function externalKind({ policy }: HostState, { tag, heard }: ClusterStanding): HostInCluster['external'] {
  const external = policy.externals?.find((each) => each.tag === tag);
  if (!external || (heard !== 'external' && heard !== 'pending')) return undefined;
  return external.targets.every(canonicalIp) ? 'address' : 'hostname';
}
