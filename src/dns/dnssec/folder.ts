// The key folder. A Secret's keys cannot hold the `+` of BIND's file names, so any stem pairs a `.key` with a `.private`.
import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Problem } from '../../model/problem.ts';
import { isKsk, isRevoked, type ZoneKey } from './key.ts';
import { type KeyRefusal, MAX_KEY_FILE_BYTES, readKeyPair, readPublicKey, TOO_LARGE } from './key-file.ts';
import { keyProblem } from './reasons.ts';

const MAX_FILES = 2000;
const MAX_ZONE_KEYS = 32;
const ENDING = /\.(key|private)$/;
const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: 'it does not exist',
  EACCES: 'this user may not read it',
  ENOTDIR: 'it is not a folder',
};

export type KeyFolder = {
  /** In the same order whatever the files are called. */
  readonly keys: readonly ZoneKey[];
  /** The path of each key's files, without the ending. */
  readonly stems: ReadonlyMap<ZoneKey, string>;
  /** One with no `zone` may concern any. `isZsk` is set where the public half says so. */
  readonly faults: readonly { readonly zone?: string; readonly isZsk?: boolean; readonly problem: Problem }[];
};

/** Never rejects. */
export async function readKeyFolder(dir: string): Promise<KeyFolder> {
  const faults: KeyFolder['faults'][number][] = [];
  const refuse = (file: string, cause: string, zone?: string, isZsk?: boolean) =>
    faults.push({ zone, isZsk, problem: keyProblem('DnssecKeyInvalid', { file, cause }) });
  const names = await keyFileNames(dir).catch((error) => void refuse(dir, causeOf(error)));
  let keys: ZoneKey[] = [];
  const stems = new Map<ZoneKey, string>();
  for (const stem of new Set(names?.map((name) => join(dir, name.replace(ENDING, ''))))) {
    const key = await readStem(stem);
    if ('cause' in key) {
      refuse(`${stem}.${key.half}`, key.cause, key.zone, key.isZsk);
      continue;
    }
    stems.set(key, stem);
    const twin = keys.find(({ zone, publicKey }) => zone === key.zone && publicKey === key.publicKey);
    if (!twin) keys.push(key);
    // dnssec-revoke leaves the old files beside the new.
    else if (isRevoked(key) !== isRevoked(twin)) keys[keys.indexOf(twin)] = isRevoked(key) ? key : twin;
    else if (!isDeepStrictEqual(key, twin))
      refuse(`${stem}.key`, 'another file has the same key with other times, flags or TTL', key.zone);
  }
  for (const zone of new Set(keys.map((key) => key.zone))) {
    if (keys.filter((key) => key.zone === zone).length <= MAX_ZONE_KEYS) continue;
    refuse(dir, `it holds more than ${MAX_ZONE_KEYS} keys for ${zone}`, zone);
    keys = keys.filter((key) => key.zone !== zone);
  }
  return { keys: keys.sort((a, b) => (a.publicKey < b.publicKey ? -1 : 1)), stems, faults };
}

/** Changes when a key file does. It follows links: Kubernetes swaps a Secret by one that a watch would not see. */
export async function folderVersion(dir: string): Promise<string> {
  const versionOf = (name: string) =>
    stat(join(dir, name)).then(({ ino, size, ctimeMs }) => `${name} ${ino} ${size} ${ctimeMs}`, causeOf);
  return keyFileNames(dir).then(async (names) => (await Promise.all(names.map(versionOf))).join('\n'), causeOf);
}

async function keyFileNames(dir: string): Promise<string[]> {
  const names = (await readdir(dir)).filter((name) => ENDING.test(name) && !name.startsWith('.'));
  if (names.length > MAX_FILES) throw new Error(`it holds more than ${MAX_FILES} key files`);
  return names.sort();
}

async function readStem(stem: string): Promise<ZoneKey | (KeyRefusal & { readonly isZsk?: boolean })> {
  const [publicText, privateText] = await Promise.all([readHalf(stem, 'key'), readHalf(stem, 'private')]);
  if (typeof publicText !== 'string') return publicText;
  const key = typeof privateText === 'string' ? readKeyPair(publicText, privateText) : privateText;
  if (!('cause' in key)) return key;
  const known = readPublicKey(publicText);
  return { ...key, zone: known.zone, isZsk: !('cause' in known) && !isKsk(known) };
}

async function readHalf(stem: string, half: KeyRefusal['half']): Promise<string | KeyRefusal> {
  try {
    const found = await stat(`${stem}.${half}`);
    if (!found.isFile()) return { half, cause: 'it is not a file' };
    if (found.size > MAX_KEY_FILE_BYTES) return { half, cause: TOO_LARGE };
    return await readFile(`${stem}.${half}`, 'utf8');
  } catch (error) {
    return { half, cause: causeOf(error) };
  }
}

function causeOf(error: unknown): string {
  const { code = '', message } = error as NodeJS.ErrnoException;
  return CAUSES[code] ?? message;
}
