// What one namespace may hold, so that no tenant can take the memory or the time that the others need.
import { MAX_ADDRESSES } from '../../model/addresses.ts';
import type { Problem } from '../../model/problem.ts';
import { problem } from './reasons.ts';

/** In 64ths of an ordinary route, by the memory that each takes. Whole numbers keep the sums exact. */
const COST = { ordinary: 64, route: 8, host: 40, external: 16, backend: 1, address: 2, probedAddress: 12 };
/** A route is worked on in one piece, while every other namespace waits. */
const ROUTES_TO_FILL_A_NAMESPACE = 10;
/** A change to any of them joins them all again. */
const MAX_ROUTES_PER_HOST = 1000;

export type Demand = {
  readonly probed: boolean;
  /** How many addresses each external has. Every host watches them all. */
  readonly externals?: readonly number[];
  readonly hosts: readonly { readonly host: string; readonly addresses: number; readonly backends: number }[];
};

type Account = { used: number; readonly costs: Map<string, number>; readonly refused: Map<string, number> };

/** First come, first served: a route that is served never makes way for another. */
export class Allowance {
  readonly #limit: number;
  readonly #wake: (key: string) => void;
  readonly #accounts = new Map<string, Account>();

  /** `limit` counts ordinary routes. `wake` is given a refused route that may fit now. */
  constructor(limit: number, wake: (key: string) => void) {
    this.#limit = limit;
    this.#wake = wake;
  }

  /** Why the route would not fit. `sharers` counts the other routes of its namespace that have a host. */
  refusalOf(key: string, namespace: string, demand: Demand, sharers: (host: string) => number): Problem | undefined {
    const cost = costOf(demand);
    const [size, limit] = [Math.ceil(cost / COST.ordinary), this.#limit];
    if (cost > Math.max(COST.ordinary, (limit * COST.ordinary) / ROUTES_TO_FILL_A_NAMESPACE)) {
      return problem('OverLimit.large', { size, limit });
    }
    const account = this.#account(namespace);
    const crowded = demand.hosts.find(({ host }) => sharers(host) >= MAX_ROUTES_PER_HOST)?.host;
    if (!crowded && cost - (account.costs.get(key) ?? 0) <= this.#free(account)) return undefined;
    account.refused.set(key, cost);
    return crowded
      ? problem('OverLimit.crowded', { limit: MAX_ROUTES_PER_HOST, crowded })
      : problem('OverLimit', { size, namespace, limit });
  }

  /** Call before each evaluation of a route. */
  reconsider(key: string, namespace: string): void {
    this.#accounts.get(namespace)?.refused.delete(key);
  }

  /** Call after each, with no demand if the route is not served. */
  charge(key: string, namespace: string, demand: Demand | undefined): void {
    const account = this.#account(namespace);
    const [before, cost] = [account.costs.get(key) ?? 0, demand ? costOf(demand) : 0];
    account.used += cost - before;
    if (cost > 0) account.costs.set(key, cost);
    else account.costs.delete(key);
    if (account.costs.size + account.refused.size === 0) this.#accounts.delete(namespace);

    let free = cost < before ? this.#free(account) : 0;
    for (const [waiting, needed] of account.refused) {
      if (free < COST.ordinary) break;
      if (needed > free) continue;
      free -= needed;
      account.refused.delete(waiting);
      this.#wake(waiting);
    }
  }

  #free({ used }: Account): number {
    return this.#limit * COST.ordinary - used;
  }

  #account(namespace: string): Account {
    const account = this.#accounts.get(namespace) ?? { used: 0, costs: new Map(), refused: new Map() };
    this.#accounts.set(namespace, account);
    return account;
  }
}

function costOf({ probed, externals = [], hosts }: Demand): number {
  const perAddress = probed ? COST.probedAddress : COST.address;
  let cost = COST.route;
  for (const addresses of externals) cost += hosts.length * (COST.external + addresses * perAddress);
  for (const { addresses, backends } of hosts) {
    cost += COST.host + Math.min(addresses, MAX_ADDRESSES) * perAddress + backends * COST.backend;
  }
  return Math.max(COST.ordinary, cost);
}
