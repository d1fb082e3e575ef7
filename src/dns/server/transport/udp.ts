import { createSocket, type SocketOptions } from 'node:dgram';
import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { type HostPort, isIpv6 } from '../../../model/addresses.ts';
import { MAX_UDP_SIZE } from '../../wire/constants.ts';
import { ipBytes } from '../../wire/ip.ts';
import type { Respond } from '../authority.ts';
import type { Lookahead } from '../zone/lookahead.ts';

export type UdpOptions = {
  readonly respond: Respond;
  /** Is shown each batch before it is answered. */
  readonly lookahead?: Lookahead;
  readonly onError: (error: Error) => void;
  /** Other threads bind the same address. Only batched sockets can. */
  readonly sharesPort: boolean;
};

export type ListenUdp = (address: HostPort, options: UdpOptions) => Promise<{ close(): Promise<void> }>;

/** Rides out a pause of the thread. The kernel grants at most `net.core.rmem_max`. */
export const SOCKET_BUFFER_BYTES = 4 * 1024 * 1024;
const MAX_QUEUED_REPLIES = 4096;
const QUEUE_CHECK_INTERVAL = 256;
const MAX_CLOSING_TURNS = 256;
const DOT = 0x2e;
const ZERO = 0x30;

/** Port 0 cannot be sent to. Echo, daytime, chargen and time answer anything, so a forged query would start a loop. */
export function isSilentPort(port: number): boolean {
  return port <= 37 && (port === 0 || port === 7 || port === 13 || port === 19 || port === 37);
}

/** Every address here is a literal. The default lookup would put each reply off to a later tick. */
const lookup: SocketOptions['lookup'] = (address, _options, callback) => callback(null, address, 0);

export async function listenDgram({ host, port }: HostPort, { respond, onError }: UdpOptions) {
  const socket = createSocket({ type: isIpv6(host) ? 'udp6' : 'udp4', ipv6Only: isIpv6(host), lookup });
  const reply = Buffer.alloc(MAX_UDP_SIZE);
  const source = new Uint8Array(isIpv6(host) ? 16 : 4);
  let received = 0;
  let congested = false;
  socket.on('message', (packet, from) => {
    // Node queues without bound what the kernel will not take.
    if (++received % QUEUE_CHECK_INTERVAL === 0) congested = socket.getSendQueueCount() > MAX_QUEUED_REPLIES;
    if (congested) congested = socket.getSendQueueCount() > MAX_QUEUED_REPLIES;
    if (congested || isSilentPort(from.port)) return;
    readAddress(from.address, source);
    const size = respond(packet, packet.length, source, 'udp', reply);
    if (size === 0) return;
    // Node keeps what it cannot send at once.
    const copy = Buffer.allocUnsafe(size);
    reply.copy(copy, 0, 0, size);
    socket.send(copy, from.port, from.address);
  });

  const listening = once(socket, 'listening');
  socket.bind({ address: host, port, exclusive: true });
  await listening.catch((error) => {
    socket.close();
    throw error;
  });
  socket.on('error', onError);
  try {
    socket.setRecvBufferSize(SOCKET_BUFFER_BYTES);
  } catch {
    // Linux caps the size without complaint; other systems refuse it, and keep their default.
  }

  return {
    /** Answers what the kernel has already received. */
    async close() {
      await setImmediate();
      for (let turn = 0, before = -1; received !== before && turn < MAX_CLOSING_TURNS; turn++) {
        before = received;
        await setImmediate();
      }
      await new Promise<void>((resolve) => socket.close(resolve));
    },
  };
}

/** The text is the system's own, so it is well formed. */
function readAddress(text: string, bytes: Uint8Array): void {
  if (bytes.length === 16) {
    bytes.set(ipBytes(text));
    return;
  }
  bytes[0] = 0;
  for (let at = 0, byte = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === DOT) bytes[++byte] = 0;
    else bytes[byte] = (bytes[byte] ?? 0) * 10 + code - ZERO;
  }
}
