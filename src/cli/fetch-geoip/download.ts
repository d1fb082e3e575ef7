import { createReadStream, createWriteStream } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { unescape as unescapeUrl } from 'node:querystring';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { extract } from 'tar-stream';
import { openGeoDatabase } from '../../dns/server/geo/database.ts';
import { messageOf } from '../../model/log.ts';

type GeoDownload = {
  readonly url: string;
  readonly file: string;
  /** Holds for the download, and for what it unpacks to. */
  readonly maxMegabytes: number;
  readonly signal: AbortSignal;
};

/** Replaces the file in one step, and only with a database that opens. No error holds the URL, which may hold a key. */
export async function downloadDatabase({ url, file, maxMegabytes, signal }: GeoDownload): Promise<void> {
  // Beside the file, for the rename to be atomic. Pods may share the volume, so each has a folder of its own.
  const folder = `${file}.${hostname()}.part`;

  async function* limited(chunks: AsyncIterable<Uint8Array>) {
    let size = 0;
    for await (const chunk of chunks) {
      size += chunk.length;
      if (size > maxMegabytes * 1024 ** 2) throw new Error(`it is larger than ${maxMegabytes} MiB`);
      yield chunk;
    }
  }

  async function save(name: string, chunks: AsyncIterable<Uint8Array>): Promise<string> {
    await pipeline(limited(chunks), createWriteStream(join(folder, name), { flush: true }), { signal });
    return join(folder, name);
  }

  await rm(folder, { recursive: true, force: true });
  await mkdir(folder);
  try {
    let saved = await save('download', bodyOf(url, signal));
    if (await holds(saved, 0, '\x1f\x8b')) saved = await save('unzipped', gunzipped(saved));
    if (await holds(saved, 257, 'ustar')) saved = await save('extracted', databaseInTar(saved));
    await openGeoDatabase(saved).catch((error: Error) => {
      throw new Error(messageOf(error.cause));
    });
    await rename(saved, file);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function* bodyOf(text: string, signal: AbortSignal): AsyncIterable<Uint8Array> {
  if (!/^https?:\/\/\S+$/i.test(text) || !URL.canParse(text)) throw new Error('the URL is not one http or https URL');
  const url = new URL(text);
  const login = Buffer.from(unescapeUrl(`${url.username}:${url.password}`)).toString('base64');
  // fetch refuses a URL with a login. It leaves this header out when it is redirected to another origin.
  const headers: Record<string, string> = url.username || url.password ? { authorization: `Basic ${login}` } : {};
  url.username = url.password = '';

  let response: Response;
  try {
    response = await fetch(url, { headers, signal });
    if (response.ok) return yield* response.body ?? [];
    await response.body?.cancel();
  } catch (error) {
    // Only the code, because a message may quote the URL.
    const { code = 'no usable reply' } = ((error as Error).cause ?? {}) as NodeJS.ErrnoException;
    throw new Error(`the request to ${url.host} failed: ${code}`);
  }
  throw new Error(`${url.host} answered with status ${response.status}`);
}

async function holds(file: string, start: number, magic: string): Promise<boolean> {
  return (await buffer(createReadStream(file, { start, end: start + magic.length - 1 }))).toString('latin1') === magic;
}

function gunzipped(file: string): AsyncIterable<Uint8Array> {
  const gunzip = createGunzip();
  // An error reaches whoever reads the result.
  pipeline(createReadStream(file), gunzip).catch(() => {});
  return gunzip;
}

async function* databaseInTar(file: string): AsyncIterable<Uint8Array> {
  const archive = extract();
  pipeline(createReadStream(file), archive as unknown as NodeJS.WritableStream).catch(() => {});
  let found = 0;
  for await (const entry of archive) {
    // macOS adds a hidden `._name` beside each file.
    const isDatabase = entry.header.type === 'file' && /(^|\/)[^./][^/]*\.mmdb$/.test(entry.header.name);
    if (isDatabase && ++found === 1) yield* entry as AsyncIterable<Uint8Array>;
    else entry.resume();
  }
  if (found !== 1) throw new Error(`the archive holds ${found} .mmdb files, and must hold one`);
}
