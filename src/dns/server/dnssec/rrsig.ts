// RFC 4034 section 3: makes the signatures of a set.
import { createPrivateKey, type KeyObject, sign } from 'node:crypto';
import type { SigningKey } from '../../dnssec/signing.ts';
import { CLASS } from '../../wire/constants.ts';
import { nextLabel, WILDCARD_LABEL, type WireName } from '../../wire/names.ts';
import { type CanonicalSet, OWNER_START, uint16At } from './canonical.ts';

/** `cost` is about the time that a signature takes, against one of P-256. */
const ALGORITHMS: Readonly<Record<number, { readonly digest: string | null; readonly cost: number }>> = {
  13: { digest: 'sha256', cost: 1 },
  14: { digest: 'sha384', cost: 25 },
  15: { digest: null, cost: 2 },
};
const RRSIG_FIELDS_SIZE = 18;

type LoadedKey = { readonly source: SigningKey; readonly key: KeyObject; readonly digest: string | null };

/** The keys that each sign a set. */
export class Signers {
  /** No other list of keys, and no other zone, has it. */
  readonly id: number;
  readonly cost: number = 0;
  readonly #zone: Buffer;
  readonly #keys: LoadedKey[] = [];

  /** Throws if there is no key, or one cannot be used. */
  constructor(id: number, zone: WireName, keys: readonly SigningKey[]) {
    if (keys.length === 0) throw new Error('there is no key');
    this.id = id;
    this.#zone = Buffer.from(zone, 'latin1');
    for (const source of keys) {
      const algorithm = ALGORITHMS[source.algorithm];
      if (!algorithm) throw new Error(`key ${source.tag} has algorithm ${source.algorithm}`);
      const key = createPrivateKey({ key: Buffer.from(source.privateKey, 'base64'), format: 'der', type: 'pkcs8' });
      this.#keys.push({ source, key, digest: algorithm.digest });
      this.cost += algorithm.cost;
    }
  }

  get count(): number {
    return this.#keys.length;
  }

  are(keys: readonly SigningKey[]): boolean {
    return JSON.stringify(keys) === JSON.stringify(this.#keys.map(({ source }) => source));
  }

  /** The data of each key's RRSIG, behind its length. Times are in seconds. */
  sign(set: CanonicalSet, inception: number, expiration: number): Buffer {
    const owner = Buffer.from(set.bytes.buffer, OWNER_START, set.ownerEnd - OWNER_START);
    const records = recordsOf(set, owner);
    const fields = Buffer.allocUnsafe(RRSIG_FIELDS_SIZE);
    fields.writeUInt16BE(set.type, 0);
    fields.writeUInt8(labelsOf(owner.toString('latin1')), 3);
    fields.writeInt32BE(set.ttl, 4);
    fields.writeUInt32BE(expiration >>> 0, 8);
    fields.writeUInt32BE(inception >>> 0, 12);
    const parts = this.#keys.flatMap(({ source, key, digest }) => {
      fields.writeUInt8(source.algorithm, 2);
      fields.writeUInt16BE(source.tag, 16);
      const signed = Buffer.concat([fields, this.#zone, ...records]);
      const head = signed.subarray(0, fields.length + this.#zone.length);
      const signature = sign(digest, signed, { key, dsaEncoding: 'ieee-p1363' });
      const size = head.length + signature.length;
      return [Uint8Array.of(size >> 8, size), head, signature];
    });
    return Buffer.concat(parts);
  }
}

function recordsOf({ bytes, ownerEnd, size, type, ttl }: CanonicalSet, owner: Buffer): Uint8Array[] {
  const fields = Uint8Array.of(type >> 8, type, 0, CLASS.IN, ttl >> 24, ttl >> 16, ttl >> 8, ttl);
  const parts: Uint8Array[] = [];
  for (let at = ownerEnd; at < size; ) {
    const end = at + 2 + uint16At(bytes, at);
    parts.push(owner, fields, bytes.subarray(at, end));
    at = end;
  }
  return parts;
}

/** RFC 4034 section 3.1.3: neither the root nor a leading `*` counts. */
function labelsOf(name: WireName): number {
  let labels = name.startsWith(WILDCARD_LABEL) ? -1 : 0;
  for (let at = 0; at < name.length - 1; at = nextLabel(name, at)) labels++;
  return labels;
}
