import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { isIPv6 } from 'node:net';
import { listen } from '../../../../src/dns/server/transport/listen.ts';

/** A listener that sends each packet back, unless it is given something else to do. */
export function echoServer(options: Partial<Parameters<typeof listen>[0]> = {}) {
  return listen({
    addresses: [{ host: '127.0.0.1', port: 0 }],
    transport: 'batched',
    respond: (packet, size, _source, _transport, reply) => packet.copy(reply, 0, 0, size),
    maxConnections: 10,
    idleMs: 120_000,
    onError(error) {
      throw error;
    },
    ...options,
  });
}

/** Sends at once, so packets sent in one tick reach a server on the same thread as one batch. */
export async function echoClient(address = '127.0.0.1', port = 0) {
  const type = isIPv6(address) ? 'udp6' : 'udp4';
  const socket = createSocket({ type, lookup: (host, _options, callback) => callback(null, host, 0) });
  const replies: { text: string; from: string }[] = [];
  socket.on('message', (packet, from) => replies.push({ text: packet.toString(), from: from.address }));
  const listening = once(socket, 'listening');
  socket.bind(port, address).unref();
  await listening;
  async function received(count: number) {
    while (replies.length < count) await once(socket, 'message');
    return replies;
  }
  return { socket, replies, received };
}
