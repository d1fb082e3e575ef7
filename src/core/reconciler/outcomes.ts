import { sameJson, sameList } from '../../model/collections.ts';
import type { Decision } from '../../model/decision.ts';
import type { Policy } from '../../model/policy.ts';
import type { ClusterStanding } from '../../model/standing.ts';
import type { HostState } from '../../model/state.ts';
import { isPending } from '../health/condition.ts';
import { alone, ledBy, together } from '../health/group.ts';
import type { HoldCase } from '../holds/case.ts';
import type { HostHolds } from '../holds/host-holds.ts';
import { bearingOn, type Cover, withDrains } from '../orders/apply.ts';
import { decisionFor, type HostName } from './decision.ts';
import { fallbackFits } from './evaluate-host.ts';
import type { Groups } from './groups.ts';
import type { HostOrders } from './host-orders.ts';

type HostOutcome = Pick<HostState, 'clusters' | 'decision' | 'orders' | 'rampDone' | 'beforeDrains'>;

/** From a host's members to its Decision: holds first, then drains, its group and a shift. */
export class Outcomes {
  readonly #holds: HostHolds;
  readonly #groups: Groups;
  readonly #orders: HostOrders;
  /** For a host's first Decision, and for the one after it has placed a hold. */
  readonly #last: { identities: readonly unknown[]; members: readonly ClusterStanding[]; outcome: HostOutcome }[] = [];

  constructor(holds: HostHolds, groups: Groups, orders: HostOrders) {
    this.#holds = holds;
    this.#groups = groups;
    this.#orders = orders;
  }

  of(name: HostName, given: HoldCase) {
    const { policy, cover, before } = given;
    const single = policy.group
      ? { ...given, members: alone(given.members), siblings: (tag: string) => this.#groups.standingsOf(policy, tag) }
      : given;
    return this.#holds.around(single, (members, again) =>
      this.#decide(name, policy, members, cover, before, again ? 1 : 0),
    );
  }

  /**
   * Hosts behind one ingress change together and alike, so one that equals the last shares its HostOutcome. That saves
   * deciding, and the collector's work. The `orders` benchmark needs it.
   */
  #decide(
    name: HostName,
    policy: Policy,
    members: readonly ClusterStanding[],
    cover: Cover,
    before: HostState | undefined,
    round: number,
  ): HostOutcome {
    if (policy.group) return this.#outcomeOf(name, policy, members, cover, before);
    const isLive = before !== undefined && !isPending(before.decision);
    const identities = [policy, isLive, fallbackFits(policy, name), ...cover];
    const last = this.#last[round];
    const isAlike = last && sameList(last.identities, identities) && sameButForWords(last.members, members);
    if (isAlike && members.every(({ standing }, at) => standing.detail === last.members[at]?.standing.detail))
      return last.outcome;
    const outcome = this.#outcomeOf(name, policy, members, cover, before, isAlike ? last.outcome.decision : undefined);
    this.#last[round] = { identities, members, outcome };
    return outcome;
  }

  /** A host that no order bears on gets none of their fields. */
  #outcomeOf(
    name: HostName,
    policy: Policy,
    members: readonly ClusterStanding[],
    cover: Cover,
    before: HostState | undefined,
    known?: Decision,
  ): HostOutcome {
    const drained = withDrains(members, cover);
    const verdict = this.#groups.judge(name.host, policy, drained);
    const clusters = together(drained, verdict);
    const shifting = this.#orders.shiftingOf(cover, policy);
    const decision = known ?? decisionFor(name, ledBy(policy, verdict), clusters, before?.decision, shifting);
    if (cover.length === 0) return { clusters, decision };
    const orders = bearingOn(clusters, cover, shifting?.order);
    return {
      clusters,
      decision,
      ...(orders.length > 0 && { orders }),
      ...(shifting?.done !== undefined && { rampDone: shifting.done }),
      ...(drained !== members && { beforeDrains: members }),
    };
  }
}

/** Each failed host names its own Service in its Standing, and no Decision goes by that. */
function sameButForWords(a: readonly ClusterStanding[], b: readonly ClusterStanding[]): boolean {
  return a.length === b.length && a.every((member, at) => sameJson(member, b[at], 'detail'));
}
