import { createECDH, createHash } from 'node:crypto';

export const ZONE = 'cloud.example.com';
export const START = Date.UTC(2030, 0, 1);
export const day = (count) => START + count * 86_400_000;

/** The texts of a P-256 key that follows from `seed`. `days` has BIND's fields, in days from START. */
export function keyTexts(seed, { flags = 257, zone = ZONE, days = { Publish: 0, Activate: 0 }, scalar } = {}) {
  const secret = scalar ?? createHash('sha256').update(seed).digest();
  const ecdh = createECDH('prime256v1');
  ecdh.setPrivateKey(secret);
  const publicKey = ecdh.getPublicKey().subarray(1).toString('base64');
  const stamp = (count) => new Date(day(count)).toISOString().replace(/\D/g, '').slice(0, 14);
  const times = Object.entries(days).map(([field, count]) => `${field}: ${stamp(count)}\n`);
  const head = `Private-key-format: v1.3\nAlgorithm: 13 (ECDSAP256SHA256)\nPrivateKey: ${secret.toString('base64')}\n`;
  return { key: `${zone}. IN DNSKEY ${flags} 3 13 ${publicKey}\n`, private: head + times.join(''), publicKey, secret };
}

/** The runs of eight characters from any usual form of the secret that `text` holds. */
export function leaks(text, secret) {
  // PKCS #8 may put it at any offset within base64's groups of three.
  const forms = [0, 1, 2].map((skip) => secret.subarray(skip).toString('base64'));
  return [...forms, secret.toString('hex'), secret.join()]
    .flatMap((form) => Array.from({ length: form.length - 9 }, (_, at) => form.slice(at, at + 8)))
    .filter((run) => text.includes(run));
}
