// Times changed answers from inside the responder's process, so that one clock sees both the change and the replies.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import type { Responder } from '../src/dns/server/responder.ts';
import { query, readReply } from '../test/dns/support/packets.ts';
import { answerOf, clustersOfHost, hostName } from './dns-hosts.ts';
import { range } from './figures.ts';

/** Milliseconds from each change until every thread had confirmed it, and until every socket had been given it. */
export type ChangeTimes = { readonly confirmed: number[]; readonly seen: number[] };

const CHANGES = 500;
const PAUSE_MS = 5;
/** The kernel picks a thread by the client's port. So many miss one of two threads in one run of 2,048. */
const SOCKETS = 12;
const REPLY_TIMEOUT_MS = 5000;

export async function timeChanges(responder: Responder, port: number): Promise<ChangeTimes> {
  const clients = await Promise.all(range(0, SOCKETS).map(() => connectTo(port)));
  const packet = query(hostName(0));
  const times: ChangeTimes = { confirmed: [], seen: [] };
  // The two take turns, so that neither's work delays the other.
  for (const change of range(1, 2 * CHANGES + 1)) {
    const [address] = clustersOfHost(change)[0].addresses;
    const untilSeen = async ({ ask }: (typeof clients)[number]) => {
      while ((await ask(packet))[0] !== address);
    };
    const start = performance.now();
    responder.set(hostName(0), { ttl: 30, answer: answerOf('failover', change) });
    if (change % 2) await new Promise<void>((resolve) => responder.inForce(resolve));
    else await Promise.all(clients.map(untilSeen));
    times[change % 2 ? 'confirmed' : 'seen'].push(performance.now() - start);
    await setTimeout(PAUSE_MS);
  }
  for (const client of clients) client.close();
  return times;
}

/** Asks from one port, and gives the addresses in the reply. */
export async function connectTo(port: number) {
  const socket = createSocket('udp4');
  socket.connect(port, '127.0.0.1');
  await once(socket, 'connect');
  async function ask(packet: Buffer): Promise<string[]> {
    socket.send(packet);
    const [reply] = await once(socket, 'message', { signal: AbortSignal.timeout(REPLY_TIMEOUT_MS) });
    return readReply(reply).values;
  }
  return { ask, close: () => socket.close() };
}
