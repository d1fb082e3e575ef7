import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:http2';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { Lab } from '../../local-playground/lab/lab.ts';
import { freePort } from '../../local-playground/lab/ports.ts';
import { LabProcess } from '../../local-playground/lab/process.ts';
import { program } from '../../local-playground/lab/programs.ts';
import { networkCheck } from '../../src/probes/check.ts';
import { selfSigned } from '../support/certificate.ts';
import { describeWith } from '../support/requires.ts';

const HOST = 'app.cloud.example.com';
const lab = new Lab();
afterAll(() => lab.close());

async function send(fields, caFile = undefined) {
  const probe = { protocol: 'grpc', path: '/', timeoutSeconds: 30, ...fields };
  const outcome = await networkCheck(caFile)({ probe, host: HOST, address: '127.0.0.1', trusted: true });
  return outcome?.detail ?? outcome?.state;
}

describeWith(['etcd', 'openssl'], "gRPC probes of etcd's health service", () => {
  let plain;
  let secure;
  let certificate;

  beforeAll(async () => {
    [plain, secure] = [await freePort(), await freePort()];
    certificate = selfSigned(lab.directory, 'app', `DNS:${HOST}`);
    const [url, peerUrl] = [`http://127.0.0.1:${plain}`, `http://127.0.0.1:${await freePort()}`];
    const etcd = new LabProcess({
      name: 'etcd',
      command: program('etcd'),
      args: [
        `--data-dir=${join(lab.directory, 'etcd')}`,
        `--listen-client-urls=${url},https://127.0.0.1:${secure}`,
        `--advertise-client-urls=${url}`,
        `--listen-peer-urls=${peerUrl}`,
        `--initial-advertise-peer-urls=${peerUrl}`,
        `--initial-cluster=default=${peerUrl}`,
        `--cert-file=${certificate.certFile}`,
        `--key-file=${certificate.keyFile}`,
        '--unsafe-no-fsync',
      ],
      env: { ETCD_UNSUPPORTED_ARCH: process.arch === 'arm64' ? 'arm64' : undefined },
      isReady: async () => (await fetch(`${url}/health`, { signal: AbortSignal.timeout(2000) })).ok,
    });
    await lab.own(etcd).start();
  });

  it('pass on SERVING', async () => {
    expect(await send({ port: plain, headers: [{ name: 'authorization', value: 'a b' }] })).toBe('passing');
  });

  it.each([4, 200])('fail for an unknown service with a name of %i characters', async (length) => {
    expect(await send({ port: plain, service: 'x'.repeat(length) })).toMatch(/^expected gRPC SERVING, got NOT_FOUND/);
  });

  it('verify the certificate unless told not to', async () => {
    const probe = { protocol: 'grpcs', port: secure };
    expect(await send(probe, certificate.certFile)).toBe('passing');
    expect(await send(probe)).toBe('DEPTH_ZERO_SELF_SIGNED_CERT');
    expect(await send({ ...probe, verify: false })).toBe('passing');
  });
});

// etcd cannot be made to give these.
describe('gRPC probes of a stand-in', () => {
  const REPLIES = { down: '00000000020802', unset: '0000000000', cut: '000000000908', late: '00000000020801' };
  let port;
  let seen;

  async function listen(server) {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    lab.defer(() => void server.close());
    return server.address().port;
  }

  beforeAll(async () => {
    const server = createServer().on('stream', async (stream, headers) => {
      seen = headers;
      stream.on('error', () => {});
      const service = (await once(stream, 'data'))[0].subarray(7).toString();
      if (service === 'hang') return;
      if (service === 'reset') return stream.session.destroy();
      stream.respond({ ':status': service === 'proxy' ? 502 : 200 }, { waitForTrailers: true });
      const status = service === 'late' ? '13' : '0';
      stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': status, 'grpc-message': 'echo' }));
      if (service === 'endless') stream.write(Buffer.alloc(4096));
      else stream.end(Buffer.from(REPLIES[service] ?? '', 'hex'));
    });
    port = await listen(server);
  });

  it.each([
    ['down', 'NOT_SERVING'],
    ['unset', 'UNKNOWN'],
    ['cut', 'a reply that cannot be read'],
    ['late', 'gRPC status 13'],
    ['proxy', 'HTTP 502'],
    ['endless', 'a reply of over 1024 bytes'],
    ['reset', 'no gRPC reply'],
  ])('fail for %s with %s', async (service, got) => {
    expect(await send({ port, service })).toContain(`expected gRPC SERVING, got ${got}`);
  });

  it('send the host and the headers', async () => {
    await send({ port, service: 'down', host: 'a.example', headers: [{ name: 'x-key', value: 'k' }] });
    expect(seen).toMatchObject({ ':authority': 'a.example', 'x-key': 'k' });
  });

  it('fail a server that never replies, one that speaks HTTP/1.1, and a closed port', async () => {
    await expect
      .poll(() => send({ port, service: 'hang', timeoutSeconds: 0.2 }), { timeout: 30_000 })
      .toBe('no reply in 0.2 s');
    expect(await send({ port: await listen(createHttpServer()) })).toContain('no gRPC reply');
    expect(await send({ port: await freePort() })).toBe('ECONNREFUSED');
  });
});
