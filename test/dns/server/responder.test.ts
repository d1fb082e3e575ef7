import { once } from 'node:events';
import type { Worker } from 'node:worker_threads';
import { expect, it, onTestFinished } from 'vitest';
import { addressesOf, dig } from '../../../local-playground/lab/dns.ts';
import { freePort, isFree } from '../../../local-playground/lab/ports.ts';
import { startResponder } from '../../../src/dns/server/responder.ts';
import { systemClock } from '../../../src/runtime/clock.ts';
import { fill, manyAddresses, record, serving } from '../support/authority.ts';
import { PATIENCE, responderWith } from '../support/sockets.ts';

const APP = 'app.cloud.example.com';

async function start(settings = {}) {
  const started = await responderWith(settings);
  onTestFinished(() => started.responder.close());
  return { ...started, port: started.address?.port };
}

it('fails queries until it is ready, then serves what it is told and counts it', async () => {
  const { responder, port } = await start();
  fill(responder, { hosts: { app: serving('127.0.1.1') }, statics: { note: [record('TXT', 'hello')] } });
  expect((await dig(port, APP)).rcode).toBe('SERVFAIL');
  await responder.setPhase('ready');
  expect(await addressesOf(port, APP, { tcp: true })).toEqual(['127.0.1.1']);
  expect((await dig(port, 'note.cloud.example.com', { type: 'TXT' })).packet.answers[0].data).toEqual(['hello']);
  expect(await responder.stats()).toEqual({
    queries: [
      { type: 'A', rcode: 'NOERROR', count: 1 },
      { type: 'A', rcode: 'SERVFAIL', count: 1 },
      { type: 'TXT', rcode: 'NOERROR', count: 1 },
    ],
    answers: [{ cluster: 'eu', count: 1 }],
    rateLimited: { dropped: 0, slipped: 0 },
    threads: [3],
  });
  responder.set(APP, undefined);
  await expect.poll(async () => (await dig(port, APP)).rcode, PATIENCE).toBe('NXDOMAIN');
  responder.setUnsure(true);
  await expect.poll(async () => (await dig(port, APP)).rcode, PATIENCE).toBe('SERVFAIL');
});

it('serves one answer for several names, each with its own TTL, whatever is removed between them', async () => {
  const { responder, port } = await start();
  const answer = serving('127.0.1.1');
  const names = ['a', 'b', 'c'].map((label) => `${label}.cloud.example.com`);
  for (const [at, name] of names.entries()) {
    responder.set(name, { ttl: at < 2 ? 30 : 5, answer });
    responder.set(APP, undefined);
  }
  await responder.setPhase('ready');
  for (const name of names) expect(await addressesOf(port, name)).toEqual(['127.0.1.1']);
  const replies = await Promise.all(names.map((name) => dig(port, name)));
  expect(replies.map(({ packet }) => packet.answers[0].ttl)).toEqual([30, 30, 5]);
});

it('gives each name its own answer when equal ones of several types come in turn', async () => {
  const { responder, port } = await start();
  const given = [1, 1, 2, 2, 1].flatMap((last, host) => [
    { name: `h${host}.cloud.example.com`, address: `127.0.1.${last}`, type: 'clusters' },
    { name: `localtargets-h${host}.cloud.example.com`, address: `127.0.2.${host >> 2}`, type: 'addresses' },
  ]);
  for (const { name, address, type } of given) {
    responder.set(name, { ttl: 30, answer: type === 'clusters' ? serving(address) : { type, addresses: [address] } });
  }
  await responder.setPhase('ready');
  for (const { name, address } of given) expect(await addressesOf(port, name)).toEqual([address]);
});

it('has applied 10,000 changes, in order, by the time a phase is in force', async () => {
  const { responder, port } = await start();
  for (let index = 0; index < 10_000; index++) {
    responder.set(`host-${index % 5000}.cloud.example.com`, {
      ttl: 30,
      answer: serving(`127.0.1.${1 + Math.floor(index / 5000)}`),
    });
  }
  await responder.setPhase('ready');
  for (const index of [0, 4999])
    expect(await addressesOf(port, `host-${index}.cloud.example.com`)).toEqual(['127.0.1.2']);
});

it('gives dns2 a large answer over TCP', async () => {
  const { responder, port } = await start();
  fill(responder, { hosts: { app: serving(...manyAddresses(200)) } });
  await responder.setPhase('ready');
  expect(await addressesOf(port, APP, { tcp: true })).toEqual(manyAddresses(200).sort());
});

it('does not start on a port that is taken, and says why', async () => {
  const { address } = await start();
  await expect(responderWith({ addresses: [address] })).rejects.toThrow(/cannot listen for DNS on .*DNS_ADDRESS/);
});

it('frees its port when its signal aborts, which is not a fault', async () => {
  const { responder, port, stop, fatal } = await start({ addresses: [{ host: '127.0.0.1', port: await freePort() }] });
  stop.abort();
  await expect.poll(() => isFree(port), PATIENCE).toBe(true);
  await responder.close();
  await responder.setPhase('ready');
  expect(fatal).toEqual([]);
});

it('reports the death of its thread, and can no longer become ready', async () => {
  const created = once(process, 'worker');
  const { responder, fatal } = await start();
  const [worker]: Worker[] = await created;
  await worker.terminate();
  expect(fatal).toMatchObject([{ message: 'the DNS responder stopped: it exited' }]);
  await expect(responder.setPhase('ready')).rejects.toBe(fatal[0]);
  expect((await responder.stats()).queries).toEqual([]);
});

it('runs its thread from source, where it is itself run from source', async () => {
  const created = once(process, 'worker');
  const failing = startResponder({
    settings: { addresses: [{ host: '127.0.0.1', port: 0 }] },
    signal: new AbortController().signal,
  });
  const [worker]: Worker[] = await created;
  const [[error]] = await Promise.all([once(worker, 'error'), expect(failing).rejects.toThrow()]);
  expect(error.stack).toMatch(/src\/dns\/server\/worker\.ts/);
});

it('does nothing when DNS is off', async () => {
  const { responder } = await start({ addresses: [] });
  responder.set(APP, { ttl: 30, answer: serving('127.0.1.1') });
  await responder.setPhase('ready');
  expect([responder.addresses, (await responder.stats()).queries]).toEqual([[], []]);
});

it('answers under a lease until that ends, with no further word from the controller', async () => {
  const { responder, port } = await start();
  const [answer, plain] = [serving('127.0.1.1'), 'plain.cloud.example.com'];
  const rcodes = () => Promise.all([APP, plain].map(async (name) => (await dig(port, name)).rcode));
  responder.set(APP, { ttl: 30, answer, lease: 'eu,us' });
  responder.set(plain, { ttl: 30, answer });
  await responder.setPhase('ready');
  expect(await rcodes()).toEqual(['SERVFAIL', 'NOERROR']);
  responder.setLease('eu,us', systemClock.now() + 60_000);
  await new Promise(responder.inForce);
  expect(await rcodes()).toEqual(['NOERROR', 'NOERROR']);
  responder.setLease('eu,us', systemClock.now() + 100);
  await expect.poll(rcodes, PATIENCE).toEqual(['SERVFAIL', 'NOERROR']);
  responder.set(APP, { ttl: 30, answer });
  await expect.poll(rcodes, PATIENCE).toEqual(['NOERROR', 'NOERROR']);
});
