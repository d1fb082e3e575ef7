import {
  CONFIG_MAP,
  type ConfigMap,
  DRAIN_ALL_KEY,
  DRAIN_CONFIG_MAP,
  drainKey,
  routeKeyOf,
} from '../../model/kinds/drain.ts';
import type { StoreChange } from '../../model/object.ts';
import { isSameKind, type Labels, type Lookup } from '../../model/object.ts';
import type { RouteConfig } from '../../model/policy.ts';
import { MAX_DETAIL_LENGTH, type Standing } from '../../model/standing.ts';
import { quote } from '../../model/text.ts';
import type { Cancel, Clock } from '../../model/time.ts';
import { ineligible } from '../health/standing.ts';
import { readDrainDetails } from '../orders/stored.ts';

/** A timer cannot wait for as long as a drain may last. */
const LONGEST_WAIT_MS = 86_400_000;

/** How drains end by themselves. `wake` is called for each of the `routes` whose drain has expired. */
export type DrainExpiry = {
  readonly clock: Clock;
  readonly routes: ReadonlyMap<string, unknown>;
  readonly wake: (key: string) => void;
};

/** Which routes are drained, and by whom. A drain lies over a route's Standings, and changes nothing else about it. */
export class Drains {
  readonly #store: Lookup;
  readonly #namespace: string;
  readonly #expiry: DrainExpiry | undefined;
  /** The entries that `#details` was made from. */
  #entries: Labels | undefined;
  /** By key, for the drains in force. */
  #details: ReadonlyMap<string, string> = new Map();
  #cancel: Cancel | undefined;

  constructor(store: Lookup, namespace: string, expiry?: DrainExpiry) {
    this.#store = store;
    this.#namespace = namespace;
    this.#expiry = expiry;
  }

  /** Those of the routes whose drain this change may have begun, ended or reworded. */
  touchedBy({ kind, before, after }: StoreChange, routes: ReadonlyMap<string, unknown>): Iterable<string> {
    const { namespace, name } = (after ?? before)?.metadata ?? {};
    if (name !== DRAIN_CONFIG_MAP || namespace !== this.#namespace || !isSameKind(kind, CONFIG_MAP)) return [];
    const [was, is] = [entriesOf(before), entriesOf(after)];
    return routesOf(
      Object.keys({ ...was, ...is }).filter((entry) => was[entry] !== is[entry]),
      routes,
    );
  }

  /** The detail of the route's Standings, if it is drained. */
  of(key: string, { drain }: RouteConfig): string | undefined {
    if (drain) return 'drained by the k8gb.io/drain annotation';
    const entries = this.#store.get(CONFIG_MAP, this.#namespace, DRAIN_CONFIG_MAP)?.data;
    if (entries !== this.#entries) this.#read(entries);
    return this.#details.get(DRAIN_ALL_KEY) ?? this.#details.get(drainKey(key));
  }

  stop(): void {
    this.#cancel?.();
  }

  #read(entries: Labels | undefined): void {
    const now = this.#expiry?.clock.now() ?? 0;
    const details = new Map<string, string>();
    let next = Number.POSITIVE_INFINITY;
    for (const [key, value] of Object.entries(entries ?? {})) {
      const { author, reason, at, until = Number.POSITIVE_INFINITY } = readDrainDetails(value);
      if (until <= now) continue;
      next = Math.min(next, until);
      const command = key === DRAIN_ALL_KEY ? 'gslb-lite drain --all' : 'gslb-lite drain';
      // A note stays in the ConfigMap: only a reason was written to be shown.
      const why = reason && (author || at) ? `: ${quote(reason, 160)}` : '';
      details.set(key, `drained by ${author ? quote(author) : command}${why}`.slice(0, MAX_DETAIL_LENGTH));
    }
    this.#entries = entries;
    this.#details = details;
    this.stop();
    if (!this.#expiry || !Number.isFinite(next)) return;
    const { clock, routes, wake } = this.#expiry;
    this.#cancel = clock.after(Math.min(Math.ceil(next - now), LONGEST_WAIT_MS), () => {
      this.#read(entries);
      const ended = [...details.keys()].filter((key) => !this.#details.has(key));
      for (const key of routesOf(ended, routes)) wake(key);
    });
  }
}

function routesOf(entries: readonly string[], routes: ReadonlyMap<string, unknown>): Iterable<string> {
  return entries.includes(DRAIN_ALL_KEY) ? routes.keys() : entries.map(routeKeyOf).filter((key) => routes.has(key));
}

export function underDrain(judged: Standing, addresses: readonly string[], drain: string | undefined): Standing {
  return drain ? ineligible('Drained', addresses, drain) : judged;
}

function entriesOf(map: ConfigMap | undefined): Labels {
  return map?.data ?? {};
}
