// The two clients of the DNSSEC benchmark: one asks for known hosts, and the other for names that do not exist.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { query, words } from '../test/dns/support/packets.ts';
import { HOSTS, hostName, ZONE } from './dns-hosts.ts';
import { eachOf, range } from './figures.ts';

const WITH_DO = { edns: { flags: 0x8000 } };
const QUERIES = range(0, HOSTS).map((id) => query(hostName(id), 'A', { ...WITH_DO, id }));
// Replies are searched and not parsed, since parsing takes longer than signing and would hide it.
const [ANSWER_COUNT, AUTHORITY_COUNT] = [6, 8];
const RRSIG_IN = words(46, 1);
const AT_ONCE = 32;
const LOSS_MS = 1000;
const RETRY_MS = 10;
const GIVE_UP_MS = 30_000;
const TICK_MS = 2;

async function connected(port: number) {
  const socket = createSocket({ type: 'udp4', recvBufferSize: 1 << 22 });
  socket.connect(port, '127.0.0.1');
  await once(socket, 'connect');
  return socket;
}

/**
 * Asks for each host until it gives a signed answer with that address. Gives the time that took, and the number of
 * queries that got anything else: a truncated reply, an old address, or nothing.
 */
export async function askEveryHost(port: number, addressOf: (index: number) => string) {
  const socket = await connected(port);
  const waiting = new Map<number, (reply?: Buffer) => void>();
  socket.on('message', (reply) => waiting.get(reply.readUInt16BE(0))?.(reply));
  async function isAnswered(index: number): Promise<boolean> {
    socket.send(QUERIES[index]);
    let timer: NodeJS.Timeout | undefined;
    const reply = await new Promise<Buffer | undefined>((resolve) => {
      waiting.set(index, resolve);
      timer = globalThis.setTimeout(resolve, LOSS_MS);
    });
    clearTimeout(timer);
    if (!reply || reply.readUInt16BE(ANSWER_COUNT) === 0) return false;
    if (!reply.includes(RRSIG_IN)) throw new Error(`the answer for ${hostName(index)} is unsigned`);
    return reply.includes(Buffer.from([0, 4, ...addressOf(index).split('.').map(Number)]));
  }
  const start = performance.now();
  let misses = 0;
  await eachOf(range(0, HOSTS), AT_ONCE, async (index) => {
    for (; !(await isAnswered(index)); misses++) {
      if (performance.now() - start > GIVE_UP_MS) throw new Error(`${hostName(index)} gave no signed answer`);
      await setTimeout(RETRY_MS);
    }
  }).finally(() => socket.close());
  return { seconds: (performance.now() - start) / 1000, misses };
}

/** No name comes twice. `stop` gives the queries sent and the denials signed, each for a second. */
export async function startRandomNames(port: number, perSecond: number) {
  const socket = await connected(port);
  const start = performance.now();
  const seconds = () => (performance.now() - start) / 1000;
  let [sent, denied] = [0, 0];
  socket.on('message', (reply) => {
    if (reply.readUInt16BE(AUTHORITY_COUNT) > 0) denied++;
  });
  const packet = query(`${'x'.repeat(16)}.${ZONE.name}`, 'A', WITH_DO);
  const timer = setInterval(() => {
    // After a stall it catches up by degrees, since one burst would overflow the server's socket.
    const due = Math.min(seconds() * perSecond, sent + (4 * TICK_MS * perSecond) / 1000);
    for (; sent < due; sent++) {
      const copy = Buffer.from(packet);
      copy.write(`${Math.round(start).toString(36)}-${sent.toString(36)}-`, 13);
      socket.send(copy);
    }
  }, TICK_MS);
  return {
    stop() {
      clearInterval(timer);
      socket.close();
      return { sent: sent / seconds(), denied: denied / seconds() };
    },
  };
}
