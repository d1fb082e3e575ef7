import { sameJson, sameList } from '../../model/collections.ts';
import type { HostMemory } from '../../model/memory.ts';
import { zoneOf } from '../../model/names.ts';
import type { Policy } from '../../model/policy.ts';
import type { ClusterStanding, Report } from '../../model/standing.ts';
import type { HostState } from '../../model/state.ts';
import { namespaceOf } from '../../model/state.ts';
import type { Cancel } from '../../model/time.ts';
import { isEligible } from '../../strategies/decide.ts';
import { withReady } from '../health/capacity.ts';
import { nextFailback } from '../health/failback.ts';
import { combine, ineligible } from '../health/standing.ts';
import { HostHolds } from '../holds/host-holds.ts';
import { drainOf } from '../orders/apply.ts';
import { owners } from './claims.ts';
import type { HostName } from './decision.ts';
import { Departed } from './departed.ts';
import type { EvaluatedRoute, RecalledHost } from './evaluate-route.ts';
import { Externals } from './externals.ts';
import { fromSnapshot, needsCurrentView } from './from-snapshot.ts';
import { Groups } from './groups.ts';
import { evidenceOf, isUnchecked, isVouchedFor, needsNoBackend, servingOf } from './host-evidence.ts';
import { HostOrders } from './host-orders.ts';
import { joined, unheardIn, withLastKnown } from './members.ts';
import type { ReconcilerOptions } from './options.ts';
import { Outcomes } from './outcomes.ts';
import { quorumProblems } from './quorum.ts';
import { Revisions, revisedHolderOf } from './revision.ts';
import type { RouteTable } from './route-table.ts';

export type Conditions = {
  /** Our watches have made no progress for too long. */
  readonly stale: boolean;
  /** The first round with the peers is over, so their silence means something. */
  readonly ready: boolean;
  /** Our routes are those of a snapshot. */
  readonly recalled?: boolean;
};

/** The names that we answer for: our routes' Standings joined with the peers', and the Decision that follows. */
export class HostTable {
  readonly states = new Map<string, HostState>();
  readonly externals: Externals;
  readonly groups: Groups;
  readonly holds: HostHolds;
  readonly #options: ReconcilerOptions;
  readonly #routes: RouteTable;
  readonly #wake: (host: string) => void;
  readonly #departed: Departed;
  readonly #orders: HostOrders;
  readonly #outcomes: Outcomes;
  readonly #revisions: Revisions;
  readonly #followed = new Map<string, Policy>();
  /** Hosts that are drained, or have not served since they were deployed or undrained. */
  readonly #excused = new Set<string>();
  /** Hosts of which our view is stale. */
  readonly #stale = new Set<string>();
  readonly #echoes = new Set<string>();
  readonly #failbackTimers = new Map<string, Cancel>();

  constructor(options: ReconcilerOptions, routes: RouteTable, wake: (host: string) => void) {
    this.#options = options;
    this.#routes = routes;
    this.#wake = wake;
    this.#departed = new Departed(options.clock, wake);
    this.#revisions = new Revisions(options, wake);
    this.#orders = new HostOrders(options, this.states, wake);
    this.externals = new Externals(options, wake);
    this.groups = new Groups(options.scope.tag, wake);
    this.holds = new HostHolds(options, this.states, wake);
    this.#outcomes = new Outcomes(this.holds, this.groups, this.#orders);
  }

