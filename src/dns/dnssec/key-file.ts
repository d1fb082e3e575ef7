// Reads BIND's pair of key files. No cause quotes a file: either might hold a private key.
import { createECDH, createPrivateKey, createPublicKey, type KeyObject } from 'node:crypto';
import { isDnsName, normalizeName } from '../../model/names.ts';
import {
  ALGORITHM_NAMES,
  ALGORITHMS,
  KEY_FLAGS,
  type KeyAlgorithm,
  type KeyTimes,
  type PublicZoneKey,
  TIME_FIELDS,
  type ZoneKey,
} from './key.ts';

export const MAX_KEY_FILE_BYTES = 16 * 1024;
export const TOO_LARGE = `it is larger than ${MAX_KEY_FILE_BYTES / 1024} KiB`;

/** `half` is the ending of the file at fault. `zone` is there if the public half got as far as naming it. */
export type KeyRefusal = { readonly half: 'key' | 'private'; readonly cause: string; readonly zone?: string };

const RECORD = /^(\S+) (?:IN )?(?:(\d\w{0,19}) )?(?:IN )?DNSKEY (\d{1,5}) (\d{1,3}) (\S+) (.+)$/i;
const TTL_UNITS: Readonly<Record<string, number>> = { '': 1, s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };
/** What stands before an Ed25519 key in PKCS #8 (RFC 8410, section 7). */
const ED25519_PREFIX = '302e020100300506032b657004220420';

