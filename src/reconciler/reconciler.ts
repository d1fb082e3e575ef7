import type { Cancel } from '../model/clock.ts';
import type { KubeObject, ResourceKind } from '../model/object.ts';
import type { Problem } from '../model/problem.ts';
import type { HostState, Phase, ReconcilerEvent, ReconcilerView, RouteState } from '../model/state.ts';
import { Burst } from './burst.ts';
import { differsOnlyInHearing } from './hearing.ts';
import { HostTable } from './host-table.ts';
import type { ReconcilerOptions } from './options.ts';
import { routeProblems } from './route-problems.ts';
import { RouteTable } from './route-table.ts';

/** Work is done in slices of this many routes or hosts, a few milliseconds each, with I/O in between. */
const SLICE = 100;
/** The bound on the first probes and lookups, and on the first round with the peers. */
const FIRST_ROUND_MS = 5000;
/** What the peers get at least, when the first probes have used up the bound. */
const LISTEN_MS = 2000;
const PHASE_CHECK_MS = 50;

/** Recomputes what an event touches, and nothing else. It reads the cache alone and does no I/O. */
export class Reconciler implements ReconcilerView {
  readonly #options: ReconcilerOptions;
  readonly #routes: RouteTable;
  readonly #hosts: HostTable;
  readonly #dirtyRoutes = new Set<string>();
  readonly #dirtyHosts = new Set<string>();
  /** Hosts put off until no route is waiting, since one of those may claim them. */
  readonly #deferredHosts = new Set<string>();
  readonly #listeners: ((event: ReconcilerEvent) => void)[] = [];
  readonly #burst = new Burst();
  #phase: Phase = 'syncing';
  #running = false;
  #stale = false;
  #deadline = 0;
  #cancelSlice: Cancel | undefined;
  #cancelPhaseCheck: Cancel | undefined;

  constructor(options: ReconcilerOptions) {
    this.#options = options;
    const wakeHost = (host: string): void => this.#wake(this.#dirtyHosts, host);
    this.#routes = new RouteTable(options, (key) => this.#wake(this.#dirtyRoutes, key));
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

  problemsOf(route: RouteState): readonly Problem[] {
    return routeProblems(route, this.hosts);
  }

  dependentsOf(kind: ResourceKind, object: KubeObject): readonly RouteState[] {
    return this.#routes.dependentsOf(kind, object);
  }

  subscribe(listener: (event: ReconcilerEvent) => void): void {
    this.#listeners.push(listener);
  }

  /** Call once the first sync is complete: a half-filled cache would make healthy hosts look dead. */
  start(): void {
    const { store, mappers, clock } = this.#options;
    this.#running = true;
    this.#deadline = clock.now() + FIRST_ROUND_MS;
    store.subscribe((change) => this.#routes.note(change));
    for (const { kind } of mappers) {
      for (const after of store.list(kind)) this.#routes.note({ kind, before: undefined, after });
    }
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
    for (const host of this.hosts.keys()) this.#wake(this.#dirtyHosts, host);
  }

  stop(): void {
    this.#running = false;
    this.#cancelSlice?.();
    this.#cancelPhaseCheck?.();
    this.#routes.stop();
    this.#hosts.stop();
  }

  #wake(dirty: Set<string>, key: string): void {
    dirty.add(key);
    this.#schedule();
  }

  #busy(): boolean {
    return this.#running && this.#dirtyRoutes.size + this.#dirtyHosts.size + this.#deferredHosts.size > 0;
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

  #slice(): void {
    const { clock } = this.#options;
    const startedAt = clock.now();
    const changedRoutes = new Set<string>();
    const hosts = new Set<string>();
    for (const key of take(this.#dirtyRoutes)) {
      if (this.#updateRoute(key, hosts)) changedRoutes.add(key);
    }
    const routesWaiting = this.#dirtyRoutes.size > 0;
    for (const host of take(this.#dirtyHosts)) hosts.add(host);
    if (!routesWaiting) for (const host of take(this.#deferredHosts)) hosts.add(host);

    for (const host of hosts) {
      const claimants = this.#hosts.claimants.get(host);
      const before = this.hosts.get(host);
      const orphaned = claimants.length === 0 && before?.local !== undefined;
      if (routesWaiting && (orphaned || this.#phase === 'syncing')) {
        this.#deferredHosts.add(host);
        continue;
      }
      this.#hosts.update(host, { stale: this.#stale, ready: this.#phase === 'ready' });
      const after = this.hosts.get(host);
      if (after === before) continue;
      this.#emit({ type: 'host', host, before, after });
      if (!differsOnlyInHearing(before, after)) for (const key of claimants) changedRoutes.add(key);
    }
    for (const key of changedRoutes) this.#emit({ type: 'route', key });
    if (hosts.size >= SLICE) this.#burst.note(startedAt, clock.now());
  }

  /** Adds the hosts that the route had or has. Returns false for an object that neither was nor is a route. */
  #updateRoute(key: string, hosts: Set<string>): boolean {
    const before = this.routes.get(key);
    this.#routes.update(key);
    const after = this.routes.get(key);
    const kept = new Set(after?.hosts.map(({ host }) => host));
    for (const { host } of before?.hosts ?? []) {
      if (!kept.has(host)) this.#hosts.claimants.delete(host, key);
      hosts.add(host);
    }
    for (const host of kept) {
      this.#hosts.claimants.add(host, key);
      hosts.add(host);
    }
    return before !== after;
  }

  #checkPhase(): void {
    if (this.#phase === 'ready') return;
    this.#cancelPhaseCheck = this.#options.clock.after(PHASE_CHECK_MS, () => {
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
      this.#deadline = Math.max(this.#deadline, clock.now() + LISTEN_MS);
      peers.open();
    } else {
      if (!overdue && !(peers.settled() && this.#everyHostHeard())) return false;
      this.#phase = 'ready';
      // A failback delay can only be waived once the peers' Standings are known.
      for (const { host, failback } of this.hosts.values()) if (failback) this.#wake(this.#dirtyHosts, host);
    }
    this.#emit({ type: 'phase', phase: this.#phase });
    return true;
  }

  #everyHostHeard(): boolean {
    for (const { clusters } of this.hosts.values()) {
      if (clusters.some(({ heard }) => heard === 'pending')) return false;
    }
    return true;
  }

  #emit(event: ReconcilerEvent): void {
    for (const listener of this.#listeners) listener(event);
  }
}

function take(keys: Set<string>): string[] {
  const taken: string[] = [];
  for (const key of keys) {
    keys.delete(key);
    if (taken.push(key) === SLICE) break;
  }
  return taken;
}
