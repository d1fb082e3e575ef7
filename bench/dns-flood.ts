// Saturates a server on loopback. dnsperf cannot: it spends more on a query than the fastest servers here do.
import { closeSync, readFileSync } from 'node:fs';
import koffi from 'koffi';

const OUTSTANDING = 128;
const REPLY_SIZE = 512;
const LOSS_MS = 2000;
const [AF_INET, SOCK_DGRAM, MSG_DONTWAIT] = [2, 2, 0x40];
/** The size of `struct mmsghdr`, and places in it, in words of 64 bits. Each has its `struct iovec` behind them all. */
const HEADER = { words: 8, iov: 2, iovs: 3 };
const CPU_SET_SIZE = 128;
const RCODES = { NOERROR: 0, NXDOMAIN: 3 };

const libc = koffi.load(null);
const socket = libc.func('int socket(int, int, int)');
const connect = libc.func('int connect(int, void *, unsigned int)');
const sendmmsg = libc.func('int sendmmsg(int, void *, unsigned int, int)');
const recvmmsg = libc.func('int recvmmsg(int, void *, unsigned int, int, void *)');
const getAffinity = libc.func('int sched_getaffinity(int, unsigned long, void *)');
const setAffinity = libc.func('int sched_setaffinity(int, unsigned long, void *)');

export type Rcode = keyof typeof RCODES;

/** Sends the queries of a `dnsperf -B` file in a circle. Each run goes on where the last one stopped. */
export class Flood {
  readonly #queries: Buffer[] = [];
  readonly #replies: Buffer[];
  readonly #queryHeaders: BigUint64Array;
  readonly #replyHeaders: BigUint64Array;
  #next = 0;

  constructor(file: string) {
    const bytes = readFileSync(file);
    for (let at = 0; at < bytes.length; at += 2 + bytes.readUInt16BE(at)) {
      this.#queries.push(bytes.subarray(at + 2, at + 2 + bytes.readUInt16BE(at)));
    }
    this.#replies = Array.from({ length: OUTSTANDING }, () => Buffer.alloc(REPLY_SIZE));
    this.#queryHeaders = headersOf(this.#queries);
    this.#replyHeaders = headersOf(this.#replies);
  }

  /** Holds this thread, on that core, and gives the number of replies. Throws on a loss or another rcode. */
  run(port: number, core: number, rcode: Rcode, seconds: number, most = Number.POSITIVE_INFINITY): number {
    const cores = Buffer.alloc(CPU_SET_SIZE);
    must('sched_getaffinity', getAffinity(0, cores.length, cores));
    const fd = must('socket', socket(AF_INET, SOCK_DGRAM, 0));
    try {
      must('sched_setaffinity', setAffinity(0, 8, BigUint64Array.of(1n << BigInt(core))));
      const address = Buffer.from([AF_INET, 0, port >> 8, port & 0xff, 127, 0, 0, 1, ...Array(8).fill(0)]);
      must('connect', connect(fd, address, address.length));
      return this.#exchange(fd, rcode, performance.now() + seconds * 1000, most);
    } finally {
      closeSync(fd);
      setAffinity(0, cores.length, cores);
    }
  }

  /** It never sleeps, so no server pays for waking it. */
  #exchange(fd: number, rcode: Rcode, end: number, most: number): number {
    let [sent, received] = [0, 0];
    for (let now = performance.now(); (now < end && sent < most) || received < sent; now = performance.now()) {
      if (now > end + LOSS_MS) throw new Error(`${sent - received} of ${sent} queries got no reply`);
      const room = Math.min(OUTSTANDING - (sent - received), this.#queries.length - this.#next, most - sent);
      if (now < end && room > 0) {
        const count = must('sendmmsg', sendmmsg(fd, this.#queryHeaders.subarray(this.#next * HEADER.words), room, 0));
        this.#next = (this.#next + count) % this.#queries.length;
        sent += count;
      }
      const count = recvmmsg(fd, this.#replyHeaders, OUTSTANDING, MSG_DONTWAIT, null);
      for (let at = 0; at < count; at++, received++) {
        const reply = this.#replies[at];
        // A truncated reply, such as a rate limit gives, is cheaper than an answer.
        if (reply[2] & 2 || (reply[3] & 0xf) !== RCODES[rcode])
          throw new Error(`not ${rcode}: ${reply.toString('hex', 0, 12)}`);
      }
    }
    return received;
  }
}

function headersOf(buffers: readonly Buffer[]): BigUint64Array {
  const words = new BigUint64Array(buffers.length * (HEADER.words + 2));
  const base = koffi.address(words);
  for (const [at, buffer] of buffers.entries()) {
    const iovec = buffers.length * HEADER.words + 2 * at;
    words.set([koffi.address(buffer), BigInt(buffer.length)], iovec);
    words[at * HEADER.words + HEADER.iov] = base + BigInt(8 * iovec);
    words[at * HEADER.words + HEADER.iovs] = 1n;
  }
  return words;
}

function must(call: string, result: number): number {
  if (result < 0) throw new Error(`${call} failed with errno ${koffi.errno()}`);
  return result;
}
