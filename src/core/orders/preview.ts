// What would happen if: judged from the HostStates, by the code that makes the real Decisions.
import { isIpv6 } from '../../model/addresses.ts';
import { sameJson, sortedUnique } from '../../model/collections.ts';
import { addressesOf, type Decision } from '../../model/decision.ts';
import {
  type Announcement,
  type DrainOrder,
  EVERYTHING,
  type Order,
  orderKey,
  type ShiftOrder,
} from '../../model/order.ts';
import { type CountedHosts, countHost, tallyOf } from '../../model/some-hosts.ts';
import type { ClusterStanding } from '../../model/standing.ts';
import type { HostState, ReconcilerView } from '../../model/state.ts';
import type { Weight } from '../../model/steering.ts';
import { isEligible } from '../../strategies/decide.ts';
import { preferencesOf } from '../../strategies/steering.ts';
import { hasRoute, isDown, servingTags, sharesOf } from '../health/condition.ts';
import { alone, type GroupVerdict, groupKey, judgeGroup, ledBy, together } from '../health/group.ts';
import { combine, ineligible, judge } from '../health/standing.ts';
import { decisionFor, type Shifting } from '../reconciler/decision.ts';
import { beneathOrder, type Cover, obstacleTo, shiftOf, withDrains } from './apply.ts';
import { covering, coversAny, goesByRoutes, indexOrders, subjectsOf } from './subjects.ts';

const REFUSALS = {
  PlacedByClient: 'the host is placed by client, with a geo-map, geoip or nearest',
  PartOfGroup: 'the host moves with its group, so shift group/NAME',
  NotWhole: 'a host with group, quorum or failback: manual shifts only to one member, with no ramp',
  NoSuchMember: 'the host has none of the members that the shift names',
  Overridden: 'a shift for a more specific subject covers the host',
};

export type Proposal = { readonly subject: string; readonly withdraw?: boolean | undefined } & (
  | { readonly kind: 'drain'; readonly cluster: string; readonly local?: boolean | undefined }
  | { readonly kind: 'shift'; readonly shares: readonly Weight[]; readonly ramp?: ShiftOrder['ramp'] }
);

/** The API's OrderPreview, less what it says of the announcement. */
export type Foresight = {
  covered: CountedHosts;
  longestTtl: number;
  members: string[];
  moves: (CountedHosts & { from: string[]; to: string[] })[];
  stranded: CountedHosts;
  refused: (CountedHosts & { reason: string; message: string })[];
  shares?: Record<string, number>;
};

type Viewed = Pick<ReconcilerView, 'hosts' | 'routes'>;

/** By `groupKey`. */
export function groupsIn(hosts: Iterable<HostState>): ReadonlyMap<string | undefined, readonly HostState[]> {
  const groups = new Map<string, HostState[]>();
  for (const state of hosts) {
    const key = groupKey(state.policy);
    if (key && !groups.get(key)?.push(state)) groups.set(key, [state]);
  }
  return groups;
}

/**
 * `orders` are those in force. The announced drains count towards `stranded` alone. A ramp is shown at its end. A view
 * of only some hosts needs the `groups` of all.
 */
