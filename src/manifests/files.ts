import { createReadStream, type Stats } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { readBytes } from '../system/read-bytes.ts';
import { MAX_FILE_BYTES, MAX_FILES } from './limits.ts';

export type Listing = {
  /** In order of name, folder by folder. Each has a mark that changes whenever its content may have. */
  readonly files: Map<string, string>;
  readonly folders: string[];
};

/**
 * The YAML and JSON files in and under a folder. Links are followed. Hidden entries are skipped, which covers editors'
 * temporary files and the `..data` folder of a mounted ConfigMap.
 */
export async function listFolder(root: string): Promise<Listing> {
  const listing: Listing = { files: new Map(), folders: [] };
  const visited = new Set<string>();
  const visit = async (folder: string, { dev, ino }: Stats): Promise<void> => {
    if (visited.has(`${dev}:${ino}`)) return;
    visited.add(`${dev}:${ino}`);
    listing.folders.push(folder);
    for (const name of (await readdir(folder)).sort()) {
      if (name.startsWith('.') || name === 'node_modules' || name === 'lost+found') continue;
      const path = join(folder, name);
      const stats = await statIfPresent(path);
      if (stats?.isDirectory()) await visit(path, stats);
      else if (stats?.isFile() && /\.(ya?ml|json)$/i.test(name)) listing.files.set(path, markOf(stats));
      if (listing.files.size > MAX_FILES) throw new Error(`${root} holds more than ${MAX_FILES} manifest files`);
    }
  };
  await visit(root, await stat(root));
  return listing;
}

export async function statIfPresent(path: string): Promise<Stats | undefined> {
  try {
    return await stat(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}

export function markOf({ ino, size, mtimeMs, ctimeMs }: Stats): string {
  return `${ino}:${size}:${mtimeMs}:${ctimeMs}`;
}

/** UTF-8, or UTF-16 with a byte order mark, as PowerShell redirects it. */
export async function readText(source: string | Readable): Promise<string> {
  const stream = typeof source === 'string' ? createReadStream(source) : source;
  const bytes = await readBytes(stream, MAX_FILE_BYTES, (limit) => `it is larger than ${limit}: split it`);
  const mark = bytes.toString('hex', 0, 2);
  return new TextDecoder(mark === 'fffe' ? 'utf-16le' : mark === 'feff' ? 'utf-16be' : 'utf-8').decode(bytes);
}
