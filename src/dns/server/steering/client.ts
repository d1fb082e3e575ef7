// Who is asking, which rule of a geo-map is theirs, and how much of their address the answer has come to depend on.
import type { GeoRule } from '../../../model/steering.ts';
import { ipBytes } from '../../wire/ip.ts';
import type { ClientSubnet } from '../../wire/query.ts';
import type { GeoEntry, GeoLocator } from '../geo/locator.ts';
import { NetworkTree } from './networks.ts';

export type Client = { readonly address: string; readonly subnet: ClientSubnet | undefined };

/** A geo-map, indexed. Both indexes give the number of a rule. */
export type ClientMap = {
  readonly rules: readonly GeoRule[];
  readonly networks: NetworkTree | undefined;
  readonly regions: ReadonlyMap<string, number>;
  readonly others: number | undefined;
};

/** RFC 1918, RFC 6598 and RFC 4193. */
const PRIVATE = new NetworkTree(
  ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '100.64.0.0/10', 'fc00::/7'].map((cidr) => [cidr, 0]),
);

export const isNetwork = (client: string) => client.includes('/');

export function indexRules(rules: readonly GeoRule[]): ClientMap {
  const entries = rules.flatMap(({ clients }, index) => clients.map((client) => [client, index] as const));
  const networks = entries.filter(([client]) => isNetwork(client));
  const regions = new Map(entries.filter(([client]) => !isNetwork(client)));
  const others = regions.get('*');
  regions.delete('*');
  return { rules, networks: networks.length > 0 ? new NetworkTree(networks) : undefined, regions, others };
}

/** Made only for an answer that depends on the client. What is asked of it lengthens its scope. */
export class Whereabouts {
  address: readonly number[];
  /** The rule of the longest network around the client. */
  networkRule: number | undefined;
  readonly #geo: GeoLocator | undefined;
  #entry: GeoEntry | undefined;
  /** False when the source address stands in, of which the scope says nothing. */
  #bySubnet = false;
  #scope = 0;
  /** Past this edge lie subnets that are treated otherwise, as one side is private. */
  #privateEdge = 0;

  constructor({ address, subnet }: Client, networks: NetworkTree | undefined, geo: GeoLocator | undefined) {
    this.#geo = geo;
    // RFC 7871 section 7.1.2: a prefix of length 0 withholds the client, so the resolver's own address stands in.
    if (subnet && subnet.prefixLength > 0) {
      this.address = subnet.address;
      this.#bySubnet = true;
      // Scope 0 would let a resolver use the answer for the other family of clients too.
      this.#scope = 1;
      if (this.#match(networks, subnet.prefixLength)) return;
      const { value, scope } = PRIVATE.find(subnet.address, subnet.prefixLength);
      this.#privateEdge = scope;
      if (value === undefined || this.entry()?.record !== undefined) return;
      // A private subnet that nobody has placed says less than the resolver's address does.
      this.dependOn(scope);
      this.#bySubnet = false;
      this.#entry = undefined;
    }
    this.address = ipBytes(address);
    this.#match(networks, this.address.length * 8);
  }

  get scope(): number {
    return this.#entry?.record === undefined ? Math.max(this.#scope, this.#privateEdge) : this.#scope;
  }

  /** The client's entry in the database, if there is a database. */
  entry(): GeoEntry | undefined {
    this.#entry ??= this.#geo?.find(this.address);
    this.dependOn(this.#entry?.prefixLength ?? 0);
    return this.#entry;
  }

  dependOn(bits: number): void {
    if (this.#bySubnet && bits > this.#scope) this.#scope = bits;
  }

  #match(networks: NetworkTree | undefined, prefixLength: number): boolean {
    if (!networks) return false;
    const { value, scope } = networks.find(this.address, prefixLength);
    this.networkRule = value;
    this.dependOn(scope);
    return value !== undefined;
  }
}
