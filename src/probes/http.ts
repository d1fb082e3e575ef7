import { type IncomingMessage, request } from 'node:http';
import type { Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { DEFAULT_STATUS, statusText } from '../model/probe.ts';
import { quote } from '../model/text.ts';
import type { ProbeExchange } from './exchange.ts';

/** Of a body, once decoded. One that is not searched is read too, so that the server closes first and we run short of no ports. */
const MAX_BODY_BYTES = 64 * 1024;
/** A compressed stream can go on for ever and yield nothing. */
const MAX_ENCODED_BYTES = 2 * MAX_BODY_BYTES;
const DECODERS = new Map<string, () => Transform>([
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);

/** A GET. A redirect is judged by its own status, and never followed. */
export function askHttp(exchange: ProbeExchange): void {
  const { socket, probe, authority, headers } = exchange;
  const options = { createConnection: () => socket, path: probe.path, headers: { host: authority, ...headers } };
  request(options, (response) => {
    const { status = DEFAULT_STATUS, body } = probe;
    const got = response.statusCode ?? 0;
    if (!status.some(({ from, to }) => got >= from && got <= to))
      exchange.fail(`HTTP ${got}, expected ${statusText(status)}`);
    else if (body === undefined) exchange.pass();
    else return search(response, body, exchange);
    response.on('error', exchange.onError).on('data', () => socket.bytesRead > MAX_BODY_BYTES && socket.destroy());
  })
    .on('error', exchange.onError)
    .end();
}

/** What the body holds is never told: it may echo a header, or be a page that the route's owner may not read. */
function search(response: IncomingMessage, text: string, exchange: ProbeExchange): void {
  const { socket } = exchange;
  const wanted = Buffer.from(text);
  const encoding = response.headers['content-encoding']?.toLowerCase() || 'identity';
  const decoder = DECODERS.get(encoding)?.();
  const expected = `expected ${quote(text, 40)} in the body`;
  const giveUp = (got: string): void => {
    exchange.fail(`HTTP ${response.statusCode}, ${expected}, got ${got}`);
    decoder?.destroy();
    socket.destroy();
  };
  let [read, received, tail] = [0, 0, Buffer.alloc(0)];
  // A decoder may still be at work when the server has closed.
  exchange.takeOver((seconds) => {
    decoder?.destroy();
    return `HTTP ${response.statusCode}, ${expected}, got ${read} bytes without it in ${seconds} s`;
  });
  response.on('error', () => giveUp(`${read} bytes without it before the connection was closed`));
  if (!decoder && encoding !== 'identity') {
    giveUp('an encoding other than gzip, deflate or br');
    return;
  }
  response.on('data', (chunk: Buffer) => {
    received += chunk.length;
    if (decoder && received - chunk.length > MAX_ENCODED_BYTES) giveUp(`${read} bytes without it`);
  });
  decoder?.on('error', () => giveUp(`damaged ${encoding}`));
  (decoder ? response.pipe(decoder) : response)
    .on('data', (chunk: Buffer) => {
      const window = Buffer.concat([tail, chunk.subarray(0, Math.max(0, MAX_BODY_BYTES - read))]);
      read += chunk.length;
      tail = window.subarray(Math.max(0, window.length - wanted.length + 1));
      if (window.includes(wanted)) exchange.pass();
      if (read >= MAX_BODY_BYTES) giveUp('64 KiB without it');
    })
    .on('end', () => giveUp(`${read} bytes without it`));
}
