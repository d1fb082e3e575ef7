// A validator for one zone and one key, written from RFC 4034, 4035 and 9824. It shares no code with the signer.
import assert from 'node:assert/strict';
import { wireName, words } from '../dns/support/packets.ts';
import type { ZoneKey } from './zone-key.ts';

/** Labels, in lower case. */
type Name = readonly string[];
/** `data` is in canonical form. */
type WireRecord = { owner: Name; type: number; klass: number; ttl: number; data: Buffer };

const TYPE = { NS: 2, CNAME: 5, SOA: 6, MX: 15, SRV: 33, DNAME: 39, OPT: 41, RRSIG: 46, NSEC: 47, NXNAME: 128 };
/** RFC 4034 section 6.2: where the names begin in a type's data, and how many there are. */
const NAMES_IN_DATA = {
  [TYPE.NS]: [0, 1],
  [TYPE.CNAME]: [0, 1],
  [TYPE.SOA]: [0, 2],
  [TYPE.MX]: [2, 1],
  [TYPE.SRV]: [6, 1],
};
const [NOERROR, NXDOMAIN] = [0, 3];
const [DO, CO] = [0x8000, 0x4000];
const RRSIG_FIELDS = 18;
const MOST_REMEMBERED = 10_000;

/** What a reply proved. `unsigned` is one that need not be signed: no DO, an error, or truncated. */
export type Proof = 'unsigned' | 'answer' | 'no data' | 'no name';

/** Gives a function that throws unless a reply validates at a time, in seconds since 1970. */
export function createValidator(zone: string, key: ZoneKey): (reply: Buffer, now: number) => Proof {
  const verified = new Set<string>();

  function checkSet(set: readonly WireRecord[], section: readonly WireRecord[], now: number): void {
    const [{ owner, type, klass, ttl }] = set;
    const signatures = recordsOf(section, owner, TYPE.RRSIG).filter(({ data }) => data.readUInt16BE(0) === type);
    assert.equal(signatures.length, 1, `the set of type ${type} has an RRSIG by the one key`);
    const [{ data, ttl: signatureTtl }] = signatures;
    const fields = data.subarray(0, RRSIG_FIELDS + wireName(zone).length);
    assert(fields.subarray(RRSIG_FIELDS).equals(wireName(zone)), 'the signer is the zone, not compressed');
    assert(data[2] === key.algorithm && data.readUInt16BE(16) === key.tag, 'the RRSIG names the key');
    assert.equal(data[3], owner.length - Number(owner[0] === '*'), 'a wildcard match is signed as a name that exists');
    assert(ttl <= data.readUInt32BE(4), 'the TTL is within the signed one');
    assert(signatureTtl === ttl && set.every((each) => each.ttl === ttl), 'a set and its RRSIG have one TTL');
    assert(
      data.readUInt32BE(12) <= now && now + ttl <= data.readUInt32BE(8),
      'it is valid for as long as it is cached',
    );
    const sorted = set.map((each) => each.data).sort(Buffer.compare);
    assert(!sorted.some((each, at) => at > 0 && each.equals(sorted[at - 1])), 'no record comes twice');
    const head = Buffer.concat([wireName(owner), words(type, klass), data.subarray(4, 8)]);
    const signed = Buffer.concat([fields, ...sorted.flatMap((each) => [head, words(each.length), each])]);
    const seen = data.toString('latin1') + signed.toString('latin1');
    if (verified.has(seen)) return;
    assert(key.verifies(signed, data.subarray(fields.length)), `the RRSIG of type ${type} verifies`);
    if (verified.size >= MOST_REMEMBERED) verified.clear();
    verified.add(seen);
  }

  return (reply, now) => {
    const { asked, answers, authorities, additionals } = readMessage(reply);
    const ednsField = additionals.find(({ type }) => type === TYPE.OPT)?.ttl ?? 0;
    const rcode = ((ednsField >>> 24) << 4) | (reply[3] & 0xf);
    const isTruncated = (reply[2] & 2) !== 0;
    if (!(ednsField & DO)) {
      const all = [...answers, ...authorities, ...additionals];
      assert(!all.some(({ type }) => type === TYPE.RRSIG || type === TYPE.NSEC), 'no RRSIG or NSEC without DO');
    }
    if (!(ednsField & DO) || isTruncated || (rcode !== NOERROR && rcode !== NXDOMAIN)) return 'unsigned';
    for (const section of [answers, authorities, additionals]) {
      for (const record of section.filter(({ type }) => type !== TYPE.RRSIG && type !== TYPE.OPT)) {
        const set = recordsOf(section, record.owner, record.type);
        if (set[0] === record) checkSet(set, section, now);
      }
    }
    const isDenial = rcode === NXDOMAIN || answers.length === 0 || authorities.some(({ type }) => type === TYPE.SOA);
    if (!isDenial) return 'answer';
    const proof = checkDenial(endOfChain(asked.name, answers), asked.type, zone.split('.'), authorities);
    assert.equal(rcode === NXDOMAIN, proof === 'no name' && (ednsField & CO) !== 0, 'NXDOMAIN needs NXNAME and CO');
    return proof;
  };
}