export function previewOrder(
  view: Viewed,
  orders: readonly Order[],
  proposal: Proposal,
  announcements: readonly Announcement[] = [],
  groups = groupsIn(view.hosts.values()),
): Foresight {
  const proposed = orderFor(proposal);
  const others = orders.filter((order) => orderKey(order) !== orderKey(proposed));
  const after = proposal.withdraw ? others : [...others, proposed];
  const rivals = announcements.filter(
    ({ subject, cluster }) =>
      !(proposed.kind === 'drain' && subject === proposed.subject && cluster === proposed.cluster),
  );
  const announced = proposed.kind === 'drain' && !proposal.withdraw ? announcedDrains(view, rivals) : [];
  const [index, worst] = [indexOrders(after), indexOrders([...after, ...announced])];
  const [covered, stranded] = [tallyOf([]), tallyOf([])];
  const moves = new Map<string, Foresight['moves'][number]>();
  const refused = new Map<string, Foresight['refused'][number]>();
  const members = new Set<string>();
  let longestTtl = 0;
  let shares: Foresight['shares'];

  const isCovered = (state: HostState) => subjectsOf(state).includes(proposed.subject);
  const baseOf = (state: HostState) =>
    proposal.withdraw && proposed.kind === 'drain' && isCovered(state)
      ? undrained(view, state, proposed)
      : unordered(state);
  const verdicts = new Map<readonly HostState[], GroupVerdict | undefined>();
  /** Undefined unless the order covers a host of its group. */
  function verdictFor({ policy }: HostState): GroupVerdict | undefined {
    const group = groups.get(groupKey(policy));
    if (group && !verdicts.has(group)) {
      const after = (each: HostState) => ({
        ...each,
        members: membersOf(view, each, baseOf(each), covering(index, each)),
      });
      verdicts.set(group, group.some(isCovered) ? judgeGroup(group.map(after)) : undefined);
    }
    return group && verdicts.get(group);
  }

  for (const state of view.hosts.values()) {
    const verdict = verdictFor(state);
    if (!verdict && !isCovered(state)) continue;
    const { host, policy, decision } = state;
    const [base, cover] = [baseOf(state), covering(index, state)];
    const next = decisionAfter(view, state, base, cover, verdict);
    const [from, to] = [servingTags(decision.answer), servingTags(next.answer)];
    if (!sameJson(decision.answer, next.answer)) countHost(entryOf(moves, `${from} ${to}`, { from, to }), host);
    if (!isCovered(state)) continue;

    const present = isDown(state) ? undefined : sharesOf(decision.answer);
    const own = present && Object.fromEntries(present);
    shares = covered.count === 0 || sameJson(shares, own) ? own : undefined;
    countHost(covered, host);
    longestTtl = Math.max(longestTtl, policy.ttl);
    for (const member of state.clusters) if (hasRoute(member) !== false) members.add(member.tag);

    const reason = proposal.withdraw ? undefined : refusalOf(state, proposed, cover);
    if (reason) countHost(entryOf(refused, reason, { reason, message: REFUSALS[reason] }), host);
    const lost =
      proposed.kind === 'drain'
        ? strands(state, membersOf(view, state, base, covering(worst, state)), proposed)
        : losesFamily(decision, next);
    if (lost) countHost(stranded, host);
  }
  return {
    covered,
    longestTtl,
    members: sortedUnique(members),
    moves: [...moves.values()].sort((a, b) => b.count - a.count),
    stranded,
    refused: [...refused.values()],
    ...(shares && { shares }),
  };
}

function orderFor(proposal: Proposal): Order {
  const given = { subject: proposal.subject, origin: '', version: Number.MAX_SAFE_INTEGER };
  if (proposal.kind === 'shift')
    return { ...given, kind: 'shift', shares: proposal.shares, ...(proposal.ramp && { ramp: proposal.ramp }) };
  return { ...given, kind: 'drain', cluster: proposal.cluster, ...(proposal.local && { local: true }) };
}

/** A peer's route or namespace that we do not have may hold any host, for the moment that its announcement lasts. */
function announcedDrains({ routes }: Viewed, announcements: readonly Announcement[]): DrainOrder[] {
  return announcements.map(({ subject, cluster, origin }) => {
    const unknown = goesByRoutes(subject) && !coversAny(subject, routes);
    return { kind: 'drain', subject: unknown ? EVERYTHING : subject, cluster, origin, version: 0 };
  });
}

function refusalOf(state: HostState, order: Order, cover: Cover): keyof typeof REFUSALS | undefined {
  if (order.kind !== 'shift') return undefined;
  const obstacle = obstacleTo(order, state.policy);
  if (obstacle) return obstacle;
  if (shiftOf(cover, state.policy) !== order) return 'Overridden';
  const named = state.clusters.filter(({ tag }) => order.shares.some((share) => share.tag === tag));
  return named.every((member) => hasRoute(member) === false) ? 'NoSuchMember' : undefined;
}

function unordered(state: HostState): readonly ClusterStanding[] {
  const members = state.beforeDrains ?? state.clusters;
  return state.policy.group ? alone(members) : members;
}

