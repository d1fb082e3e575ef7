// A hold keeps a `failover` host away from a cluster that it left because that cluster failed or vanished.
import * as z from 'zod/mini';
import { compareText } from './collections.ts';
import type { Labels } from './object.ts';
import { listOfTags, parseJson, tagSchema, wholeBetween } from './schemas.ts';

export const HOLDS_ANNOTATION = 'k8gb.io/holds';
/** The end of the year 9999. */
export const MAX_SERIAL = 253_402_300_799_999;
/** Of one host, ended ones included. There is at most one for each pair of members. */
export const MAX_HOLDS = 500;

export type Hold = {
  /** The member that is held. */
  readonly cluster: string;
  /** The cluster that placed it. */
  readonly by: string;
  /** Above that of every earlier hold of its placer, on any host. It is the placer's time in milliseconds, or later. */
  readonly serial: number;
  /** Only a hold for silence can turn out to be void. */
  readonly cause: 'failed' | 'silent';
  /** It is kept and told, so that no old copy brings the hold back. */
  readonly ended?: true;
  /** With `ended`: it was the placer that was cut off, and the member never lost the traffic. */
  readonly void?: true;
};

/** The highest serial of one placer's holds that a failback ends. */
export type HoldMark = { readonly by: string; readonly serial: number };

/** All that a cluster keeps of one host's holds. It is plain JSON, and hosts share equal ones. */
export type HoldRecord = {
  /** Sorted by cluster and placer, with the ended ones. */
  readonly holds: readonly Hold[];
  /** The members that had the traffic last. Absent while none is known to have had it. */
  readonly served?: readonly string[];
  /** We failed and another took over, but its hold on us has yet to arrive. */
  readonly owed?: true;
  /** The peers that could take over if we stopped now. Absent under `failback: auto`, and until they have been heard. */
  readonly alive?: readonly string[];
  /** By held member, when its running delay ends. */
  readonly delays?: Readonly<Record<string, number>>;
};

export const serialSchema = wholeBetween(0, MAX_SERIAL);

export const holdsSchema = z
  .array(
    z.object({
      cluster: tagSchema,
      by: tagSchema,
      serial: serialSchema,
      cause: z.catch(z.enum(['failed', 'silent']), 'failed'),
      ended: z.optional(z.literal(true)),
      void: z.optional(z.literal(true)),
    }),
  )
  .check(z.maxLength(MAX_HOLDS));

export const holdRecordSchema = z.object({
  holds: holdsSchema,
  served: z.optional(listOfTags(tagSchema)),
  owed: z.optional(z.literal(true)),
  alive: z.optional(listOfTags(tagSchema)),
  delays: z.optional(z.record(tagSchema, z.number())),
});

// Unknown fields are ignored, so a later release may add some without a new version.
const storedSchema = z.object({
  version: z.literal(1),
  records: z.array(z.extend(holdRecordSchema, { hosts: z.array(z.string()) })),
});

/** What a failback must name to end these holds, and no later one. */
export function marksOf(holds: Iterable<HoldMark>): HoldMark[] {
  const highest = new Map<string, number>();
  for (const { by, serial } of holds) highest.set(by, Math.max(serial, highest.get(by) ?? 0));
  return [...highest].map(([by, serial]) => ({ by, serial })).sort((a, b) => compareText(a.by, b.by));
}

/** The annotation's value, in which equal records are written once. Undefined when no host has one. */
export function writeHolds(states: Iterable<{ host: string; holdRecord?: HoldRecord }>): string | undefined {
  const records = new Map<string, HoldRecord & { hosts: string[] }>();
  for (const { host, holdRecord } of states) {
    if (!holdRecord) continue;
    const text = JSON.stringify(holdRecord);
    const record = records.get(text) ?? { ...holdRecord, hosts: [] };
    record.hosts.push(host);
    records.set(text, record);
  }
  return records.size > 0 ? JSON.stringify({ version: 1, records: [...records.values()] }) : undefined;
}

/** By host. Undefined when there is none or it is damaged: the cluster then has no memory, and asks every peer. */
export function readHolds(annotations: Labels | undefined): Map<string, HoldRecord> | undefined {
  const text = annotations?.[HOLDS_ANNOTATION];
  const stored = text === undefined ? undefined : storedSchema.safeParse(parseJson(text)).data;
  return stored && new Map(stored.records.flatMap(({ hosts, ...record }) => hosts.map((host) => [host, record])));
}
