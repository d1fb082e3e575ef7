import { sameJson, sortedUnique } from '../../model/collections.ts';
import { clustersOf, type Decision } from '../../model/decision.ts';
import type { Hold, HoldRecord } from '../../model/hold.ts';
import type { StoreChange } from '../../model/object.ts';
import type { FailbackOrder } from '../../model/order.ts';
import type { Policy } from '../../model/policy.ts';
import type { ClusterStanding } from '../../model/standing.ts';
import type { HostState } from '../../model/state.ts';
import { isEligible } from '../../strategies/decide.ts';
import { nextFailback } from '../health/failback.ts';
import { type Cover, drainOf } from '../orders/apply.ts';
import { subjectsOf } from '../orders/subjects.ts';
import type { ReconcilerOptions } from '../reconciler/options.ts';
import { awaited, type Gate, opens, peersAmong } from './gate.ts';
import { ending, inForce, isEndedBy, merged, NO_HOLDS } from './merge.ts';
import { Placer } from './placer.ts';
import {
  canHaveHolds,
  causeOf,
  isRecovering,
  isUndecided,
  rankedAbove,
  servingIn,
  tellsHolds,
  withHolds,
} from './rules.ts';
import { changedRecords, storedRecords } from './stored.ts';

/** Longer than it takes to notice that a peer has fallen silent, and than a hold is on its way. */
const STEADY_MS = 5000;

export type HoldCase = {
  readonly host: string;
  readonly policy: Policy;
  /** Empty for a host that only peers have. */
  readonly routes: readonly string[];
  /** Before holds and drains. */
  readonly members: readonly ClusterStanding[];
  readonly cover: Cover;
  readonly before: HostState | undefined;
  readonly ready: boolean;
  /** Our own health, whatever drains and delays make of it. */
  readonly serving?: boolean | undefined;
  readonly withheld?: boolean;
  /** This cluster could serve the host's whole group, and no other has it. */
  readonly neededByGroup?: boolean;
  /** A member as each host of the group has it. */
  readonly siblings?: (tag: string) => readonly ClusterStanding[];
};

type Decided = Pick<HostState, 'clusters' | 'decision'>;
type HoldFields = Pick<HostState, 'holds' | 'holdRecord' | 'awaitsHolds'>;

/** What this replica has seen of a host that it has a route for. */
type Vigil = {
  gate?: Gate | undefined;
  /** Since when we have been eligible, and have said so, without a break. */
  eligibleSince?: number | undefined;
  /** By peer, when we last stopped hearing its holds. */
  lostAt?: Record<string, number>;
};

/** Gathers, places and ends the holds of the hosts that can have any. */
export class HostHolds {
  readonly #options: ReconcilerOptions;
  readonly #states: ReadonlyMap<string, HostState>;
  readonly #wake: (host: string) => void;
  readonly #placer: Placer;
  readonly #vigils = new Map<string, Vigil>();
  #failbacks: readonly FailbackOrder[] = [];
  #bySubject = new Map<string, FailbackOrder[]>();
  #lastRecord: HoldRecord | undefined;