function checkDenial(name: Name, type: number, apex: Name, authorities: readonly WireRecord[]): Proof {
  assert.equal(recordsOf(authorities, apex, TYPE.SOA).length, 1, 'a denial has the SOA');
  const [nsec] = recordsOf(authorities, name, TYPE.NSEC);
  assert(nsec, 'a denial has an NSEC at the name that it denies');
  const next = readName(nsec.data, 0);
  // A name within one label of the longest has no room for a child. The next is then a later sibling.
  if (wireName(name).length <= 253) assert.deepEqual(next.name, ['\0', ...name], 'the NSEC covers no other name');
  else assert(wireName(next.name).length <= 255 && !isSame(next.name, name), 'the next name is another, and legal');
  const types = typesIn(nsec.data.subarray(next.end));
  assert(types.includes(TYPE.RRSIG) && types.includes(TYPE.NSEC), 'the NSEC claims itself and its RRSIG');
  // No NSEC can deny an RRSIG, since it has one.
  if (type !== TYPE.RRSIG) assert(!types.includes(type), 'the NSEC denies the type that was asked for');
  assert(!types.includes(TYPE.CNAME) && !types.includes(TYPE.DNAME), 'the NSEC claims no alias');
  if (!isSame(name, apex)) assert(!types.includes(TYPE.NS) && !types.includes(TYPE.SOA), 'the NSEC claims no cut');
  if (!types.includes(TYPE.NXNAME)) return 'no data';
  assert.equal(types.length, 3, 'a name that does not exist has no types');
  return 'no name';
}

function endOfChain(asked: Name, answers: readonly WireRecord[]): Name {
  return answers.reduce((name) => {
    const [alias] = recordsOf(answers, name, TYPE.CNAME);
    return alias ? readName(alias.data, 0).name : name;
  }, asked);
}

/** RFC 4034 section 4.1.2. */
function typesIn(bitmap: Buffer): number[] {
  const types: number[] = [];
  for (let at = 0, last = -1; at < bitmap.length; last = bitmap[at], at += 2 + bitmap[at + 1]) {
    const [window, length] = bitmap.subarray(at);
    assert(
      window > last && length >= 1 && length <= 32 && bitmap[at + 1 + length] > 0,
      'the type bitmap is well formed',
    );
    for (let bit = 0; bit < 8 * length; bit++) {
      if (bitmap[at + 2 + (bit >> 3)] & (0x80 >> (bit & 7))) types.push(256 * window + bit);
    }
  }
  return types;
}

const isSame = (a: Name, b: Name) => a.length === b.length && a.every((label, at) => label === b[at]);
const recordsOf = (section: readonly WireRecord[], owner: Name, type: number) =>
  section.filter((record) => record.type === type && isSame(record.owner, owner));

function readMessage(reply: Buffer) {
  const question = reply.readUInt16BE(4) > 0 ? readName(reply, 12) : undefined;
  let at = question ? question.end + 4 : 12;
  function readRecord(): WireRecord {
    const { name: owner, end } = readName(reply, at);
    const type = reply.readUInt16BE(end);
    at = end + 10 + reply.readUInt16BE(end + 8);
    const [offset, names] = NAMES_IN_DATA[type] ?? [0, 0];
    let rest = end + 10 + offset;
    const parts = [reply.subarray(end + 10, rest)];
    for (let count = 0; count < names; count++) {
      const inner = readName(reply, rest);
      parts.push(wireName(inner.name));
      rest = inner.end;
    }
    const data = Buffer.concat([...parts, reply.subarray(rest, at)]);
    return { owner, type, klass: reply.readUInt16BE(end + 2), ttl: reply.readUInt32BE(end + 4), data };
  }
  const [answers, authorities, additionals] = [6, 8, 10].map((count) =>
    Array.from({ length: reply.readUInt16BE(count) }, readRecord),
  );
  const asked = { name: question?.name ?? [], type: question ? reply.readUInt16BE(question.end) : 0 };
  return { asked, answers, authorities, additionals };
}

function readName(bytes: Buffer, start: number): { name: Name; end: number } {
  const name: string[] = [];
  let at = start;
  for (; bytes[at] > 0; at += 1 + bytes[at]) {
    if (bytes[at] >= 0xc0) {
      const target = bytes.readUInt16BE(at) & 0x3fff;
      assert(target < start, 'a pointer leads backwards');
      return { name: [...name, ...readName(bytes, target).name], end: at + 2 };
    }
    name.push(bytes.toString('latin1', at + 1, at + 1 + bytes[at]).replace(/[A-Z]/g, (letter) => letter.toLowerCase()));
  }
  return { name, end: at + 1 };
}
