const EMPTY: readonly never[] = [];

/** A copy for keeping. An array that grew by pushing has room for 17 items, which adds up over 10,000 routes. */
export function compact<Item>(items: readonly Item[]): readonly Item[] {
  return items.length === 0 ? EMPTY : items.slice();
}

export function sortedUnique(values: Iterable<string>): string[] {
  return [...new Set(values)].sort();
}

export function sameList<Item>(a: readonly Item[], b: readonly Item[]): boolean {
  return a.length === b.length && a.every((value, index) => value === b[index]);
}

/** Orders by code unit, which unlike `localeCompare` is the same in every cluster. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

/** By bisection. `compare` is below 0 for the items before the one sought. */
export function findSorted<Item>(items: readonly Item[], compare: (item: Item) => number): Item | undefined {
  for (let [low, high] = [0, items.length]; low < high; ) {
    const middle = (low + high) >>> 1;
    const order = compare(items[middle] as Item);
    if (order === 0) return items[middle];
    if (order < 0) low = middle + 1;
    else high = middle;
  }
  return undefined;
}

/** Sets of values by key. Nearly every key has one value, which is kept without a Set to save memory. */
export class MultiMap<Value extends string | object> {
  readonly #single = new Map<string, Value>();
  readonly #several = new Map<string, Set<Value>>();

  add(key: string, value: Value): void {
    if (this.#several.get(key)?.add(value)) return;
    const first = this.#single.get(key);
    if (first === undefined) this.#single.set(key, value);
    else if (first !== value) {
      this.#single.delete(key);
      this.#several.set(key, new Set([first, value]));
    }
  }

  delete(key: string, value: Value): void {
    if (this.#single.get(key) === value) this.#single.delete(key);
    const values = this.#several.get(key);
    if (values?.delete(value) && values.size === 0) this.#several.delete(key);
  }

  /** Whether the key has this value or, with none given, any. */
  has(key: string, value?: Value): boolean {
    if (value === undefined) return this.#single.has(key) || this.#several.has(key);
    return this.#single.get(key) === value || this.#several.get(key)?.has(value) === true;
  }

  get(key: string): Value[] {
    const only = this.#single.get(key);
    if (only !== undefined) return [only];
    const values = this.#several.get(key);
    return values ? [...values] : [];
  }
}

/**
 * Deep equality of plain data, but for the values of fields called `ignored`. It is on every event's path, and several
 * times faster than Node's general one.
 */
export function sameJson(a: unknown, b: unknown, ignored?: string): boolean {
  if (a === b) return true;
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return false;
  if (Array.isArray(a) || Array.isArray(b)) {
    if (!Array.isArray(a) || !Array.isArray(b) || a.length !== b.length) return false;
    for (let at = 0; at < a.length; at++) if (!sameJson(a[at], b[at], ignored)) return false;
    return true;
  }
  let fields = 0;
  for (const key in a) {
    const ours: unknown = a[key as keyof typeof a];
    const theirs: unknown = b[key as keyof typeof b];
    fields++;
    if (ours === theirs && ours !== undefined) continue;
    if (!Object.hasOwn(b, key) || (key !== ignored && !sameJson(ours, theirs, ignored))) return false;
  }
  for (const _ in b) fields--;
  return fields === 0;
}
