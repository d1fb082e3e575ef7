import { childController } from '../../runtime/waits.ts';
import type { KindStatus, WatchRequest } from '../store/source.ts';
import { Reflector, type ReflectorOptions } from './reflector.ts';

/** The objects of a kind that one watch follows. An absent field stands for all. */
export type Selection = { readonly namespace?: string; readonly name?: string };

export type WatchScope = Selection & {
  /** The first sync waits until it can be read. */
  readonly required: boolean;
  /** False when it is only tried in the hope of replacing its `narrower` ones. */
  readonly wanted: boolean;
  /** What is watched instead while this one is forbidden. */
  readonly narrower: readonly WatchScope[];
};

type Wish = Omit<WatchScope, 'narrower'>;

/** The fewest watches that meet all the requests for one kind. */
export function scopesOf(requests: readonly WatchRequest[]): WatchScope[] {
  return nest(requests.flatMap(wishesOf));
}

function wishesOf({ kind, namespaces, widen, name, required = false }: WatchRequest): Wish[] {
  if (!namespaces || !kind.namespaced) return [{ name, required, wanted: true }];
  const narrow = namespaces.map((namespace) => ({ namespace, name, required, wanted: true }));
  return widen ? [{ name, required: false, wanted: false }, ...narrow] : narrow;
}

function nest(wishes: readonly Wish[]): WatchScope[] {
  const scopes: WatchScope[] = [];
  let rest = wishes.toSorted((a, b) => breadth(b) - breadth(a));
  for (let widest = rest[0]; widest; widest = rest[0]) {
    const { namespace, name } = widest;
    const covered = rest.filter((wish) => covers({ namespace, name }, wish));
    const same = covered.filter((wish) => wish.namespace === namespace && wish.name === name);
    rest = rest.filter((wish) => !covered.includes(wish));
    scopes.push({
      namespace,
      name,
      required: same.some((wish) => wish.required),
      wanted: same.some((wish) => wish.wanted),
      narrower: nest(covered.filter((wish) => !same.includes(wish))),
    });
  }
  return scopes;
}

function breadth({ namespace, name }: Selection): number {
  return (namespace === undefined ? 2 : 0) + (name === undefined ? 1 : 0);
}

function covers(wide: Selection, narrow: Selection): boolean {
  return (
    (wide.namespace === undefined || wide.namespace === narrow.namespace) &&
    (wide.name === undefined || wide.name === narrow.name)
  );
}

type ScopeWatchOptions = Omit<ReflectorOptions, 'selection'>;

/** Watches a scope, and its narrower ones for as long as it is forbidden itself. */
export class ScopeWatch {
  readonly #scope: WatchScope;
  readonly #options: ScopeWatchOptions;
  readonly #reflector: Reflector;
  #fallback: { readonly watches: readonly ScopeWatch[]; readonly stop: AbortController } | undefined;

  constructor(scope: WatchScope, options: ScopeWatchOptions) {
    this.#scope = scope;
    this.#options = options;
    this.#reflector = new Reflector({ ...options, selection: scope, onVerdict: () => this.#onVerdict() });
    void this.#reflector.run();
  }

  get name(): string | undefined {
    return this.#scope.name;
  }

  /** Every reflector that is at work. */
  reflectors(): Reflector[] {
    return [this.#reflector, ...this.#narrower().flatMap((watch) => watch.reflectors())];
  }

  /** Those that read what is required. */
  requiredReflectors(): Reflector[] {
    if (!isRequired(this.#scope)) return [];
    return [this.#reflector, ...this.#narrower().flatMap((watch) => watch.requiredReflectors())];
  }

  /**
   * Whether all has been read that can be. A failure that may pass is no reason to go on without. A required scope may
   * be forbidden if the kind is `readElsewhere`.
   */
  isSettled(readElsewhere: boolean): boolean {
    const { progressAt, status } = this.#reflector;
    if (progressAt !== undefined) return true;
    if (status.state === 'absent') return !isRequired(this.#scope);
    return (
      status.state === 'forbidden' &&
      (readElsewhere || !this.#scope.required) &&
      this.#narrower().every((one) => one.isSettled(readElsewhere))
    );
  }

  statuses(): KindStatus[] {
    const own = this.#scope.wanted || !this.#fallback ? [this.#reflector.status] : [];
    return [...own, ...this.#narrower().flatMap((watch) => watch.statuses())];
  }

  #narrower(): readonly ScopeWatch[] {
    return this.#fallback?.watches ?? [];
  }

  #onVerdict(): void {
    const { status } = this.#reflector;
    if (status.state === 'watching') {
      this.#fallback?.stop.abort();
      this.#fallback = undefined;
    } else if (status.state === 'forbidden' && !this.#fallback && this.#scope.narrower.length > 0) {
      const stop = childController(this.#options.signal);
      const options = { ...this.#options, signal: stop.signal };
      this.#fallback = { stop, watches: this.#scope.narrower.map((scope) => new ScopeWatch(scope, options)) };
    }
    this.#options.onVerdict();
  }
}

function isRequired(scope: WatchScope): boolean {
  return scope.required || scope.narrower.some(isRequired);
}
