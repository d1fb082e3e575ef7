// RFC 1034 section 4.3.2, for a server with no delegations and no cache: from a question to the records of its reply.

import { RCODE, type Rcode, TYPE } from '../../wire/constants.ts';
import { NameBuffer } from '../../wire/name-buffer.ts';
import type { WireName } from '../../wire/names.ts';
import type { Question } from '../../wire/query.ts';
import { ASKED, type ReplyWriter } from '../../wire/reply.ts';
import type { Counters } from '../counters.ts';
import type { Whereabouts } from '../steering/client.ts';
import type { PoolList } from '../steering/pool-list.ts';
import { Dice } from '../steering/share.ts';
import { Choice } from '../steering/steer.ts';
import { AddressSet } from './address-set.ts';
import type { PreparedAnswer } from './answers.ts';
import { standsBesideRoute } from './records.ts';
import { type NameNode, type NameTable, staticsOf } from './table.ts';

const MAX_ALIAS_CHAIN = 8;
/** RFC 8482 section 4.1: ANY gets one set of records, the first of these that the name has. */
const TYPES_FOR_ANY = [TYPE.SOA, TYPE.A, TYPE.AAAA, TYPE.TXT, TYPE.MX, TYPE.SRV, TYPE.HTTPS, TYPE.SVCB, TYPE.CAA];
const MAX_TURN = 2 ** 30 - 1;

export class ZoneLookup {
  /**
   * A peer may have hosts that we have not heard of. A name with others beneath it still gets its empty answer, which a
   * resolver that minimises its queries (RFC 9156) needs on its way to them.
   */
  unsure = false;
  readonly #table: NameTable;
  readonly #reply: ReplyWriter;
  readonly #counters: Counters;
  readonly #dice: Dice;
  readonly #choice: Choice;
  readonly #addresses = new AddressSet();
  readonly #target = new NameBuffer();
  /** The name that is being looked up: the question's, then each alias's target. */
  #name = this.#target;
  #counted: PoolList | undefined;
  #countedFor: NameNode | undefined;

  constructor(table: NameTable, reply: ReplyWriter, counters: Counters, client: Whereabouts, random: () => number) {
    this.#table = table;
    this.#reply = reply;
    this.#counters = counters;
    this.#dice = new Dice(random);
    this.#choice = new Choice(client);
  }