/** Takes the texts of the `.key` and the `.private` file. Never throws. As in BIND, only the latter's times count. */
export function readKeyPair(publicText: string, privateText: string): ZoneKey | KeyRefusal {
  const key = readPublicKey(publicText);
  if ('cause' in key) return key;
  const refuse = (cause: string): KeyRefusal => ({ half: 'private', cause, zone: key.zone });
  const fields = readFields(privateText);
  if (typeof fields === 'string') return refuse(fields);
  if (!/^v1\.\d+$/i.test(fields.get('private-key-format') ?? ''))
    return refuse('it lacks the line "Private-key-format: v1.3"');
  const algorithm = ALGORITHMS.get(key.algorithm);
  if (!algorithm || algorithmNumber(fields.get('algorithm')?.split(/[\s(]/)[0] ?? '') !== key.algorithm)
    return refuse(`its Algorithm is not ${key.algorithm}, as that of the .key file is`);
  if (!fields.has('privatekey')) return refuse('it has no PrivateKey line; a key in an HSM cannot be used');
  const secret = fromBase64(fields.get('privatekey') ?? '');
  const pair = secret && derive(algorithm, secret);
  if (!pair) return refuse(`its PrivateKey is not the base64 of an ${algorithm.name} key`);
  if (pair.publicKey.toString('base64') !== key.publicKey) return refuse('it is not the other half of the .key file');
  const times = readTimes(fields);
  if (typeof times === 'string') return refuse(times);
  return { ...key, privateKey: pair.privateKey.export({ format: 'der', type: 'pkcs8' }).toString('base64'), times };
}

/** Takes the text of a `.key` file: one record, in the form of RFC 1035, section 5.1. */
export function readPublicKey(text: string): PublicZoneKey | KeyRefusal {
  if (text.length > MAX_KEY_FILE_BYTES) return { half: 'key', cause: TOO_LARGE };
  const words = text.replace(/;.*/g, '').match(/[^\s()]+/g) ?? [];
  const [, owner = '', ttlText, flagsText, protocol, algorithmText = '', data = ''] =
    RECORD.exec(words.join(' ')) ?? [];
  const zone = normalizeName(owner);
  if (!isDnsName(zone)) return { half: 'key', cause: 'it holds no record such as "example.com. IN DNSKEY 257 3 13 …"' };
  if (words.filter((word) => word.toUpperCase() === 'DNSKEY').length > 1)
    return { half: 'key', cause: 'it holds more than one record' };

  const refuse = (cause: string): KeyRefusal => ({ half: 'key', cause, zone });
  const number = algorithmNumber(algorithmText);
  const algorithm = ALGORITHMS.get(number);
  if (!algorithm) {
    return refuse(`its algorithm${Number.isNaN(number) ? '' : `, ${number},`} is not one of ${ALGORITHM_NAMES}`);
  }
  const flags = Number(flagsText);
  if ((flags & ~(KEY_FLAGS.revoked | KEY_FLAGS.entryPoint)) !== KEY_FLAGS.zone)
    return refuse("its flags are not a zone key's: 256 or 257");
  if (Number(protocol) !== 3) return refuse('its protocol is not 3');
  const ttl = ttlText === undefined ? 0 : readTtl(ttlText);
  if (ttl === undefined) return refuse('its TTL is not a time such as 300 or 1h');
  const publicKey = fromBase64(data);
  if (publicKey?.length !== algorithm.size * (algorithm.curve ? 2 : 1))
    return refuse(`its key is not the base64 of an ${algorithm.name} key`);
  // To BIND a TTL of 0 is none.
  return { zone, flags, algorithm: number, publicKey: publicKey.toString('base64'), ...(ttl > 0 && { ttl }) };
}

/** From a number or a name. NaN for neither. */
export function algorithmNumber(word: string): number {
  if (/^\d{1,3}$/.test(word)) return Number(word);
  return [...ALGORITHMS].find(([, { name }]) => name === word.toUpperCase())?.[0] ?? Number.NaN;
}

/** From YYYYMMDDHHMMSS, in UTC. */
export function readKeyTime(text: string): number | undefined {
  if (!/^\d{14}$/.test(text)) return undefined;
  const ms = Date.parse(text.replace(/(....)(..)(..)(..)(..)(..)/, '$1-$2-$3T$4:$5:$6Z'));
  return !Number.isNaN(ms) && keyTimeText(ms) === text ? ms : undefined;
}

export function keyTimeText(ms: number): string {
  return new Date(ms).toISOString().replace(/\D/g, '').slice(0, 14);
}

export function fieldName(field: keyof KeyTimes): string {
  return field.charAt(0).toUpperCase() + field.slice(1);
}

function readTtl(text: string): number | undefined {
  if (!/^(\d+|(\d+[smhdw])+)$/i.test(text)) return undefined;
  const parts = [...text.toLowerCase().matchAll(/(\d+)(\D?)/g)];
  return parts.reduce((sum, [, count, unit = '']) => sum + Number(count) * (TTL_UNITS[unit] ?? 0), 0);
}

/** By lower-case name, or else the cause. The key may be wrapped over several lines. */
function readFields(text: string): Map<string, string> | string {
  if (text.length > MAX_KEY_FILE_BYTES) return TOO_LARGE;
  const fields = new Map<string, string>();
  let last = '';
  for (const [index, whole] of text.split(/\r\n?|\n/).entries()) {
    const line = whole.replace(/[;#].*/s, '').trim();
    if (line === '') continue;
    const [, name, value = ''] = /^([\w-]+)\s*:(.*)$/s.exec(line) ?? [];
    if (name) {
      last = name.toLowerCase();
      if (fields.has(last)) return `line ${index + 1} repeats a field`;
      fields.set(last, value.trim());
    } else if (last === 'privatekey') fields.set(last, fields.get(last) + line);
    else return `line ${index + 1} is not of the form "Field: value"`;
  }
  return fields;
}

function readTimes(fields: ReadonlyMap<string, string>): KeyTimes | string {
  const times: Partial<Record<keyof KeyTimes, number>> = {};
  for (const field of TIME_FIELDS) {
    const text = fields.get(field.toLowerCase());
    if (text === undefined) continue;
    // The comments of a .key file, from which people copy, repeat the time in brackets.
    times[field] = readKeyTime(text.split(/\s\(/)[0]?.trim() ?? '');
    if (times[field] === undefined) return `its ${fieldName(field)} is not a time of the form YYYYMMDDHHMMSS`;
  }
  return times;
}

/** Node's own decoder skips what it does not know. */
function fromBase64(text: string): Buffer | undefined {
  const joined = text.replace(/\s/g, '');
  return /^[A-Za-z0-9+/]+={0,2}$/.test(joined) ? Buffer.from(joined, 'base64') : undefined;
}

/** Both halves from the secret alone: importing them together would not show that they belong together. */
function derive(
  { curve, size }: KeyAlgorithm,
  secret: Buffer,
): { privateKey: KeyObject; publicKey: Buffer } | undefined {
  try {
    if (!curve) {
      if (secret.length !== size) return undefined;
      const der = Buffer.concat([Buffer.from(ED25519_PREFIX, 'hex'), secret]);
      const privateKey = createPrivateKey({ key: der, format: 'der', type: 'pkcs8' });
      const spki = createPublicKey(privateKey).export({ format: 'der', type: 'spki' });
      return { privateKey, publicKey: spki.subarray(-size) };
    }
    const ecdh = createECDH(curve.openssl);
    ecdh.setPrivateKey(secret);
    const publicKey = ecdh.getPublicKey().subarray(1);
    // Some writers drop the scalar's leading zeros, and some add one for its sign.
    const scalar = Buffer.concat([Buffer.alloc(size), secret]).subarray(-size);
    const parts = [scalar, publicKey.subarray(0, size), publicKey.subarray(size)];
    const [d, x, y] = parts.map((part) => part.toString('base64url'));
    return { privateKey: createPrivateKey({ key: { kty: 'EC', crv: curve.jwk, d, x, y }, format: 'jwk' }), publicKey };
  } catch {
    return undefined;
  }
}
