import { ipBytes } from '../../wire/ip.ts';

/** `scope` is the length of the shortest prefix throughout which the value is the same. */
export type NetworkMatch = { value: number | undefined; scope: number };

type Sprout = { value?: number; readonly children: (Sprout | undefined)[] };

/** A node is its two children, then these: the value of the longest network around it, and its deepest edge. */
const AROUND = 2;
const DEEPEST = 3;
/** A leaf is below 0: this one, or the complement of its value plus one. */
const NO_VALUE = -1;

/** Finds the longest network around an address, in a step for each bit, however many networks there are. */
export class NetworkTree {
  readonly #nodes: Int32Array;
  readonly #ipv4: number;
  readonly #ipv6: number;
  readonly #match: NetworkMatch = { value: undefined, scope: 0 };

  /** Valid networks, each with a value of 0 or more. */
  constructor(networks: Iterable<readonly [cidr: string, value: number]>) {
    const ipv4: Sprout = { children: [] };
    const ipv6: Sprout = { children: [] };
    for (const [cidr, value] of networks) {
      const [text = '', length] = cidr.split('/');
      const address = Uint8Array.from(ipBytes(text));
      let sprout = address.length === 4 ? ipv4 : ipv6;
      for (let depth = 0; depth < Number(length ?? address.length * 8); depth++) {
        const bit = bitAt(address, depth);
        sprout.children[bit] ??= { children: [] };
        sprout = sprout.children[bit];
      }
      sprout.value = value;
    }
    const nodes: number[] = [];
    this.#ipv4 = flatten(ipv4, NO_VALUE, 0, nodes);
    this.#ipv6 = flatten(ipv6, NO_VALUE, 0, nodes);
    this.#nodes = Int32Array.from(nodes);
  }

  /**
   * Only a network that holds the whole prefix counts. If an edge divides the prefix, the scope is longer than it is,
   * which tells a resolver that it said too little (RFC 7871 section 7.2.1). The next call writes over the result.
   */
  find(address: Uint8Array, prefixLength: number): Readonly<NetworkMatch> {
    const nodes = this.#nodes;
    let node = address.length === 4 ? this.#ipv4 : this.#ipv6;
    let scope = 0;
    for (; node >= 0 && scope < prefixLength; scope++) node = nodes[node + bitAt(address, scope)] ?? NO_VALUE;
    if (node >= 0) {
      scope = nodes[node + DEEPEST] ?? 0;
      node = nodes[node + AROUND] ?? NO_VALUE;
    }
    const match = this.#match;
    match.value = node === NO_VALUE ? undefined : ~node - 1;
    match.scope = scope;
    return match;
  }
}

/** Values are pushed down to the leaves, so no two scopes overlap, and equal halves are joined. */
function flatten(sprout: Sprout | undefined, outer: number, depth: number, nodes: number[]): number {
  if (!sprout) return outer;
  const around = sprout.value === undefined ? outer : ~(sprout.value + 1);
  const zero = flatten(sprout.children[0], around, depth + 1, nodes);
  const one = flatten(sprout.children[1], around, depth + 1, nodes);
  if (zero === one) return zero;
  const deepest = (child: number) => (child < 0 ? depth + 1 : (nodes[child + DEEPEST] ?? 0));
  return nodes.push(zero, one, around, Math.max(deepest(zero), deepest(one))) - 4;
}

function bitAt(address: Uint8Array, depth: number): number {
  return ((address[depth >> 3] ?? 0) >> (7 - (depth & 7))) & 1;
}
