// Most hosts have the same Policy and the same Standing as many others, so a batch lists each of them once.
import { type Hold, holdsSchema } from '../../model/hold.ts';
import { isHost, LOCAL_TARGETS_PREFIX, type Zone, zoneOf } from '../../model/names.ts';
import type { Policy } from '../../model/policy.ts';
import type { Standing } from '../../model/standing.ts';
import { type PolicyReading, readPolicy, readStanding } from './fact-schemas.ts';
import { type Fact, type FactTable, policyText, sameStanding } from './facts.ts';
import { type Batch, MAX_HOSTS_PER_FRAME, MAX_NUMBERED_LENGTH, ProtocolError } from './protocol.ts';
import type { PolicyWording } from './wording.ts';

/** With the hosts' names, this keeps a frame well under MAX_FRAME_BYTES. */
const MAX_SHARED_LENGTH = 128 * 1024;
/** Of the Policies that a reader keeps, so that hosts in different batches share one object. */
const MAX_KNOWN_LENGTH = 1024 * 1024;

/** Takes hosts out of `waiting` until the batch is full. */
export function packBatch(tag: string, waiting: Set<string>, { facts }: FactTable, wording: PolicyWording): Batch {
  wording.beginBatch();
  const batch: Batch = { type: 'facts', tag, policies: [], standings: [], hosts: [], gone: [] };
  const places = new Map<string, number>();
  let sharedLength = 0;
  let last: { readonly standing: Standing; readonly place: number } | undefined;
  let lastHolds: { readonly holds: readonly Hold[]; readonly place: number } | undefined;

  function placeIn(list: unknown[], value: unknown, text: string, length = text.length): number {
    let place = places.get(text);
    if (place === undefined) {
      place = list.push(value) - 1;
      places.set(text, place);
      sharedLength += length;
    }
    return place;
  }

  // A Policy that is yet to be numbered counts in full, which bounds the `policy` frames that one batch brings.
  function placeOfPolicy(policy: Policy): number {
    const carried = wording.carried(policy);
    const text = policyText(carried);
    const length = wording.hasNumbered(text) ? 0 : text.length;
    return placeIn(batch.policies, wording.entryFor(carried), text, length);
  }

  // Each host has a Standing object of its own, and in a burst they are all alike.
  function placeOf(standing: Standing): number {
    if (!last || !sameStanding(standing, last.standing)) {
      const carried = wording.carriedStanding(standing);
      last = { standing, place: placeIn(batch.standings, carried, JSON.stringify(carried)) };
    }
    return last.place;
  }

  function placeOfHolds(holds: readonly Hold[]): number {
    batch.holds ??= [];
    if (lastHolds?.holds !== holds) lastHolds = { holds, place: placeIn(batch.holds, holds, JSON.stringify(holds)) };
    return lastHolds.place;
  }

  for (const host of waiting) {
    if (batch.hosts.length + batch.gone.length === MAX_HOSTS_PER_FRAME || sharedLength > MAX_SHARED_LENGTH) break;
    waiting.delete(host);
    const fact = facts.get(host);
    if (!fact) {
      batch.gone.push(host);
      continue;
    }
    const { policy, standing, holds } = fact;
    const entry: Batch['hosts'][number] = [
      host,
      policy ? placeOfPolicy(policy) : null,
      standing ? placeOf(standing) : null,
    ];
    if (holds && wording.carriesHolds) entry.push(placeOfHolds(holds));
    batch.hosts.push(entry);
  }
  return batch;
}

type Unpacked = {
  /** Undefined for a host that is gone. */
  readonly changes: ReadonlyMap<string, Fact | undefined>;
  /** Hosts for which the sender gave no Standing, or a stale one. */
  readonly withheld: ReadonlySet<string>;
  /** Hosts whose Policy or Standing was left out of their Fact, or whose Policy is only the nearest that we can follow. */
  readonly unreadable: readonly string[];
};

/** Reads one link's batches. A peer speaks only for our zones: its other hosts are passed over. */
export class BatchReader {
  readonly #zones: readonly Zone[];
  readonly #knownPolicies = new Map<string, Policy>();
  #knownLength = 0;
  #numbered: PolicyReading[] = [];
  #numberedLength = 0;

  constructor(zones: readonly Zone[]) {
    this.#zones = zones;
  }

  /** Takes a `policy` frame of that length. */
  define(number: number, json: unknown, length: number): void {
    if (number === 0) {
      this.#numbered = [];
      this.#numberedLength = 0;
    }
    if (number !== this.#numbered.length) throw new ProtocolError('a Policy is numbered out of turn');
    this.#numberedLength += length;
    if (this.#numberedLength > 2 * MAX_NUMBERED_LENGTH) throw new ProtocolError('too many Policies are numbered');
    this.#numbered.push(this.#read(json));
  }

  unpack(batch: Batch): Unpacked {
    const read = batch.policies.map((entry) => {
      const reading = typeof entry === 'number' ? this.#numbered[entry] : this.#read(entry);
      if (!reading) throw new ProtocolError('a batch refers to a Policy that was not sent');
      return reading;
    });
    const standings = batch.standings.map(readStanding);
    const holdLists = batch.holds?.map((json) => holdsSchema.safeParse(json).data);
    const changes = new Map<string, Fact | undefined>();
    const withheld = new Set<string>();
    const unreadable: string[] = [];
    for (const [host, policyAt, standingAt, holdsAt] of batch.hosts) {
      if (!this.#isOurs(host)) continue;
      const holds = holdLists && typeof holdsAt === 'number' ? pick(holdLists, holdsAt) : undefined;
      const fact = {
        policy: pick(read, policyAt)?.policy,
        standing: pick(standings, standingAt),
        ...(holds && { holds }),
      };
      if (pick(read, policyAt)?.exact === false || (standingAt !== null && !fact.standing)) unreadable.push(host);
      if (standingAt === null || fact.standing?.stale) withheld.add(host);
      changes.set(host, fact);
    }
    for (const host of batch.gone) if (this.#isOurs(host)) changes.set(host, undefined);
    return { changes, withheld, unreadable };
  }

  #isOurs(host: string): boolean {
    return isHost(host) && !host.startsWith(LOCAL_TARGETS_PREFIX) && zoneOf(host, this.#zones) !== undefined;
  }

  #read(json: unknown): PolicyReading {
    const { policy, exact } = readPolicy(json);
    return { policy: policy && this.#shared(policy), exact };
  }

  #shared(policy: Policy): Policy {
    const text = policyText(policy);
    const known = this.#knownPolicies.get(text);
    if (known) return known;
    if (this.#knownLength > MAX_KNOWN_LENGTH) {
      this.#knownPolicies.clear();
      this.#knownLength = 0;
    }
    this.#knownPolicies.set(text, policy);
    this.#knownLength += text.length;
    return policy;
  }
}

function pick<Item>(list: readonly Item[], place: number | null): Item | undefined {
  if (place !== null && place >= list.length) throw new ProtocolError('a batch refers to an entry that it lacks');
  return place === null ? undefined : list[place];
}
