import { sameList, sortedUnique } from '../../model/collections.ts';
import type { Hold, HoldRecord } from '../../model/hold.ts';
import type { ClusterStanding } from '../../model/standing.ts';
import type { ReconcilerOptions } from '../reconciler/options.ts';
import type { Decided, HoldCase } from './case.ts';
import { peersAmong } from './gate.ts';
import { isHeldIn, merged } from './merge.ts';
import type { Placer } from './placer.ts';
import { causeOf, isUndecided, mayBeGated, rankedAbove, servingIn, tellsHolds, wouldAnswer } from './rules.ts';

/** Follows a host's traffic, and holds the members that it leaves. */
export class Moves {
  readonly #options: ReconcilerOptions;
  readonly #placer: Placer;
  #last: { readonly facts: readonly unknown[]; readonly move: HoldRecord } | undefined;
  readonly #isHeld: (host: string, tag: string) => boolean;

  constructor(options: ReconcilerOptions, placer: Placer, isHeld: (host: string, tag: string) => boolean) {
    this.#options = options;
    this.#placer = placer;
    this.#isHeld = isHeld;
  }

  /** Hosts that share an outcome share the move too, while the Placer would give them the same holds. */
  after(given: HoldCase, outcome: Decided, record: HoldRecord, manual: boolean): HoldRecord {
    const { policy, before, mute, justJoined, siblings } = given;
    const batch = this.#placer.openBatch;
    const past = [before?.decision, before?.clusters, record.holds, record.served, record.owed];
    // Each host of a group has its own `siblings`, and so shares nothing.
    const facts = [outcome, policy, manual, mute, justJoined, siblings, batch, this.#options.peers.linked, ...past];
    if (this.#last && sameList(this.#last.facts, facts)) return this.#last.move;
    const move = this.#moveOf(given, outcome, record, manual);
    if (move.holds === record.holds || (batch && batch === this.#placer.openBatch)) this.#last = { facts, move };
    return move;
  }

  /** Who has the traffic now, and the holds after it has left those who had it. Until someone takes over, nothing has. */
  #moveOf(given: HoldCase, { clusters, decision }: Decided, record: HoldRecord, manual: boolean): HoldRecord {
    const { tag } = this.#options.scope;
    const owed = manual && !isHeldIn(record.holds, tag) ? record.owed : undefined;
    // The taker's hold may be on its way, or may never come. We do not return without one.
    if (owed && (wouldAnswer(tag, decision) || !this.#isStillDown(clusters, given)))
      return { served: record.served, holds: merged(record.holds, [this.#placer.place(tag, 'failed', record.holds)]) };

    const serving = servingIn(decision, clusters);
    const isOurs = serving.includes(tag);
    // With no memory, a member that ranks above us and cannot be heard may have had the traffic. Under a delay that
    // is too little: a new cluster, which its peers do not list yet, would hold a healthy primary.
    const unheard = (member: ClusterStanding) => member.heard === 'pending' || causeOf(member) === 'silent';
    const had = record.served
      ? clusters.filter((member) => record.served?.includes(member.tag) && member.standing.reason !== 'Drained')
      : rankedAbove(tag, given.policy, isOurs && manual ? clusters : []).filter(unheard);
    if (serving.length === 0 || (isOurs && given.mute))
      return { holds: record.holds, owed, served: record.served && had.map((member) => member.tag) };

    const isOpen = (member: ClusterStanding) => isUndecided(member) || isSpared(member, given);
    const served = sortedUnique([...serving, ...had.filter(isOpen).map((member) => member.tag)]);
    // A silent member is still answered when no other is eligible.
    let left = had.filter((member) => !serving.includes(member.tag) && this.#hasFailed(member, given, manual));
    if (left.length === 0) return { holds: record.holds, served, owed };
    if (isOurs) {
      const passed = rankedAbove(tag, given.policy, clusters);
      left = [...left, ...passed.filter((member) => this.#hasFailed(member, given, manual))];
    } else if (clusters.some((member) => serving.includes(member.tag) && tellsHolds(member))) {
      // The taker places the hold, unless it came up after our failure and so may not know that we had the traffic.
      const { before } = given;
      const sawIt = before && servingIn(before.decision, before.clusters).length > 0;
      left = left.filter((member) => member.tag === tag);
      if (sawIt && left.length > 0 && this.#isStillDown(clusters, given))
        return { holds: record.holds, served, owed: isHeldIn(record.holds, tag) ? undefined : true };
    }
    let { holds } = record;
    for (const member of left) {
      if (isHeldIn(holds, member.tag)) continue;
      holds = merged(holds, [this.#placer.place(member.tag, this.#causeIn(member, given) ?? 'failed', holds)]);
    }
    return { holds, served, owed };
  }

  /** A hold on another host of our group is no failure here. Ours must be placed before the failback that ends that one. */
  #isStillDown(clusters: readonly ClusterStanding[], given: HoldCase): boolean {
    const own = clusters.find(({ heard }) => heard === 'local');
    if (!own || !this.#causeIn(own, given)) return false;
    return !given.siblings?.(own.tag).some(({ member }) => member.standing.reason === 'Held');
  }

  /** A delay's hold is only for a peer that will hear of it. Any other would answer with itself meanwhile. */
  #hasFailed(member: ClusterStanding, given: HoldCase, manual: boolean): boolean {
    if (!this.#causeIn(member, given) || isSpared(member, given)) return false;
    if (manual) return true;
    const { members, policy } = given;
    const { heard, standing, holds } = member;
    const isDeaf = !this.#options.peers.linked || heard === 'poll' || (member.policy !== undefined && !holds);
    const isPeer = peersAmong(members, policy).some(({ tag }) => tag === member.tag);
    return isPeer && !isDeaf && standing.reason !== 'FailbackDelay' && standing.reason !== 'GroupMemberDown';
  }

  /** A group also leaves a member for a drain, for a host that is yet to be deployed there, or for a hold just ended. */
  #causeIn(member: ClusterStanding, { siblings }: HoldCase): Hold['cause'] | undefined {
    if (member.standing.reason !== 'GroupMemberDown') return causeOf(member);
    return siblings?.(member.tag)
      .filter((sibling) => sibling.member.standing.addresses.length > 0)
      .map(({ host, member: there }) => {
        if (there.standing.reason !== 'Held') return causeOf(there);
        if (there.heard === 'expired') return 'silent';
        return this.#isHeld(host, there.tag) ? 'failed' : undefined;
      })
      .find(Boolean);
  }
}

function isSpared(member: ClusterStanding, { justJoined }: HoldCase): boolean {
  return justJoined === true && mayBeGated(member);
}
