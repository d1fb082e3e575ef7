import { sameJson, sameList } from '../../model/collections.ts';
import type { KubeObject, ResourceKind } from '../../model/object.ts';
import type { Problem } from '../../model/problem.ts';
import {
  type HostState,
  namespaceOf,
  type Phase,
  type ReconcilerEvent,
  type ReconcilerView,
  type RouteState,
} from '../../model/state.ts';
import type { Cancel } from '../../model/time.ts';
import { Turns } from '../../model/turns.ts';
import { Burst } from './bursts.ts';
import { HostTable } from './host-table.ts';
import type { ReconcilerOptions } from './options.ts';
import { routeProblems } from './route-problems.ts';
import { RouteTable } from './route-table.ts';

/** Work is done in slices, with I/O in between. A slice takes no further work past this many hosts, or this long. */
const SLICE = 100;
const SLICE_MS = 20;
/** The first probes and lookups share one bound with the first round with the peers, which gets `peersMs` at least. */
const START = { boundMs: 5000, peersMs: 2000, checkMs: 50 };

/** Recomputes what an event touches, and nothing else. It reads the cache alone and does no I/O. */
export class Reconciler implements ReconcilerView {
  readonly #options: ReconcilerOptions;
  readonly #routes: RouteTable;
  readonly #hosts: HostTable;
  /** Namespaces take turns, so that one's large change holds up no other's failover. */
  readonly #dirtyRoutes = new Turns<string>();
  readonly #dirtyHosts = new Turns<string>();
  /** Hosts put off while routes are waiting that may claim them. */
  readonly #deferredHosts = new Turns<string>();
  readonly #listeners: ((event: ReconcilerEvent) => void)[] = [];
  readonly #burst = new Burst();
  #phase: Phase = 'syncing';
  #running = false;
  #stale = false;
  #recalled = false;
  #onCurrent: (() => void) | undefined;
  #deadline = 0;
  #cancelSlice: Cancel | undefined;
  #cancelPhaseCheck: Cancel | undefined;

