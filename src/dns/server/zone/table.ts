import type { Zone } from '../../../model/names.ts';
import { TYPE } from '../../wire/constants.ts';
import { NameBuffer } from '../../wire/name-buffer.ts';
import { type Bytes, toWireName, WILDCARD_LABEL, type WireName } from '../../wire/names.ts';
import { type PreparedRecord, ReplyWriter } from '../../wire/reply.ts';
import type { MemberTally, Tallies } from '../tallies.ts';
import { AnswerPreparer, type PreparedAnswer } from './answers.ts';
import { challengeAlias, isChallenge } from './challenge.ts';
import { HashIndex } from './hash-index.ts';
import { prepareRecord, type RecordSet, type ServedAnswer, type StaticRecord, standsBesideRoute } from './records.ts';

export type ServedZone = {
  readonly name: WireName;
  /** The name again, to compare others with. */
  readonly apex: NameBuffer;
  soa: PreparedRecord;
  nameServers: readonly WireName[];
  nameServerTtl: number;
};

/** A name that exists: it has records, is an apex, or has such a name beneath it. */
export type NameNode = {
  readonly zone: ServedZone;
  /** The name without its zone's, so empty for an apex. */
  readonly labels: Bytes;
  readonly isApex: boolean;
  answer: PreparedAnswer | undefined;
  ttl: number;
  /** Only the names that have had one pay for the field. */
  lease?: string | undefined;
  statics: readonly RecordSet[] | undefined;
  /** How many names at or beneath this one have an answer, and how many have static records. */
  answersWithin: number;
  staticsWithin: number;
  /** Each family rotates on its own, or clients that ask for A and AAAA in turn would skip every other address. */
  ipv4Turn: number;
  ipv6Turn: number;
  /** See `Tallies`. */
  tally: number;
};

/** Serial, refresh, retry and expiry. Nobody transfers the zone, so they are constant and the same in every cluster. */
const SOA_NUMBERS = [1, 7200, 1800, 1_209_600];

/** The names of our zones. Only the controller changes it; no query adds anything. */
export class NameTable {
  readonly tallies: Tallies | undefined;
  /** Longest first. */
  readonly #zones: readonly ServedZone[];
  readonly #nodes = new HashIndex<NameNode>();
  /** For the names that come as strings. */
  readonly #name = new NameBuffer();
  readonly #answers = new AnswerPreparer();
  readonly #leases = new Map<string, number>();
  readonly #now: () => number;
  readonly #challengeZone: WireName | undefined;
  readonly #challenged = new NameBuffer();

  /** Without a clock, every lease has run out. */
  constructor(zones: readonly Zone[], now = () => Number.POSITIVE_INFINITY, challengeZone?: string, tallies?: Tallies) {
    this.tallies = tallies;
    this.#challengeZone = challengeZone && toWireName(challengeZone);
    this.#now = now;
    this.#zones = zones.map(servedZone).sort((a, b) => b.name.length - a.name.length);
    for (const { name } of this.#zones) this.#count(this.#name.load(name), 'answersWithin', 1);
  }

  /** Names outside our zones are ignored. */
  set(name: string, entry: ServedAnswer | undefined): void {
    const host = toWireName(name);
    const key = this.#name.load(host);
    let node = this.#own(key);
    if (entry && !node?.answer) node = this.#count(key, 'answersWithin', 1);
    if (!node) return;
    if (!entry && node.answer) this.#count(key, 'answersWithin', -1);
    if (!entry) this.tallies?.forget(node);
    node.answer = entry && this.#answers.prepare(entry.answer, host);
    node.ttl = entry?.ttl ?? 0;
    if (node.lease !== entry?.lease) node.lease = entry?.lease;
  }

  /** Of the host itself: a wildcard has the answers for every name that it covers. */
  answersOf(host: string): MemberTally[] {
    const node = this.#own(this.#name.load(toWireName(host)));
    return (node && this.tallies?.of(node)) ?? [];
  }

  setLease(lease: string, until: number): void {
    if (until === 0) this.#leases.delete(lease);
    else this.#leases.set(lease, until);
  }

  hasLapsed({ lease }: NameNode): boolean {
    return lease !== undefined && this.#isOver(lease);
  }

  /** Apart, so that the clock is inlined however few names have a lease. A time that a call returns is on the heap. */
  #isOver(lease: string): boolean {
    return this.#now() >= (this.#leases.get(lease) ?? 0);
  }

