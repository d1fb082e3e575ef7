import { createPublicKey, generateKeyPairSync, type KeyObject, verify } from 'node:crypto';
import type { ZoneSigning } from '../../src/dns/dnssec/signing.ts';

export type ZoneKey = ReturnType<typeof makeZoneKey>;

/** One key for all of a zone, made with none of our code. Ed25519 (15) signs the same data alike each time. */
export function makeZoneKey(algorithm: 13 | 15) {
  const { privateKey } =
    algorithm === 13 ? generateKeyPairSync('ec', { namedCurve: 'P-256' }) : generateKeyPairSync('ed25519');
  const key: KeyObject = createPublicKey(privateKey);
  const point = key.export({ format: 'der', type: 'spki' }).subarray(algorithm === 13 ? -64 : -32);
  const dnskey = Buffer.concat([Buffer.from([1, 1, 3, algorithm]), point]);
  // RFC 4034 appendix B.
  const total = dnskey.reduce((sum, byte, at) => sum + (at % 2 ? byte : byte << 8), 0);
  const tag = (total + (total >> 16)) & 0xffff;
  const signers = [
    { algorithm, tag, privateKey: privateKey.export({ format: 'der', type: 'pkcs8' }).toString('base64') },
  ];
  const dnskeys = [dnskey.toString('latin1')];
  const signing: ZoneSigning = {
    ttl: 300,
    dnskeys,
    cds: [],
    cdnskeys: dnskeys,
    keySigners: signers,
    zoneSigners: signers,
  };
  const verifies = (data: Buffer, signature: Buffer) =>
    verify(algorithm === 13 ? 'sha256' : null, data, { key, dsaEncoding: 'ieee-p1363' }, signature);
  return { algorithm, tag, signing, verifies };
}
