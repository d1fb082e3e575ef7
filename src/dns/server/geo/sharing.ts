// One thread reads the database file, and the others use the same bytes.
import { type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import { databaseParser } from './database.ts';
import type { GeoDatabase } from './locator.ts';

let hasVersion = false;

/**
 * V8 does not count shared memory towards a collection, so a thread that makes little garbage would keep every version
 * of the file. The inspector collects in this thread alone, and opens no port for it.
 */
async function freeLastVersion(): Promise<void> {
  const isFirst = !hasVersion;
  hasVersion = true;
  if (isFirst || !process.features.inspector) return;
  const session = new (await import('node:inspector')).Session();
  session.connect();
  // Inside the callback, disconnecting would wait for a lock that the collection still holds.
  session.post('HeapProfiler.collectGarbage', () => setImmediate(() => session.disconnect()));
}

export function shareDatabase(bytes: Buffer, ports: readonly MessagePort[]): void {
  for (const port of ports) port.postMessage(bytes);
  if (ports.length > 0) freeLastVersion().catch(() => {});
}

/** Resolves once the version that was shared before this thread started, if any, is loaded. */
export async function followDatabase(port: MessagePort, onLoad: (database: GeoDatabase) => void): Promise<void> {
  const parse = await databaseParser();
  const load = ({ buffer, byteOffset, length }: Uint8Array) => {
    onLoad(parse(Buffer.from(buffer, byteOffset, length)));
    freeLastVersion().catch(() => {});
  };
  const first = receiveMessageOnPort(port);
  if (first) load(first.message);
  port.on('message', load).unref();
}
