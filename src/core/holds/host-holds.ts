import { sameJson } from '../../model/collections.ts';
import type { Decision } from '../../model/decision.ts';
import type { Hold, HoldRecord } from '../../model/hold.ts';
import type { StoreChange } from '../../model/object.ts';
import type { FailbackOrder } from '../../model/order.ts';
import type { Policy } from '../../model/policy.ts';
import type { ClusterStanding } from '../../model/standing.ts';
import type { HostState } from '../../model/state.ts';
import { subjectsOf } from '../orders/subjects.ts';
import type { ReconcilerOptions } from '../reconciler/options.ts';
import type { Decided, HoldCase } from './case.ts';
import { delaysOf } from './delays.ts';
import { awaited, type Gate, opens, peersAmong } from './gate.ts';
import { keepingLast } from './last-result.ts';
import { afterVoids, stillOwed } from './late-news.ts';
import { ending, inForce, isEndedBy, merged, NO_HOLDS } from './merge.ts';
import { Moves } from './moves.ts';
import { Placer } from './placer.ts';
import { canHaveHolds, mayBeGated, tellsHolds, withHolds, wouldAnswer } from './rules.ts';
import { changedRecords, storedRecords } from './stored.ts';
import { UnsharedHolds } from './unshared.ts';

/** Longer than it takes to notice that a peer has fallen silent, and than a hold is on its way. */
const STEADY_MS = 5000;

type HoldFields = Pick<HostState, 'holds' | 'holdRecord' | 'awaitsHolds'>;

/** What this replica has seen of a host that it has a route for. */
type Vigil = {
  gate?: Gate | undefined;
  /** Since when we have been eligible, and have said so, without a break. */
  eligibleSince?: number | undefined;
  /** Set for a while after we took up the host with no memory, and found a peer whose gate may be shut. */
  justJoined?: boolean;
  /** By peer, when we last stopped hearing its holds. */
  lostAt?: Record<string, number>;
  /** The members that a void has given the traffic back to, and that we have not heard since. */
  restored?: readonly string[] | undefined;
};

/** Gathers, places and ends the holds of the hosts that can have any. */
export class HostHolds {
  readonly #options: ReconcilerOptions;
  readonly #states: ReadonlyMap<string, HostState>;
  readonly #wake: (host: string) => void;
  readonly #placer: Placer;
  readonly #moves: Moves;
  readonly #unshared: UnsharedHolds;
  readonly #vigils = new Map<string, Vigil>();
  readonly #withHolds = keepingLast(withHolds, sameJson);
  readonly #withRecord = keepingLast(withRecord);
  #failbacks: readonly FailbackOrder[] = [];
  #bySubject = new Map<string, FailbackOrder[]>();
  #lastRecord: HoldRecord | undefined;

