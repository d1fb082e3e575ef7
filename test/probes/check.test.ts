import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { Lab } from '../../local-playground/lab/lab.ts';
import { freePort } from '../../local-playground/lab/ports.ts';
import { networkCheck, outcomeOfError } from '../../src/probes/check.ts';
import { selfSigned, underIntermediate } from '../support/certificate.ts';
import { describeWith } from '../support/requires.ts';

const HOST = 'app.cloud.example.com';

describeWith(['openssl'], 'probes of real servers', () => {
  const lab = new Lab();
  const ports = {};
  const seen = [];
  let certificate;
  let endlessClosed;

  function handle(request, response) {
    seen.push({ path: request.url, host: request.headers.host, sni: request.socket.servername });
    if (request.url === '/hang') return;
    if (request.url === '/cut') return request.socket.destroy();
    if (request.url !== '/endless') return response.writeHead(Number(request.url.slice(1)), { location: '/201' }).end();
    const timer = setInterval(() => response.write(Buffer.alloc(32 * 1024)), 1);
    endlessClosed = once(response, 'close').then(() => clearInterval(timer));
  }

  beforeAll(async () => {
    certificate = selfSigned(lab.directory, 'app', 'DNS:*.cloud.example.com');
    for (const [name, server] of [
      ['plain', createServer(handle)],
      ['secure', createSecureServer(certificate, handle)],
    ]) {
      await once(server.listen(0, '127.0.0.1'), 'listening');
      ports[name] = server.address().port;
      lab.defer(() => server.close().closeAllConnections());
    }
    ports.closed = await freePort();
  });
  afterAll(() => lab.close());

  function send(protocol, server, path = '/200', { host = HOST, trust = true, timeoutSeconds = 30, ...options } = {}) {
    const probe = { protocol, port: ports[server], path, timeoutSeconds, ...options };
    return networkCheck(trust ? certificate.certFile : undefined)({ probe, host, address: '127.0.0.1', trusted: true });
  }

  it.each([
    ['http', 'plain', '/200', undefined],
    ['http', 'plain', '/503', 'HTTP 503, expected 200-399'],
    ['http', 'plain', '/404', 'HTTP 404, expected 200-399'],
    ['http', 'plain', '/cut', expect.any(String)],
    ['http', 'closed', '/200', 'ECONNREFUSED'],
    ['https', 'secure', '/200', undefined],
    ['https', 'secure', '/500', 'HTTP 500, expected 200-399'],
    ['tcp', 'plain', '/', undefined],
    ['tcp', 'closed', '/', 'ECONNREFUSED'],
    ['tls', 'secure', '/', undefined],
    ['tls', 'plain', '/', expect.any(String)],
  ])('%s to the %s port, %s', async (protocol, server, path, detail) => {
    expect(await send(protocol, server, path)).toEqual(detail ? { state: 'failing', detail } : { state: 'passing' });
  });

  it('sends the host as Host and SNI, and a name under a wildcard in its place', async () => {
    await send('https', 'secure');
    expect(seen.at(-1)).toMatchObject({ host: `${HOST}:${ports.secure}`, sni: HOST });
    expect(await send('https', 'secure', '/200', { host: '*.cloud.example.com' })).toEqual({ state: 'passing' });
  });

  it('trusts a CA file that holds only an intermediate', async () => {
    const issued = underIntermediate(lab.directory, 'issued', `DNS:${HOST}`);
    const server = createSecureServer(issued, handle);
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const probe = { protocol: 'tls', port: server.address().port, timeoutSeconds: 30 };
    const target = { probe, host: HOST, address: '127.0.0.1', trusted: true };
    expect(await networkCheck(issued.caFile)(target)).toEqual({ state: 'passing' });
    expect(await networkCheck(certificate.certFile)(target)).toMatchObject({ state: 'failing' });
  });

  it('verifies the root and the name of a certificate', async () => {
    expect((await send('tls', 'secure', '/', { trust: false })).detail).toBe('DEPTH_ZERO_SELF_SIGNED_CERT');
    expect((await send('https', 'secure', '/200', { host: 'x.example.org' })).detail).toBe(
      'ERR_TLS_CERT_ALTNAME_INVALID',
    );
  });

  it.each(['https', 'tls'])('accepts any certificate by %s only for the probe that says so', async (protocol) => {
    const stranger = { trust: false, host: 'x.example.org' };
    expect(await send(protocol, 'secure', '/200', { ...stranger, verify: false })).toEqual({ state: 'passing' });
    expect(await send(protocol, 'secure', '/200', stranger)).toMatchObject({ state: 'failing' });
  });

  it("names the probe's own host in SNI, and verifies for that", async () => {
    const probe = { protocol: 'https', port: ports.secure, path: '/200', timeoutSeconds: 30, host: HOST };
    const outcome = await networkCheck(certificate.certFile)({ probe, host: 'x.example.org', address: '127.0.0.1' });
    expect([outcome, seen.at(-1)]).toEqual([{ state: 'passing' }, { path: '/200', host: HOST, sni: HOST }]);
  });

  it('passes on a redirect without following it', async () => {
    expect(await send('http', 'plain', '/302')).toEqual({ state: 'passing' });
    expect(seen.map(({ path }) => path)).not.toContain('/201');
  });

  it('hangs up on a body that never ends', async () => {
    expect(await send('http', 'plain', '/endless', { timeoutSeconds: 3600 })).toEqual({ state: 'passing' });
    await endlessClosed;
  });

  it('fails a server that never replies', async () => {
    // On a busy machine the timer can fire late, which rightly proves nothing; the probe is then sent again.
    await expect
      .poll(() => send('http', 'plain', '/hang', { timeoutSeconds: 0.2 }), { timeout: 30_000 })
      .toEqual({ state: 'failing', detail: 'no reply in 0.2 s' });
  });

  it('does not blame the server for a timeout that passed while we were paused', async () => {
    const outcome = send('http', 'plain', '/hang', { timeoutSeconds: 0.05 });
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400);
    expect(await outcome).toBeUndefined();
  });
});

it.each(['ENETUNREACH', 'EADDRNOTAVAIL', 'EAFNOSUPPORT'])('takes %s with no route for a refusal', async (code) => {
  const outcome = await outcomeOfError(code, '::1', async () => false);
  expect(outcome).toEqual({ state: 'refused', detail: 'the controller has no IPv6 route to it' });
});

it.each([
  ['ENETUNREACH', 'failing'],
  ['EADDRNOTAVAIL', undefined],
])('takes %s from an address that has a route for %s', async (code, state) => {
  expect((await outcomeOfError(code, '127.0.0.1'))?.state).toBe(state);
});
