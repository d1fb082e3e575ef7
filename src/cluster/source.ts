import type { Clock } from '../model/clock.ts';
import type { Log } from '../model/log.ts';
import { isSameKind, kindId } from '../model/object.ts';
import type { KindStatus, Source, WatchRequest } from '../objects/source.ts';
import type { ObjectStore } from '../objects/store.ts';
import { childController } from '../system/child-controller.ts';
import type { ApiClient } from './client.ts';
import type { Reflector, WatchTiming } from './reflector.ts';
import { ScopeWatch } from './scope-watch.ts';
import { scopesOf } from './scopes.ts';

export type ClusterSourceOptions = {
  readonly client: ApiClient;
  /** Several may name one kind: their scopes add up, and the first one's `trim` and `indexKeys` are used. */
  readonly requests: readonly WatchRequest[];
  readonly store: ObjectStore;
  readonly clock: Clock;
  readonly log: Log;
  readonly signal: AbortSignal;
  readonly timing?: WatchTiming;
};

const TIMING: WatchTiming = { watchSeconds: 30, recheckMs: 10_000 };
const WORST_FIRST: readonly KindStatus['state'][] = ['failing', 'forbidden', 'syncing', 'absent', 'watching'];

/** Fills the store from the API server until the signal aborts. `synced` never resolves if that comes first. */
export function watchCluster(options: ClusterSourceOptions): Source {
  return new ClusterSource(options);
}

class ClusterSource implements Source {
  readonly synced: Promise<void>;
  readonly #clock: Clock;
  /** One list for each kind. */
  readonly #watches: ScopeWatch[][] = [];
  #resolveSynced: (() => void) | undefined;
  #firstSettledAt: number | undefined;

  constructor({ requests, timing = TIMING, signal, ...rest }: ClusterSourceOptions) {
    this.#clock = rest.clock;
    this.synced = new Promise((resolve) => {
      this.#resolveSynced = resolve;
    });
    const shared = { ...rest, timing, signal: childController(signal).signal, onVerdict: () => this.#checkSynced() };
    const seen = new Set<string>();
    for (const { kind } of requests) {
      if (seen.has(kindId(kind))) continue;
      seen.add(kindId(kind));
      const scopes = scopesOf(requests.filter((request) => isSameKind(request.kind, kind)));
      this.#watches.push(scopes.map((scope) => new ScopeWatch(scope, { ...shared, kind })));
    }
    this.#checkSynced();
  }

  staleMs(): number {
    const now = this.#clock.now();
    return now - Math.min(now, ...this.#watches.flatMap(countedOf).flatMap(({ progressAt }) => progressAt ?? []));
  }

  kinds(): KindStatus[] {
    const rank = ({ state }: KindStatus) => WORST_FIRST.indexOf(state);
    return this.#watches.flatMap((watches) => {
      const statuses = watches.flatMap((watch) => watch.statuses());
      return statuses.sort((a, b) => rank(a) - rank(b)).slice(0, 1);
    });
  }

  #reflectors() {
    return this.#watches.flat().flatMap((watch) => watch.reflectors());
  }

  // An API server that is starting forbids or denies kinds for a moment. So a kind is skipped only if it is refused
  // again after all the others have been read.
  #checkSynced(): void {
    if (!this.#resolveSynced || !this.#watches.every(isSettled)) return;
    this.#firstSettledAt ??= this.#clock.now();
    const since = this.#firstSettledAt;
    const unconfirmed = this.#reflectors().filter((one) => one.progressAt === undefined && one.attemptedAt < since);
    for (const reflector of unconfirmed) reflector.retryNow();
    if (unconfirmed.length > 0) return;
    this.#resolveSynced();
    this.#resolveSynced = undefined;
  }
}

/** Whether a required kind is read in some namespace. The others have then been deleted or taken from us. */
function isReadSomewhere(watches: readonly ScopeWatch[]): boolean {
  const required = watches.flatMap((watch) => watch.requiredReflectors());
  return required.some(({ progressAt, forbidden }) => progressAt !== undefined && !forbidden);
}

function isSettled(watches: readonly ScopeWatch[]): boolean {
  const readElsewhere = isReadSomewhere(watches);
  return watches.every((watch) => watch.isSettled(readElsewhere));
}

/** The reflectors of one kind that can make the view stale. One that is forbidden can only if we cannot do without. */
function countedOf(watches: readonly ScopeWatch[]): Reflector[] {
  const needed = isReadSomewhere(watches) ? [] : watches.flatMap((watch) => watch.requiredReflectors());
  return watches.flatMap((watch) => watch.reflectors()).filter((one) => !one.forbidden || needed.includes(one));
}