  /** Adds the records to the reply. */
  answer({ name, type }: Question): Rcode {
    const zone = this.#table.zoneOf(name);
    if (!zone) return RCODE.REFUSED;
    this.#name = name;
    let owner = ASKED;
    for (let aliases = 0; aliases <= MAX_ALIAS_CHAIN; aliases++) {
      const node = this.#table.findIn(zone, this.#name, type);
      if (!node) {
        if (this.unsure && !this.#name.isLocalTargets()) return RCODE.SERVFAIL;
        this.#reply.addPrepared('authority', zone.soa);
        return RCODE.NXDOMAIN;
      }
      if (this.#table.hasLapsed(node) && !isIndependentOfAnswer(node, type)) return RCODE.SERVFAIL;
      const choice = this.#choose(node, type);
      const answer = choice?.outcome === 'fallback' ? node.answer?.steering?.fallback : node.answer;
      // An apex cannot be an alias, and an empty answer for some clients would be cached for all.
      const isUnknown = choice?.outcome === 'servfail' || (node.isApex && answer !== node.answer && answer?.alias);
      if ((answer?.unknown || isUnknown) && !isIndependentOfAnswer(node, type)) return RCODE.SERVFAIL;
      const target = this.#addAlias(owner, node, answer);
      if (target === undefined) {
        const found = type === TYPE.ANY ? this.#addAny(owner, node) : this.#addRecords(owner, node, type, choice);
        if (!found) this.#reply.addPrepared('authority', zone.soa);
        return RCODE.NOERROR;
      }
      if (type === TYPE.CNAME || type === TYPE.ANY) return RCODE.NOERROR;
      this.#name = this.#target.load(target);
      if (this.#table.zoneOf(this.#name) !== zone) return RCODE.NOERROR;
      owner = target;
    }
    return RCODE.SERVFAIL;
  }

  forgetCounted(): void {
    this.#counted = undefined;
  }

  /** The addresses that were added since `forgetCounted` will not be sent after all. */
  takeBackCounted(): void {
    if (this.#counted && this.#countedFor) this.#count(this.#countedFor, this.#counted, -1);
  }

  #count(node: NameNode, pools: PoolList, change: number): void {
    const { answers } = this.#counters;
    for (let index = 0; index < pools.count; index++) {
      const pool = pools.at(index);
      if (pool.tallied < 0) pool.tallied = answers.numberOf(pool.tag);
      answers.add(node, pool.tallied, change);
    }
  }

  /** Other types than A and AAAA depend on the client only where some clients get an alias. */
  #choose({ answer }: NameNode, type: number): Choice | undefined {
    if (!answer) return undefined;
    if (type !== TYPE.A && type !== TYPE.AAAA && type !== TYPE.ANY && !answer.steering?.fallback?.alias)
      return undefined;
    const choice = this.#choice;
    choice.make(answer, type === TYPE.AAAA ? 'ipv6' : 'ipv4');
    // A reply has one scope, for every name in a chain of aliases.
    if (answer.steering) this.#reply.scope = Math.max(this.#reply.scope, choice.scope);
    return choice;
  }

  /**
   * Gives the target, if the name is an alias. A route's answer comes before a static CNAME. An apex has an SOA, so it
   * cannot be an alias (RFC 2181 section 10.1).
   */
  #addAlias(owner: WireName, node: NameNode, answer: PreparedAnswer | undefined): WireName | undefined {
    if (node.isApex) return undefined;
    const records = answer ? undefined : staticsOf(node, TYPE.CNAME);
    const target = answer ? answer.alias : records?.data[0];
    if (target !== undefined) this.#reply.addName('answer', owner, TYPE.CNAME, (records ?? node).ttl, target);
    return target;
  }

  #addAny(owner: WireName, node: NameNode): boolean {
    for (const type of TYPES_FOR_ANY) if (this.#addRecords(owner, node, type, this.#choose(node, type))) return true;
    return false;
  }

  /** Adds the owner's set of records of this type. False when it has none. */
  #addRecords(owner: WireName, node: NameNode, type: number, choice: Choice | undefined): boolean {
    const { zone } = node;
    const isAddress = type === TYPE.A || type === TYPE.AAAA;
    if (choice && isAddress) return this.#addChoice(owner, node, type, choice);
    if (node.isApex && type === TYPE.SOA) {
      this.#reply.addPrepared('answer', zone.soa);
      return true;
    }
    if (node.isApex && type === TYPE.NS) {
      for (const server of zone.nameServers) this.#reply.addName('answer', owner, type, zone.nameServerTtl, server);
      return zone.nameServers.length > 0;
    }
    const records = type === TYPE.CNAME ? undefined : staticsOf(node, type);
    if (!records) return false;
    const { ttl, data } = records;
    const turn = isAddress ? nextTurn(node, type) : 0;
    for (let index = 0; index < data.length; index++) {
      if (!this.#reply.add('answer', owner, type, ttl, data[(turn + index) % data.length] ?? '')) break;
    }
    return true;
  }

  #addChoice(owner: WireName, node: NameNode, type: number, choice: Choice): boolean {
    const { from } = choice;
    if (!from) return false;
    const pools = choice.share(this.#dice);
    const addresses = this.#addresses;
    addresses.gather(from, pools);
    const { count } = addresses;
    if (count === 0) return false;
    const turn = choice.mode === 'order' ? 0 : nextTurn(node, type);
    for (let index = 0; index < count; index++) {
      const start = addresses.startOf((turn + index) % count);
      if (!this.#reply.add('answer', owner, type, node.ttl, from.data, start, start + from.layout.size)) break;
    }
    if (this.#reply.truncated || this.#name.isLocalTargets()) return true;
    this.#count(node, pools, 1);
    this.#countedFor = node;
    this.#counted = pools;
    return true;
  }
}

function isIndependentOfAnswer(node: NameNode, type: number): boolean {
  if (standsBesideRoute(type) && staticsOf(node, type)) return true;
  return node.isApex && type !== TYPE.A && type !== TYPE.AAAA;
}

/** Each turn starts at the next address. */
function nextTurn(node: NameNode, type: number): number {
  const turn = type === TYPE.A ? node.ipv4Turn : node.ipv6Turn;
  if (type === TYPE.A) node.ipv4Turn = (turn + 1) % MAX_TURN;
  else node.ipv6Turn = (turn + 1) % MAX_TURN;
  return turn;
}
