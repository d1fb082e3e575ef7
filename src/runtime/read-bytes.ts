import { text } from 'node:stream/consumers';

type Chunks = AsyncIterable<Buffer>;

/** A whole stream. Throws as soon as it is over the limit. */
export async function readBytes(
  stream: Chunks,
  maxBytes: number,
  refusal?: (limit: string) => string,
): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for await (const chunk of limited(stream, maxBytes, refusal)) chunks.push(chunk);
  return Buffer.concat(chunks);
}

/** The same as UTF-8. Each chunk is freed once it is decoded, so a large body leaves no holes in the C heap. */
export function readText(stream: Chunks, maxBytes: number): Promise<string> {
  return text(limited(stream, maxBytes));
}

async function* limited(
  stream: Chunks,
  maxBytes: number,
  refusal = (limit: string): string => `the body is larger than ${limit}`,
): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > maxBytes) throw new Error(refusal(`${maxBytes / 2 ** 20} MiB`));
    yield chunk;
  }
}
