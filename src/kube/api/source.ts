import { descriptionsOf } from '../../model/kinds/descriptions.ts';
import { isSameKind, kindId, type ResourceKind } from '../../model/object.ts';
import type { Cancel } from '../../model/time.ts';
import { childController } from '../../runtime/waits.ts';
import type { KindStatus, Source, WatchRequest } from '../store/source.ts';
import type { Reflector, ReflectorOptions, WatchTiming } from './reflector.ts';
import { ScopeWatch, scopesOf } from './scopes.ts';

type ClusterSourceOptions = Pick<ReflectorOptions, 'client' | 'store' | 'clock' | 'log' | 'signal'> & {
  /** Several may name one kind: their scopes add up, and the first one's `versions` are asked for. */
  readonly requests: readonly WatchRequest[];
  readonly timing?: WatchTiming;
};

const TIMING: Required<WatchTiming> = { watchSeconds: 30, recheckMs: 10_000, patienceMs: 10_000 };
const WORST_FIRST: readonly KindStatus['state'][] = ['failing', 'forbidden', 'syncing', 'absent', 'watching'];

/** Fills the store from the API server until the signal aborts. `synced` never resolves if that comes first. */
export function watchCluster(options: ClusterSourceOptions): Source {
  return new ClusterSource(options);
}

type WatchedKind = { readonly kind: ResourceKind; readonly optional: boolean; readonly watches: readonly ScopeWatch[] };

class ClusterSource implements Source {
  readonly synced: Promise<void>;
  readonly #options: ClusterSourceOptions;
  readonly #kinds: WatchedKind[] = [];
  #resolveSynced: (() => void) | undefined;
  /** When the kinds that are not optional had first been read, which shows that the API server works. */
  #workingSince: number | undefined;
  #cancelWait: Cancel | undefined;

  constructor(options: ClusterSourceOptions) {
    const { requests, timing = TIMING, signal, ...rest } = options;
    this.#options = options;
    this.synced = new Promise((resolve) => {
      this.#resolveSynced = resolve;
    });
    const shared = { ...rest, timing, signal: childController(signal).signal, onVerdict: () => this.#onVerdict() };
    shared.signal.addEventListener('abort', () => this.#cancelWait?.());
    const kinds = requests.map(({ kind }) => kind);
    for (const kind of kinds) {
      if (this.#kinds.some((watched) => isSameKind(watched.kind, kind))) continue;
      const own = requests.filter((request) => isSameKind(request.kind, kind));
      const descriptions = descriptionsOf(kind, kinds);
      const plain = !own.some(({ custom }) => custom);
      const watches = scopesOf(own).map((scope) => new ScopeWatch(scope, { ...shared, kind, descriptions, plain }));
      this.#kinds.push({ kind, watches, optional: !own.some(({ required, awaited }) => required || awaited) });
    }
    if (!signal.aborted) this.#checkSynced();
  }

  // A kind that has never been read has no progress to count.
  staleMs(): number {
    const now = this.#options.clock.now();
    const counted = this.#kinds.flatMap(({ watches }) => countedOf(watches));
    return now - Math.min(now, ...counted.flatMap(({ progressAt }) => progressAt ?? []));
  }

  kinds(): KindStatus[] {
    const rank = ({ state }: KindStatus) => WORST_FIRST.indexOf(state);
    return this.#kinds.flatMap(({ kind, watches }) => {
      const isExcused = ({ name }: ScopeWatch) =>
        this.#options.requests.some((one) => one.dispensable && one.name === name && isSameKind(one.kind, kind)) &&
        this.isForbidden(kind, name);
      const [worst] = watches
        .filter((watch) => !isExcused(watch))
        .flatMap((watch) => watch.statuses())
        .sort((a, b) => rank(a) - rank(b));
      const hangs = worst?.state === 'syncing' && this.#options.store.isUnread(kind);
      return hangs ? { ...worst, state: 'failing', detail: 'the API server does not answer for it' } : (worst ?? []);
    });
  }

  isForbidden(kind: ResourceKind, name: string | undefined): boolean {
    const watches = this.#kinds.find((watched) => isSameKind(watched.kind, kind))?.watches ?? [];
    return reflectorsOf(watches.filter((watch) => watch.name === name)).some(({ forbidden }) => forbidden);
  }

  #onVerdict(): void {
    const { store } = this.#options;
    this.#checkSynced();
    for (const { kind, watches } of this.#kinds) {
      if (store.isUnread(kind) && isSettled(watches) && reflectorsOf(watches).some(knows)) store.setUnread(kind, false);
    }
  }

  #checkSynced(): void {
    const { clock, store, log, timing } = this.#options;
    this.#cancelWait?.();
    if (!this.#resolveSynced) return;
    const unsettled = this.#kinds.filter(({ watches }) => !isSettled(watches));
    if (unsettled.some(({ optional }) => !optional)) {
      this.#workingSince = undefined;
      return;
    }
    this.#workingSince ??= clock.now();
    const since = this.#workingSince;

    // An API server that is starting forbids or denies kinds for a moment. So a kind is skipped only if it is refused
    // again after the others have been read.
    const reflectors = this.#kinds.flatMap(({ watches }) => reflectorsOf(watches));
    const unconfirmed = reflectors.filter((one) => one.progressAt === undefined && one.attemptedAt < since);
    for (const reflector of unconfirmed) reflector.retryNow();

    // A long list is not a failing one.
    const lastNews = Math.max(since, ...reflectors.flatMap(({ listingAt }) => listingAt ?? []));
    const leftMs = lastNews + (timing?.patienceMs ?? TIMING.patienceMs) - clock.now();
    if (unsettled.length + unconfirmed.length > 0 && leftMs > 0) {
      this.#cancelWait = clock.after(leftMs, () => this.#checkSynced());
      return;
    }
    for (const { kind } of unsettled) {
      log.error({ kind: kindId(kind) }, 'starting without this kind; its hosts stay as remembered until it is read');
      store.setUnread(kind, true);
    }
    this.#resolveSynced();
    this.#resolveSynced = undefined;
  }
}

function reflectorsOf(watches: readonly ScopeWatch[]): Reflector[] {
  return watches.flatMap((watch) => watch.reflectors());
}

/** Whether it can tell which objects exist. A refusal does not. */
function knows({ progressAt, status }: Reflector): boolean {
  return progressAt !== undefined || status.state === 'absent';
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
  return reflectorsOf(watches).filter((one) => !one.forbidden || needed.includes(one));
}
