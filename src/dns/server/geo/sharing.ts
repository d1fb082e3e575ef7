// One thread reads the database file, and the others use the same bytes.
import { type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import { databaseParser } from './database.ts';
import type { GeoDatabase } from './locator.ts';

/**
 * V8 does not count shared memory towards a collection, so a thread that makes no garbage would keep every version of
 * the file. It does count this twin, whose pages are never touched and so take no room.
 */
const ballast = new WeakMap<Uint8Array, ArrayBuffer>();

function weighed(bytes: Buffer): Buffer {
  if (bytes.buffer instanceof SharedArrayBuffer) ballast.set(bytes, new ArrayBuffer(bytes.length));
  return bytes;
}

export function shareDatabase(bytes: Buffer, ports: readonly MessagePort[]): void {
  weighed(bytes);
  for (const port of ports) port.postMessage(bytes);
}

/** Resolves once the version that was shared before this thread started, if any, is loaded. */
export async function followDatabase(port: MessagePort, onLoad: (database: GeoDatabase) => void): Promise<void> {
  const parse = await databaseParser();
  const load = ({ buffer, byteOffset, length }: Uint8Array) =>
    onLoad(parse(weighed(Buffer.from(buffer, byteOffset, length))));
  const first = receiveMessageOnPort(port);
  if (first) load(first.message);
  port.on('message', load).unref();
}
