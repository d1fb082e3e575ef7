import { execFile } from 'node:child_process';
import { mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Worker } from 'node:worker_threads';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { freePort, isFree } from '../../../local-playground/lab/ports.ts';
import { program, REPOSITORY } from '../../../local-playground/lab/programs.ts';
import { defaultThreads } from '../../../src/dns/server/threads.ts';
import type { HostPort } from '../../../src/model/addresses.ts';
import { describeWith } from '../../support/requires.ts';
import { clusters, serving } from '../support/authority.ts';
import { buildMmdb } from '../support/mmdb.ts';
import { query } from '../support/packets.ts';
import { PATIENCE, responderWith, udpClient } from '../support/sockets.ts';

const APP = 'app.cloud.example.com';
/** The kernel hashes each to a thread. One of three is left out less than once in 10^10 runs. */
const CLIENTS = 64;

async function clientsOf(address: HostPort) {
  const clients = await Promise.all(Array.from({ length: CLIENTS }, () => udpClient(address)));
  async function distinctReplies(packet = query(APP)) {
    const replies = await Promise.all(clients.map(({ ask }) => ask(packet)));
    return [...new Set(replies.map(({ rcode, values }) => values.join() || rcode))];
  }
  return { clients, distinctReplies };
}

it('has by default one thread for up to two cores, and four at most', () => {
  expect([0.1, 1, 2, 3, 4, 8, 64].map(defaultThreads)).toEqual([1, 1, 1, 2, 2, 4, 4]);
});

it('has one thread on dgram, and warns if more were asked for', async () => {
  const { responder, lines } = await responderWith({ threads: 3, transport: 'dgram' });
  onTestFinished(() => responder.close());
  expect(responder.serving).toEqual({ transport: 'dgram', threads: 1 });
  expect(lines).toMatchObject([{ msg: 'DNS_THREADS is 3, but the dgram transport has one thread' }]);
});

describe.runIf(process.platform === 'linux')('three threads', () => {
  const folder = mkdtempSync(join(tmpdir(), 'threads-'));
  const database = join(folder, 'geo.mmdb');
  let served: Awaited<ReturnType<typeof responderWith>>;

  function placeClientIn(country: string) {
    const place = (iso_code: string) => ({ country: { iso_code } });
    const world = { '127.0.1.0/24': place('DE'), '127.0.2.0/24': place('IE'), '10.1.0.0/16': place(country) };
    writeFileSync(`${database}.new`, buildMmdb(world));
    renameSync(`${database}.new`, database);
  }

  beforeAll(async () => {
    placeClientIn('DE');
    const addresses = [{ host: '127.0.0.1', port: await freePort() }];
    served = await responderWith({ addresses, threads: 3, geoip: { database, fields: ['country.iso_code'] } });
  });
  afterAll(async () => {
    await served.responder.close();
    rmSync(folder, { recursive: true });
  });

  it('share the load, fail queries until they are ready, and add up their counters', async () => {
    const { responder, address } = served;
    const { distinctReplies } = await clientsOf(address);
    responder.set(APP, { ttl: 30, answer: serving('127.0.1.1') });
    expect(await distinctReplies()).toEqual(['SERVFAIL']);
    await responder.setPhase('ready');
    expect(await distinctReplies()).toEqual(['127.0.1.1']);
    const { queries, answers, threads } = await responder.stats();
    expect(responder.serving).toEqual({ transport: 'batched', threads: 3 });
    expect(queries.map(({ count }) => count)).toEqual([CLIENTS, CLIENTS]);
    expect(answers).toEqual([{ cluster: 'eu', count: CLIENTS }]);
    expect(threads.map((count) => count > 0)).toEqual([true, true, true]);
    expect(threads[0] + threads[1] + threads[2]).toBe(2 * CLIENTS);
  });

  function changeAfterOthers(address: string) {
    for (let at = 0; at < 1000; at++) served.responder.set(`h${at}.${APP}`, { ttl: at, answer: serving(address) });
    served.responder.set(APP, { ttl: 30, answer: serving(address) });
  }

  it('all have a change once it is in force', async () => {
    const { distinctReplies } = await clientsOf(served.address);
    await served.responder.setPhase('ready');
    for (const address of ['127.0.2.1', '127.0.2.2', '127.0.2.3']) {
      changeAfterOthers(address);
      await new Promise<void>(served.responder.inForce);
      expect(await distinctReplies()).toEqual([address]);
    }
  });

  it('never give the old answer after one has given the new', async () => {
    const { clients, distinctReplies } = await clientsOf(served.address);
    await served.responder.setPhase('ready');
    for (const [at, { ask }] of clients.slice(0, 10).entries()) {
      const address = `127.0.3.${at + 1}`;
      changeAfterOthers(address);
      while ((await ask(query(APP))).values[0] !== address);
      expect(await distinctReplies()).toEqual([address]);
    }
  });

  it('all use each version of the geoip file, which is logged once', async () => {
    const { responder, address, lines } = served;
    const { distinctReplies } = await clientsOf(address);
    const fleet = clusters({ berlin: ['127.0.1.1'], dublin: ['127.0.2.1'] });
    responder.set(APP, { ttl: 30, answer: { type: 'geo', clusters: fleet } });
    await responder.setPhase('ready');
    const replies = () => distinctReplies(query(APP, 'A', { subnet: '10.1.0.0/24' }));
    expect(await replies()).toEqual(['127.0.1.1']);
    placeClientIn('IE');
    await expect.poll(replies, PATIENCE).toEqual(['127.0.2.1']);
    await responder.stats();
    expect(lines.map(({ msg }) => msg)).toEqual(Array(2).fill(`loaded the geoip database ${database}`));
  });

  it('keep their port from another responder', async () => {
    await expect(responderWith({ addresses: [served.address], threads: 2 })).rejects.toThrow(/another program/);
  });

  it('free their port when closed, which is not a fault', async () => {
    await served.responder.close();
    expect([await isFree(served.address.port), served.fatal]).toEqual([true, []]);
  });
});

it.runIf(process.platform === 'linux')('takes the death of a further thread as fatal', async () => {
  const workers: Worker[] = [];
  const collect = (worker: Worker) => workers.push(worker);
  process.on('worker', collect);
  const { responder, fatal } = await responderWith({ threads: 2 });
  process.off('worker', collect);
  onTestFinished(() => responder.close());
  await workers[1].terminate();
  expect(fatal).toMatchObject([{ message: 'the DNS responder stopped: it exited' }]);
  await expect(responder.setPhase('ready')).rejects.toBe(fatal[0]);
});

// Loopback addresses are never limited, so this needs another.
describeWith(['root', 'unshare', 'ip'], 'in a network namespace', () => {
  it('threads share one rate limit', async () => {
    const [address, rate, clients] = ['198.51.100.1', 10, 150];
    const script = `"$1" link set lo up && "$1" address add ${address} dev lo &&
      exec "$2" --import tsx test/dns/support/limited-threads.ts ${address} ${rate} ${clients}`;
    const args = ['--net', 'sh', '-c', script, 'sh', program('ip'), process.execPath];
    const { stdout } = await promisify(execFile)(program('unshare'), args, { cwd: REPOSITORY, timeout: 50_000 });
    const { threads, queries, seconds } = JSON.parse(stdout);
    expect(threads.map((count: number) => count > rate)).toEqual([true, true, true]);
    expect(queries[0].count).toBeGreaterThanOrEqual(rate);
    expect(queries[0].count).toBeLessThanOrEqual(rate + Math.ceil(rate * seconds));
  });
});
