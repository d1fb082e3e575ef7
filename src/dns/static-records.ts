import { MultiMap } from '../model/collections.ts';
import type { Log } from '../model/log.ts';
import type { Zone } from '../model/names.ts';
import { isSameKind } from '../model/object.ts';
import type { Problem } from '../model/problem.ts';
import { routeKey } from '../model/state.ts';
import { DNS_ENDPOINT, type DnsEndpoint } from '../objects/dns-endpoint.ts';
import type { ObjectStore } from '../objects/store.ts';
import { dnsProblem } from './reasons.ts';
import type { Responder } from './responder.ts';
import { mergeRecords, type Origin, oldestFirst, originOf } from './static-origins.ts';

export type StaticRecordOptions = {
  readonly store: ObjectStore;
  readonly responder: Pick<Responder, 'setStatic'>;
  /** Only DNSEndpoints in these namespaces count. */
  readonly namespaces: readonly string[];
  readonly zones: readonly Zone[];
  readonly log: Log;
};

/** Keeps the responder's static records equal to the DNSEndpoints that are marked `local` and are not ours. */
export function serveStaticRecords({ store, responder, namespaces, zones, log }: StaticRecordOptions): void {
  const origins = new Map<string, Origin>();
  const originsOfName = new MultiMap<Origin>();
  const warn = (object: string, { reason, message }: Problem) => log.warn({ object, reason }, message);

  function update(namespace: string, objectName: string, object: DnsEndpoint | undefined): void {
    const key = routeKey(DNS_ENDPOINT.kind, namespace, objectName);
    const before = origins.get(key);
    const after = object && originOf(object, zones);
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
    const holders = oldestFirst(originsOfName.get(name));
    const { merged, conflict } = mergeRecords(name, holders);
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
