// The protocol as a client sees it: a real responder, real sockets, and the same expectations of each transport.
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { mutate } from '../../fuzz/mutate.ts';
import { createSocketTarget } from '../../fuzz/sockets.ts';
import { SEEDS } from '../../fuzz/target.ts';
import { clusters, fill, fullName, manyAddresses, seededRandom, serving } from '../support/authority.ts';
import { framed, header, option, type QueryOptions, query } from '../support/packets.ts';
import { PATIENCE, responderWith, tcpClient, udpClient } from '../support/sockets.ts';
import { TRANSPORTS } from '../support/transports.ts';

const ids = (count: number) => Array.from({ length: count }, (_, id) => id);
const ask = (name: string, options: QueryOptions = {}, type = 'A') => query(fullName(name), type, options);
const HOSTS = {
  app: serving('127.0.1.1', '2001:db8::1'),
  medium: serving(...manyAddresses(70)),
  big: serving(...manyAddresses(100)),
  near: {
    type: 'steered',
    clusters: clusters({ v4: ['127.0.4.1'], v6: ['127.0.6.1'], subnet: ['127.0.7.1'], other: ['127.0.9.1'] }).map(
      (cluster) => ({ ...cluster, weight: 1 }),
    ),
    rules: [
      { clients: ['127.0.0.1/32'], tiers: [['v4']] },
      { clients: ['::1/128'], tiers: [['v6']] },
      { clients: ['198.51.100.0/24'], tiers: [['subnet']] },
    ],
    ranking: { by: 'tiers', tiers: [['other']] },
    mode: 'all',
  },
  ...Object.fromEntries(ids(50).map((id) => [`host-${id}`, serving(`127.0.2.${id}`)])),
} as const;

describe.each(TRANSPORTS)('on %s', (transport) => {
  let started: Awaited<ReturnType<typeof responderWith>>;
  afterAll(() => started?.responder.close());
  beforeAll(async () => {
    started = await responderWith({ transport, addresses: ['127.0.0.1', '::1'].map((host) => ({ host, port: 0 })) });
    expect(started.responder.serving.transport).toBe(transport);
    fill(started.responder, { hosts: HOSTS });
    await started.responder.setPhase('ready');
  });

  describe.each([
    ['IPv4', 0, '127.0.4.1'],
    ['IPv6', 1, '127.0.6.1'],
  ])('over %s', (_, family, nearAddress) => {
    const address = () => started.responder.addresses[family];

    it.each([
      [
        'an A query',
        ask('app', { id: 0xfffe }),
        { id: 0xfffe, flags: 'qr aa', values: ['127.0.1.1'], edns: undefined },
      ],
      ['an AAAA query', ask('app', {}, 'AAAA'), { values: ['2001:db8::1'] }],
      ['mixed case', ask('aPp'), { answers: ['aPp.cloud.example.com 30 A 127.0.1.1'] }],
      [
        'a type with no data',
        ask('app', {}, 'MX'),
        { rcode: 'NOERROR', values: [], authorities: [expect.stringContaining('SOA')] },
      ],
      ['an unknown name', ask('missing'), { rcode: 'NXDOMAIN', authorities: [expect.stringContaining('SOA')] }],
      ['another zone', ask('example.org.'), { rcode: 'REFUSED', flags: 'qr' }],
      ['a transfer', ask('@', {}, 'AXFR'), { rcode: 'REFUSED' }],
      ['another opcode', ask('app', { flags: 0x2800 }), { rcode: 'NOTIMP' }],
      ['a bare header', header([1]), { rcode: 'FORMERR', size: 12 }],
      ['a later EDNS', ask('app', { edns: { version: 1 } }), { rcode: 'BADVERS' }],
      [
        'a padded query',
        ask('app', { edns: { options: [option(12, Array(1150).fill(0))] } }),
        { values: ['127.0.1.1'] },
      ],
      ["by the client's address", ask('near'), { values: [nearAddress] }],
      ['by the client subnet', ask('near', { subnet: '198.51.100.0/24' }), { values: ['127.0.7.1'], scope: 24 }],
    ])('answers %s, by UDP and by TCP', async (_, packet, expected) => {
      expect(await (await udpClient(address())).ask(packet)).toMatchObject(expected);
      const tcp = await tcpClient(address());
      tcp.socket.write(framed(packet));
      expect(await tcp.received(1)).toMatchObject([expected]);
    });

    it('truncates what a datagram cannot hold, and sends it whole by TCP', async () => {
      const [udp, tcp] = [await udpClient(address()), await tcpClient(address())];
      const truncated = { flags: expect.stringContaining('tc'), values: [] };
      expect(await udp.ask(ask('medium'))).toMatchObject(truncated);
      expect((await udp.ask(ask('medium', { edns: {} }))).values).toHaveLength(70);
      expect(await udp.ask(ask('big', { edns: { size: 4096 } }))).toMatchObject(truncated);
      tcp.socket.write(framed(ask('big')));
      expect((await tcp.received(1))[0].values).toHaveLength(100);
    });

    it('is silent on what is no query, and goes on', async () => {
      const udp = await udpClient(address());
      for (const packet of [Buffer.alloc(0), Buffer.alloc(11), header([0], 0x8000), Buffer.alloc(9000, 0xff)])
        await udp.send(packet);
      await udp.ask(ask('app', { id: 7 }));
      expect(udp.replies).toMatchObject([{ id: 7, values: ['127.0.1.1'] }]);
    });

    it('does not complete a short query with the bytes of an earlier one', async () => {
      const udp = await udpClient(address());
      expect((await udp.ask(ask('app'))).rcode).toBe('NOERROR');
      expect((await udp.ask(ask('app').subarray(0, -1))).rcode).toBe('FORMERR');
    });

    it('gives each client of a burst its own replies, with packets among them that get none', async () => {
      const clients = await Promise.all(ids(3).map(() => udpClient(address())));
      const hostOf = (id: number, client: number) => (id + 17 * client) % 50;
      for (const id of ids(40)) {
        for (const [at, { send }] of clients.entries()) {
          if ((id + at) % 7 === 0) send(header([0], 0x8000));
          send(ask(`host-${hostOf(id, at)}`, { id }));
        }
      }
      for (const [at, { replies }] of clients.entries()) {
        await expect.poll(() => replies.length, PATIENCE).toBe(40);
        expect(replies.toSorted((a, b) => a.id - b.id)).toMatchObject(
          ids(40).map((id) => ({ id, values: [`127.0.2.${hostOf(id, at)}`] })),
        );
      }
    });
  });

  it('gives damaged queries the replies that they get with no socket', async () => {
    const target = await createSocketTarget(transport);
    onTestFinished(target.close);
    const random = seededRandom(1);
    expect(await target.check([...SEEDS, ...ids(5000).map(() => mutate(SEEDS, random))])).toBeGreaterThan(4000);
  });
});