  /** Names outside our zones and reserved names are ignored. */
  setStatic(name: string, records: readonly StaticRecord[] | undefined): void {
    const key = this.#name.load(toWireName(name));
    if (key.isLocalTargets()) return;
    const statics = records?.length ? records.map(prepareRecord) : undefined;
    let node = this.#own(key);
    if (statics && !node?.statics) node = this.#count(key, 'staticsWithin', 1);
    if (!node) return;
    if (!statics && node.statics) this.#count(key, 'staticsWithin', -1);
    node.statics = statics;
  }

  setNameServers(zoneName: string, names: readonly string[], ttl: number): void {
    const zone = this.#zones.find(({ name }) => name === toWireName(zoneName));
    if (!zone) return;
    zone.nameServers = [...new Set(names)].map(toWireName);
    zone.nameServerTtl = ttl;
    zone.soa = ReplyWriter.prepare({ ...zone.soa, names: zone.soa.names.with(0, zone.nameServers[0] ?? zone.name) });
  }

  /** Of the name, or of its ancestor at `level`. */
  zoneOf(name: NameBuffer, level = 0): ServedZone | undefined {
    for (const zone of this.#zones) if (name.isWithin(zone.apex, level)) return zone;
    return undefined;
  }

  /** As `findIn`, for a name that is a string. */
  find(name: WireName, type: number): NameNode | undefined {
    const zone = this.zoneOf(this.#name.load(name));
    return zone && this.findIn(zone, this.#name, type);
  }

  /** The node that answers for a name of this zone, its own or a wildcard's. Undefined when the name does not exist. */
  findIn(zone: ServedZone, name: NameBuffer, type: number): NameNode | undefined {
    const exact = this.#get(zone, name, 0, false);
    if (this.#challengeZone && isChallenge(name) && !(exact?.statics || exact?.answer || exact?.isApex)) {
      const challenge = this.#challengeFor(zone, name, this.#challengeZone);
      if (challenge) return challenge;
    }
    if (exact && (!isStaticScaffolding(exact) || staticsOf(exact, type))) return exact;
    const wildcard = name.isLocalTargets() ? undefined : this.#wildcardFor(zone, name, type);
    return exact && !wildcard?.answer ? exact : wildcard;
  }

  /** Whether the name's ancestor at `level` exists in its own right, and not through a wildcard. */
  has(name: NameBuffer, level: number): boolean {
    const zone = this.zoneOf(name, level);
    return zone !== undefined && this.#get(zone, name, level, false) !== undefined;
  }

  /** The first node with this hash, which may be another name's. */
  likelyNode(hash: number): NameNode | undefined {
    const part = this.#nodes.partOf(hash);
    const slot = part.slotOf(hash);
    return slot < 0 ? undefined : part.at(slot);
  }

  /** RFC 4592 section 3.3.1. It walks down from the apex, so a long query name costs no more than a short one. */
  #wildcardFor(zone: ServedZone, name: NameBuffer, type: number): NameNode | undefined {
    const apex = name.levels - zone.apex.levels;
    let closest: NameNode | undefined;
    let wildcard: NameNode | undefined;
    for (let level = apex; level > 0; level--) {
      let inherited: NameNode | undefined;
      if (level < apex) {
        const encloser = this.#get(zone, name, level, false);
        if (!encloser) break;
        if (wildcard?.answer && isStaticScaffolding(encloser)) inherited = wildcard;
      }
      closest = this.#get(zone, name, level, true);
      wildcard = closest && !isStaticScaffolding(closest) ? closest : (inherited ?? closest);
    }
    return closest && staticsOf(closest, type) ? closest : wildcard;
  }

  /**
   * A node with the alias, if the name's parent is a host. Where it is one only by matching a wildcard, the node has the
   * wildcard's `labels`, as that of any other match does.
   */
  #challengeFor(zone: ServedZone, name: NameBuffer, challengeZone: WireName): NameNode | undefined {
    const parent = name.slice(name.startOf(1));
    const host = this.#challenged.load(parent);
    if (host.isLocalTargets() || isChallenge(host) || parent.startsWith(WILDCARD_LABEL)) return undefined;
    const isOwn = this.#get(zone, host, 0, false)?.answer || this.#get(zone, host, 0, true)?.answer;
    const wildcard = isOwn ? undefined : this.findIn(zone, host, TYPE.A);
    const alias = (isOwn || wildcard?.answer) && challengeAlias(parent, challengeZone);
    if (!alias) return undefined;
    const node = emptyNode(zone, wildcard?.labels ?? name.slice(0, name.size - zone.name.length));
    node.statics = [alias];
    return node;
  }

  #own(name: NameBuffer): NameNode | undefined {
    const zone = this.zoneOf(name);
    return zone && this.#get(zone, name, 0, false);
  }

