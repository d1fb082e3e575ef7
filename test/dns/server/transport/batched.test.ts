import { execFile, fork } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { program } from '../../../../local-playground/lab/programs.ts';
import { BATCH_SIZE, DatagramBatch } from '../../../../src/dns/server/transport/batch.ts';
import { loadLinux } from '../../../../src/dns/server/transport/linux.ts';
import { describeWith } from '../../../support/requires.ts';
import { PATIENCE } from '../../support/sockets.ts';
import { echoClient, echoServer } from './echo.ts';

const script = (name: string) => fileURLToPath(new URL(name, import.meta.url));
const run = (command: string, args: string[]) => promisify(execFile)(command, args, { timeout: 100_000 });
const TSX = ['--import', 'tsx'];
const ids = (count: number) => Array.from({ length: count }, (_, id) => `${id}`);
const texts = (replies: { text: string }[]) => replies.map(({ text }) => text);

async function start(options: Parameters<typeof echoServer>[0] = {}, from = '127.0.0.1') {
  const [server, client] = [await echoServer(options), await echoClient(from)];
  onTestFinished(() => server.close().then(() => void client.socket.close()));
  const { port } = server.addresses[0];
  return {
    server,
    port,
    ...client,
    send: (packet: string | Buffer, to = from) => client.socket.send(packet, port, to),
  };
}

async function startProcess(transport: string, ...flags: string[]) {
  const child = fork(script('echo-process.ts'), [transport], { execArgv: [...TSX, ...flags] });
  const client = await echoClient();
  onTestFinished(() => void [child.kill('SIGKILL'), client.socket.close()]);
  const next = async () => (await once(child, 'message'))[0];
  const started = await next();
  const status = () => readFileSync(`/proc/${child.pid}/status`, 'utf8');
  const asleep = () => vi.waitUntil(() => /State:\s+S/.test(status()), PATIENCE);
  const send = (text: string) => client.socket.send(text, started.port, '127.0.0.1');
  return { child, started, next, status, asleep, send, ...client };
}

describe('batches', () => {
  it.each([1, BATCH_SIZE - 1, BATCH_SIZE, 3 * BATCH_SIZE + 1])(
    'answers %i packets that wait together',
    async (count) => {
      const { send, received } = await start();
      for (const id of ids(count)) send(id);
      expect(texts(await received(count))).toEqual(ids(count));
    },
  );

  it('gives each client its own reply when some packets get none', async () => {
    const { port } = await start({
      respond: (packet, size, source, _transport, reply) => (size === 0 ? 0 : reply.write(`${source} ${packet[0]}`)),
    });
    const clients = await Promise.all([2, 3, 4].map((host) => echoClient(`127.0.0.${host}`)));
    for (const [id, { socket }] of clients.entries())
      for (const packet of [[], [id]]) socket.send(Buffer.from(packet), port, '127.0.0.1');
    const replies = await Promise.all(clients.map(({ received }) => received(1)));
    for (const { socket } of clients) socket.close();
    expect(texts(replies.flat())).toEqual(['127,0,0,2 0', '127,0,0,3 1', '127,0,0,4 2']);
  });

  it.each([
    ['batched', '127.0.0.1', 65_507, '7f000001'],
    ['dgram', '127.0.0.1', 65_507, '7f000001'],
    ['batched', '::1', 65_527, '1'.padStart(32, '0')],
    ['dgram', '::1', 65_527, '1'.padStart(32, '0')],
  ] as const)('on %s at %s, hands over the largest packet whole, and the next', async (transport, host, most, hex) => {
    const hash = (bytes: Buffer) => createHash('sha256').update(bytes).digest('hex');
    const { send, received } = await start(
      {
        transport,
        addresses: [{ host, port: 0 }],
        respond: (packet, size, source, _transport, reply) =>
          reply.write(`${Buffer.from(source).toString('hex')} ${hash(packet.subarray(0, size))}`),
      },
      host,
    );
    const packets = [Buffer.alloc(most, 'large'), Buffer.from('small')];
    for (const packet of packets) send(packet);
    expect(texts(await received(2))).toEqual(packets.map((packet) => `${hex} ${hash(packet)}`));
  });

  it('replies from the address that was asked', async () => {
    const { send, received } = await start({ addresses: [{ host: '0.0.0.0', port: 0 }] });
    const asked = ['127.0.0.2', '127.0.0.1', '127.0.0.3'];
    for (const address of asked) send(address, address);
    expect(await received(3)).toEqual(asked.map((address) => ({ text: address, from: address })));
  });

  it('refuses lengths that its buffers do not have', async () => {
    const linux = await loadLinux();
    const batch = new DatagramBatch(linux, false);
    expect(() => linux.receive(-1, batch.queryHeaders, BATCH_SIZE + 1)).toThrow('no room');
    expect(() => linux.send(-1, batch.reply(BATCH_SIZE - 1).headers, 2)).toThrow('no room');
    expect(() => batch.reply(0).address(1233, batch.query(0))).toThrow('1233 bytes');
  });

  it('leaves room for timers and TCP under queries that never end', async () => {
    let served = 0;
    const { send, port } = await start({
      respond(packet, size, _source, transport, reply) {
        if (transport === 'tcp') return packet.copy(reply, 0, 0, size);
        served++;
        if (flooding) send('a');
        return 0;
      },
    });
    let flooding = true;
    send('a');
    await vi.waitUntil(() => served > 1000, PATIENCE);
    const framed = Buffer.from('\x00\x0ctwelve bytes');
    expect(Buffer.concat(await connect(port, '127.0.0.1').end(framed).toArray())).toEqual(framed);
    flooding = false;
  });
});

