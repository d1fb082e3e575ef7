import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { freePort, isFree } from '../../../../local-playground/lab/ports.ts';
import { type ListenOptions, listen } from '../../../../src/dns/server/transport/listen.ts';
import { authorityWith, record, serving } from '../../support/authority.ts';
import { framed, header, query, words } from '../../support/packets.ts';
import { PATIENCE, tcpClient, udpClient } from '../../support/sockets.ts';

const app = (id = 1) => query('app.cloud.example.com', 'A', { id });
const ids = (count: number) => Array.from({ length: count }, (_, id) => id);

async function start(options: Partial<ListenOptions> = {}) {
  const texts = ids(15).map((id) => `${id}`.padEnd(4000));
  const { authority } = authorityWith({
    hosts: { app: serving('127.0.1.1') },
    statics: { big: [record('TXT', ...texts)] },
  });
  const listeners = await listen({
    addresses: [{ host: '127.0.0.1', port: 0 }],
    respond: authority.answer,
    maxConnections: 10,
    idleMs: 120_000,
    onError: (error) => expect.unreachable(error.message),
    ...options,
  });
  let closing: Promise<void> | undefined;
  const close = () => (closing ??= listeners.close());
  onTestFinished(close);
  const answered = () => authority.counters.snapshot().queries.reduce((sum, { count }) => sum + count, 0);
  return { address: listeners.addresses[0], addresses: listeners.addresses, close, answered };
}

describe('listening', () => {
  it.each([[['0.0.0.0']], [['::']], [['0.0.0.0', '::']]])('%j serves both families on UDP and TCP', async (hosts) => {
    const { addresses } = await start({ addresses: hosts.map((host) => ({ host, port: 0 })) });
    const { port } = addresses[0];
    expect(addresses).toEqual(['0.0.0.0', '::'].map((host) => ({ host, port })));
    for (const host of ['127.0.0.1', '::1']) {
      expect((await (await udpClient({ host, port })).ask(app())).values).toEqual(['127.0.1.1']);
      const tcp = await tcpClient({ host, port });
      tcp.socket.write(framed(app()));
      expect(await tcp.received(1)).toMatchObject([{ values: ['127.0.1.1'] }]);
    }
  });

  it('names an address that is taken, and lets go of the others', async () => {
    const taken = createSocket('udp4').bind(await freePort(), '127.0.0.1');
    onTestFinished(() => void taken.close());
    await once(taken, 'listening');
    const addresses = [await freePort(), taken.address().port].map((port) => ({ host: '127.0.0.1', port }));
    await expect(start({ addresses })).rejects.toThrow(`127.0.0.1:${addresses[1].port}: another program has that port`);
    expect(await isFree(addresses[0].port)).toBe(true);
  });

  it('answers the queries in hand before it closes', async () => {
    const { address, close } = await start();
    const [udp, tcp] = [await udpClient(address), await tcpClient(address)];
    tcp.socket.write(Buffer.concat(ids(500).map((id) => framed(app(id)))));
    await Promise.all(ids(100).map((id) => udp.send(app(id))));
    // Or a busy machine could use up the second that a connection has to finish.
    vi.useFakeTimers({ toFake: ['setTimeout'] });
    await close().finally(() => vi.useRealTimers());
    await tcp.closed;
    expect(tcp.replies).toHaveLength(500);
    await expect.poll(() => udp.replies.length, PATIENCE).toBe(100);
  });
});

describe('UDP', () => {
  it('goes on after empty, broken and huge packets, and after a reply', async () => {
    const udp = await udpClient((await start()).address);
    for (const packet of [Buffer.alloc(0), Buffer.alloc(5), Buffer.alloc(60_000, 0xff), header([0], 0x8000)]) {
      await udp.send(packet);
    }
    expect(await udp.ask(app(7))).toMatchObject({ id: 7, values: ['127.0.1.1'] });
  });
});

describe('TCP', () => {
  it('answers a long pipeline in full, even when the client has closed its side', async () => {
    const tcp = await tcpClient((await start()).address);
    tcp.socket.end(Buffer.concat(ids(3000).map((id) => framed(app(id)))));
    await tcp.closed;
    expect(tcp.replies.map((reply) => reply.readUInt16BE(0))).toEqual(ids(3000));
  });

  it('reads queries that come a byte at a time', async () => {
    const tcp = await tcpClient((await start()).address);
    for (const byte of Buffer.concat([framed(app(1)), framed(app(2))])) {
      tcp.socket.write(Buffer.from([byte]));
      await setTimeout(1);
    }
    expect(await tcp.received(2)).toMatchObject([{ id: 1 }, { id: 2 }]);
  });

  it('keeps the connection after a malformed query', async () => {
    const tcp = await tcpClient((await start()).address);
    tcp.socket.write(Buffer.concat([framed(header([1])), framed(app())]));
    expect(await tcp.received(2)).toMatchObject([{ rcode: 'FORMERR' }, { rcode: 'NOERROR' }]);
  });

  it.each([
    ['an empty message', words(0)],
    ['a message of over 4096 bytes', words(4097)],
    ['a reply', framed(header([0], 0x8000))],
    ['HTTP', Buffer.from('GET / HTTP/1.1\r\n\r\n')],
  ])('closes on %s, after answering what came before', async (_, bytes) => {
    const tcp = await tcpClient((await start()).address);
    tcp.socket.write(Buffer.concat([framed(app()), bytes, framed(app())]));
    await tcp.closed;
    expect(tcp.replies).toHaveLength(1);
  });

  it('closes a connection that is silent, or that trickles and never completes a query', async () => {
    const { address } = await start({ idleMs: 200 });
    const [silent, trickling] = [await tcpClient(address), await tcpClient(address)];
    trickling.socket.write(words(4096));
    const trickle = setInterval(() => trickling.socket.write('a'), 20);
    onTestFinished(() => clearInterval(trickle));
    await Promise.all([silent.closed, trickling.closed]);
    expect([...silent.replies, ...trickling.replies]).toEqual([]);
  });

  it('at the limit, closes the connection that has been idle longest', async () => {
    const { address } = await start({ maxConnections: 2 });
    const [busy, idle] = [await tcpClient(address), await tcpClient(address)];
    for (const client of [idle, busy]) {
      client.socket.write(framed(app()));
      await client.received(1);
    }
    const newcomer = await tcpClient(address);
    await idle.closed;
    for (const client of [newcomer, busy]) client.socket.write(framed(app()));
    expect([(await newcomer.received(1)).length, (await busy.received(2)).length]).toEqual([1, 2]);
  });

  it('stops answering a client that does not read, serves others meanwhile, and goes on when it does', async () => {
    const { address, answered } = await start();
    const [stalled, other] = [await tcpClient(address), await tcpClient(address)];
    stalled.socket.pause();
    // 60 MB of replies, which is more than the kernel's buffers hold.
    stalled.socket.write(Buffer.concat(ids(1000).map((id) => framed(query('big.cloud.example.com', 'TXT', { id })))));
    for (const round of ids(50)) {
      other.socket.write(framed(app()));
      await other.received(round + 1);
    }
    expect(answered()).toBeLessThan(700);
    stalled.socket.resume();
    await expect.poll(() => stalled.replies.length, PATIENCE).toBe(1000);
  });
});
