// Waits for sockets that the event loop does not know, by libuv's recipe for embedding. The thread sleeps in poll() on
// them and on the loop's own descriptor, and only for as long as the loop would have slept, so the loop misses nothing.
// A uv_poll_t would need a callback from C, which aborts the process when its thread is terminated.
import { clearImmediate, setImmediate } from 'node:timers';
import { MessageChannel } from 'node:worker_threads';
import { monotonicMs } from '../../../runtime/clock.ts';
import type { Linux } from './linux.ts';

export type PolledSocket = {
  readonly fd: number;
  /** It waits for room to write, not for input. */
  readonly congested: boolean;
  /** Does a bounded amount of work, without blocking. */
  serve(): void;
};

const POLLIN = 1;
const POLLOUT = 4;
/** Promises settled while serving are unknown to the loop, and wait no longer than this. */
const MAX_TURN_MS = 20;

/** One to a thread: two would keep waking each other. */
export class SocketWaiter {
  readonly #linux: Linux;
  #sockets: readonly PolledSocket[] = [];
  /** For each socket and then the loop: the descriptor, and a word with the events wanted below and found above. */
  #pollfds = new Int32Array(0);
  #next: NodeJS.Immediate | undefined;
  /** Keeps the loop alive while there are sockets, and brings it round to the next turn. */
  readonly #bell = new MessageChannel();

  constructor(linux: Linux) {
    this.#linux = linux;
    this.#bell.port2.on('message', () => {}).unref();
  }

  add(socket: PolledSocket): void {
    this.#watch([...this.#sockets, socket]);
  }

  remove(socket: PolledSocket): void {
    this.#watch(this.#sockets.filter((each) => each !== socket));
  }

  #watch(sockets: readonly PolledSocket[]): void {
    this.#sockets = sockets;
    this.#pollfds = Int32Array.from([...sockets.map(({ fd }) => fd), this.#linux.loopFd].flatMap((fd) => [fd, POLLIN]));
    clearImmediate(this.#next);
    if (sockets.length === 0) {
      this.#bell.port2.unref();
      return;
    }
    this.#bell.port2.ref();
    this.#comeBack();
  }

  /** An ordinary immediate counts as work even while it runs, so the loop would never say that it may sleep. */
  #comeBack(): void {
    this.#next = setImmediate(this.#turn).unref();
    this.#bell.port1.postMessage(0);
  }

  readonly #turn = (): void => {
    try {
      this.#serveUntilLoopHasWork();
    } finally {
      this.#comeBack();
    }
  };

  #serveUntilLoopHasWork(): void {
    const linux = this.#linux;
    const sockets = this.#sockets;
    const pollfds = this.#pollfds;
    let timeoutMs = linux.loopTimeoutMs();
    let end = timeoutMs < 0 ? Number.POSITIVE_INFINITY : monotonicMs() + timeoutMs;
    for (;;) {
      for (let i = 0; i < sockets.length; i++) pollfds[2 * i + 1] = sockets[i]?.congested ? POLLOUT : POLLIN;
      if (linux.poll(pollfds, timeoutMs) <= 0) return;
      for (let i = 0; i < sockets.length; i++) if (isReady(pollfds, i)) sockets[i]?.serve();
      const now = monotonicMs();
      end = Math.min(end, now + MAX_TURN_MS);
      if (isReady(pollfds, sockets.length) || now >= end) return;
      timeoutMs = Math.ceil(end - now);
    }
  }
}

function isReady(pollfds: Int32Array, index: number): boolean {
  return (pollfds[2 * index + 1] ?? 0) >> 16 !== 0;
}
