// dns-packet follows compression pointers without limit, so that one 64 KB reply can block the event loop for half a
// second, and it turns a dot inside a label into two labels. This reader takes time in proportion to the reply.
import { RECURSION_AVAILABLE } from 'dns-packet';
import ipaddr from 'ipaddr.js';
import { MAX_NAME_LENGTH } from '../../model/names.ts';
import { CLASS, FLAG, HEADER_SIZE, POINTER, TYPE } from '../wire/constants.ts';

const TYPES = {
  1: 'A',
  2: 'NS',
  5: 'CNAME',
  6: 'SOA',
  16: 'TXT',
  28: 'AAAA',
  43: 'DS',
  46: 'RRSIG',
  48: 'DNSKEY',
} as const;
const RCODES = ['NOERROR', 'FORMERR', 'SERVFAIL', 'NXDOMAIN', 'NOTIMP', 'REFUSED'] as const;
const MAX_POINTERS = 32;

export type RecordType = (typeof TYPES)[keyof typeof TYPES];
export type ReplyCode = (typeof RCODES)[number] | 'OTHER';

export type DnsRecord = {
  /** Lower case, with no trailing dot. */
  readonly name: string;
  readonly type: RecordType;
  readonly ttl: number;
  /** A canonical address, a name (for SOA, the primary server's), a TXT record's strings joined, or else hex. */
  readonly data: string;
};

/** Records of other types and classes are left out. */
export type DnsReply = {
  readonly rcode: ReplyCode;
  readonly authoritative: boolean;
  readonly recursionAvailable: boolean;
  readonly truncated: boolean;
  readonly answers: readonly DnsRecord[];
  readonly authorities: readonly DnsRecord[];
  readonly additionals: readonly DnsRecord[];
};

type SentQuestion = { readonly id: number; readonly name: string; readonly type: RecordType };

/** Undefined when the packet is no reply to this question (RFC 5452, section 9.1). Throws when it is malformed. */
export function readReply(packet: Buffer, question: SentQuestion): DnsReply | undefined {
  if (packet.length < HEADER_SIZE || packet.readUInt16BE(0) !== question.id) return undefined;
  const flags = packet.readUInt16BE(2);
  if ((flags & (FLAG.QR | FLAG.OPCODE)) !== FLAG.QR) return undefined;
  const rcode = RCODES[flags & 0xf] ?? 'OTHER';
  const truncated = (flags & FLAG.TC) !== 0;
  const recursionAvailable = (flags & RECURSION_AVAILABLE) !== 0;
  const reply = { rcode, authoritative: (flags & FLAG.AA) !== 0, recursionAvailable, truncated } as const;
  const empty: DnsReply = { ...reply, answers: [], authorities: [], additionals: [] };

  const questions = packet.readUInt16BE(4);
  // A server that rejects a query may leave the question out.
  if (questions === 0) return rcode === 'NOERROR' || rcode === 'NXDOMAIN' ? undefined : empty;
  const { name, end } = readName(packet, HEADER_SIZE);
  if (questions !== 1 || name !== question.name || typeAt(packet, end) !== question.type) return undefined;
  // A truncated reply may stop in the middle of a record (RFC 2181, section 9).
  if (truncated) return empty;

  let offset = end + 4;
  let extended = false;
  const readSection = (countAt: number): DnsRecord[] => {
    const records: DnsRecord[] = [];
    for (let left = packet.readUInt16BE(countAt); left > 0; left--) {
      const { record, extendsRcode = false, end } = readRecord(packet, offset);
      if (record) records.push(record);
      extended ||= extendsRcode;
      offset = end;
    }
    return records;
  };
  const sections = { answers: readSection(6), authorities: readSection(8), additionals: readSection(10) };
  return { ...reply, ...sections, rcode: extended ? 'OTHER' : rcode };
}

/** RFC 2308, section 2.2: NS records and no SOA point to other servers, where the answers leave the question open. */
export function isReferral({ authoritative, authorities }: DnsReply): boolean {
  const has = (type: RecordType): boolean => authorities.some((record) => record.type === type);
  return !authoritative && has('NS') && !has('SOA');
}

function typeAt(packet: Buffer, offset: number): RecordType | undefined {
  return packet.readUInt16BE(offset + 2) === CLASS.IN
    ? TYPES[packet.readUInt16BE(offset) as keyof typeof TYPES]
    : undefined;
}

function readRecord(packet: Buffer, offset: number): { record?: DnsRecord; extendsRcode?: boolean; end: number } {
  const { name, end: fields } = readName(packet, offset);
  const start = fields + 10;
  const end = start + packet.readUInt16BE(fields + 8);
  if (end > packet.length) throw new RangeError('a record runs past the end');
  // The upper bits of the response code are in the OPT record (RFC 6891, section 6.1.3).
  if (packet.readUInt16BE(fields) === TYPE.OPT) return { extendsRcode: packet.readUInt8(fields + 4) !== 0, end };
  const type = typeAt(packet, fields);
  if (!type) return { end };
  // A TTL with its top bit set counts as 0 (RFC 2181, section 8).
  const ttl = Math.max(0, packet.readInt32BE(fields + 4));
  return { record: { name, type, ttl, data: readData(packet.subarray(0, end), start, type) }, end };
}

function readData(packet: Buffer, start: number, type: RecordType): string {
  if (type === 'A' || type === 'AAAA') {
    if (packet.length - start !== (type === 'A' ? 4 : 16)) throw new RangeError('an address has the wrong length');
    return ipaddr.fromByteArray([...packet.subarray(start)]).toString();
  }
  if (type === 'DS' || type === 'DNSKEY' || type === 'RRSIG') return packet.toString('hex', start);
  if (type !== 'TXT') return readName(packet, start).name;
  const strings: Buffer[] = [];
  for (let at = start; at < packet.length; at += packet.readUInt8(at) + 1) {
    strings.push(packet.subarray(at + 1, at + 1 + packet.readUInt8(at)));
  }
  return Buffer.concat(strings).toString();
}

function readName(packet: Buffer, start: number): { name: string; end: number } {
  const labels: string[] = [];
  let end: number | undefined;
  let length = -1;
  let pointers = 0;
  let at = start;
  for (let size = packet.readUInt8(at); size !== 0; size = packet.readUInt8(at)) {
    if (size >= POINTER) {
      if (++pointers > MAX_POINTERS) throw new RangeError('a name has too many compression pointers');
      end ??= at + 2;
      at = packet.readUInt16BE(at) & 0x3fff;
      continue;
    }
    length += size + 1;
    if (size > 63 || length > MAX_NAME_LENGTH) throw new RangeError('a name is too long');
    // No name of ours holds a `?`, so an odd label matches nothing, and is safe to print.
    labels.push(packet.toString('latin1', at + 1, at + 1 + size).replace(/[^\w*-]/g, '?'));
    at += size + 1;
  }
  return { name: labels.join('.').toLowerCase(), end: end ?? at + 1 };
}
