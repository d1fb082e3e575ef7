// The one place that knows about size, compression, EDNS and truncation in a reply.
import {
  CLASS,
  CLIENT_SUBNET_OPTION,
  COMPACT_OK,
  DNSSEC_OK,
  FLAG,
  HEADER_SIZE,
  MAX_TCP_SIZE,
  MAX_UDP_SIZE,
  MIN_UDP_SIZE,
  POINTER,
  RCODE,
  type Rcode,
  TYPE,
} from './constants.ts';
import { NameBuffer } from './name-buffer.ts';
import { type Bytes, endsWithName, nextLabel, type WireName } from './names.ts';
import type { ClientSubnet, Edns, Query } from './query.ts';

export type Transport = 'udp' | 'tcp';
export type Section = 'answer' | 'authority';

/** As an owner, it stands for the question's name. */
export const ASKED: WireName = '';

/** A record whose data is `names`, compressed, and then `data`. */
export type WireRecord = {
  readonly owner: WireName;
  readonly type: number;
  readonly ttl: number;
  readonly names: readonly WireName[];
  readonly data: Bytes;
};

/** A record with the bytes that it has as the first in a reply to a question for its owner. */
export type PreparedRecord = WireRecord & {
  readonly bytes: Uint8Array;
  /** Where its pointers are. Under a longer question, all that they point at has moved by the same amount. */
  readonly pointers: readonly number[];
  /** The owner's children that lead to its names. Under one of these, a question lets the names be shorter still. */
  readonly branches: readonly WireName[];
};

/** A name in the reply that later names can point into. Its first `spelled` bytes stand at `offset`. */
type Written = { name: WireName; offset: number; spelled: number };

const OPT_SIZE = 11;
const SUBNET_FIELDS_SIZE = 8;
const MAX_POINTER_OFFSET = 0x3fff;
/** Keeps the cost of compression linear in the number of records. */
const MAX_REMEMBERED_NAMES = 16;
const NOWHERE = -1;
/** Type, class, TTL and length of data. */
const FIELDS_SIZE = 10;

/**
 * Builds one reply at a time, in the caller's buffer: `start`, then records with the answer section first, then
 * `finish`. Adding a record returns false when it does not fit: a reply over UDP is then truncated, and one over TCP,
 * which has nothing larger to fall back on, keeps the records before it.
 */
export class ReplyWriter {
  /** RFC 7871: how many leading bits of the client's subnet the answer depends on. */
  scope = 0;
  /** Whether to echo the CO flag. */
  compactOk = false;

