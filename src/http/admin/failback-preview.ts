import { hasRoute, servingTags } from '../../core/health/condition.ts';
import { groupKey } from '../../core/health/group.ts';
import { afterFailback, failbackSubject } from '../../core/orders/failback-preview.ts';
import { groupsIn } from '../../core/orders/preview.ts';
import { indexOrders, subjectsOf } from '../../core/orders/subjects.ts';
import { sameJson, sortedUnique } from '../../model/collections.ts';
import { marksOf } from '../../model/hold.ts';
import type { FailbackOrder } from '../../model/order.ts';
import { tallyOf } from '../../model/some-hosts.ts';
import type { HostState } from '../../model/state.ts';
import { filterInSlices, inSlices } from '../../runtime/slices.ts';
import { holdsOn, sumHolds } from './holds.ts';
import type { FailbackPreview } from './orders-api.ts';
import type { Sources } from './sources.ts';

/** The hosts are taken at one moment, so `through` names no hold that was placed after those in `holds`. */
export async function previewFailback(
  { view, orders, settings }: Sources,
  { subject, cluster }: Pick<FailbackOrder, 'subject' | 'cluster'>,
): Promise<FailbackPreview> {
  const states = [...view.hosts.values()];
  const index = indexOrders(orders?.inForce() ?? []);
  const replaced = orders?.failbacks?.().find((each) => each.subject === subject && each.cluster === cluster);
  const covered = await filterInSlices(states, (state) => subjectsOf(state).includes(subject));
  const clusters = cluster ? [cluster] : [];
  const ended = holdsOn(covered, clusters);
  const opensGate = (cluster ?? settings.tag) === settings.tag;
  const isCovered = new Set(covered);
  const freed = (state: HostState) =>
    isCovered.has(state) ? holdsOn([state], clusters).map(({ hold }) => hold.cluster) : [];
  const groups = groupsIn(states);
  const affected = new Set<readonly HostState[]>();
  const members = new Set<string>();
  const moves = new Map<string, { from: string[]; to: string[]; hosts: string[] }>();
  const gated: string[] = [];
  const unfit: string[] = [];

  await inSlices(covered, (state) => {
    for (const member of state.clusters) if (hasRoute(member) !== false) members.add(member.tag);
    if (state.awaitsHolds && opensGate) gated.push(state.host);
    else if (freed(state).length === 0) return;
    affected.add(groups.get(groupKey(state.policy)) ?? [state]);
  });
  await inSlices(affected, (hosts) => {
    for (const { state, decision, unfit: staysOut } of afterFailback(hosts, freed, index)) {
      if (staysOut) unfit.push(state.host);
      if ((state.awaitsHolds && !opensGate) || sameJson(state.decision.answer, decision.answer)) continue;
      const [from, to] = [servingTags(state.decision.answer), servingTags(decision.answer)];
      const move = moves.get(`${from} ${to}`) ?? { from, to, hosts: [] };
      moves.set(`${from} ${to}`, move);
      move.hosts.push(state.host);
    }
  });

  const touched = new Set(ended.map(({ state }) => failbackSubject(state)));
  const leftBehind = holdsOn(
    states.filter((state) => state.policy.group && !isCovered.has(state)),
    clusters,
  ).map(({ state }) => failbackSubject(state));
  return {
    covered: tallyOf(covered.map(({ host }) => host)),
    longestTtl: covered.reduce((longest, { policy }) => Math.max(longest, policy.ttl), 0),
    members: sortedUnique(members),
    moves: [...moves.values()].map((move) => ({ ...move, ...tallyOf(move.hosts) })).sort((a, b) => b.count - a.count),
    stranded: tallyOf([]),
    refused: [],
    holds: sumHolds(ended, subject),
    through: marksOf([...ended.map(({ hold }) => hold), ...(replaced?.through ?? [])]),
    manual: covered.filter(({ policy }) => policy.manualFailback).length,
    gated: tallyOf(gated),
    unfit: tallyOf(unfit),
    splits: sortedUnique(leftBehind.filter((group) => touched.has(group))),
  };
}
