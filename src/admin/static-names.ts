import { mergeRecords, type Origin, oldestFirst, originOf } from '../dns/static-origins.ts';
import type { NameTable } from '../dns/zone/table.ts';
import { MultiMap } from '../model/collections.ts';
import { DNS_ENDPOINT } from '../objects/dns-endpoint.ts';
import { inSlices } from '../system/slices.ts';
import type { Fault } from './api.ts';
import type { Sources } from './sources.ts';

export async function readStaticOrigins({ store, settings }: Sources): Promise<Origin[]> {
  const origins: Origin[] = [];
  const objects = settings.routes.staticNamespaces.flatMap((namespace) => store.list(DNS_ENDPOINT, namespace));
  await inSlices(objects, (object) => {
    const origin = originOf(object, settings.zones);
    if (origin) origins.push(origin);
  });
  return origins;
}

export async function fillStatics(table: NameTable, origins: readonly Origin[]): Promise<void> {
  const holders = new MultiMap<Origin>();
  const names = new Set<string>();
  await inSlices(origins, (origin) => {
    for (const name of origin.records.keys()) {
      holders.add(name, origin);
      names.add(name);
    }
  });
  await inSlices(names, (name) => table.setStatic(name, mergeRecords(name, oldestFirst(holders.get(name))).merged));
}

/** Undefined unless a static entry, valid or not, has the name. */
export function staticFault(origins: readonly Origin[], name: string): Fault | undefined {
  const reason = 'StaticRecord';
  const holder = origins.find(({ records }) => records.has(name));
  if (holder) return { reason, message: `${name} is not balanced: it is a static record, from ${holder.key}` };
  for (const { key, problems } of origins) {
    const problem = problems.find((each) => each.name === name);
    if (problem) return { reason, message: `${name} has an invalid static record in ${key}: ${problem.message}` };
  }
  return undefined;
}