  constructor(options: ReconcilerOptions) {
    this.#options = options;
    const wakeHost = (host: string): void => this.#wakeHost(host);
    this.#routes = new RouteTable(options, (key) => {
      this.#dirtyRoutes.add(namespaceOf(key) ?? '', key);
      this.#schedule();
    });
    this.#hosts = new HostTable(options, this.#routes, wakeHost);
    options.peers.subscribe(wakeHost);
  }

  get phase(): Phase {
    return this.#phase;
  }

  get routes(): ReadonlyMap<string, RouteState> {
    return this.#routes.states;
  }

  get hosts(): ReadonlyMap<string, HostState> {
    return this.#hosts.states;
  }

  get inBurst(): boolean {
    return this.#burst.isOn(this.#options.clock.now());
  }

  problemsOf(route: RouteState, host?: string): readonly Problem[] {
    return routeProblems(route, this.hosts, host, this.#options.scope.dns);
  }

  dependentsOf(kind: ResourceKind, object: KubeObject): readonly RouteState[] {
    return this.#routes.dependentsOf(kind, object);
  }

  subscribe(listener: (event: ReconcilerEvent) => void): void {
    this.#listeners.push(listener);
  }

  /** Call once the first sync is complete: a half-filled cache would make healthy hosts look dead. */
  start(): void {
    const { store, clock } = this.#options;
    this.#running = true;
    this.#deadline = clock.now() + START.boundMs;
    store.subscribe((change) => {
      this.#routes.note(change);
      this.#hosts.externals.note(change);
      this.#hosts.holds.note(change);
    });
    store.subscribeUnread(() => this.#routes.noteRead());
    this.#routes.noteAll();
    this.#schedule();
    this.#checkPhase();
  }

  /** Does all waiting work now. */
  flush(): void {
    do {
      while (this.#busy()) this.#slice();
    } while (this.#advance());
  }

  /** While our view is stale, peers hear nothing about hosts that no probe vouches for. */
  setStale(stale: boolean): void {
    if (stale === this.#stale) return;
    this.#stale = stale;
    for (const host of this.hosts.keys()) this.#wakeHost(host);
  }

  /** Says, before the start, that the store shows a snapshot. */
  enterSnapshot(): void {
    this.#recalled = true;
  }

  /** Says that the store shows the real objects. Calls back once every route has been read from them. */
  leaveSnapshot(onCurrent: () => void): void {
    this.#onCurrent = onCurrent;
    this.#checkCurrent();
  }

  stop(): void {
    this.#running = false;
    this.#cancelSlice?.();
    this.#cancelPhaseCheck?.();
    this.#routes.stop();
    this.#hosts.stop();
  }

  #checkCurrent(): void {
    if (!this.#onCurrent || !this.#dirtyRoutes.isEmpty) return;
    this.#recalled = false;
    for (const host of this.hosts.keys()) this.#wakeHost(host);
    this.#onCurrent();
    this.#onCurrent = undefined;
  }

  #wakeHost(host: string): void {
    this.#dirtyHosts.add(this.#ownerOf(host), host);
    this.#schedule();
  }

  /** Hosts that only peers have share one turn. */
  #ownerOf(host: string): string {
    return namespaceOf(this.hosts.get(host)?.routes[0]) ?? '';
  }

  #busy(): boolean {
    return this.#running && !(this.#dirtyRoutes.isEmpty && this.#dirtyHosts.isEmpty && this.#deferredHosts.isEmpty);
  }

  #schedule(): void {
    if (this.#cancelSlice || !this.#busy()) return;
    const { clock, around = (work) => work() } = this.#options;
    this.#cancelSlice = clock.after(0, () => {
      around(() => this.#slice(), { routes: this.#dirtyRoutes.size, hosts: this.#dirtyHosts.size });
      this.#cancelSlice = undefined;
      this.#advance();
      this.#schedule();
    });
  }

  /** A host comes and goes in the same slice as its route, or a reader would find a route with no hosts. */
  #slice(): void {
    const { clock } = this.#options;
    const startedAt = clock.now();
    const inTurn = (
      queue: Turns<string>,
      work: (key: string) => number,
      mayGo?: (owner: string) => boolean,
    ): number => {
      const end = clock.now() + SLICE_MS;
      let done = 0;
      for (let key = queue.next(mayGo); key !== undefined; key = queue.next(mayGo)) {
        done += work(key);
        if (done >= SLICE || clock.now() >= end) break;
      }
      return done;
    };
    const changedRoutes = new Set<string>();
    const hosts = new Set<string>();
    const updateHost = (host: string): number => {
      this.#updateHost(host, changedRoutes);
      let done = 1;
      const { outdated } = this.#hosts.groups;
      for (const other of outdated) {
        outdated.delete(other);
        this.#updateHost(other, changedRoutes);
        done++;
      }
      return done;
    };

    inTurn(this.#dirtyRoutes, (key) => {
      const [before, known] = [this.routes.get(key), hosts.size];
      this.#routes.update(key, hosts);
      if (this.routes.get(key) !== before) changedRoutes.add(key);
      return Math.max(1, hosts.size - known);
    });
    this.#checkCurrent();
    let room = SLICE;
    for (const host of hosts) {
      const late = room-- <= 0 || clock.now() - startedAt >= SLICE_MS;
      if (late && this.hosts.get(host)?.local && this.#routes.claimants.has(host)) this.#wakeHost(host);
      else updateHost(host);
    }
    const woken = inTurn(this.#dirtyHosts, updateHost);
    const resumed = inTurn(this.#deferredHosts, updateHost, (owner) => !this.#mayBeClaimed(owner));
    for (const key of changedRoutes) this.#emit({ type: 'route', key });
    if (this.#dirtyHosts.isEmpty || !this.inBurst) this.#hosts.echo();
    if (hosts.size + woken + resumed >= SLICE || clock.now() - startedAt >= SLICE_MS) {
      this.#burst.note(startedAt, clock.now());
    }
  }

  #updateHost(host: string, changedRoutes: Set<string>): void {
    const claimants = this.#routes.claimants.get(host);
    const before = this.hosts.get(host);
    const orphaned = claimants.length === 0 && before?.local !== undefined;
    if ((orphaned || this.#phase === 'syncing') && this.#mayBeClaimed(this.#ownerOf(host))) {
      this.#deferredHosts.add(this.#ownerOf(host), host);
      return;
    }
    const recalled = this.#recalled;
    this.#hosts.update(host, { stale: this.#stale || recalled, ready: this.#phase === 'ready', recalled });
    const after = this.hosts.get(host);
    if (after === before) return;
    this.#emit({ type: 'host', host, before, after });
    if (!differsOnlyInHearing(before, after)) for (const key of claimants) changedRoutes.add(key);
  }

  /** Whether a route is waiting that may take up this namespace's host. At the start, any may. */
  #mayBeClaimed(namespace: string): boolean {
    return this.#phase === 'syncing' ? !this.#dirtyRoutes.isEmpty : this.#dirtyRoutes.has(namespace);
  }

  #checkPhase(): void {
    if (this.#phase === 'ready') return;
    this.#cancelPhaseCheck = this.#options.clock.after(START.checkMs, () => {
      this.#advance();
      this.#checkPhase();
    });
  }

  /** Moves to the next phase if its time has come, and returns whether it did. */
  #advance(): boolean {
    if (this.#phase === 'ready' || !this.#running || this.#busy()) return false;
    const { clock, peers } = this.#options;
    const overdue = clock.now() >= this.#deadline;
    if (this.#phase === 'syncing') {
      if (!overdue && this.#routes.waiting()) return false;
      this.#phase = 'listening';
      this.#deadline = Math.max(this.#deadline, clock.now() + START.peersMs);
      peers.open();
    } else {
      if (!overdue && !(peers.settled() && this.#everyHostHeard())) return false;
      this.#phase = 'ready';
      // A failback delay can only be waived, and a hold placed, once the peers' Standings are known.
      for (const { host, failback, holdRecord } of this.hosts.values())
        if (failback || holdRecord) this.#wakeHost(host);
    }
    this.#emit({ type: 'phase', phase: this.#phase });
    return true;
  }

  #everyHostHeard(): boolean {
    for (const { clusters } of this.hosts.values()) {
      if (clusters.some(({ heard }) => heard === 'pending')) return false;
    }
    return !this.#hosts.externals.waiting();
  }

  #emit(event: ReconcilerEvent): void {
    for (const listener of this.#listeners) listener(event);
  }
}

/** Whether only the way in which a peer is heard has changed. One silent peer does that to every host at once. */
export function differsOnlyInHearing(before: HostState | undefined, after: HostState | undefined): boolean {
  if (!before || !after) return false;
  return (
    sameJson(before.decision, after.decision) &&
    sameList(before.routes, after.routes) &&
    before.failback === after.failback &&
    sameJson(before.holdRecord, after.holdRecord) &&
    sameJson(before.awaitsHolds, after.awaitsHolds) &&
    before.unchecked === after.unchecked &&
    sameJson(before.problems, after.problems) &&
    before.clusters.length === after.clusters.length &&
    before.clusters.every(({ tag, standing, policy, linkVersion }, at) => {
      const now = after.clusters[at];
      return (
        tag === now?.tag &&
        linkVersion === now.linkVersion &&
        sameJson(standing, now.standing) &&
        sameJson(policy, now.policy)
      );
    })
  );
}