describe('a shared port', () => {
  it('spreads clients over its sockets, and is refused to another first', async () => {
    const saying = (text: string) => (_packet, _size, _source, _transport, reply: Buffer) => reply.write(text);
    const { server, port } = await start({ role: 'first', respond: saying('first') });
    const { addresses } = server;
    await start({ role: 'further', addresses, respond: saying('further') });
    const clients = await Promise.all(ids(40).map(() => echoClient()));
    for (const { socket } of clients) socket.send('a', port, '127.0.0.1');
    const replies = await Promise.all(clients.map(({ received }) => received(1)));
    for (const { socket } of clients) socket.close();
    expect(new Set(texts(replies.flat()))).toEqual(new Set(['first', 'further']));
    await expect(echoServer({ role: 'first', addresses })).rejects.toThrow('another program has that port');
  });

  it('is not offered by a thread that is alone', async () => {
    const { addresses } = (await start()).server;
    await expect(echoServer({ role: 'further', addresses })).rejects.toThrow('another program has that port');
  });
});

describe('waiting', () => {
  it('sleeps while idle, goes on after a signal, and answers the queries in hand when stopped', async () => {
    const { child, next, status, asleep, send, received } = await startProcess('batched');
    const switches = () => Number(/^voluntary_ctxt_switches:\s+(\d+)/m.exec(status())?.[1]);
    const turns = () => child.send('turns') && next();
    const turnsBefore = await turns();
    await asleep();
    const switchesBefore = switches();
    // Nothing is meant to happen, so there is no condition to wait for.
    await setTimeout(500);
    expect(switches() - switchesBefore).toBeLessThan(10);
    expect((await turns()) - turnsBefore).toBeLessThan(10);

    await asleep();
    child.kill('SIGUSR2');
    expect(await next()).toBe('interrupted');
    send('after');
    await received(1);

    await asleep();
    child.kill('SIGSTOP');
    for (const id of ids(150)) send(id);
    child.kill('SIGTERM');
    child.kill('SIGCONT');
    expect(await once(child, 'exit')).toEqual([0, null]);
    expect(texts(await received(151))).toEqual(['after', ...ids(150)]);
  });

  it('keeps its socket from programs that it starts', async () => {
    const before = new Set(readdirSync('/proc/self/fd'));
    const inherited = async () => (await run('ls', ['/proc/self/fd'])).stdout;
    const without = await inherited();
    await start();
    expect(readdirSync('/proc/self/fd').length).toBeGreaterThan(before.size);
    expect(await inherited()).toBe(without);
  });

  it.concurrent.each([
    ['terminate', 'idle'],
    ['terminate', 'busy'],
    ['exit', 'idle'],
    ['exit', 'busy'],
    ['throw', 'busy'],
  ])('a thread ends cleanly on %s while %s', async (...args) => {
    expect(await run(process.execPath, [...TSX, script('echo-process.ts'), ...args])).toMatchObject({ stdout: '' });
  });
});

describe('where the library cannot load', () => {
  it('auto serves on dgram, and says why', async () => {
    const { started, send, received } = await startProcess('auto', '--no-addons');
    expect(started).toMatchObject({ transport: 'dgram', why: expect.stringContaining('batched UDP cannot load: ') });
    send('a');
    expect(texts(await received(1))).toEqual(['a']);
  });

  it('batched does not start', async () => {
    const starting = run(process.execPath, [...TSX, '--no-addons', script('echo-process.ts'), 'batched']);
    await expect(starting).rejects.toThrow(/Error: batched UDP cannot load: .*Set DNS_TRANSPORT to auto or dgram/);
  });
});

describeWith(['root', 'unshare', 'ip', 'tc'], 'in a network of its own', () => {
  let gave;
  beforeAll(async () => {
    const args = ['--net', process.execPath, ...TSX, script('echo-network.ts')];
    gave = JSON.parse((await run(program('unshare'), args)).stdout);
  });

  it('replies from the IPv6 address that was asked, link-local or not', () => {
    expect(gave.sources).toEqual(['fd00::2', 'fe80::2%lo', 'fe80::2%lo', 'fe80::2%lo']);
  });

  it('sends nothing to ports that would answer back', () => {
    expect(gave.silentPorts).toEqual([0, 0, 0, 0, 1]);
  });

  it('answers the rest of a batch that has an unreachable client', () => {
    expect(gave.unreachable).toEqual([['1', '4', '6'], []]);
  });

  it('loses and repeats no reply when the send buffer is full, and does not spin', () => {
    expect(gave.fullSendBuffer.ids).toEqual(ids(50).map((id) => Number(id) + 10));
    expect(gave.fullSendBuffer.refusals).toBeGreaterThan(0);
    expect(gave.fullSendBuffer.refusals).toBeLessThan(100);
  });
});
