import { HOLDS_ANNOTATION, type HoldRecord, readHolds, writeHolds } from '../model/hold.ts';
import type { KubeObject } from '../model/object.ts';
import type { HostState } from '../model/state.ts';

/** It is in no cluster. It has the holds of hosts with no route here, which have no DNSEndpoint to bear them. */
const KIND = 'Holds';

/** By host. Of a routed host only the holds count: who had the traffic, and who was alive, may have changed since. */
export function holdsIn(objects: readonly KubeObject[]): Map<string, HoldRecord> {
  const records = new Map<string, HoldRecord>();
  for (const { kind, metadata } of objects) {
    for (const [host, record] of readHolds(metadata.annotations) ?? []) {
      if (record.holds.length > 0) records.set(host, kind === KIND ? record : { holds: record.holds });
    }
  }
  return records;
}

/** `restored` has the hosts that have not appeared since the start: their peers may only be down. */
export function unroutedHolds(hosts: Iterable<HostState>, restored: ReadonlyMap<string, HoldRecord>): KubeObject[] {
  const text = writeHolds([
    ...[...restored].map(([host, holdRecord]) => ({ host, holdRecord })),
    ...[...hosts].filter(({ routes, holdRecord }) => routes.length === 0 && holdRecord?.holds.length),
  ]);
  if (!text) return [];
  const metadata = { name: 'unrouted', namespace: '', annotations: { [HOLDS_ANNOTATION]: text } };
  return [{ apiVersion: 'gslb-lite/v1', kind: KIND, metadata }];
}
