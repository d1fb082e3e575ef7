// The holds on the DNSEndpoints. They are read all along, since that is how a replica learns of the leader's.
import { HOLDS_ANNOTATION, type HoldRecord, readHolds } from '../../model/hold.ts';
import { DNS_ENDPOINT, dnsEndpointName } from '../../model/kinds/dns-endpoint.ts';
import { isSameKind, type KubeObject, type Lookup, type StoreChange } from '../../model/object.ts';
import { parseRouteKey } from '../../model/state.ts';

const read = new WeakMap<KubeObject, ReadonlyMap<string, HoldRecord> | undefined>();

function recordsOn(endpoint: KubeObject | undefined): ReadonlyMap<string, HoldRecord> | undefined {
  if (endpoint?.metadata.annotations?.[HOLDS_ANNOTATION] === undefined) return undefined;
  if (!read.has(endpoint)) read.set(endpoint, readHolds(endpoint.metadata.annotations));
  return read.get(endpoint);
}

/** Unlike the rest of its memory, holds pass to a route that was made again: the data behind it is as old as before. */
export function storedRecords(store: Lookup, host: string, routes: readonly string[]): HoldRecord[] {
  const records: HoldRecord[] = [];
  for (const key of routes) {
    const { kind, namespace, name } = parseRouteKey(key);
    const record = recordsOn(store.get(DNS_ENDPOINT, namespace, dnsEndpointName(kind, name)))?.get(host);
    if (record) records.push(record);
  }
  return records;
}

export function changedRecords({ kind, before, after }: StoreChange): Iterable<[string, HoldRecord]> {
  const text = after?.metadata.annotations?.[HOLDS_ANNOTATION];
  if (text === before?.metadata.annotations?.[HOLDS_ANNOTATION] || !isSameKind(kind, DNS_ENDPOINT)) return [];
  return recordsOn(after) ?? [];
}
