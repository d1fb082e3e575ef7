// The snapshot on disk: a line that describes it, a line for each object, and the SHA-256 of all those.
import { createHash, randomUUID } from 'node:crypto';
import { mkdir, open, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { messageOf } from '../model/log.ts';
import type { KubeObject } from '../model/object.ts';
import { parseJson } from '../model/schemas.ts';
import { quote } from '../model/text.ts';

const FORMAT = 1;
const NAME = 'snapshot';
const DRAFT_PREFIX = `${NAME}.draft-`;
/** About 150,000 routes. */
export const MAX_SNAPSHOT_BYTES = 128 * 1024 * 1024;
const CHECKSUM_BYTES = 65;
const LINES_PER_WRITE = 500;

const formatSchema = z.object({ format: z.int() });
const headingSchema = z.object({ format: z.literal(FORMAT), tag: z.string(), at: z.iso.datetime() });
const objectSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.object({ name: z.string(), namespace: z.string() }),
});

/** `at` is when its objects were last known to be true. */
export type Snapshot = { readonly at: number; readonly objects: readonly KubeObject[] };

/** One replica's snapshot. Read it before writing it, and write it once at a time. */
export class SnapshotFile {
  readonly path: string;
  readonly #directory: string;
  readonly #tag: string;
  /** The name under which a file that could not be used is kept, once it is in the way. */
  #aside: string | undefined;

  constructor(directory: string, tag: string) {
    this.path = join(directory, NAME);
    this.#directory = directory;
    this.#tag = tag;
  }

  /** Undefined if there is none. Rejects with the reason why it cannot be used. */
  async read(): Promise<Snapshot | undefined> {
    try {
      checkSize((await stat(this.path)).size);
      return parse(await readFile(this.path), this.#tag);
    } catch (error) {
      if (isMissing(error)) return undefined;
      this.#aside = `${this.path}.unused-${Date.now()}`;
      throw new Error(`${this.path} is not used, because ${messageOf(error)}; it will be kept as ${this.#aside}`);
    }
  }

  /** Each line is an object's JSON. Whatever stops it, the file is the old snapshot or the new one. */
  async write(at: number, lines: readonly string[]): Promise<void> {
    const heading = JSON.stringify({ format: FORMAT, tag: this.#tag, at: new Date(at).toISOString() });
    const draft = join(this.#directory, DRAFT_PREFIX + randomUUID());
    await mkdir(this.#directory, { recursive: true });
    try {
      await writeFile(draft, chunksOf([heading, ...lines]), { mode: 0o600 });
      await sync(draft);
      await this.#setAside();
      await rename(draft, this.path);
      await sync(this.#directory);
    } finally {
      // Those of a run that was killed too.
      const drafts = (await readdir(this.#directory)).filter((name) => name.startsWith(DRAFT_PREFIX));
      for (const name of drafts) await rm(join(this.#directory, name), { force: true });
    }
  }

  async #setAside(): Promise<void> {
    if (!this.#aside) return;
    await rename(this.path, this.#aside).catch((error) => {
      if (!isMissing(error)) throw error;
    });
    this.#aside = undefined;
  }
}

function* chunksOf(lines: readonly string[]): Generator<Buffer | string> {
  const hash = createHash('sha256');
  let bytes = CHECKSUM_BYTES;
  for (let first = 0; first < lines.length; first += LINES_PER_WRITE) {
    const chunk = Buffer.from(`${lines.slice(first, first + LINES_PER_WRITE).join('\n')}\n`);
    bytes += chunk.length;
    checkSize(bytes);
    hash.update(chunk);
    yield chunk;
  }
  yield `${hash.digest('hex')}\n`;
}

function parse(bytes: Buffer, tag: string): Snapshot {
  const body = bytes.subarray(0, -CHECKSUM_BYTES);
  const first = parseJson(bytes.toString('utf8', 0, bytes.indexOf('\n')));
  const format = formatSchema.safeParse(first).data?.format ?? FORMAT;
  if (format > FORMAT) throw new Error(`a later release wrote it, in format ${format}`);
  const heading = headingSchema.safeParse(first).data;
  const checksum = `${createHash('sha256').update(body).digest('hex')}\n`;
  if (!heading || bytes.subarray(-CHECKSUM_BYTES).toString() !== checksum) throw new Error('it is damaged');
  if (heading.tag !== tag) throw new Error(`it belongs to the cluster ${quote(heading.tag)}`);
  const objects = body.toString().split('\n').slice(1, -1).map(parseJson);
  if (!objects.every((object) => objectSchema.safeParse(object).success)) throw new Error('it is damaged');
  return { at: Date.parse(heading.at), objects: objects as KubeObject[] };
}

function checkSize(bytes: number): void {
  if (bytes > MAX_SNAPSHOT_BYTES) throw new Error(`it is larger than ${MAX_SNAPSHOT_BYTES / 1024 / 1024} MiB`);
}

function isMissing(error: unknown): boolean {
  return ['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '');
}

async function sync(path: string): Promise<void> {
  const handle = await open(path);
  await handle.sync().finally(() => handle.close());
}
