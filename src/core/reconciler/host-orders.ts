import { type DrainOrder, EVERYTHING, type Order, type ShiftOrder, type Subject } from '../../model/order.ts';
import type { Policy } from '../../model/policy.ts';
import type { ClusterStanding, Standing } from '../../model/standing.ts';
import type { HostState } from '../../model/state.ts';
import type { Cancel } from '../../model/time.ts';
import { type Cover, shiftOf, withoutOldDrains } from '../orders/apply.ts';
import { stepOf } from '../orders/ramp.ts';
import {
  type Coverable,
  covering,
  HOST_PREFIX,
  indexOrders,
  type OrderIndex,
  subjectsOf,
  subjectsToTell,
} from '../orders/subjects.ts';
import type { Shifting } from './decision.ts';
import type { ReconcilerOptions } from './options.ts';

/** A timer cannot wait for much more than 24 days. */
const LONGEST_WAIT_MS = 3_600_000;
/** By then a linked peer has said that its drain is over. */
const ECHO_MS = 2000;

/** The orders in force, by subject. It wakes the hosts of those that begin, end or take a step. */
export class HostOrders {
  readonly #options: ReconcilerOptions;
  readonly #states: ReadonlyMap<string, HostState>;
  readonly #wake: (host: string) => void;
  /** With how far each ramp has come. */
  #inForce = new Map<Order, number | undefined>();
  #index: OrderIndex = new Map();
  /** Set while every order is for all hosts. The `orders` benchmark needs it. */
  #coverOfAll: Cover | undefined;
  #cancelStep: Cancel | undefined;
  readonly #cancelLater = new Set<Cancel>();
  #stopped = false;

  constructor(options: ReconcilerOptions, states: ReadonlyMap<string, HostState>, wake: (host: string) => void) {
    this.#options = options;
    this.#states = states;
    this.#wake = wake;
    options.orders?.subscribe(() => this.#refresh());
    this.#refresh();
  }

  coverOf(host: Coverable): Cover {
    return this.#coverOfAll ?? covering(this.#index, host);
  }

  shiftingOf(cover: Cover, policy: Policy): Shifting | undefined {
    const order: ShiftOrder | undefined = shiftOf(cover, policy);
    return order && { order, done: this.#inForce.get(order) };
  }

  /** Our Standing, with the subjects that peers can learn only from us. */
  withSubjects(standing: Standing, routes: readonly string[]): Standing {
    if (this.#coverOfAll) return standing;
    const subjects = subjectsToTell(this.#index, routes);
    return subjects.length === 0 ? standing : { ...standing, subjects };
  }

  /** Only the link carries subjects, so a peer's last word on them stands until it is back or their orders end. */
  withLastSubjects(peers: readonly ClusterStanding[], before: HostState | undefined): readonly ClusterStanding[] {
    if (this.#coverOfAll || !before?.clusters.some(({ standing }) => standing.subjects)) return peers;
    return peers.map((peer) => {
      if (peer.heard === 'link' || peer.heard === 'relay' || peer.standing.subjects) return peer;
      const last = before.clusters.find(({ tag }) => tag === peer.tag)?.standing.subjects;
      const subjects = last?.filter((subject) => this.#index.has(subject));
      return subjects?.length ? { ...peer, standing: { ...peer.standing, subjects } } : peer;
    });
  }

  withoutOldDrains(peers: readonly ClusterStanding[]): readonly ClusterStanding[] {
    return this.#options.orders ? withoutOldDrains(peers, this.#wouldHave) : peers;
  }

  stop(): void {
    this.#stopped = true;
    for (const cancel of this.#cancelLater) cancel();
    this.#cancelStep?.();
  }

  readonly #wouldHave = (origin: string, peer: string): boolean => {
    const { tag, ordersFrom } = this.#options.scope;
    return origin === tag || !ordersFrom || (ordersFrom.includes(origin) && ordersFrom.includes(peer));
  };

  #refresh(): void {
    if (this.#stopped) return;
    const { clock, orders } = this.#options;
    const [now, before, inForce] = [clock.now(), this.#inForce, orders?.inForce() ?? []];
    const changed: Order[] = [];
    let next = Number.POSITIVE_INFINITY;
    this.#inForce = new Map();
    for (const order of inForce) {
      const step = order.kind === 'shift' ? stepOf(order, now) : undefined;
      this.#inForce.set(order, step?.done);
      next = Math.min(next, step?.endsAt ?? next);
      if (!before.has(order) || before.get(order) !== step?.done) changed.push(order);
    }
    const ended = [...before.keys()].filter((order) => !this.#inForce.has(order));
    this.#index = indexOrders(inForce);
    this.#coverOfAll = inForce.every(({ subject }) => subject === EVERYTHING) ? [...this.#index.values()] : undefined;
    this.#cancelStep?.();
    const wait = Math.min(LONGEST_WAIT_MS, Math.max(1, next - now));
    this.#cancelStep = Number.isFinite(next) ? clock.after(wait, () => this.#refresh()) : undefined;
    this.#wakeFor(changed, ended);
  }

  /**
   * A linked peer's word on its drain wakes a host anyway. Deciding it before that too would double the work, and the
   * `orders` and `fleet` benchmarks need it done once.
   */
  #wakeFor(changed: readonly Order[], ended: readonly Order[]): void {
    const orders = [...changed, ...ended];
    const subjects = new Set(orders.map(({ subject }) => subject));
    // A local drain changes no answer here. It is only listed, beside a member that is drained.
    const bears = orders.every((order) => order.kind === 'drain' && order.local) ? hasDrained : () => true;
    const undone = orders.length === 1 && ended[0]?.kind === 'drain' ? ended[0] : undefined;
    this.#wakeCovered(subjects, (state) => bears(state) && !(undone && willBeToldOfEnd(undone, state)));
    if (undone) this.#later(() => this.#wakeCovered(subjects, hasDrained));
  }

  #later(work: () => void): void {
    const cancel = this.#options.clock.after(ECHO_MS, () => {
      this.#cancelLater.delete(cancel);
      work();
    });
    this.#cancelLater.add(cancel);
  }

  #wakeCovered(subjects: ReadonlySet<Subject>, isDue: (state: HostState) => boolean): void {
    if ([...subjects].every((subject) => subject.startsWith(HOST_PREFIX))) {
      const hosts = [...subjects].map((subject) => subject.slice(HOST_PREFIX.length));
      for (const host of hosts) if (this.#states.has(host)) this.#wake(host);
      return;
    }
    const isCovered = (state: HostState) =>
      subjects.has(EVERYTHING) || subjectsOf(state).some((one) => subjects.has(one));
    for (const state of this.#states.values()) if (isDue(state) && isCovered(state)) this.#wake(state.host);
  }
}

function hasDrained({ clusters }: HostState): boolean {
  return clusters.some(({ standing }) => standing.reason === 'Drained');
}

/** A linked peer stays out until it says itself that this drain is over. */
function willBeToldOfEnd({ cluster, local }: DrainOrder, { beforeDrains, clusters }: HostState): boolean {
  const peer = (beforeDrains ?? clusters).find(({ tag }) => tag === cluster);
  return peer?.heard === 'link' && peer.standing.reason === 'Drained' && !peer.standing.order === Boolean(local);
}
