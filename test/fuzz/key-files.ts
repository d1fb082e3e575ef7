// What must hold for any pair of key files at all: the reader returns, and no refusal holds a part of the private key.
import assert from 'node:assert/strict';
import { createECDH, createHash, createPrivateKey, createPublicKey } from 'node:crypto';
import { readKeyPair } from '../../src/dns/dnssec/key-file.ts';
import { mutate } from './mutate.ts';

export type KeyFiles = { readonly key: string; readonly private: string };

/** So many characters of a secret in a row are a leak. */
const LEAK_SIZE = 8;
const LONGEST_CAUSE = 300;
const WORDS = [
  ...' \t\n\r;#():=.\\\0\u2028\ufeffé',
  'IN ',
  'DNSKEY ',
  'PrivateKey: ',
  '1h',
  '9',
  '0',
  '20300230000000',
];
const TIMES = ['Created', 'Publish', 'Activate', 'Inactive', 'Delete', 'SyncPublish', 'SyncDelete'];

const secretOf = (hash: string, size: number) => createHash(hash).update(`fuzz ${size}`).digest().subarray(0, size);

function onCurve(algorithm: number, curve: string, secret: Buffer) {
  const ecdh = createECDH(curve);
  ecdh.setPrivateKey(secret);
  return { algorithm, secret, point: ecdh.getPublicKey().subarray(1) };
}

function onEd25519(secret: Buffer) {
  const der = Buffer.concat([Buffer.from('302e020100300506032b657004220420', 'hex'), secret]);
  return { algorithm: 15, secret, point: pointOf(der, 32) };
}

function pointOf(der: Buffer, size: number): Buffer {
  const key = createPublicKey(createPrivateKey({ key: der, format: 'der', type: 'pkcs8' }));
  return key.export({ format: 'der', type: 'spki' }).subarray(-size);
}

/** The same on every run, so that a seed repeats a finding. */
const KEYS = [
  onCurve(13, 'prime256v1', secretOf('sha256', 32)),
  onCurve(14, 'secp384r1', secretOf('sha384', 48)),
  onEd25519(secretOf('sha512', 32)),
];
const SECRET_PARTS = KEYS.flatMap(({ secret }) => [secret.toString('base64'), secret.toString('hex')]).flatMap((text) =>
  Array.from({ length: text.length - LEAK_SIZE + 1 }, (_, at) => text.slice(at, at + LEAK_SIZE).toLowerCase()),
);

/** Valid pairs, to start from. */
export const KEY_SEEDS: readonly KeyFiles[] = KEYS.map(({ algorithm, secret, point }, at) => ({
  key: `; A key.\ncloud.example.com. ${['', '300 ', '1h30m '][at]}IN DNSKEY ${257 - (at % 2)} 3 ${algorithm} ${point.toString('base64')}\n`,
  private: [
    'Private-key-format: v1.3',
    `Algorithm: ${algorithm} (A NAME)`,
    `PrivateKey: ${secret.toString('base64')}`,
    ...TIMES.slice(0, 1 + 3 * at).map((field, month) => `${field}: 20300${month + 1}01000000`),
  ].join('\n'),
}));

/** Damages one half. Words move between the halves, so the private key turns up in every field of both. */
export function mutateKeyFiles(corpus: readonly KeyFiles[], random: () => number): KeyFiles {
  const below = (limit: number) => Math.floor(random() * limit);
  const pick = <Item>(items: readonly Item[]) => items[below(items.length)];
  const files = pick(corpus);
  const half = pick(['key', 'private'] as const);
  const [text, other] = [files[half], pick(corpus)[pick(['key', 'private'] as const)]];
  const secret = pick(KEYS).secret.toString('base64');
  const replace = (separator: string, part: string) => {
    const parts = text.split(separator);
    return parts.toSpliced(below(parts.length), below(2), part).join(separator);
  };
  const damaged = pick([
    () => mutate([Buffer.from(text)], random).toString(),
    () => replace('', pick(WORDS)),
    // Long runs are what make a regular expression backtrack.
    () => replace('', pick(WORDS).repeat(2 ** below(15))),
    () => replace(' ', pick(other.split(/\s/))),
    () => replace(' ', pick([secret, secret.replace(/\W/g, '')])),
    () => replace('\n', pick(other.split('\n'))),
    () => replace('\n', pick(['', secret, `${secret.replace(/\W/g, '')}: 1`])),
    () => other,
  ])();
  return { ...files, [half]: damaged };
}

/** Gives `accepted` or the cause of the refusal, and throws if anything is wrong with either. */
export function checkKeyFiles(files: KeyFiles, read = readKeyPair): string {
  const result = read(files.key, files.private);
  if ('cause' in result) {
    assert(!SECRET_PARTS.some((part) => result.cause.toLowerCase().includes(part)), 'a cause holds no private key');
    assert(result.cause.length <= LONGEST_CAUSE && !/\p{Cc}/u.test(result.cause), 'a cause is one short line');
    return result.cause;
  }
  const point = Buffer.from(result.publicKey, 'base64');
  assert(pointOf(Buffer.from(result.privateKey, 'base64'), point.length).equals(point), 'the halves belong together');
  assert(Object.values(result.times).every(Number.isFinite), 'its times are times');
  assert(result.ttl === undefined || Number.isInteger(result.ttl), 'its TTL is a whole number');
  return 'accepted';
}
