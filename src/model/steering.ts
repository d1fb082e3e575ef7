// The words of steering. A host's members are the clusters and its externals, and both go by a tag.

/** Members that are used together, sorted. */
export type Tier = readonly string[];

export type Weight = { readonly tag: string; readonly weight: number };
export type WeightMode = 'draw' | 'order';

/** How a tier's members divide its traffic. A member with weight 0, or with none beside others', is standby in its tier. */
export type Share = {
  /** Sorted by tag. Empty when every member counts as 1. */
  readonly weights: readonly Weight[];
  readonly mode: WeightMode | 'sticky';
  readonly by?: 'ready-endpoints';
};

/** One rule of a `geo-map`. No client is named twice in a map. */
export type GeoRule = {
  /** Each is `*`, a canonical network, or `continent:NA`, `country:DE` or `subdivision:US-WA`. */
  readonly clients: readonly string[];
  readonly tiers: readonly Tier[];
  /** These clients get no other member. */
  readonly stop?: true;
};

/** A member that runs no controller. */
export type External = {
  readonly tag: string;
  /** IP addresses and hostnames, sorted. */
  readonly targets: readonly string[];
};

/** How a strategy sorts the members into tiers. Only the first is the same for every client. */
export type Ranking =
  | { readonly by: 'tiers'; readonly tiers: readonly Tier[] }
  /** For each of GEOIP_FIELDS in turn, the members that match the client; then all. */
  | { readonly by: 'place' }
  | { readonly by: 'distance' };

/** In degrees, north and east. */
export type Coordinates = { readonly latitude: number; readonly longitude: number };
/** By tag. */
export type Locations = ReadonlyMap<string, Coordinates>;