/** The members, once the one that this order drains has stopped saying so. */
function undrained({ routes }: Viewed, state: HostState, { cluster, local }: DrainOrder): ClusterStanding[] {
  return unordered(state).map((member) => {
    if (member.tag !== cluster) return member;
    if (!local) return { ...member, standing: beneathOrder(member.standing) };
    if (member.heard !== 'local' || member.standing.reason !== 'Drained') return member;
    const [first, ...others] = state.routes
      .flatMap((key) => routes.get(key) ?? [])
      .flatMap(({ config, hosts }) => (config?.drain ? [] : hosts.filter(({ host }) => host === state.host)))
      .map((evidence) => judge(evidence, []));
    return first ? { ...member, standing: combine([first, ...others]) } : member;
  });
}

/** Local drains are counted from their orders too, since those arrive ahead of the Standings that follow from them. */
function membersOf({ routes }: Viewed, state: HostState, base: readonly ClusterStanding[], cover: Cover) {
  const drains = (subject: string, tag: string) =>
    cover.some((entry) => entry.subject === subject && entry.localDrains.has(tag));
  const serves = (key: string) =>
    routes.get(key)?.hosts.some(({ host, standing }) => host === state.host && standing.eligible);
  function isOut({ tag, heard }: ClusterStanding): boolean {
    if (drains(EVERYTHING, tag)) return true;
    const others = state.routes.filter((key) => !drains(key, tag));
    return others.length < state.routes.length && !others.some((key) => heard !== 'local' || serves(key));
  }
  return waived(withDrains(base, cover).map((member) => (isOut(member) ? asDrained(member) : member)));
}

function decisionAfter(
  view: Viewed,
  state: HostState,
  base: readonly ClusterStanding[],
  cover: Cover,
  verdict?: GroupVerdict,
) {
  const members = together(membersOf(view, state, base, cover), verdict);
  const order = shiftOf(cover, state.policy);
  const shifting: Shifting | undefined = order && {
    order,
    done: state.orders?.includes(order) ? state.rampDone : undefined,
  };
  return decisionFor(state, ledBy(state.policy, verdict), members, state.decision, shifting);
}

export function asDrained(member: ClusterStanding): ClusterStanding {
  return { ...member, standing: ineligible('Drained', member.standing.addresses, 'supposed') };
}

/** A failback delay ends when no other member is eligible. */
export function waived(members: readonly ClusterStanding[]): readonly ClusterStanding[] {
  if (members.some(isEligible)) return members;
  return members.map((member) =>
    member.standing.reason === 'FailbackDelay'
      ? { ...member, standing: { ...member.standing, eligible: true } }
      : member,
  );
}

/** Whether some clients lose their last member, and the drained one was among those that they had. */
function strands({ policy, clusters }: HostState, after: readonly ClusterStanding[], { cluster }: DrainOrder): boolean {
  return preferencesOf(policy).some(({ tiers, stop }) => {
    const isOpen = ({ tag }: ClusterStanding) => !stop || tiers.some((tier) => tier.includes(tag));
    const [had, left] = [waived(clusters).filter(isOpen), after.filter(isOpen)];
    // A silent peer is no member to leave a host to, but it may be the last that the host has.
    const counts = had.some(isEligible) ? isEligible : ({ standing }: ClusterStanding) => standing.eligible;
    const mattered = had.some(
      (member) => member.tag === cluster && (counts(member) || member.standing.reason === 'FailbackDelay'),
    );
    return mattered && had.some(counts) && !left.some(counts);
  });
}

/** A shift answers only the members that it names, so the clients of a family that they lack are left with none. */
function losesFamily(before: Decision, after: Decision): boolean {
  const left = new Set(addressesOf(after.answer).map(isIpv6));
  return after.reason === 'Shifted' && addressesOf(before.answer).some((address) => !left.has(isIpv6(address)));
}

function entryOf<Fields>(entries: Map<string, CountedHosts & Fields>, key: string, fields: Fields): CountedHosts {
  const entry = entries.get(key) ?? { ...fields, ...tallyOf([]) };
  entries.set(key, entry);
  return entry;
}