  /** The node of the name's ancestor at `level`, or of the `*` under that ancestor. */
  #get(zone: ServedZone, name: NameBuffer, level: number, isWildcard: boolean): NameNode | undefined {
    const hash = isWildcard ? name.wildcardHashOf(level) : name.hashOf(level);
    const start = name.startOf(level);
    const skipped = isWildcard ? WILDCARD_LABEL.length : 0;
    const size = skipped + name.size - zone.name.length - start;
    const part = this.#nodes.partOf(hash);
    for (let slot = part.slotOf(hash); slot >= 0; slot = part.slotOf(hash, slot)) {
      const node = part.at(slot);
      const { labels } = node;
      if (node.zone !== zone || labels.length !== size || !name.holds(start, labels, skipped)) continue;
      if (!isWildcard || labels.startsWith(WILDCARD_LABEL)) return node;
    }
    return undefined;
  }

  /**
   * Keeps count at a name and all its ancestors, making each node when first needed and dropping it when last. Gives the
   * name's own node.
   */
  #count(name: NameBuffer, counter: 'answersWithin' | 'staticsWithin', change: 1 | -1): NameNode | undefined {
    let own: NameNode | undefined;
    for (let level = 0; level < name.levels; level++) {
      const zone = this.zoneOf(name, level);
      if (!zone) break;
      const node = this.#get(zone, name, level, false) ?? this.#create(zone, name, level);
      own ??= node;
      node[counter] += change;
      const hash = name.hashOf(level);
      if (node.answersWithin + node.staticsWithin === 0) this.#nodes.partOf(hash).delete(hash, node);
    }
    return own;
  }

  #create(zone: ServedZone, name: NameBuffer, level: number): NameNode {
    const node = emptyNode(zone, name.slice(name.startOf(level), name.size - zone.name.length));
    const hash = name.hashOf(level);
    this.#nodes.partOf(hash).add(hash, node);
    return node;
  }
}

function emptyNode(zone: ServedZone, labels: Bytes): NameNode {
  return {
    zone,
    labels,
    isApex: labels === '',
    answer: undefined,
    ttl: 0,
    statics: undefined,
    answersWithin: 0,
    staticsWithin: 0,
    ipv4Turn: 0,
    ipv6Turn: 0,
    tally: 0,
  };
}

export function staticsOf({ statics }: NameNode, type: number): RecordSet | undefined {
  if (statics) for (const records of statics) if (records.type === type) return records;
  return undefined;
}

/**
 * A name that exists only for records that stand beside a route, or for static records beneath it. By RFC 4592 it would
 * hide a wildcard, so a challenge at `_acme-challenge.shop` would take `shop` away from the route for `*`. It does not
 * hide a route's.
 */
function isStaticScaffolding({ answersWithin, statics }: NameNode): boolean {
  if (answersWithin > 0) return false;
  if (statics) for (const { type } of statics) if (!standsBesideRoute(type)) return false;
  return true;
}

function servedZone({ name, negativeTtl }: Zone): ServedZone {
  const apex = toWireName(name);
  const mailbox = toWireName(`hostmaster.${name}`);
  const names = [apex, mailbox.length <= 255 ? mailbox : apex];
  // RFC 2308 section 5: a negative answer lives for the lesser of the SOA's TTL and its last field.
  const data = [...SOA_NUMBERS, negativeTtl].map(packUint32).join('');
  const soa = ReplyWriter.prepare({ owner: apex, type: TYPE.SOA, ttl: negativeTtl, names, data });
  return { name: apex, apex: new NameBuffer().load(apex), soa, nameServers: [], nameServerTtl: 0 };
}

function packUint32(value: number): Bytes {
  return String.fromCharCode(value >>> 24, (value >>> 16) & 0xff, (value >>> 8) & 0xff, value & 0xff);
}
