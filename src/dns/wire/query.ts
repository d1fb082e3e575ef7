// Reads what strangers send. It makes one pass over the packet and never follows a compression pointer.
import { CLIENT_SUBNET_OPTION, COMPACT_OK, DNSSEC_OK, FLAG, HEADER_SIZE, POINTER, TYPE } from './constants.ts';
import { MAX_LABEL_SIZE, MAX_NAME_SIZE, NameBuffer } from './name-buffer.ts';

/** A real query has at most an SOA (IXFR), an OPT and a signature. */
const MAX_RECORDS = 8;
const MAX_OPTIONS = 32;
/** Type, class, TTL and length of data. */
const RECORD_FIELDS_SIZE = 10;
/** By ECS family. Family 0 is how older clients say "no subnet". */
const ADDRESS_BITS = [0, 32, 128];
const MALFORMED = -1;

export type Question = { readonly name: NameBuffer; type: number; class: number };

/** RFC 7871 section 6. */
export type ClientSubnet = {
  readonly family: number;
  prefixLength: number;
  /** All 4 or 16 bytes, zero past the prefix. */
  readonly address: Uint8Array;
};

export type Edns = {
  version: number;
  udpSize: number;
  dnssecOk: boolean;
  compactOk: boolean;
  subnet: ClientSubnet | undefined;
};

/**
 * The query that was read last: each `read` writes over all its parts. Of a malformed query, the parts that could be
 * read are still given, so that the error can echo them.
 */
export class Query {
  packet: Buffer = Buffer.alloc(0);
  flags = 0;
  question: Question | undefined;
  edns: Edns | undefined;
  malformed = true;

  #size = 0;
  readonly #question: Question = { name: new NameBuffer(), type: 0, class: 0 };
  readonly #edns: Edns = { version: 0, udpSize: 0, dnssecOk: false, compactOk: false, subnet: undefined };
  readonly #subnets = ADDRESS_BITS.map(
    (bits, family): ClientSubnet => ({ family, prefixLength: 0, address: new Uint8Array(bits / 8) }),
  );

  /** False for what must get no reply: a packet without a whole header, or one that is itself a reply. */
  read(packet: Buffer, size: number): boolean {
    if (size < HEADER_SIZE) return false;
    this.packet = packet;
    this.#size = size;
    this.flags = uint16(packet, 2);
    if (this.flags & FLAG.QR) return false;
    this.question = undefined;
    this.edns = undefined;
    const questions = uint16(packet, 4);
    const end = questions === 1 ? this.#readQuestion() : questions === 0 ? HEADER_SIZE : MALFORMED;
    this.malformed = end === MALFORMED || !this.#readRecords(end);
    return true;
  }

  #readQuestion(): number {
    const { packet } = this;
    const question = this.#question;
    // Nothing comes before the question for a pointer to point at, so it is refused along with long labels.
    if (!question.name.read(packet, HEADER_SIZE, this.#size - 4)) return MALFORMED;
    const at = HEADER_SIZE + question.name.size;
    question.type = uint16(packet, at);
    question.class = uint16(packet, at + 2);
    this.question = question;
    return at + 4;
  }

  #readRecords(start: number): boolean {
    const { packet } = this;
    const beforeAdditional = uint16(packet, 6) + uint16(packet, 8);
    const count = beforeAdditional + uint16(packet, 10);
    if (count > MAX_RECORDS) return false;
    let at = start;
    for (let index = 0; index < count; index++) {
      const fields = skipName(packet, at, this.#size);
      if (fields === MALFORMED) return false;
      const end = fields + RECORD_FIELDS_SIZE + uint16(packet, fields + 8);
      if (end > this.#size) return false;
      if (uint16(packet, fields) === TYPE.OPT) {
        // RFC 6891 section 6.1.1: at most one, owned by the root, in the additional section.
        if (this.edns || fields !== at + 1 || index < beforeAdditional) return false;
        if (!this.#readOpt(fields, end)) return false;
      }
      at = end;
    }
    return true;
  }

  #readOpt(fields: number, end: number): boolean {
    const { packet } = this;
    const edns = this.#edns;
    edns.version = uint8(packet, fields + 5);
    edns.udpSize = uint16(packet, fields + 2);
    edns.dnssecOk = (uint16(packet, fields + 6) & DNSSEC_OK) !== 0;
    edns.compactOk = (uint16(packet, fields + 6) & COMPACT_OK) !== 0;
    edns.subnet = undefined;
    this.edns = edns;
    // A later version may lay its options out in another way.
    if (edns.version !== 0) return true;
    for (let at = fields + RECORD_FIELDS_SIZE, count = 0; at < end; count++) {
      const next = at + 4 + uint16(packet, at + 2);
      if (next > end || count === MAX_OPTIONS) return false;
      if (uint16(packet, at) === CLIENT_SUBNET_OPTION) {
        edns.subnet = edns.subnet ? undefined : this.#readSubnet(at + 4, next);
        if (!edns.subnet) return false;
      }
      at = next;
    }
    return true;
  }

  /** RFC 7871 sections 6 and 7.2.1: a query has scope 0, and no more address than its prefix covers. */
  #readSubnet(start: number, end: number): ClientSubnet | undefined {
    const { packet } = this;
    const subnet = this.#subnets[uint16(packet, start)];
    const prefixLength = uint8(packet, start + 2);
    const scope = uint8(packet, start + 3);
    if (!subnet || prefixLength > subnet.address.length * 8 || scope !== 0) return undefined;
    const given = (prefixLength + 7) >> 3;
    if (end !== start + 4 + given) return undefined;
    if (prefixLength % 8 !== 0 && uint8(packet, end - 1) & (0xff >> (prefixLength % 8))) return undefined;
    const { address } = subnet;
    for (let at = 0; at < address.length; at++) address[at] = at < given ? uint8(packet, start + 4 + at) : 0;
    subnet.prefixLength = prefixLength;
    return subnet;
  }
}

function skipName(packet: Buffer, start: number, size: number): number {
  const limit = Math.min(size, start + MAX_NAME_SIZE);
  for (let at = start; at < limit; ) {
    const length = uint8(packet, at);
    if (length === 0) return at + 1;
    if (length >= POINTER) return at + 2;
    if (length > MAX_LABEL_SIZE) break;
    at += length + 1;
  }
  return MALFORMED;
}

/** Past the end of the query it gives zero or an earlier packet's byte; the caller's check of the length then fails. */
function uint8(packet: Buffer, at: number): number {
  return packet[at] ?? 0;
}

function uint16(packet: Buffer, at: number): number {
  return (uint8(packet, at) << 8) | uint8(packet, at + 1);
}
