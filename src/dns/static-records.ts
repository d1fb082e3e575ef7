import { compareText, MultiMap, sortedUnique } from '../model/collections.ts';
import type { Log } from '../model/log.ts';
import type { Zone } from '../model/names.ts';
import { isSameKind } from '../model/object.ts';
import type { Problem } from '../model/problem.ts';
import { DNS_ENDPOINT, type DnsEndpoint, hasDnsType, isManagedByUs } from '../objects/dns-endpoint.ts';
import type { ObjectStore } from '../objects/store.ts';
import { dnsProblem } from './reasons.ts';
import type { Responder } from './responder.ts';
import { readStaticEndpoint, type StaticContent } from './static-endpoint.ts';
import { STATIC_TYPES, type StaticRecord } from './zone/records.ts';

export type StaticRecordOptions = {
  readonly store: ObjectStore;
  readonly responder: Pick<Responder, 'setStatic'>;
  /** Only DNSEndpoints in these namespaces count. */
  readonly namespaces: readonly string[];
  readonly zones: readonly Zone[];
  readonly log: Log;
};

type Origin = StaticContent & { readonly key: string; readonly created: string };

/** Keeps the responder's static records equal to the DNSEndpoints that are marked `local` and are not ours. */
export function serveStaticRecords({ store, responder, namespaces, zones, log }: StaticRecordOptions): void {
  const origins = new Map<string, Origin>();
  const originsOfName = new MultiMap<Origin>();
  const warn = (object: string, { reason, message }: Problem) => log.warn({ object, reason }, message);

  function update(namespace: string, objectName: string, object: DnsEndpoint | undefined): void {
    const key = `DNSEndpoint/${namespace}/${objectName}`;
    const before = origins.get(key);
    const after =
      object && hasDnsType(object, 'local') && !isManagedByUs(object)
        ? { ...readStaticEndpoint(object, zones), key, created: object.metadata.creationTimestamp ?? '' }
        : undefined;
    if (before) {
      origins.delete(key);
      for (const name of before.records.keys()) originsOfName.delete(name, before);
    }
    if (after) {
      origins.set(key, after);
      for (const name of after.records.keys()) originsOfName.add(name, after);
      const known = new Set(before?.problems.map(({ message }) => message));
      for (const problem of after.problems) if (!known.has(problem.message)) warn(key, problem);
    }
    for (const name of new Set([...(before?.records.keys() ?? []), ...(after?.records.keys() ?? [])])) publish(name);
  }

  function publish(name: string): void {
    const holders = originsOfName
      .get(name)
      .sort((a, b) => compareText(a.created, b.created) || compareText(a.key, b.key));
    const { merged, conflict } = mergeRecords(holders.flatMap(({ records }) => records.get(name) ?? []));
    if (conflict) {
      const message = `${name} has a CNAME beside other records; only the oldest kind is served`;
      warn(holders.map(({ key }) => key).join(', '), dnsProblem('StaticRecordConflict', message));
    }
    responder.setStatic(name, merged.length > 0 ? merged : undefined);
  }

  for (const namespace of namespaces) {
    for (const object of store.list(DNS_ENDPOINT, namespace)) update(namespace, object.metadata.name, object);
  }
  store.subscribe(({ kind, before, after }) => {
    const metadata = (after ?? before)?.metadata;
    if (metadata && isSameKind(kind, DNS_ENDPOINT) && namespaces.includes(metadata.namespace)) {
      update(metadata.namespace, metadata.name, after);
    }
  });
}

/**
 * Joins the records of one name, given oldest first. Those of one type add up, as two ACME challenges for one name
 * must, under the lowest TTL. A CNAME stands alone (RFC 2181 section 10.1), so the oldest record decides.
 */
function mergeRecords(records: readonly StaticRecord[]): { merged: StaticRecord[]; conflict: boolean } {
  const [oldest] = records;
  if (oldest?.type === 'CNAME') {
    const conflict = records.some(({ type, values }) => type !== 'CNAME' || values[0] !== oldest.values[0]);
    return { merged: [oldest], conflict };
  }
  const merged = STATIC_TYPES.flatMap((type) => {
    const sets = type === 'CNAME' ? [] : records.filter((record) => record.type === type);
    const ttl = sets.reduce((lowest, set) => Math.min(lowest, set.ttl), Infinity);
    return sets.length > 0 ? [{ type, ttl, values: sortedUnique(sets.flatMap((set) => set.values)) }] : [];
  });
  return { merged, conflict: records.some(({ type }) => type === 'CNAME') };
}
