import type { ObjectStore } from '../../kube/store/store.ts';
import { compareText, MultiMap, sortedUnique } from '../../model/collections.ts';
import { DNS_ENDPOINT, type DnsEndpoint, type Endpoint, isShared, isStatic } from '../../model/kinds/dns-endpoint.ts';
import type { Zone } from '../../model/names.ts';
import { isSameKind, type ObjectMeta, type StoreChange } from '../../model/object.ts';
import type { Problem } from '../../model/problem.ts';
import type { SharedEntry } from '../../model/shared-records.ts';
import { routeKey } from '../../model/state.ts';
import { STATIC_TYPES, type StaticRecord } from '../server/zone/records.ts';
import { readStaticEndpoint, type StaticContent } from './endpoint.ts';
import { dnsProblem } from './reasons.ts';

/** What a change touched: the names whose records may differ, and the DNSEndpoints whose problems may. */
export type StaticChange = { readonly names: readonly string[]; readonly keys: readonly string[] };

/** What a cluster would share at one name, and when the oldest DNSEndpoint with a part in it was made. */
export type StaticOffer = { readonly entries: readonly SharedEntry[]; readonly created: string };

const UNCHANGED: StaticChange = { names: [], keys: [] };

/** The static records of a set of DNSEndpoints: what each name gets, and what each DNSEndpoint has that is not served. */
export class StaticIndex {
  readonly origins = new Map<string, StaticOrigin>();
  readonly #holders = new MultiMap<StaticOrigin>();
  /** By name, the holder that decides a conflict. */
  readonly #oldest = new Map<string, StaticOrigin>();
  readonly #namespaces: readonly string[];
  readonly #zones: readonly Zone[];

  /** Only DNSEndpoints in `namespaces` count. With no zones, every name is taken to lie in one. */
  constructor(namespaces: readonly string[], zones: readonly Zone[]) {
    this.#namespaces = namespaces;
    this.#zones = zones;
  }

  /** What to `put` first. */
  candidates(store: Pick<ObjectStore, 'list'>): DnsEndpoint[] {
    return this.#namespaces.flatMap((namespace) => store.list(DNS_ENDPOINT, namespace));
  }

  put(object: DnsEndpoint): StaticChange {
    return this.#set(object.metadata, object);
  }

  /** Takes any change of the store. */
  apply({ kind, before, after }: StoreChange): StaticChange {
    const metadata = (after ?? before)?.metadata;
    return metadata && isSameKind(kind, DNS_ENDPOINT) ? this.#set(metadata, after) : UNCHANGED;
  }

