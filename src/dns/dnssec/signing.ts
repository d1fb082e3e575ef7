// What the responder is told of a zone's keys: those that count at this moment, with no timing left to work out.
import type { Bytes } from '../wire/names.ts';

export type SigningKey = {
  /** 13 or 14 (ECDSA, RFC 6605), or 15 (Ed25519, RFC 8080). */
  readonly algorithm: number;
  readonly tag: number;
  /** PKCS #8 DER, in base64. It must never reach a log or the API. */
  readonly privateKey: string;
};

export type ZoneSigning = {
  /** Of the three sets below, which are the data of the apex's records. */
  readonly ttl: number;
  readonly dnskeys: readonly Bytes[];
  readonly cds: readonly Bytes[];
  readonly cdnskeys: readonly Bytes[];
  /** Each signs those three sets. Never empty. */
  readonly keySigners: readonly SigningKey[];
  /** Each signs every other set. Never empty. */
  readonly zoneSigners: readonly SigningKey[];
};

/** `unusable`: the zone must be signed, and there is no key to do it with. */
export type SigningState = ZoneSigning | 'unusable';
