import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout } from 'node:timers/promises';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { networkCheck } from '../../src/probes/check.ts';

const KIB_64 = 64 * 1024;
const encoded = (encoding, bytes) => (response) => response.writeHead(200, { 'content-encoding': encoding }).end(bytes);
const endless = (chunk) => (response) => {
  const timer = setInterval(() => response.write(chunk), 1);
  response.on('close', () => clearInterval(timer));
};
let answer;
let seen;
let closed;
const server = createServer((request, response) => {
  [seen, closed] = [request.headers, new Promise((resolve) => request.socket.once('close', resolve))];
  answer(response);
});
beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => server.close().closeAllConnections());

async function send(handler, fields) {
  answer = handler;
  const probe = { protocol: 'http', port: server.address().port, path: '/', timeoutSeconds: 3600, ...fields };
  const outcome = await networkCheck()({ probe, host: 'app.example.com', address: '127.0.0.1', trusted: true });
  await closed;
  return outcome?.detail ?? outcome?.state;
}

it.each([
  [401, 'passing'],
  [204, 'passing'],
  [302, 'HTTP 302, expected 200-299,401'],
  [503, 'HTTP 503, expected 200-299,401'],
])('judges the status %i by those asked for', async (code, outcome) => {
  const status = [
    { from: 200, to: 299 },
    { from: 401, to: 401 },
  ];
  expect(await send((response) => response.writeHead(code).end(), { status })).toBe(outcome);
});

it.each([
  ['that holds the text', (response) => response.end('all prêt here')],
  ['that holds it at the end of 64 KiB', (response) => response.end(`${'.'.repeat(KIB_64 - 5)}prêt and more`)],
  ['that holds it and never ends', endless('prêt'.repeat(1000))],
  [
    'that comes a byte at a time',
    async (response) => {
      for (const byte of Buffer.from('pprêt')) await setTimeout(2, response.write(Buffer.of(byte)));
      response.end();
    },
  ],
  ['in gzip', encoded('GZIP', gzipSync(`${'.'.repeat(60_000)}prêt`))],
  ['in deflate', encoded('deflate', deflateSync('prêt'))],
  ['in br', encoded('br', brotliCompressSync('prêt'))],
])('passes a body %s', async (_, handler) => {
  expect(await send(handler, { body: 'prêt' })).toBe('passing');
});

it.each([
  ['in another case', (response) => response.end('OK'), '2 bytes without it'],
  ['that is empty', (response) => response.end(), '0 bytes without it'],
  ['that holds it too late', (response) => response.end(`${'.'.repeat(KIB_64 - 1)}ok`), '64 KiB without it'],
  ['that never ends', endless(Buffer.alloc(8192)), '64 KiB without it'],
  ['that swells', encoded('gzip', gzipSync(Buffer.alloc(2 ** 24))), '64 KiB without it'],
  [
    'that yields nothing for ever',
    (response) =>
      endless(Buffer.concat(Array(999).fill(gzipSync(''))))(response.writeHead(200, { 'content-encoding': 'gzip' })),
    '0 bytes without it',
  ],
  ['that is damaged', encoded('gzip', 'ok ok ok'), 'damaged gzip'],
  ['in an unknown encoding', encoded('rot13', 'ok'), 'an encoding other than gzip, deflate or br'],
  [
    'that is cut',
    (response) => response.write('o', () => response.socket.end()),
    '1 bytes without it before the connection was closed',
  ],
])('fails a body %s, and hangs up', async (_, handler, got) => {
  expect(await send(handler, { body: 'ok' })).toBe(`HTTP 200, expected "ok" in the body, got ${got}`);
});

it('fails a body that stalls', async () => {
  await expect
    .poll(() => send((response) => response.write('...'), { body: 'ok', timeoutSeconds: 0.2 }), { timeout: 30_000 })
    .toBe('HTTP 200, expected "ok" in the body, got 3 bytes without it in 0.2 s');
});

it('wants the status as well as the body', async () => {
  expect(await send((response) => response.writeHead(500).end('ok'), { body: 'ok' })).toBe(
    'HTTP 500, expected 200-399',
  );
});

it('sends the headers and the host as given', async () => {
  const headers = [
    { name: 'authorization', value: 'Bearer a\\r\\nb: c' },
    { name: 'user-agent', value: 'mine' },
  ];
  await send((response) => response.end(), { headers, host: 'health.example.com' });
  expect(seen).toEqual({
    authorization: 'Bearer a\\r\\nb: c',
    'user-agent': 'mine',
    host: 'health.example.com',
    connection: 'close',
  });
});