  recordsOf(name: string): StaticRecord[] {
    return mergeRecords(oldestFirst(this.#holders.get(name)).flatMap(({ records }) => records.get(name) ?? []));
  }

  /** An entry that loses a conflict here is not shared. */
  offerOf(name: string): StaticOffer | undefined {
    const sharers = oldestFirst(this.#holders.get(name).filter(({ shared }) => shared));
    if (!sharers[0]) return undefined;
    const served = this.recordsOf(name);
    const isServed = ({ record }: Shareable) =>
      served.some(({ type, values }) => type === record.type && (type !== 'CNAME' || values[0] === record.values[0]));
    const entries = sharers
      .flatMap(({ shared }) => shared?.get(name) ?? [])
      .filter(isServed)
      .map(({ record, targets }) => ({ recordType: record.type, recordTTL: record.ttl, targets }));
    return entries.length > 0 ? { entries, created: sharers[0].created } : undefined;
  }

  /** A conflict is the problem of the DNSEndpoint that loses it. */
  problemsOf(key: string): Problem[] {
    const origin = this.origins.get(key);
    if (!origin) return [];
    const conflicts = [...origin.records].flatMap(([name, records]) => {
      const oldest = this.#oldest.get(name) ?? origin;
      const [first] = oldest.records.get(name) ?? [];
      const lost = records.find(({ type, values }) =>
        first?.type === 'CNAME' ? type !== 'CNAME' || values[0] !== first.values[0] : type === 'CNAME',
      );
      if (!first || !lost) return [];
      return dnsProblem('StaticRecordConflict', {
        host: name,
        type: lost.type,
        firstType: first.type,
        first: oldest.key,
      });
    });
    return [...origin.problems, ...conflicts];
  }

  #set(
    { namespace, name: objectName, creationTimestamp: created = '' }: ObjectMeta,
    object: DnsEndpoint | undefined,
  ): StaticChange {
    if (!this.#namespaces.includes(namespace)) return UNCHANGED;
    const key = routeKey(DNS_ENDPOINT.kind, namespace, objectName);
    const before = this.origins.get(key);
    const after = object && isStatic(object) ? { ...readOrigin(object, this.#zones), key, created, object } : undefined;
    if (!before && !after) return UNCHANGED;
    if (before) for (const name of before.records.keys()) this.#holders.delete(name, before);
    if (after) for (const name of after.records.keys()) this.#holders.add(name, after);
    if (after) this.origins.set(key, after);
    else this.origins.delete(key);
    const names = [...new Set([...(before?.records.keys() ?? []), ...(after?.records.keys() ?? [])])];
    const keys = new Set([key]);
    for (const name of names) {
      const was = this.#oldest.get(name);
      const newcomer = after?.records.has(name) ? [after] : [];
      const [oldest] = oldestFirst(was && was !== before ? [was, ...newcomer] : this.#holders.get(name));
      if (oldest) this.#oldest.set(name, oldest);
      else this.#oldest.delete(name);
      if (oldest !== was) for (const holder of this.#holders.get(name)) keys.add(holder.key);
    }
    return { names, keys: [...keys] };
  }
}

type Shareable = { readonly record: StaticRecord; readonly targets: readonly string[] };
type OriginContent = StaticContent & { readonly shared?: ReadonlyMap<string, readonly Shareable[]> };
type StaticOrigin = OriginContent & { readonly key: string; readonly created: string; readonly object: DnsEndpoint };

/** Reads entries as those of a DNSEndpoint are read. */
export function readEntries(endpoints: readonly Endpoint[], zones: readonly Zone[]): StaticContent {
  const { kind } = DNS_ENDPOINT;
  return readStaticEndpoint(
    { apiVersion: '', kind, metadata: { name: '', namespace: '' }, spec: { endpoints } },
    zones,
  );
}

function readOrigin(object: DnsEndpoint, zones: readonly Zone[]): OriginContent {
  const content = readStaticEndpoint(object, zones);
  if (!isShared(object) || content.records.size === 0) return content;
  const shared = new Map<string, Shareable[]>();
  for (const endpoint of object.spec?.endpoints ?? []) {
    for (const [name, records] of readEntries([endpoint], zones).records) {
      if (!shared.has(name)) shared.set(name, []);
      for (const record of records) shared.get(name)?.push({ record, targets: endpoint.targets ?? [] });
    }
  }
  return { ...content, shared };
}

function oldestFirst(origins: readonly StaticOrigin[]): StaticOrigin[] {
  return origins.toSorted((a, b) => compareText(a.created, b.created) || compareText(a.key, b.key));
}

/**
 * Joins the records of one name, given oldest first. Those of one type add up, as two ACME challenges for
 * one name must, under the lowest TTL. A CNAME stands alone (RFC 2181 section 10.1), so the oldest record decides.
 */
export function mergeRecords(records: readonly StaticRecord[]): StaticRecord[] {
  const [oldest] = records;
  if (oldest?.type === 'CNAME') return [oldest];
  return STATIC_TYPES.flatMap((type) => {
    const sets = type === 'CNAME' ? [] : records.filter((record) => record.type === type);
    const ttl = sets.reduce((lowest, set) => Math.min(lowest, set.ttl), Infinity);
    return sets.length > 0 ? [{ type, ttl, values: sortedUnique(sets.flatMap((set) => set.values)) }] : [];
  });
}
