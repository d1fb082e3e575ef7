// RFC 1034 section 4.3.2, for a server with no delegations and no cache: from a question to the records of its reply.

import { RCODE, type Rcode, TYPE } from '../../wire/constants.ts';
import { type Bytes, isLocalTargets, type WireName } from '../../wire/names.ts';
import type { Question } from '../../wire/query.ts';
import type { ReplyWriter, Section } from '../../wire/reply.ts';
import type { Counters } from '../counters.ts';
import type { GeoLocator } from '../geo/locator.ts';
import type { Client } from '../steering/client.ts';
import { Choice } from '../steering/steer.ts';
import { dataOf, type PreparedAnswer } from './answers.ts';
import type { RecordSet } from './records.ts';
import type { NameNode, NameTable, ServedZone } from './table.ts';

const MAX_ALIAS_CHAIN = 8;
/** RFC 8482 section 4.1: ANY gets one set of records, the first of these that the name has. */
const TYPES_FOR_ANY = [TYPE.SOA, TYPE.A, TYPE.AAAA, TYPE.TXT];
/** Serial, refresh, retry and expiry. Nobody transfers the zone, so they are constant and the same in every cluster. */
const SOA_NUMBERS = [1, 7200, 1800, 1_209_600].map(packUint32).join('');
const MAX_TURN = 2 ** 30 - 1;

export class ZoneLookup {
  geo: GeoLocator | undefined;
  /**
   * A peer may have hosts that we have not heard of. A name with others beneath it still gets its empty answer, which a
   * resolver that minimises its queries (RFC 9156) needs on its way to them.
   */
  unsure = false;
  readonly #table: NameTable;
  readonly #reply: ReplyWriter;
  readonly #counters: Counters;
  readonly #random: () => number;

  constructor(table: NameTable, reply: ReplyWriter, counters: Counters, random: () => number) {
    this.#table = table;
    this.#reply = reply;
    this.#counters = counters;
    this.#random = random;
  }

  /** Adds the records to the reply. */
  answer(question: Question, client: Client): Rcode {
    const { type } = question;
    let { name } = question;
    for (let aliases = 0; aliases <= MAX_ALIAS_CHAIN; aliases++) {
      const node = this.#table.find(name, type);
      const zone = node?.zone ?? this.#table.zoneOf(name);
      if (!zone) return RCODE.REFUSED;
      if (!node) {
        if (this.unsure && !isLocalTargets(name)) return RCODE.SERVFAIL;
        this.#addSoa('authority', zone);
        return RCODE.NXDOMAIN;
      }
      if (this.#table.hasLapsed(node) && !isIndependentOfAnswer(node, type)) return RCODE.SERVFAIL;
      const choice = node.answer && this.#choose(node.answer, type, client);
      const answer = choice?.outcome === 'fallback' ? node.answer?.steering?.fallback : node.answer;
      // An apex cannot be an alias, and an empty answer for some clients would be cached for all.
      const isUnknown = choice?.outcome === 'servfail' || (node.isApex && answer !== node.answer && answer?.alias);
      if ((answer?.unknown || isUnknown) && !isIndependentOfAnswer(node, type)) return RCODE.SERVFAIL;
      const alias = aliasOf(node, answer);
      const target = alias?.data[0];
      if (!alias || !target) {
        const found =
          type === TYPE.ANY
            ? TYPES_FOR_ANY.some((each) =>
                this.#addRecords(name, node, each, node.answer && this.#choose(node.answer, each, client)),
              )
            : this.#addRecords(name, node, type, choice);
        if (!found) this.#addSoa('authority', zone);
        return RCODE.NOERROR;
      }
      this.#reply.add('answer', name, TYPE.CNAME, alias.ttl, '', [target]);
      if (type === TYPE.CNAME || type === TYPE.ANY || this.#table.zoneOf(target) !== zone) return RCODE.NOERROR;
      name = target;
    }
    return RCODE.SERVFAIL;
  }

  /** Other types than A and AAAA depend on the client only where some clients get an alias. */
  #choose(answer: PreparedAnswer, type: number, client: Client): Choice | undefined {
    if (type !== TYPE.A && type !== TYPE.AAAA && type !== TYPE.ANY && !answer.steering?.fallback?.alias)
      return undefined;
    const choice = new Choice(answer, type === TYPE.AAAA ? 'ipv6' : 'ipv4', client, this.geo);
    // A reply has one scope, for every name in a chain of aliases.
    if (answer.steering) this.#reply.scope = Math.max(this.#reply.scope, choice.scope);
    return choice;
  }

  /** False when the name has none of this type. */
  #addRecords(name: WireName, node: NameNode, type: number, choice: Choice | undefined): boolean {
    const { zone } = node;
    if (choice && (type === TYPE.A || type === TYPE.AAAA)) return this.#addChoice(name, node, type, choice);
    if (node.isApex && type === TYPE.SOA) {
      this.#addSoa('answer', zone);
      return true;
    }
    if (node.isApex && type === TYPE.NS) {
      for (const server of zone.nameServers) this.#reply.add('answer', name, type, zone.nameServerTtl, '', [server]);
      return zone.nameServers.length > 0;
    }
    const records = type === TYPE.CNAME ? undefined : node.statics?.find((set) => set.type === type);
    if (!records) return false;
    const { ttl, data } = records;
    if (type === TYPE.TXT) for (const text of data) this.#reply.add('answer', name, type, ttl, text);
    else this.#addAddresses(name, type, ttl, data.join(''), nextTurn(node, type));
    return true;
  }

