import { compareText, sameJson, sameList } from '../../model/collections.ts';
import type { Endpoint } from '../../model/kinds/dns-endpoint.ts';
import type { Log } from '../../model/log.ts';
import type { Zone } from '../../model/names.ts';
import type { Problem } from '../../model/problem.ts';
import {
  type RecordExchange,
  SHARING_LIMITS,
  type SharedName,
  type SharedNames,
  sharedName,
  sharingCost,
} from '../../model/shared-records.ts';
import { STATIC_TYPES, type StaticRecord } from '../server/zone/records.ts';
import { mergeRecords, readEntries, type StaticOffer } from './index.ts';
import { dnsProblem } from './reasons.ts';

type SharedRecordOptions = {
  readonly zones: readonly Zone[];
  readonly log: Log;
  /** A peer's records of this name may have changed. */
  onName(name: string): void;
};

type Received = { readonly line: SharedName; readonly records: StaticRecord[]; readonly fault: string | undefined };

/** How many names one warning lists, and how many of a peer's faults are logged. */
const MAX_LISTED = 20;

/** The static records that this cluster offers to its peers, and those that they have given. */
export class SharedRecords implements RecordExchange {
  readonly #options: SharedRecordOptions;
  readonly #offers = new Map<string, SharedName & { readonly created: string }>();
  readonly #listeners: (() => void)[] = [];
  /** By topic, the warnings in force. */
  readonly #warned = new Map<string, readonly string[]>();
  /** Sorted by tag. Only peers that share something. */
  #peers = new Map<string, ReadonlyMap<string, Received>>();
  #lines: SharedNames | undefined;
  #unreached: readonly string[] = [];

  constructor(options: SharedRecordOptions) {
    this.#options = options;
  }

  offer(name: string, offer: StaticOffer | undefined): void {
    const before = this.#offers.get(name);
    if (before?.created === offer?.created && sameJson(before?.entries, offer?.entries)) return;
    if (offer) this.#offers.set(name, { ...sharedName(offer.entries), created: offer.created });
    else this.#offers.delete(name);
    this.#lines = undefined;
    for (const listener of this.#listeners) listener();
  }

  /** What the name is answered with, given this cluster's own records. */
  join(name: string, own: StaticRecord[]): StaticRecord[] {
    if (this.#peers.size === 0) return own;
    return mergeClusters([own, ...[...this.#peers.values()].map((names) => names.get(name)?.records ?? [])]);
  }

  lines(): SharedNames {
    this.#lines ??= this.#withinLimits();
    return this.#lines;
  }

  onChange(listener: () => void): void {
    this.#listeners.push(listener);
  }

  setPeer(tag: string, names: SharedNames, faults: readonly string[]): void {
    const before = this.#peers.get(tag);
    const after = new Map<string, Received>();
    const changed = [...(before?.keys() ?? [])].filter((name) => !names.has(name));
    for (const [name, line] of names) {
      const known = before?.get(name);
      const isSame = known && sameJson(known.line, line);
      after.set(name, isSame ? known : this.#read(name, line));
      if (!isSame) changed.push(name);
    }
    if (after.size > 0) this.#peers.set(tag, after);
    else this.#peers.delete(tag);
    this.#peers = new Map([...this.#peers].sort(([a], [b]) => compareText(a, b)));
    for (const name of changed) this.#options.onName(name);
    const causes = [...faults, ...[...after.values()].flatMap(({ fault }) => fault ?? [])].slice(0, MAX_LISTED);
    this.#warn(
      `peer ${tag}`,
      causes.map((cause) => dnsProblem('SharedRecordRefused', { tag, cause })),
    );
  }

  setUnreached(tags: readonly string[]): void {
    if (sameList(tags, this.#unreached)) return;
    this.#unreached = tags;
    this.#warn('unreached', tags.length > 0 ? [dnsProblem('StaticRecordNotShared', { tags })] : []);
  }

  /** A type that we do not know is a newer release's, and no fault. */
  #read(name: string, line: SharedName): Received {
    const known = line.entries.filter(({ recordType }) => STATIC_TYPES.some((type) => type === recordType));
    const entries: Endpoint[] = known.map((entry) => ({ ...entry, dnsName: name }));
    const { records, problems } = readEntries(entries, this.#options.zones);
    return { line, records: mergeRecords(records.get(name) ?? []), fault: problems[0]?.message };
  }

  /** The oldest names come first, so that every replica leaves out the same ones, and a newcomer ousts none. */
  #withinLimits(): SharedNames {
    const lines = new Map<string, SharedName>();
    const large: string[] = [];
    const late: string[] = [];
    let room: number = SHARING_LIMITS.cluster;
    const offers = [...this.#offers].sort(
      ([a, one], [b, other]) => compareText(one.created, other.created) || compareText(a, b),
    );
    for (const [name, line] of offers) {
      if (line.length > SHARING_LIMITS.name) large.push(name);
      else if (sharingCost(line) > room) late.push(name);
      else {
        room -= sharingCost(line);
        lines.set(name, line);
      }
    }
    const problems: Problem[] = large
      .slice(0, MAX_LISTED)
      .map((host) => dnsProblem('StaticRecordNotShared.name', { host, max: SHARING_LIMITS.name }));
    if (late.length > 0) {
      const values = { count: late.length, names: late.slice(0, MAX_LISTED), max: SHARING_LIMITS.cluster / 2 ** 20 };
      problems.push(dnsProblem('StaticRecordNotShared.cluster', values));
    }
    this.#warn('limits', problems);
    return lines;
  }

  #warn(topic: string, problems: readonly Problem[]): void {
    const known = this.#warned.get(topic);
    for (const { reason, message } of problems)
      if (!known?.includes(message)) this.#options.log.warn({ reason }, message);
    const messages = problems.map(({ message }) => message);
    if (messages.length > 0) this.#warned.set(topic, messages);
    else this.#warned.delete(topic);
  }
}

/**
 * Joins each cluster's records of one name, ours first and then by tag. TXT records add up, and any other type comes
 * from the first cluster that has it. The first with any record decides whether the name is an alias.
 */
function mergeClusters(clusters: readonly StaticRecord[][]): StaticRecord[] {
  const all = clusters.flat();
  const isFirst = (record: StaticRecord) => all.find(({ type }) => type === record.type) === record;
  return mergeRecords(all.filter((record) => record.type === 'TXT' || isFirst(record)));
}
