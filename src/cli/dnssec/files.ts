// Writes key files as BIND does.
import { generateKeyPairSync } from 'node:crypto';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ALGORITHMS, isKsk, type KeyTimes, keyTag, type PublicZoneKey, TIME_FIELDS } from '../../dns/dnssec/key.ts';
import { fieldName, keyTimeText } from '../../dns/dnssec/key-file.ts';

const NEW_FILE = { flag: 'wx', mode: 0o600 } as const;

export type KeyOrder = Omit<PublicZoneKey, 'publicKey'> & {
  readonly times: KeyTimes;
  /** `+`, as in BIND, or `_`. */
  readonly separator: string;
};

/** Gives the new key, whose tag is none of `taken`, and its path without the ending. It overwrites nothing. */
export async function writeNewKey(
  dir: string,
  order: KeyOrder,
  taken: readonly number[],
): Promise<{ key: PublicZoneKey; stem: string }> {
  const { zone, flags, algorithm, ttl, times, separator } = order;
  const { name, curve } = ALGORITHMS.get(algorithm) ?? {};
  const pair = curve ? generateKeyPairSync('ec', { namedCurve: curve.openssl }) : generateKeyPairSync('ed25519');
  const { d = '', x = '', y = '' } = pair.privateKey.export({ format: 'jwk' });
  const base64 = (...parts: string[]) =>
    Buffer.concat(parts.map((part) => Buffer.from(part, 'base64url'))).toString('base64');
  const key: PublicZoneKey = { zone, flags, algorithm, publicKey: base64(x, y) };
  const tag = keyTag(key);
  if (taken.includes(tag)) return writeNewKey(dir, order, taken);

  const stem = join(
    dir,
    [`K${zone}.`, String(algorithm).padStart(3, '0'), String(tag).padStart(5, '0')].join(separator),
  );
  const secret = ['Private-key-format: v1.3', `Algorithm: ${algorithm} (${name})`, `PrivateKey: ${base64(d)}`];
  const title = `; This is a ${isKsk(key) ? 'key' : 'zone'}-signing key, keyid ${tag}, for ${zone}.`;
  const record = `${zone}. ${ttl ? `${ttl} ` : ''}IN DNSKEY ${flags} 3 ${algorithm} ${key.publicKey}`;
  await mkdir(dir, { recursive: true, mode: 0o700 });
  await writeFile(`${stem}.private`, textOf([...secret, ...timeLines(times)]), NEW_FILE);
  await writeFile(`${stem}.key`, textOf([title, record]), NEW_FILE).catch(async (error) => {
    await rm(`${stem}.private`);
    throw error;
  });
  return { key, stem };
}

/** Replaces every time in the private file, in one step, and leaves its other lines. */
export async function rewriteTimes(stem: string, times: KeyTimes): Promise<void> {
  const isTime = new RegExp(`^\\s*(${TIME_FIELDS.join('|')})\\s*:`, 'i');
  const lines = (await readFile(`${stem}.private`, 'utf8')).trimEnd().split(/\r\n?|\n/);
  const draft = `${stem}.${process.pid}.tmp`;
  await writeFile(draft, textOf([...lines.filter((line) => !isTime.test(line)), ...timeLines(times)]), NEW_FILE);
  await rename(draft, `${stem}.private`);
}

export function timeLines(times: KeyTimes): string[] {
  return TIME_FIELDS.flatMap((field) => {
    const time = times[field];
    return time === undefined ? [] : `${fieldName(field)}: ${keyTimeText(time)}`;
  });
}

function textOf(lines: readonly string[]): string {
  return `${lines.join('\n')}\n`;
}