  /** An unchanged host keeps its HostState object. */
  update(host: string, conditions: Conditions): void {
    const zone = zoneOf(host, this.#options.scope.zones);
    if (!zone) return;
    const before = this.states.get(host);
    const wasStale = this.#stale.delete(host);
    const decidedAt = this.#options.clock.now();
    const found =
      this.#heldHere({ host, zone }, before, conditions) ?? this.#heldElsewhere({ host, zone }, before, conditions);
    const grouped = this.groups.settle(host, found);
    const decided = conditions.recalled ? fromSnapshot(grouped) : grouped;
    const after = decided?.policy.quorum
      ? withProblems(decided, { problems: quorumProblems(decided, this.#options) })
      : decided;
    this.#awaitFailback(host, after, decidedAt);
    if (!after?.local || !after.holdRecord) this.holds.forget(host);
    if (!after) this.externals.forget(host);
    if (!after?.local) this.#excused.delete(host);
    if (!after?.local) this.#revisions.forget(host);
    const stale = this.#stale.has(host);
    const same = sameJson(before, after);
    if (same && stale === wasStale) return;
    if (!after) this.states.delete(host);
    else if (!same) this.states.set(host, after);
    const report = reportOf(after, stale);
    if (sameJson(reportOf(before, wasStale), report)) return;
    const isEcho =
      report?.standing?.order?.over === 'Healthy' && before?.local?.eligible === true && stale === wasStale;
    if (isEcho) this.#echoes.add(host);
    else this.#options.peers.announce(host, report);
  }

  /**
   * Tells the peers that an order drains us. Most of them apply it themselves, and hearing it from us before they are
   * done would slow their answers. The `orders` benchmark needs it to wait.
   */
  echo(): void {
    for (const host of this.#echoes) {
      this.#options.peers.announce(host, reportOf(this.states.get(host), this.#stale.has(host)));
    }
    this.#echoes.clear();
  }

  stop(): void {
    for (const cancel of this.#failbackTimers.values()) cancel();
    this.#departed.stop();
    this.#orders.stop();
    this.#revisions.stop();
    this.externals.stop();
  }

  #heldHere(name: HostName, before: HostState | undefined, conditions: Conditions): HostState | undefined {
    const { stale, ready, recalled } = conditions;
    const { host, zone } = name;
    const { scope, clock, peers } = this.#options;
    const holder = namespaceOf(before?.routes[0]);
    const { routes, memory } = this.#servers(host, holder);
    const judged = evidenceOf(routes, host);
    const [first, ...others] = judged.map(({ standing }) => standing);
    const known = peers.standings(host);
    const revised = first && this.#revisions.of(host, routes, known, before, memory?.adopted);
    if (!first || !revised) return undefined;

    const { policy, follows } = revised;
    this.#departed.forget(host);
    const followed = this.#follow(host, policy, memory?.peers) ? peers.standings(host) : known;
    const heard = withLastKnown(
      this.#orders.withLastSubjects(followed, before),
      memory?.lastKnown ?? unheardIn(before),
    );
    const externals = this.externals.of(host, policy, routes[0]?.object.metadata.namespace ?? '', heard, memory);
    const elsewhere = joined(this.#orders.withoutOldDrains(heard), externals.members);
    const named = routes.map(({ key }) => key);
    const keys = before && sameList(before.routes, named) ? before.routes : named;
    const cover = this.#orders.coverOf({ host, policy, routes: keys, clusters: heard });
    const healthy = withReady(combine([first, ...others]), policy, judged, before?.local?.ready ?? memory?.ready);
    const serving = servingOf(judged);
    const hadServed = holder ? !this.#excused.has(host) : memory?.eligible || memory?.failback !== undefined;
    const undrained = drainOf(cover, scope.tag) ? [] : judged.filter(({ standing }) => standing.reason !== 'Drained');
    // While only a drained route is healthy, it is the drain that keeps the host out.
    const excused = !servingOf(undrained) && (undrained.length === 0 || serving === true || !hadServed);
    if (excused) this.#excused.add(host);
    else this.#excused.delete(host);
    const group = this.groups.failbackOf(host, policy, { serving, excused });
    const isLast = () => group.needed || !elsewhere.some((peer) => mayServe(peer) && !drainOf(cover, peer.tag));
    const failback = nextFailback(holder ? before?.failback : memory?.failback, {
      serving: group.failed && serving ? false : serving,
      excused,
      delayMs: policy.failbackDelaySeconds * 1000,
      needed: ready && healthy.eligible && isLast(),
      now: clock.now(),
    });
    if (stale || routes.every(({ staleAt = Infinity }) => staleAt <= clock.now())) this.#stale.add(host);
    const delayed = `healthy, but not yet for ${policy.failbackDelaySeconds} s`;
    const local =
      healthy.eligible && failback && !group.failed ? ineligible('FailbackDelay', healthy.addresses, delayed) : healthy;
    const own: ClusterStanding = {
      tag: scope.tag,
      standing: this.#orders.withSubjects(local, keys),
      heard: 'local',
      policy: revised.own,
    };
    const members = joined(elsewhere, [own]);
    const mute = recalled && needsCurrentView(policy, members);
    const withheld = mute || (this.#stale.has(host) && !judged.some(isVouchedFor));
    const outcome = this.#outcomes.of(name, {
      host,
      policy,
      routes: keys,
      members,
      cover,
      before,
      ready,
      serving,
      withheld,
      stale,
      mute,
      neededByGroup: group.needed,
    });
    const told = outcome.clusters.find(({ heard }) => heard === 'local')?.standing;
    const state: HostState = {
      host,
      zone,
      policy,
      policyFrom: revised.tag,
      routes: keys,
      local: told && follows ? { ...told, follows } : told,
      withheld: withheld || (ready && outcome.awaitsHolds !== undefined),
      unchecked: (judged.some(isUnchecked) && !routes.some(needsNoBackend)) || undefined,
      failback,
      ...outcome,
    };
    return withProblems(withProblems(state, externals), revised);
  }

  /** The routes that serve the host here. While no namespace holds it, what was stored before a restart counts. */
  #servers(host: string, holder: string | undefined): { routes: EvaluatedRoute[]; memory?: RecalledHost } {
    const claimants = this.#routes.claimants
      .get(host)
      .map((key) => this.#routes.states.get(key))
      .filter((route) => route !== undefined);
    const memories = claimants.map(({ key }) => this.#routes.takeMemory(key, host));
    if (holder) return { routes: owners(claimants, ({ object }) => object.metadata.namespace === holder) };
    const remembered = new Map(claimants.map((route, at) => [route, memories[at]]));
    const routes = owners(claimants, (route) => remembered.get(route) !== undefined);
    return { routes, memory: routes.map((route) => remembered.get(route)).find(Boolean) };
  }

  /** Every cluster is a name server for the zone, so it answers for hosts that only its peers have. */
  #heldElsewhere(name: HostName, before: HostState | undefined, { ready }: Conditions): HostState | undefined {
    const { host, zone } = name;
    const { scope, peers } = this.#options;
    const known = peers.standings(host);
    const holder = revisedHolderOf(known, scope);
    const served = known.some(isEligible);
    const unsure = known.some(({ heard }) => heard !== 'link');
    if (holder) this.#departed.forget(host);
    const policy = holder?.policy ?? this.#departed.policyOf(host, unsure ? before?.policy : undefined, served);
    const heard = this.#orders.withLastSubjects(this.#follow(host, policy) ? peers.standings(host) : known, before);
    if (!policy || !(holder || served)) return undefined;
    const policyFrom = holder?.tag ?? before?.policyFrom ?? scope.tag;
    // Its namespace is not known here, and its probes must not use up the share that judges silent peers.
    const externals = this.externals.of(host, policy, `cluster/${policyFrom}`, heard);
    const members = joined(this.#orders.withoutOldDrains(heard), externals.members);
    const cover = this.#orders.coverOf({ host, policy, routes: [], clusters: heard });
    const outcome = this.#outcomes.of(name, { host, policy, routes: [], members, cover, before, ready });
    return withProblems({ host, zone, policy, policyFrom, routes: [], withheld: false, ...outcome }, externals);
  }

  /** Returns whether that changed anything. */
  #follow(host: string, policy: Policy | undefined, remembered?: HostMemory['peers']): boolean {
    if (!remembered && sameJson(this.#followed.get(host), policy)) return false;
    if (policy) this.#followed.set(host, policy);
    else this.#followed.delete(host);
    this.#options.peers.follow(host, policy, remembered);
    return true;
  }

  #awaitFailback(host: string, state: HostState | undefined, decidedAt: number): void {
    this.#failbackTimers.get(host)?.();
    this.#failbackTimers.delete(host);
    if (typeof state?.failback !== 'number' && !state?.holdRecord?.delays) return;
    const { clock } = this.#options;
    // A hold's delay that ran out while its member could not be judged waits for news of that member.
    const ends = Object.values(state.holdRecord?.delays ?? {}).filter((end) => end > decidedAt);
    if (typeof state.failback === 'number') ends.push(state.failback);
    if (ends.length === 0) return;
    const cancel = clock.after(Math.max(1, Math.min(...ends) - clock.now()), () => this.#wake(host));
    this.#failbackTimers.set(host, cancel);
  }
}

function mayServe(member: ClusterStanding): boolean {
  return isEligible(member) || member.heard === 'pending';
}

function withProblems(state: HostState, { problems }: Pick<HostState, 'problems'>): HostState {
  return problems?.length ? { ...state, problems: [...(state.problems ?? []), ...problems] } : state;
}

function reportOf(state: HostState | undefined, stale: boolean): Report | undefined {
  if (!state?.local) return undefined;
  const { clusters, local, withheld } = state;
  const policy = clusters.find(({ heard }) => heard === 'local')?.policy ?? state.policy;
  const holds = state.holdRecord?.holds;
  if (withheld) return holds ? { policy, holds } : { policy };
  const standing = stale ? { ...local, stale } : local;
  return holds ? { policy, standing, holds } : { policy, standing };
}
