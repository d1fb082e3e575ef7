import { createSocket, type SocketOptions } from 'node:dgram';
import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { type HostPort, isIpv6 } from '../../../model/addresses.ts';
import { MAX_UDP_SIZE } from '../../wire/constants.ts';
import { ipBytes } from '../../wire/ip.ts';
import type { Respond } from '../authority.ts';

/** Rides out a pause of the thread. The kernel grants at most `net.core.rmem_max`. */
const RECEIVE_BUFFER_BYTES = 4 * 1024 * 1024;
const MAX_QUEUED_REPLIES = 4096;
const QUEUE_CHECK_INTERVAL = 256;
const MAX_CLOSING_TURNS = 256;
/** Port 0 cannot be sent to. Echo, daytime, chargen and time answer anything, so a forged query would start a loop. */
const SILENT_PORTS = new Set([0, 7, 13, 19, 37]);

/** Every address here is a literal. The default lookup would put each reply off to a later tick. */
const lookup: SocketOptions['lookup'] = (address, _options, callback) => callback(null, address, 0);

export async function listenUdp({ host, port }: HostPort, respond: Respond, onError: (error: Error) => void) {
  const socket = createSocket({ type: isIpv6(host) ? 'udp6' : 'udp4', ipv6Only: isIpv6(host), lookup });
  const reply = Buffer.alloc(MAX_UDP_SIZE);
  let received = 0;
  let congested = false;
  socket.on('message', (packet, from) => {
    // Node queues without bound what the kernel will not take.
    if (++received % QUEUE_CHECK_INTERVAL === 0) congested = socket.getSendQueueCount() > MAX_QUEUED_REPLIES;
    if (congested) congested = socket.getSendQueueCount() > MAX_QUEUED_REPLIES;
    if (congested || SILENT_PORTS.has(from.port)) return;
    const size = respond(packet, packet.length, Uint8Array.from(ipBytes(from.address)), 'udp', reply);
    if (size > 0) socket.send(Buffer.from(reply.subarray(0, size)), from.port, from.address);
  });

  const listening = once(socket, 'listening');
  socket.bind({ address: host, port, exclusive: true });
  await listening.catch((error) => {
    socket.close();
    throw error;
  });
  socket.on('error', onError);
  try {
    socket.setRecvBufferSize(RECEIVE_BUFFER_BYTES);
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