  #addChoice(name: WireName, node: NameNode, type: number, choice: Choice): boolean {
    const pools = choice.share(this.#random);
    const data = choice.from && dataOf(choice.from, pools);
    if (!data) return false;
    this.#addAddresses(name, type, node.ttl, data, choice.mode === 'order' ? 0 : nextTurn(node, type));
    if (!this.#reply.truncated && !isLocalTargets(name)) for (const { tag } of pools) this.#counters.answered(tag);
    return true;
  }

  /** `data` holds the addresses end to end. Each turn starts at the next one. */
  #addAddresses(name: WireName, type: number, ttl: number, data: Bytes, turn: number): void {
    const size = type === TYPE.A ? 4 : 16;
    const count = data.length / size;
    for (let index = 0; index < count; index++) {
      const start = ((turn + index) % count) * size;
      if (!this.#reply.add('answer', name, type, ttl, data.slice(start, start + size))) return;
    }
  }

  /** RFC 2308 section 5: a negative answer lives for the lesser of the SOA's TTL and its last field. */
  #addSoa(section: Section, { name, negativeTtl, soaNames }: ServedZone): void {
    this.#reply.add(section, name, TYPE.SOA, negativeTtl, SOA_NUMBERS + packUint32(negativeTtl), soaNames);
  }
}

/** A route's answer comes before a static CNAME. An apex has an SOA, so it cannot be an alias (RFC 2181 section 10.1). */
function aliasOf({ isApex, ttl, statics }: NameNode, answer: PreparedAnswer | undefined): RecordSet | undefined {
  if (isApex) return undefined;
  if (answer) return answer.alias ? { type: TYPE.CNAME, ttl, data: [answer.alias] } : undefined;
  return statics?.find((set) => set.type === TYPE.CNAME);
}

function isIndependentOfAnswer(node: NameNode, type: number): boolean {
  if (type === TYPE.TXT && node.statics?.some((set) => set.type === type)) return true;
  return node.isApex && type !== TYPE.A && type !== TYPE.AAAA;
}

function nextTurn(node: NameNode, type: number): number {
  const turn = type === TYPE.A ? node.ipv4Turn : node.ipv6Turn;
  if (type === TYPE.A) node.ipv4Turn = (turn + 1) % MAX_TURN;
  else node.ipv6Turn = (turn + 1) % MAX_TURN;
  return turn;
}

function packUint32(value: number): Bytes {
  return String.fromCharCode(value >>> 24, (value >>> 16) & 0xff, (value >>> 8) & 0xff, value & 0xff);
}
