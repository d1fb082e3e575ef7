import { open, readFile, stat } from 'node:fs/promises';
import ipaddr from 'ipaddr.js';
import type { Reader as MaxMindReader } from 'maxmind';
import { messageOf } from '../../../model/log.ts';
import { pause } from '../../../runtime/waits.ts';
import type { GeoDatabase } from './locator.ts';
import { searchTree } from './search-tree.ts';

/** The file is held in memory. The largest commercial databases are a few hundred megabytes. */
const MAX_DATABASE_BYTES = 1024 ** 3;
/** Enough for the countries and continents that records share. */
const CACHED_VALUES = 1024;
const SEPARATOR_SIZE = 16;

/** Reads a MaxMind-format file. Throws, naming the file and the cause, when it is missing or broken. */
export async function openGeoDatabase(file: string): Promise<GeoDatabase> {
  return (await load(file, false)).database;
}

async function load(file: string, shared: boolean): Promise<{ database: GeoDatabase; bytes: Buffer }> {
  try {
    const found = await stat(file);
    if (!found.isFile()) throw new Error('it is not a file');
    if (found.size > MAX_DATABASE_BYTES) throw new Error('it is larger than 1 GiB');
    const bytes = await (shared ? readShared(file, found.size) : readFile(file));
    return { database: (await databaseParser())(bytes), bytes };
  } catch (error) {
    throw new Error(`cannot use the geoip database ${file}: ${messageOf(error)}`, { cause: error });
  }
}

async function readShared(file: string, size: number): Promise<Buffer> {
  const bytes = Buffer.from(new SharedArrayBuffer(size));
  const handle = await open(file);
  try {
    let filled = 0;
    while (filled < size) {
      const { bytesRead } = await handle.read(bytes, filled, size - filled);
      if (bytesRead === 0) break;
      filled += bytesRead;
    }
    return bytes.subarray(0, filled);
  } finally {
    await handle.close();
  }
}

/** Loads the library, which nothing pays for until there is a database. */
export async function databaseParser(): Promise<(bytes: Buffer) => GeoDatabase> {
  const { Reader } = await import('maxmind');
  return (bytes) => parseDatabase(bytes, Reader);
}

function parseDatabase(bytes: Buffer, Reader: typeof MaxMindReader): GeoDatabase {
  if (bytes[0] === 0x1f && bytes[1] === 0x8b) throw new Error('it is compressed; unpack the .mmdb file');
  if (bytes.lastIndexOf('\xab\xcd\xefMaxMind.com', undefined, 'latin1') < 0) {
    throw new Error('it is incomplete, or not in MaxMind format');
  }
  const reader = new Reader(bytes, { cache: boundedCache() });
  const { searchTreeSize } = reader.metadata;
  const separator = bytes.subarray(searchTreeSize, searchTreeSize + SEPARATOR_SIZE);
  if (!separator.equals(Buffer.alloc(SEPARATOR_SIZE))) throw new Error('its search tree is damaged');
  // The format has no checksum. A walk from each /8 finds gross damage now, while there is an older file to keep.
  for (let first = 0; first < 256; first++) reader.get(`${first}.128.0.1`);

  return {
    find: searchTree(bytes, reader.metadata),
    // The names of fields stand in the data as plain text.
    hasLocations: bytes.includes('latitude', searchTreeSize),
    read(address) {
      try {
        return reader.get(ipaddr.fromByteArray([...address]).toString());
      } catch {
        // A damaged record costs its own clients their location, and nobody else.
        return undefined;
      }
    },
  };
}

/** Two generations: what was used since the last turnover survives the next, with no bookkeeping on a hit. */
function boundedCache() {
  let young = new Map<string | number, unknown>();
  let old = new Map<string | number, unknown>();
  const set = (key: string | number, value: unknown) => {
    if (young.size >= CACHED_VALUES) [old, young] = [young, new Map()];
    young.set(key, value);
    return value;
  };
  const get = (key: string | number) => young.get(key) ?? (old.has(key) ? set(key, old.get(key)) : undefined);
  return { get, set };
}

type GeoWatchOptions = {
  readonly file: string;
  readonly signal: AbortSignal;
  /** Reads it into memory that other threads can use. */
  readonly shared: boolean;
  readonly onLoad: (database: GeoDatabase, bytes: Buffer) => void;
  /** Called once for each broken version of the file. */
  readonly onError: (message: string) => void;
};

const POLL_MS = 1000;

/**
 * Resolves after the first attempt to load the file, then loads it again whenever it changes. It polls, because
 * notifications miss a mounted volume's swap of symbolic links and changes on network file systems.
 */
export async function watchGeoDatabase({ file, signal, shared, onLoad, onError }: GeoWatchOptions): Promise<void> {
  let seen: string | undefined;
  let reported: string | undefined;

  async function check(): Promise<void> {
    const version = await versionOf(file);
    if (version === seen) return;
    try {
      const { database, bytes } = await load(file, shared);
      // A file that changed while it was read may be half of each version.
      if (version !== (await versionOf(file))) return;
      onLoad(database, bytes);
    } catch (error) {
      if (version !== reported) onError(messageOf(error));
      reported = version;
      // An error from the file system may pass, while a broken file stays broken until it changes.
      if (error instanceof Error && error.cause instanceof Error && 'syscall' in error.cause) return;
    }
    seen = version;
  }

  async function poll(): Promise<void> {
    for (await pause(POLL_MS, signal); !signal.aborted; await pause(POLL_MS, signal)) await check();
  }

  await check();
  void poll();
}

function versionOf(file: string): Promise<string> {
  return stat(file).then(
    ({ ino, size, mtimeMs, ctimeMs }) => `${ino} ${size} ${mtimeMs} ${ctimeMs}`,
    () => 'missing',
  );
}