  // A record is written before it is known to fit. Writes past the end of a Buffer are ignored.
  #buffer: Buffer = Buffer.alloc(0);
  #at = 0;
  #limit = 0;
  #questionName = new NameBuffer();
  #questionEnd = 0;
  #recordStart = 0;
  #dataStart = 0;
  readonly #written = Array.from(
    { length: MAX_REMEMBERED_NAMES },
    (): Written => ({ name: '', offset: 0, spelled: 0 }),
  );
  #writtenCount = 0;
  /** Noted only while a record is prepared. */
  #pointers: number[] | undefined;
  #answers = 0;
  #authorities = 0;
  #transport: Transport = 'udp';
  #full = false;

  /** True when the reply will go out with TC and no records. */
  get truncated(): boolean {
    return this.#full && this.#transport === 'udp';
  }

  /** True once a record has not fitted. */
  get isFull(): boolean {
    return this.#full;
  }

  get transport(): Transport {
    return this.#transport;
  }

  /** The records so far stand in it from `recordsStart` to `size`. */
  get buffer(): Uint8Array {
    return this.#buffer;
  }

  get recordsStart(): number {
    return this.#questionEnd;
  }

  get size(): number {
    return this.#at;
  }

  get answers(): number {
    return this.#answers;
  }

  get authorities(): number {
    return this.#authorities;
  }

  static prepare(record: WireRecord): PreparedRecord {
    const { owner, type, ttl, names, data } = record;
    const start = HEADER_SIZE + owner.length + 4;
    const pointers: number[] = [];
    const writer = new ReplyWriter();
    writer.#buffer = Buffer.alloc(start + 2 + FIELDS_SIZE + names.join('').length + data.length);
    writer.#limit = writer.#buffer.length;
    writer.#questionName.load(owner);
    writer.#at = start;
    writer.#pointers = pointers;
    writer.#addWhole('answer', record);
    const bytes = new Uint8Array(writer.#buffer.subarray(start, writer.#at));
    const branches = names.flatMap((name) => branchTo(name, owner) ?? []);
    return { owner, type, ttl, names, data, bytes, pointers: pointers.map((at) => at - start), branches };
  }

  start({ packet, question, edns }: Query, transport: Transport, buffer: Buffer): void {
    const udpSize = Math.min(Math.max(edns?.udpSize ?? 0, MIN_UDP_SIZE), MAX_UDP_SIZE);
    this.#buffer = buffer;
    this.#limit = (transport === 'udp' ? udpSize : MAX_TCP_SIZE) - optSize(edns);
    this.#transport = transport;
    if (question) this.#questionName = question.name;
    const end = HEADER_SIZE + (question ? question.name.size + 4 : 0);
    this.#questionEnd = end;
    // The id and the question are echoed byte for byte: resolvers put entropy in its case.
    if (buffer !== packet) copy(packet, 0, end, buffer, 0);
    this.#full = false;
    this.compactOk = false;
    this.#dropRecords();
  }

  /** Adds a record whose data is a part of `data`, or all of it. */
  add(
    section: Section,
    owner: WireName,
    type: number,
    ttl: number,
    data: Bytes,
    start = 0,
    end = data.length,
  ): boolean {
    if (this.#full) return false;
    this.#open(owner, type, ttl);
    this.#bytes(data, start, end);
    return this.#close(section);
  }

  /** Adds a record whose data is one name, compressed. */
  addName(section: Section, owner: WireName, type: number, ttl: number, target: WireName): boolean {
    if (this.#full) return false;
    this.#open(owner, type, ttl);
    this.#name(target);
    return this.#close(section);
  }

  /** If the reply has no record yet, the question must be for the record's owner or for a name under it. */
  addPrepared(section: Section, record: PreparedRecord): boolean {
    if (this.#full) return false;
    const { bytes, pointers, branches } = record;
    const start = this.#at;
    if (start !== this.#questionEnd || start + bytes.length > this.#limit) return this.#addWhole(section, record);
    for (const branch of branches) if (this.#questionName.endsWith(branch)) return this.#addWhole(section, record);
    const buffer = this.#buffer;
    buffer.set(bytes, start);
    const moved = this.#questionName.size - record.owner.length;
    for (const at of pointers) put16(buffer, start + at, (((bytes[at] ?? 0) << 8) | (bytes[at + 1] ?? 0)) + moved);
    this.#at += bytes.length;
    this.#count(section);
    return true;
  }

  /** Adds a record whose owner is the name that stands at `ownerAt` in the reply. */
  addBeside(
    section: Section,
    ownerAt: number,
    type: number,
    ttl: number,
    data: Uint8Array,
    start: number,
    end: number,
  ): boolean {
    if (this.#full) return false;
    const buffer = this.#buffer;
    this.#recordStart = this.#at;
    if ((buffer[ownerAt] ?? 0) >= POINTER) this.#pointer(buffer.readUInt16BE(ownerAt) & MAX_POINTER_OFFSET);
    else if (ownerAt <= MAX_POINTER_OFFSET) this.#pointer(ownerAt);
    else this.#full = true;
    if (this.#full) return false;
    this.#fields(type, ttl);
    copy(data, start, end, buffer, this.#at);
    this.#at += end - start;
    return this.#close(section);
  }

  /** Keeps only the first answers, which end at `size`. */
  rewind(size: number, answers: number): void {
    this.#at = size;
    this.#answers = answers;
    this.#authorities = 0;
    while (this.#writtenCount > 0 && (this.#written[this.#writtenCount - 1] as Written).offset >= size)
      this.#writtenCount--;
  }

  /** Sends the client to TCP. */
  truncate(): void {
    this.#full = true;
  }

  /** Gives the reply's length. */
  finish({ flags, question, edns }: Query, rcode: Rcode): number {
    const authoritative = rcode === RCODE.NOERROR || rcode === RCODE.NXDOMAIN;
    if (this.truncated || !authoritative) this.#dropRecords();
    // RD and CD have a meaning only in a standard query, whose opcode is 0.
    const echoed = flags & FLAG.OPCODE || flags & (FLAG.RD | FLAG.CD);
    const ours = FLAG.QR | (authoritative ? FLAG.AA : 0) | (this.truncated ? FLAG.TC : 0);
    const buffer = this.#buffer;
    put16(buffer, 2, echoed | ours | (rcode & 0x0f));
    put16(buffer, 4, question ? 1 : 0);
    put16(buffer, 6, this.#answers);
    put16(buffer, 8, this.#authorities);
    put16(buffer, 10, edns ? 1 : 0);
    if (edns) this.#opt(edns, rcode);
    return this.#at;
  }

  #addWhole(section: Section, { owner, type, ttl, names, data }: WireRecord): boolean {
    this.#open(owner, type, ttl);
    for (const name of names) this.#name(name);
    this.#bytes(data, 0, data.length);
    return this.#close(section);
  }

  /** Writes all that comes before a record's data. */
  #open(owner: WireName, type: number, ttl: number): void {
    this.#recordStart = this.#at;
    if (owner === ASKED) this.#pointer(HEADER_SIZE);
    else this.#name(owner);
    this.#fields(type, ttl);
  }

  #fields(type: number, ttl: number): void {
    const buffer = this.#buffer;
    const at = this.#at;
    put16(buffer, at, type);
    put16(buffer, at + 2, CLASS.IN);
    put16(buffer, at + 4, ttl >>> 16);
    put16(buffer, at + 6, ttl);
    this.#at = at + FIELDS_SIZE;
    this.#dataStart = this.#at;
  }

  #close(section: Section): boolean {
    if (this.#at > this.#limit) {
      this.#at = this.#recordStart;
      this.#full = true;
      return false;
    }
    put16(this.#buffer, this.#dataStart - 2, this.#at - this.#dataStart);
    this.#count(section);
    return true;
  }

  #count(section: Section): void {
    if (section === 'answer') this.#answers++;
    else this.#authorities++;
  }

  #dropRecords(): void {
    this.#at = this.#questionEnd;
    this.#answers = 0;
    this.#authorities = 0;
    this.scope = 0;
    this.#writtenCount = 0;
  }

  /** RFC 6891 section 6.1.2. Options that we do not know are not echoed. */
  #opt(edns: Edns, rcode: Rcode): void {
    const { subnet } = edns;
    const buffer = this.#buffer;
    const at = this.#at;
    const size = optSize(edns);
    this.#at += size;
    buffer[at] = 0;
    put16(buffer, at + 1, TYPE.OPT);
    put16(buffer, at + 3, MAX_UDP_SIZE);
    put16(buffer, at + 5, (rcode >> 4) << 8);
    put16(buffer, at + 7, (edns.dnssecOk ? DNSSEC_OK : 0) | (this.compactOk ? COMPACT_OK : 0));
    put16(buffer, at + 9, size - OPT_SIZE);
    if (subnet) this.#subnet(subnet, at + OPT_SIZE);
  }

  #subnet(subnet: ClientSubnet, at: number): void {
    const buffer = this.#buffer;
    const size = prefixSize(subnet);
    put16(buffer, at, CLIENT_SUBNET_OPTION);
    put16(buffer, at + 2, 4 + size);
    put16(buffer, at + 4, subnet.family);
    put16(buffer, at + 6, (subnet.prefixLength << 8) | this.scope);
    for (let index = 0; index < size; index++) buffer[at + SUBNET_FIELDS_SIZE + index] = subnet.address[index] ?? 0;
  }

  /** RFC 1035 section 4.1.4: spells out labels until the rest of the name already stands in the reply. */
  #name(name: WireName): void {
    let spelled = 0;
    let rest = NOWHERE;
    for (; spelled < name.length - 1; spelled = nextLabel(name, spelled)) {
      rest = this.#offsetOf(name, spelled);
      if (rest !== NOWHERE) break;
    }
    const written = this.#written[this.#writtenCount];
    if (written && spelled > 0 && this.#at + spelled <= MAX_POINTER_OFFSET) {
      written.name = name;
      written.offset = this.#at;
      written.spelled = spelled;
      this.#writtenCount++;
    }
    this.#bytes(name, 0, spelled);
    if (rest === NOWHERE) this.#buffer[this.#at++] = 0;
    else this.#pointer(rest);
  }

  /** Where the reply already has what follows `from` in the name. */
  #offsetOf(name: WireName, from: number): number {
    const size = name.length - from;
    if (this.#questionName.endsWith(name, from)) return HEADER_SIZE + this.#questionName.size - size;
    for (let index = 0; index < this.#writtenCount; index++) {
      const written = this.#written[index] as Written;
      const start = written.name.length - size;
      if (start < written.spelled && endsWithName(written.name, name, from)) return written.offset + start;
    }
    return NOWHERE;
  }

  #pointer(offset: number): void {
    this.#pointers?.push(this.#at);
    put16(this.#buffer, this.#at, (POINTER << 8) | offset);
    this.#at += 2;
  }

  #bytes(bytes: Bytes, start: number, end: number): void {
    const buffer = this.#buffer;
    let at = this.#at;
    for (let index = start; index < end; index++) buffer[at++] = bytes.charCodeAt(index);
    this.#at = at;
  }
}

function put16(buffer: Buffer, at: number, value: number): void {
  buffer[at] = value >> 8;
  buffer[at + 1] = value;
}

/** The `dnssec` benchmark needs four bytes a turn. Up to three land past the end, where nothing stands yet. */
function copy(source: Uint8Array, start: number, end: number, target: Buffer, targetStart: number): void {
  for (let from = start, to = targetStart; from < end; from += 4, to += 4) {
    target[to] = source[from] ?? 0;
    target[to + 1] = source[from + 1] ?? 0;
    target[to + 2] = source[from + 2] ?? 0;
    target[to + 3] = source[from + 3] ?? 0;
  }
}

/** The child of `ancestor` that the name is, or lies under. */
function branchTo(name: WireName, ancestor: WireName): WireName | undefined {
  for (let at = 0; at < name.length; at = nextLabel(name, at)) {
    if (name.slice(nextLabel(name, at)) === ancestor) return name.slice(at);
  }
  return undefined;
}

function optSize(edns: Edns | undefined): number {
  if (!edns) return 0;
  return OPT_SIZE + (edns.subnet ? SUBNET_FIELDS_SIZE + prefixSize(edns.subnet) : 0);
}

function prefixSize({ prefixLength }: ClientSubnet): number {
  return (prefixLength + 7) >> 3;
}
