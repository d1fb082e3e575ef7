// A zone's key, and the records that are made from it.
import { createHash } from 'node:crypto';
import { toWireName } from '../wire/names.ts';

/** By number. `size` is that of the private key, in bytes. Ed25519 has no `curve`. */
export const ALGORITHMS: ReadonlyMap<number, KeyAlgorithm> = new Map([
  [13, { name: 'ECDSAP256SHA256', size: 32, curve: { jwk: 'P-256', openssl: 'prime256v1' } }],
  [14, { name: 'ECDSAP384SHA384', size: 48, curve: { jwk: 'P-384', openssl: 'secp384r1' } }],
  [15, { name: 'ED25519', size: 32 }],
]);

export const ALGORITHM_NAMES = [...ALGORITHMS].map(([number, { name }]) => `${number} (${name})`).join(', ');

export type KeyAlgorithm = {
  readonly name: string;
  readonly size: number;
  readonly curve?: { readonly jwk: string; readonly openssl: string };
};

/** RFC 4034, section 2.1.1, and RFC 5011, section 3. */
export const KEY_FLAGS = { zone: 0x100, revoked: 0x80, entryPoint: 1 } as const;

/** BIND's fields, with a small first letter. */
export const TIME_FIELDS = [
  'created',
  'publish',
  'activate',
  'revoke',
  'inactive',
  'delete',
  'syncPublish',
  'syncDelete',
] as const;

/** In milliseconds since the epoch. */
export type KeyTimes = { readonly [Field in (typeof TIME_FIELDS)[number]]?: number };

export type PublicZoneKey = {
  readonly zone: string;
  readonly flags: number;
  readonly algorithm: number;
  /** In base64. */
  readonly publicKey: string;
  readonly ttl?: number;
};

export type ZoneKey = PublicZoneKey & {
  /** PKCS #8 DER, in base64. It must never reach a log or the API. */
  readonly privateKey: string;
  readonly times: KeyTimes;
};

export function isKsk({ flags }: PublicZoneKey): boolean {
  return (flags & KEY_FLAGS.entryPoint) !== 0;
}

export function isRevoked({ flags }: PublicZoneKey): boolean {
  return (flags & KEY_FLAGS.revoked) !== 0;
}

/** The data of its DNSKEY and CDNSKEY records. */
export function dnskeyData({ flags, algorithm, publicKey }: PublicZoneKey): Buffer {
  return Buffer.concat([Buffer.of(flags >> 8, flags & 0xff, 3, algorithm), Buffer.from(publicKey, 'base64')]);
}

export function keyTag(key: PublicZoneKey): number {
  return tagOfData(dnskeyData(key));
}

/** RFC 4034, appendix B. */
export function tagOfData(dnskey: Buffer): number {
  const sum = dnskey.reduce((total, byte, at) => total + (at % 2 ? byte : byte << 8), 0);
  return (sum + (sum >> 16)) & 0xffff;
}

/** The data of its DS and CDS records, with SHA-256 (RFC 4509). */
export function dsData(key: PublicZoneKey): Buffer {
  const tag = keyTag(key);
  const digest = createHash('sha256').update(toWireName(key.zone), 'latin1').update(dnskeyData(key)).digest();
  return Buffer.concat([Buffer.of(tag >> 8, tag & 0xff, key.algorithm, 2), digest]);
}

/** The same, as a zone file has it. */
export function dsText(key: PublicZoneKey): string {
  return `${keyTag(key)} ${key.algorithm} 2 ${dsData(key).subarray(4).toString('hex').toUpperCase()}`;
}