  constructor(options: ReconcilerOptions, states: ReadonlyMap<string, HostState>, wake: (host: string) => void) {
    this.#options = options;
    this.#states = states;
    this.#wake = wake;
    this.#placer = new Placer(options.scope.tag, options.clock);
    options.orders?.subscribe(() => this.#readFailbacks());
    this.#readFailbacks();
  }

  /** `decide` is called again, with `again`, when its first result places a hold. */
  around<Outcome extends Decided>(
    given: HoldCase,
    decide: (members: readonly ClusterStanding[], again?: boolean) => Outcome,
  ): Outcome & HoldFields {
    const { host, policy, routes, members, before } = given;
    const manual = policy.manualFailback === true || members.some(keepsManualHold);
    if (!manual && !canHaveHolds(policy)) return decide(members);

    const { record, heard } = this.#gather(given);
    const vigil = routes.length > 0 ? this.#vigilOf(given, record) : undefined;
    const failbacks = heard.length > 0 || vigil?.gate ? this.#failbacksFor(given) : [];
    let holds = ending(
      heard,
      (hold) => failbacks.some((order) => isEndedBy(order, hold)) || this.#isVoid(hold, given, vigil),
    );
    const delays = manual ? undefined : this.#delays(given, inForce(holds), record.delays);
    if (delays) holds = ending(holds, ({ cluster }) => delays.over.includes(cluster));
    let outcome = decide(withHolds(members, inForce(holds), manual));

    const awaits = vigil ? this.#awaited(vigil, given, failbacks) : [];
    let { served, alive } = record;
    if (vigil && !vigil.gate && given.ready) {
      const move = this.#move(given, outcome, { holds, served }, manual);
      served = move.served;
      alive = manual ? aliveAmong(peersAmong(members, policy)) : undefined;
      if (move.holds !== holds) outcome = decide(withHolds(members, inForce(move.holds), manual), true);
      holds = move.holds;
    }
    if (vigil) this.#observe(vigil, given, outcome);
    else this.forget(host);

    const holdRecord = this.#shared({ holds, served, alive, delays: delays?.running }, before?.holdRecord);
    const live = inForce(holdRecord.holds);
    const { tag } = this.#options.scope;
    const shut = awaits.length > 0 && wouldAnswer(tag, outcome);
    return {
      ...outcome,
      holdRecord,
      ...(live.length > 0 && { holds: live }),
      ...(shut && { awaitsHolds: awaits, decision: awaiting(policy) }),
    };
  }

  note(change: StoreChange): void {
    for (const [host, stored] of changedRecords(change)) {
      const known = this.#states.get(host)?.holdRecord?.holds;
      if (known && !sameJson(known, stored.holds)) this.#wake(host);
    }
  }

  forget(host: string): void {
    this.#vigils.delete(host);
  }

  /** What we knew or had stored, and its holds joined with every other copy. */
  #gather({ host, routes, members, before }: HoldCase): { record: HoldRecord; heard: readonly Hold[] } {
    const { store, restoredHolds } = this.#options;
    const stored = storedRecords(store, host, routes);
    const isNew = !before?.holdRecord || (!before.local && routes.length > 0);
    const restored = isNew ? restoredHolds?.(host) : undefined;
    const record = (isNew ? (stored[0] ?? restored) : undefined) ?? before?.holdRecord ?? { holds: NO_HOLDS };
    let told = merged(NO_HOLDS, restored?.holds);
    for (const { holds } of stored) told = merged(told, holds);
    for (const { holds } of members) told = merged(told, holds);
    const known = this.#placer.yielding(before?.holdRecord?.holds ?? NO_HOLDS, told);
    const heard = merged(known, told);
    if (heard !== known) this.#placer.outbid(heard);
    return { record, heard };
  }

  #vigilOf({ host, policy, before }: HoldCase, { alive }: HoldRecord): Vigil {
    let vigil = this.#vigils.get(host);
    if (!vigil) {
      const gate = { since: this.#options.clock.now(), failbacks: this.#failbacks, alive };
      vigil = { gate: before?.local ? undefined : gate };
      this.#vigils.set(host, vigil);
    }
    if (!policy.manualFailback) vigil.gate = undefined;
    return vigil;
  }

