// Keys, and a check of signed replies that shares no code with the signer: dns-packet reads and writes the records.
import { createPublicKey, generateKeyPairSync, verify } from 'node:crypto';
import { decode, encode } from 'dns-packet';
import { keyTag } from '../../../src/dns/dnssec/key.ts';
import type { ZoneSigning } from '../../../src/dns/dnssec/signing.ts';
import { ZONE } from './authority.ts';
import { readReply, wireName } from './packets.ts';

export const DO = { edns: { flags: 0x8000 } };
export const DO_AND_CO = { edns: { flags: 0xc000 } };
const DIGESTS = { 13: 'sha256', 14: 'sha384', 15: null };

export function newKey(algorithm = 13, flags = 257) {
  const pair =
    algorithm === 15
      ? generateKeyPairSync('ed25519')
      : generateKeyPairSync('ec', { namedCurve: algorithm === 13 ? 'P-256' : 'P-384' });
  const privateKey = pair.privateKey.export({ format: 'der', type: 'pkcs8' }).toString('base64');
  const spki = pair.publicKey.export({ format: 'der', type: 'spki' });
  const point = spki.subarray({ 13: -64, 14: -96, 15: -32 }[algorithm]);
  const publicKey = point.toString('base64');
  const dnskey = Buffer.concat([Buffer.of(flags >> 8, flags & 0xff, 3, algorithm), point]).toString('latin1');
  const tag = keyTag({ zone: ZONE.name, flags, algorithm, publicKey });
  return {
    algorithm,
    tag,
    privateKey,
    publicKey,
    dnskey,
    verifier: createPublicKey({ key: spki, format: 'der', type: 'spki' }),
  };
}
export type TestKey = ReturnType<typeof newKey>;

export function signingWith(keySigners: TestKey[], zoneSigners = keySigners): ZoneSigning {
  const secret = ({ algorithm, tag, privateKey }: TestKey) => ({ algorithm, tag, privateKey });
  return {
    ttl: 3600,
    dnskeys: [...new Set([...keySigners, ...zoneSigners])].map(({ dnskey }) => dnskey),
    cds: [`\x00\x01\x0d\x02${'d'.repeat(32)}`],
    cdnskeys: keySigners.map(({ dnskey }) => dnskey),
    keySigners: keySigners.map(secret),
    zoneSigners: zoneSigners.map(secret),
  };
}

/** Uncompressed, and without the header. */
const bytesOf = (record) => encode({ answers: [record] }).subarray(12);
const lower = (name: string) => name.toLowerCase();

function canonical(record) {
  const { type, data } = record;
  const name = lower(record.name);
  if (type === 'SOA') return { ...record, name, data: { ...data, mname: lower(data.mname), rname: lower(data.rname) } };
  return { ...record, name, data: type === 'CNAME' || type === 'NS' ? lower(data) : data };
}

/** Throws unless each set has a good signature from each of its keys. Gives the sets as `owner type`, and the rest. */
export function checkSigned(packet: Buffer, keySigners: TestKey[], zoneSigners = keySigners) {
  const message = decode(packet);
  const signatures = [];
  const [answer, authority] = [message.answers, message.authorities].map((section) => {
    const records = section.map(canonical);
    const sets = [
      ...new Set(records.filter(({ type }) => type !== 'RRSIG').map(({ name, type }) => `${name} ${type}`)),
    ];
    for (const label of sets) {
      const set = records.filter(({ name, type }) => `${name} ${type}` === label);
      const rrsigs = records.filter(
        ({ name, type, data }) => type === 'RRSIG' && `${name} ${data.typeCovered}` === label,
      );
      const keys = /DNSKEY|CDS/.test(label) ? keySigners : zoneSigners;
      if (rrsigs.length !== keys.length) throw new Error(`${label} has ${rrsigs.length} signatures`);
      for (const [at, key] of keys.entries()) checkSignature(set, rrsigs[at], key);
      signatures.push(...rrsigs.map(({ data }) => data));
    }
    return sets.map((label) => label.replace(`.${ZONE.name}`, '').replace(ZONE.name, '@'));
  });
  const { rcode, flags } = readReply(packet);
  const nsec = [...message.answers, ...message.authorities].find(({ type }) => type === 'NSEC')?.data;
  return { rcode, flags, answer, authority, signatures, nsec, message };
}

function checkSignature(set, rrsig, key: TestKey): void {
  const [{ name, type, ttl }] = set;
  const { data } = rrsig;
  const dataStart = wireName(name).length + 10;
  const records = set.map(bytesOf).sort((a, b) => Buffer.compare(a.subarray(dataStart), b.subarray(dataStart)));
  const head = bytesOf(rrsig).subarray(dataStart, -data.signature.length);
  const labels = name.replace(/^\*\./, '').split('.').length;
  const isRight =
    [data.keyTag, data.algorithm, data.labels, data.originalTTL, rrsig.ttl, data.signersName].join() ===
      [key.tag, key.algorithm, labels, ttl, ttl, ZONE.name].join() &&
    verify(
      DIGESTS[key.algorithm],
      Buffer.concat([head, ...records]),
      { key: key.verifier, dsaEncoding: 'ieee-p1363' },
      data.signature,
    );
  if (!isRight) throw new Error(`${name} ${type} has a bad signature`);
}