  constructor(options: ReconcilerOptions, states: ReadonlyMap<string, HostState>, wake: (host: string) => void) {
    this.#options = options;
    this.#states = states;
    this.#wake = wake;
    this.#placer = new Placer(options.scope.tag, options.clock);
    this.#moves = new Moves(options, this.#placer, (host, tag) => this.#isHeld(host, tag));
    this.#unshared = new UnsharedHolds(options, wake);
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
    let holds = ending(heard, (hold) => failbacks.some((order) => isEndedBy(order, hold)));
    holds = ending(holds, (hold) => this.#isVoid(hold, given, vigil), { void: true });
    const delays = manual ? undefined : delaysOf(given, inForce(holds), record.delays, this.#options.clock);
    if (delays) holds = ending(holds, ({ cluster }) => delays.over.includes(cluster));
    let outcome = decide(this.#membersUnder(members, holds, manual));

    const gate = vigil?.gate;
    const isLetIn = gate && failbacks.some((order) => opens(order, gate, this.#options.scope.tag));
    const awaits = vigil ? this.#awaited(vigil, given, failbacks) : [];
    let { alive } = record;
    let owed = isLetIn ? undefined : stillOwed(record, holds, this.#options.scope.tag);
    let { served, restored } = afterVoids(record, holds, members, vigil?.restored);
    if (vigil) vigil.restored = restored;
    if (vigil && !vigil.gate && given.ready) {
      if (!served && members.some(mayBeGated)) this.#join(vigil, host);
      const move = this.#moves.after(
        vigil.justJoined ? { ...given, justJoined: true } : given,
        outcome,
        { holds, served, owed },
        manual,
      );
      ({ served, owed } = move);
      alive = manual ? aliveAmong(peersAmong(members, policy)) : undefined;
      if (move.holds !== holds) outcome = decide(this.#membersUnder(members, move.holds, manual), true);
      holds = move.holds;
    }
    if (vigil) this.#observe(vigil, given, outcome);
    else this.forget(host);

    const holdRecord = this.#shared({ holds, served, owed, alive, delays: delays?.running }, before?.holdRecord);
    const held = this.#withRecord(outcome, holdRecord) as Outcome & HoldFields;
    const shut = awaits.length > 0 && wouldAnswer(this.#options.scope.tag, outcome.decision);
    return shut ? { ...held, awaitsHolds: awaits, decision: awaiting(policy) } : held;
  }

  note(change: StoreChange): void {
    for (const [host, stored] of changedRecords(change)) {
      const known = this.#states.get(host)?.holdRecord?.holds;
      if (known && !sameJson(known, stored.holds)) this.#wake(host);
    }
  }

  forget(host: string): void {
    this.#vigils.delete(host);
    this.#unshared.forget(host);
  }

  #membersUnder(members: readonly ClusterStanding[], holds: readonly Hold[], manual: boolean) {
    const live = inForce(holds);
    return live.length === 0 ? members : this.#withHolds(members, live, manual);
  }

  /** What we knew or had stored, and its holds joined with every other copy. */
  #gather(given: HoldCase): { record: HoldRecord; heard: readonly Hold[] } {
    const { host, routes, members, before } = given;
    const { store, restoredHolds } = this.#options;
    const stored = storedRecords(store, host, routes);
    const isNew = !before?.holdRecord || (!before.local && routes.length > 0);
    const restored = isNew ? restoredHolds?.(host) : undefined;
    const record = (isNew ? (stored[0] ?? restored) : undefined) ?? before?.holdRecord ?? { holds: NO_HOLDS };
    let told = merged(NO_HOLDS, restored?.holds);
    for (const { holds } of stored) told = merged(told, holds);
    for (const { holds } of members) told = merged(told, holds);
    let known = this.#placer.yielding(before?.holdRecord?.holds ?? NO_HOLDS, told);
    if (stored.length > 0) known = this.#unshared.without(known, told, given);
    else this.#unshared.forget(host);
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

  /** A gate opens once it has heard us. A peer that says nothing even then is silent. */
  #join(vigil: Vigil, host: string): void {
    if (vigil.justJoined !== undefined) return;
    vigil.justJoined = true;
    this.#options.clock.after(STEADY_MS, () => {
      vigil.justJoined = false;
      if (this.#vigils.get(host) === vigil) this.#wake(host);
    });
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

  /** A Standing says `Held` until its host is decided again, both there and here. A failback counts before that. */
  #isHeld(host: string, tag: string): boolean {
    const state = this.#states.get(host);
    if (!state?.holds) return false;
    const failbacks = this.#failbacksFor({ ...state, members: state.clusters });
    return state.holds.some((hold) => hold.cluster === tag && !failbacks.some((order) => isEndedBy(order, hold)));
  }

  #failbacksFor({
    host,
    policy,
    routes,
    members: clusters,
  }: Pick<HoldCase, 'host' | 'policy' | 'routes' | 'members'>): FailbackOrder[] {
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

function withRecord(outcome: Decided, holdRecord: HoldRecord): Decided & HoldFields {
  const holds = inForce(holdRecord.holds);
  return holds.length > 0 ? { ...outcome, holdRecord, holds } : { ...outcome, holdRecord };
}

/** Where the clusters' Policies differ, a delay here must not end what a peer holds until a failback. */
function keepsManualHold(member: ClusterStanding): boolean {
  return member.policy?.manualFailback === true && member.holds?.some(({ ended }) => !ended) === true;
}

function aliveAmong(peers: readonly ClusterStanding[]): string[] {
  return peers
    .filter(({ heard, linkVersion }) => heard !== 'expired' && linkVersion === undefined)
    .map(({ tag }) => tag);
}

function awaiting({ ttl }: Policy): Decision {
  return { answer: { type: 'unknown' }, ttl, reason: 'AwaitingPeers' };
}