  #awaited(vigil: Vigil, { members, policy }: HoldCase, failbacks: readonly FailbackOrder[]): string[] {
    const { scope, peers } = this.#options;
    const { gate } = vigil;
    if (!gate) return [];
    const tags = failbacks.some((order) => opens(order, gate, scope.tag))
      ? []
      : awaited(gate, peersAmong(members, policy), scope, peers.linked === true);
    if (tags.length === 0) vigil.gate = undefined;
    return tags;
  }

  /**
   * The hold was placed after we last heard its placer without it. It is void if we have been eligible and in contact
   * with a majority since before that. No other cluster's clock has a part in this.
   */
  #isVoid(hold: Hold, { members, before, withheld }: HoldCase, vigil: Vigil | undefined): boolean {
    const { scope, peers, clock } = this.#options;
    if (hold.cluster !== scope.tag || hold.cause !== 'silent' || vigil?.eligibleSince === undefined) return false;
    if (withheld || !members.some(({ heard, standing }) => heard === 'local' && standing.eligible)) return false;
    const placer = before?.clusters.find(({ tag }) => tag === hold.by);
    const heardAt = tellsHolds(placer) ? clock.now() : vigil.lostAt?.[hold.by];
    const since = Math.max(vigil.eligibleSince, peers.majoritySince?.() ?? Number.POSITIVE_INFINITY);
    return heardAt !== undefined && since + STEADY_MS <= heardAt;
  }

  #observe(vigil: Vigil, { members, before, withheld }: HoldCase, { clusters }: Decided): void {
    const now = this.#options.clock.now();
    const eligible = clusters.some(({ heard, standing }) => heard === 'local' && standing.eligible);
    vigil.eligibleSince = eligible && !withheld && !vigil.gate ? (vigil.eligibleSince ?? now) : undefined;
    for (const was of before?.clusters ?? []) {
      if (!tellsHolds(was) || tellsHolds(members.find(({ tag }) => tag === was.tag))) continue;
      vigil.lostAt ??= {};
      vigil.lostAt[was.tag] = now;
    }
  }

  /** Every cluster times the delay itself, so a hold ends on time even where its end is not heard of. */
  #delays(given: HoldCase, holds: readonly Hold[], before: HoldRecord['delays']) {
    if (holds.length === 0) return undefined;
    const { policy, members, cover, ready } = given;
    const isHeld = (tag: string) => holds.some(({ cluster }) => cluster === tag);
    const isFree = (member: ClusterStanding) =>
      (isEligible(member) || member.heard === 'pending') && !isHeld(member.tag) && !drainOf(cover, member.tag);
    const isNeeded = ({ heard }: ClusterStanding) =>
      (heard === 'local' && given.neededByGroup) || !members.some(isFree);
    const running: [string, number][] = [];
    const over: string[] = [];
    for (const member of members.filter(({ tag }) => isHeld(tag))) {
      const serving = member.heard === 'local' ? given.serving : isRecovering(member);
      const current = before && Object.hasOwn(before, member.tag) ? before[member.tag] : undefined;
      const next =
        serving === undefined
          ? (current ?? 'failed')
          : nextFailback(current ?? 'failed', {
              serving,
              excused: false,
              delayMs: policy.failbackDelaySeconds * 1000,
              needed: ready && member.standing.reason !== 'Drained' && isNeeded(member),
              now: this.#options.clock.now(),
            });
      if (next === undefined) over.push(member.tag);
      else if (next !== 'failed') running.push([member.tag, next]);
    }
    return { over, running: running.length > 0 ? Object.fromEntries(running) : undefined };
  }

  /** Who has the traffic now, and the holds after it has left those who had it. Until someone takes over, nothing has. */
  #move(given: HoldCase, { clusters, decision }: Decided, record: HoldRecord, manual: boolean): HoldRecord {
    const { tag } = this.#options.scope;
    const serving = servingIn(decision, clusters);
    const isOurs = serving.includes(tag);
    // With no memory, a member that ranks above us and cannot be heard may have had the traffic.
    const unheard = (member: ClusterStanding) => member.heard === 'pending' || causeOf(member) === 'silent';
    const had = record.served
      ? clusters.filter((member) => record.served?.includes(member.tag) && member.standing.reason !== 'Drained')
      : rankedAbove(tag, given.policy, isOurs ? clusters : []).filter(unheard);
    if (serving.length === 0) return { ...record, served: record.served && had.map((member) => member.tag) };

    const served = sortedUnique([...serving, ...had.filter(isUndecided).map((member) => member.tag)]);
    let left = had.filter((member) => this.#hasFailed(member, given, manual));
    if (left.length === 0) return { holds: record.holds, served };
    if (isOurs) {
      const passed = rankedAbove(tag, given.policy, clusters);
      left = [...left, ...passed.filter((member) => this.#hasFailed(member, given, manual))];
    } else if (clusters.some((member) => serving.includes(member.tag) && tellsHolds(member))) {
      // The taker places the hold, unless it came up after our failure and so may not know that we had the traffic.
      const { before } = given;
      const sawIt = before && servingIn(before.decision, before.clusters).length > 0;
      left = left.filter((member) => member.tag === tag && !sawIt);
    }
    let { holds } = record;
    for (const member of left) {
      if (holds.some(({ cluster, ended }) => cluster === member.tag && !ended)) continue;
      holds = merged(holds, [this.#placer.place(member.tag, causeIn(member, given) ?? 'failed', holds)]);
    }
    return { holds, served };
  }

  /** A delay's hold is only for a peer that will hear of it. Any other would answer with itself meanwhile. */
  #hasFailed(member: ClusterStanding, given: HoldCase, manual: boolean): boolean {
    if (!causeIn(member, given)) return false;
    if (manual) return true;
    const { members, policy } = given;
    const { heard, standing, holds } = member;
    const isDeaf = !this.#options.peers.linked || heard === 'poll' || (member.policy !== undefined && !holds);
    const isPeer = peersAmong(members, policy).some(({ tag }) => tag === member.tag);
    return isPeer && !isDeaf && standing.reason !== 'FailbackDelay' && standing.reason !== 'GroupMemberDown';
  }

  #failbacksFor({ host, policy, routes, members: clusters }: HoldCase): FailbackOrder[] {
    if (this.#bySubject.size === 0) return [];
    const covered = { host, policy, routes, clusters };
    return subjectsOf(covered).flatMap((subject) => this.#bySubject.get(subject) ?? []);
  }

  #readFailbacks(): void {
    const failbacks = this.#options.orders?.failbacks?.();
    if (!failbacks || failbacks === this.#failbacks) return;
    this.#failbacks = failbacks;
    this.#bySubject = new Map();
    for (const order of failbacks) {
      this.#bySubject.set(order.subject, [...(this.#bySubject.get(order.subject) ?? []), order]);
      this.#placer.outbid(order.through);
    }
    for (const { host, holds } of this.#states.values()) if (holds || this.#vigils.get(host)?.gate) this.#wake(host);
  }

  /** Hosts behind one ingress change together and alike, so they share a record, and the list that peers are told. */
  #shared(record: HoldRecord, before: HoldRecord | undefined): HoldRecord {
    if (before && sameJson(before, record)) return before;
    if (!this.#lastRecord || !sameJson(this.#lastRecord, record)) this.#lastRecord = record;
    return this.#lastRecord;
  }
}

/** Where the clusters' Policies differ, a delay here must not end what a peer holds until a failback. */
function keepsManualHold(member: ClusterStanding): boolean {
  return member.policy?.manualFailback === true && member.holds?.some(({ ended }) => !ended) === true;
}

/** A group also leaves a member for a drain, or for a host that is yet to be deployed there. */
function causeIn(member: ClusterStanding, { siblings }: HoldCase): Hold['cause'] | undefined {
  if (member.standing.reason !== 'GroupMemberDown') return causeOf(member);
  const known = siblings?.(member.tag).filter(({ standing }) => standing.addresses.length > 0);
  const ofHeld = ({ heard }: ClusterStanding) => (heard === 'expired' ? 'silent' : 'failed');
  return known?.map((each) => (each.standing.reason === 'Held' ? ofHeld(each) : causeOf(each))).find(Boolean);
}

function aliveAmong(peers: readonly ClusterStanding[]): string[] {
  return peers
    .filter(({ heard, linkVersion }) => heard !== 'expired' && linkVersion === undefined)
    .map(({ tag }) => tag);
}

/** As a last resort too. */
function wouldAnswer(own: string, { decision: { answer } }: Decided): boolean {
  const lastKnown = answer.type === 'steered' ? (answer.lastKnown ?? []) : [];
  return [...clustersOf(answer), ...lastKnown].some(({ tag }) => tag === own);
}

function awaiting({ ttl }: Policy): Decision {
  return { answer: { type: 'unknown' }, ttl, reason: 'AwaitingPeers' };
}
