import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { connect, isIPv6 } from 'node:net';
import { onTestFinished, vi } from 'vitest';
import { type ResponderOptions, startResponder } from '../../../src/dns/server/responder.ts';
import type { HostPort } from '../../../src/model/addresses.ts';
import { recordingLog } from '../../support/log.ts';
import { ZONE } from './authority.ts';
import { readReply } from './packets.ts';

export const PATIENCE = { timeout: 30_000, interval: 10 };

/** A real responder on a free loopback port. The caller closes it. */
export async function responderWith(settings: Partial<ResponderOptions['settings']> = {}) {
  const { log, lines } = recordingLog();
  const stop = new AbortController();
  const fatal: Error[] = [];
  const defaults = { addresses: [{ host: '127.0.0.1', port: 0 }], rateLimit: 0, rateLimitExempt: [] };
  const responder = await startResponder({
    settings: { ...defaults, maxConnections: 100, threads: 1, ...settings },
    zones: [ZONE],
    log,
    signal: stop.signal,
    onFatal: (error) => fatal.push(error),
  });
  return { responder, address: responder.addresses[0], lines, fatal, stop };
}

/** Collects the replies to what it sends, until the test ends. */
export async function udpClient({ host, port }: HostPort) {
  const socket = createSocket(isIPv6(host) ? 'udp6' : 'udp4');
  const replies: ReturnType<typeof readReply>[] = [];
  socket.on('message', (packet) => replies.push(readReply(packet)));
  onTestFinished(() => void socket.close());
  socket.connect(port, host);
  await once(socket, 'connect');
  const send = (packet: Buffer) => new Promise((resolve) => socket.send(packet, resolve));
  async function ask(packet: Buffer) {
    const replied = once(socket, 'message');
    await send(packet);
    return readReply((await replied)[0]);
  }
  return { replies, send, ask };
}

/** Collects the replies on a connection, until the test ends. */
export async function tcpClient({ host, port }: HostPort) {
  const socket = connect({ host, port, noDelay: true });
  const replies: Buffer[] = [];
  let unread = Buffer.alloc(0);
  socket.on('data', (chunk) => {
    unread = Buffer.concat([unread, chunk]);
    while (unread.length >= 2 && unread.length >= 2 + unread.readUInt16BE(0)) {
      replies.push(unread.subarray(2, 2 + unread.readUInt16BE(0)));
      unread = unread.subarray(2 + unread.readUInt16BE(0));
    }
  });
  // A reset is one of the ways in which a server closes.
  socket.on('error', () => socket.destroy());
  const closed = new Promise((resolve) => socket.once('close', resolve));
  onTestFinished(() => void socket.destroy());
  await once(socket, 'connect');
  async function received(count: number) {
    await vi.waitUntil(() => replies.length >= count, PATIENCE);
    return replies.map(readReply);
  }
  return { socket, replies, closed, received };
}
