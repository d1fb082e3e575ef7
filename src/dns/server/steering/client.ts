// Who is asking, which rule of a geo-map is theirs, and how much of their address the answer has come to depend on.
import type { GeoRule } from '../../../model/steering.ts';
import type { ClientSubnet } from '../../wire/query.ts';
import type { GeoEntry, GeoLocator } from '../geo/locator.ts';
import { NetworkTree } from './networks.ts';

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

/** Where the client of one query at a time is. What is asked of it lengthens its scope. */
export class Whereabouts {
  geo: GeoLocator | undefined;
  /** The subnet's or the source's. It and the rule hold once `locate` has been called. */
  address: Uint8Array = new Uint8Array(4);
  /** The rule of the longest network around the client. */
  networkRule: number | undefined;

  #source = this.address;
  #subnet: ClientSubnet | undefined;
  #networks: NetworkTree | undefined;
  #isLocated = false;
  readonly #found: GeoEntry = { record: undefined, prefixLength: 0, address: this.address };
  #entry: GeoEntry | undefined;
  /** False when the source address stands in, of which the scope says nothing. */
  #bySubnet = false;
  #scope = 0;
  /** Past this edge lie subnets that are treated otherwise, as one side is private. */
  #privateEdge = 0;

  setClient(source: Uint8Array, subnet: ClientSubnet | undefined): void {
    this.#source = source;
    this.#subnet = subnet;
  }

  /** Starts afresh, for an answer whose geo-map has these networks. */
  reset(networks: NetworkTree | undefined): void {
    this.#networks = networks;
    this.#isLocated = false;
  }

  /** Called only for an answer that depends on the client. */
  locate(): this {
    if (!this.#isLocated) this.#locate(this.#subnet, this.#networks);
    return this;
  }

  #locate(subnet: ClientSubnet | undefined, networks: NetworkTree | undefined): void {
    this.#isLocated = true;
    this.networkRule = undefined;
    this.#entry = undefined;
    this.#bySubnet = false;
    this.#scope = 0;
    this.#privateEdge = 0;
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
    this.address = this.#source;
    this.#match(networks, this.address.length * 8);
  }

  get scope(): number {
    if (!this.#isLocated) return 0;
    return this.#entry?.record === undefined ? Math.max(this.#scope, this.#privateEdge) : this.#scope;
  }

  /** The client's entry in the database, if there is a database. */
  entry(): GeoEntry | undefined {
    this.#entry ??= this.geo?.find(this.address, this.#found);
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
