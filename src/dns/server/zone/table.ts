import type { Zone } from '../../../model/names.ts';
import { TYPE } from '../../wire/constants.ts';
import {
  endsWithName,
  isLocalTargets,
  nextLabel,
  toWireName,
  WILDCARD_LABEL,
  type WireName,
} from '../../wire/names.ts';
import { AnswerPreparer, type PreparedAnswer } from './answers.ts';
import { prepareRecord, type RecordSet, type ServedAnswer, type StaticRecord } from './records.ts';

export type ServedZone = {
  readonly name: WireName;
  readonly negativeTtl: number;
  /** The SOA's primary server and mailbox. */
  soaNames: readonly WireName[];
  nameServers: readonly WireName[];
  nameServerTtl: number;
};

/** A name that exists: it has records, is an apex, or has such a name beneath it. */
export type NameNode = {
  readonly zone: ServedZone;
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
};

/** The names of our zones. Only the controller changes it; no query adds anything. */
export class NameTable {
  /** Longest first. */
  readonly #zones: readonly ServedZone[];
  readonly #nodes = new Map<WireName, NameNode>();
  readonly #answers = new AnswerPreparer();
  readonly #leases = new Map<string, number>();
  readonly #now: () => number;

  /** Without a clock, every lease has run out. */
  constructor(zones: readonly Zone[], now = () => Number.POSITIVE_INFINITY) {
    this.#now = now;
    this.#zones = zones.map(servedZone).sort((a, b) => b.name.length - a.name.length);
    for (const { name } of this.#zones) this.#count(name, 'answersWithin', 1);
  }

  /** Names outside our zones are ignored. */
  set(name: string, entry: ServedAnswer | undefined): void {
    const key = toWireName(name);
    if (entry && !this.#nodes.get(key)?.answer) this.#count(key, 'answersWithin', 1);
    const node = this.#nodes.get(key);
    if (!node) return;
    if (!entry && node.answer) this.#count(key, 'answersWithin', -1);
    node.answer = entry && this.#answers.prepare(entry.answer, key);
    node.ttl = entry?.ttl ?? 0;
    if (node.lease !== entry?.lease) node.lease = entry?.lease;
  }

  setLease(lease: string, until: number): void {
    if (until === 0) this.#leases.delete(lease);
    else this.#leases.set(lease, until);
  }

  hasLapsed({ lease }: NameNode): boolean {
    return lease !== undefined && this.#now() >= (this.#leases.get(lease) ?? 0);
  }

  /** Names outside our zones and reserved names are ignored. */
  setStatic(name: string, records: readonly StaticRecord[] | undefined): void {
    const key = toWireName(name);
    if (isLocalTargets(key)) return;
    const statics = records?.length ? records.map(prepareRecord) : undefined;
    if (statics && !this.#nodes.get(key)?.statics) this.#count(key, 'staticsWithin', 1);
    const node = this.#nodes.get(key);
    if (!node) return;
    if (!statics && node.statics) this.#count(key, 'staticsWithin', -1);
    node.statics = statics;
  }

  setNameServers(zoneName: string, names: readonly string[], ttl: number): void {
    const zone = this.#zones.find(({ name }) => name === toWireName(zoneName));
    if (!zone) return;
    zone.nameServers = [...new Set(names)].map(toWireName);
    zone.nameServerTtl = ttl;
    zone.soaNames = zone.soaNames.with(0, zone.nameServers[0] ?? zone.name);
  }

  zoneOf(name: WireName): ServedZone | undefined {
    return this.#zones.find((zone) => endsWithName(name, zone.name));
  }

  /** The node that answers for a name, its own or a wildcard's. Undefined when the name does not exist. */
  find(name: WireName, type: number): NameNode | undefined {
    const exact = this.#nodes.get(name);
    if (exact && (!isStaticScaffolding(exact) || (exact.statics && type === TYPE.TXT))) return exact;
    const wildcard = isLocalTargets(name) ? undefined : this.#wildcardFor(name, type);
    return exact && !wildcard?.answer ? exact : wildcard;
  }

  /** RFC 4592 section 3.3.1. It walks down from the apex, so a long query name costs no more than a short one. */
  #wildcardFor(name: WireName, type: number): NameNode | undefined {
    const zone = this.zoneOf(name);
    if (!zone) return undefined;
    const ancestors: number[] = [];
    for (let at = nextLabel(name, 0); at <= name.length - zone.name.length; at = nextLabel(name, at))
      ancestors.push(at);
    let closest: NameNode | undefined;
    let wildcard: NameNode | undefined;
    for (const at of ancestors.reverse()) {
      const ancestor = name.slice(at);
      const encloser = this.#nodes.get(ancestor);
      if (!encloser) break;
      const inherited = wildcard?.answer && isStaticScaffolding(encloser) ? wildcard : undefined;
      closest = this.#nodes.get(WILDCARD_LABEL + ancestor);
      wildcard = closest && !isStaticScaffolding(closest) ? closest : (inherited ?? closest);
    }
    return type === TYPE.TXT && closest?.statics ? closest : wildcard;
  }

  /** Keeps count at a name and all its ancestors, making each node when first needed and dropping it when last. */
  #count(key: WireName, counter: 'answersWithin' | 'staticsWithin', change: 1 | -1): void {
    for (let name = key; ; name = name.slice(nextLabel(name, 0))) {
      const node = this.#nodes.get(name) ?? this.#create(name);
      if (!node) return;
      node[counter] += change;
      if (node.answersWithin + node.staticsWithin === 0) this.#nodes.delete(name);
      if (node.isApex && node.zone === this.#zones.at(-1)) return;
    }
  }

  #create(name: WireName): NameNode | undefined {
    const zone = this.zoneOf(name);
    if (!zone) return undefined;
    const node: NameNode = {
      zone,
      isApex: name === zone.name,
      answer: undefined,
      ttl: 0,
      statics: undefined,
      answersWithin: 0,
      staticsWithin: 0,
      ipv4Turn: 0,
      ipv6Turn: 0,
    };
    this.#nodes.set(name, node);
    return node;
  }
}

/**
 * A name that exists only for a TXT record, or for static records beneath it. By RFC 4592 it would hide a wildcard, so a
 * challenge at `_acme-challenge.shop` would take `shop` away from the route for `*`. It does not hide a route's.
 */
function isStaticScaffolding(node: NameNode): boolean {
  return node.answersWithin === 0 && (node.statics ?? []).every(({ type }) => type === TYPE.TXT);
}

function servedZone({ name, negativeTtl }: Zone): ServedZone {
  const apex = toWireName(name);
  const mailbox = toWireName(`hostmaster.${name}`);
  const soaNames = [apex, mailbox.length <= 255 ? mailbox : apex];
  return { name: apex, negativeTtl, soaNames, nameServers: [], nameServerTtl: 0 };
}
