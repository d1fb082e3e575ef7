// Static records as they pass between clusters.

/** An entry of a DNSEndpoint, with its targets as they were written, so that every cluster reads them alike. */
export type SharedEntry = {
  readonly recordType: string;
  readonly recordTTL: number;
  readonly targets: readonly string[];
};

/** What one cluster shares at one name, oldest first. `length` is that of the entries as JSON. */
export type SharedName = { readonly entries: readonly SharedEntry[]; readonly length: number };

/** By name. It is never changed, and a name that is the same as before keeps its object. */
export type SharedNames = ReadonlyMap<string, SharedName>;

/** In characters of JSON, for one name and for all of a cluster's. Each name counts for `overhead` more in the total. */
export const SHARING_LIMITS = { name: 16_384, cluster: 4 * 2 ** 20, overhead: 300 } as const;

export const sharedName = (entries: readonly SharedEntry[]): SharedName => ({
  entries,
  length: JSON.stringify(entries).length,
});

export const sharingCost = ({ length }: SharedName): number => length + SHARING_LIMITS.overhead;

/** What the peer link needs of the static records. */
export interface RecordExchange {
  /** This cluster's own, within the limits. A peer's are not passed on. */
  lines(): SharedNames;
  onChange(listener: () => void): void;
  /** All that a peer shares, unchecked but for its shape and size. `faults` says what was left out. */
  setPeer(tag: string, names: SharedNames, faults: readonly string[]): void;
  /** The peers that are heard, and have no link that could carry records. */
  setUnreached(tags: readonly string[]): void;
}
