// Sends packets through a real socket, and expects the very bytes that a twin of the server gives with no socket.
import assert from 'node:assert/strict';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { listen } from '../../src/dns/server/transport/listen.ts';
import type { UdpTransport } from '../dns/support/transports.ts';
import { createAuthority, SEEDS } from './target.ts';
import type { ZoneKey } from './zone-key.ts';

/** Bursts have every size up to this. The largest packets then still fit a default receive buffer. */
const LONGEST_BURST = 40;
const SILENCE_MS = 30_000;

export async function createSocketTarget(transport: UdpTransport, key?: ZoneKey) {
  const [served, twin] = [0, 1].map(() => createAuthority(key, { wallClock: () => Date.UTC(2030, 0) }));
  const errors: Error[] = [];
  const listeners = await listen({
    addresses: [{ host: '127.0.0.1', port: 0 }],
    transport,
    respond: served.answer,
    maxConnections: 1,
    idleMs: SILENCE_MS,
    onError: (error) => errors.push(error),
  });
  if (listeners.transport !== transport) await listeners.close();
  assert.equal(listeners.transport, transport, 'the transport that was asked for is in use');
  const socket = createSocket('udp4');
  const replies: Buffer[] = [];
  socket.on('message', (reply) => replies.push(reply));
  socket.connect(listeners.addresses[0].port, '127.0.0.1');
  await once(socket, 'connect');
  let bursts = 0;

  /** A valid query comes last, so that a reply which should not have been sent is in front of one that is awaited. */
  async function checkBurst(burst: readonly Buffer[]): Promise<number> {
    const packets = [...burst, SEEDS[0]];
    const expected = packets.flatMap((packet) => {
      const reply = twin.respond(packet, '127.0.0.1', 'udp');
      return reply ? [{ packet, reply: Buffer.from(reply) }] : [];
    });
    for (const packet of packets) socket.send(packet);
    const signal = AbortSignal.timeout(SILENCE_MS);
    while (replies.length < expected.length && !signal.aborted)
      await once(socket, 'message', { signal }).catch(() => {});
    assert.deepEqual(errors, []);
    for (const { packet, reply } of expected) {
      const [got, wanted] = [replies.shift(), reply].map((bytes) => bytes?.toString('hex') ?? 'nothing');
      if (got !== wanted) assert.fail(`on ${transport}, ${packet.toString('hex')} got ${got} in place of ${wanted}`);
    }
    assert.deepEqual(replies, [], `${transport} sends no further reply`);
    return expected.length - 1;
  }

  return {
    /** Gives the number of replies that it compared, or throws. */
    async check(packets: readonly Buffer[]): Promise<number> {
      let compared = 0;
      for (const left = [...packets]; left.length > 0; ) {
        compared += await checkBurst(left.splice(0, 1 + (bursts++ % LONGEST_BURST)));
      }
      return compared;
    },
    async close(): Promise<void> {
      socket.close();
      await listeners.close();
    },
  };
}
