// The controller's handle on one of the responder's threads.
import { Worker } from 'node:worker_threads';
import { type Log, messageOf } from '../../model/log.ts';
import { entryPoint } from '../../runtime/entry-point.ts';
import type { DnsStats } from './counters.ts';
import type { Delivery, Listening, ThreadNotice, WorkerData } from './messages.ts';

/** A small young generation keeps both the memory and the pauses small. The old one has room for 300,000 hosts. */
const HEAP_LIMITS = { maxYoungGenerationSizeMb: 3, maxOldGenerationSizeMb: 512 };

export class ResponderThread {
  /** Rejects if the thread ends first. */
  readonly listening: Promise<Listening>;
  readonly exited: Promise<unknown>;
  readonly #worker: Worker;
  readonly #awaitingStats: ((stats: DnsStats) => void)[] = [];
  #stats: DnsStats = { queries: [], answers: [], rateLimited: { dropped: 0, slipped: 0 } };
  #hasExited = false;

  constructor(workerData: WorkerData, log: Pick<Log, 'info' | 'warn' | 'error'>, onExit: (cause: unknown) => void) {
    const { url, execArgv } = entryPoint('./worker', import.meta.url);
    const transferList = [...workerData.geoPorts];
    const worker = new Worker(url, { name: 'dns', workerData, transferList, execArgv, resourceLimits: HEAP_LIMITS });
    this.#worker = worker;
    this.exited = new Promise((resolve) => worker.once('exit', resolve));
    this.listening = new Promise((resolve, reject) => {
      let cause: unknown = 'it exited';
      worker.on('message', (notice: ThreadNotice) => {
        if (notice.type === 'log') log[notice.level](notice.message);
        else if (notice.type === 'listening') resolve(notice);
        else {
          this.#stats = { ...notice.stats, hosts: undefined };
          this.#awaitingStats.shift()?.(notice.stats);
        }
      });
      worker.on('error', (error) => {
        cause = error;
      });
      worker.on('exit', () => {
        this.#hasExited = true;
        reject(new Error(messageOf(cause)));
        for (const settle of this.#awaitingStats.splice(0)) settle(this.#stats);
        onExit(cause);
      });
    });
  }

  deliver(delivery: Delivery): void {
    this.#worker.postMessage(delivery);
  }

  /** The answer to one `report`. Once the thread has ended, the last figures that it gave. */
  nextStats(): Promise<DnsStats> {
    if (this.#hasExited) return Promise.resolve(this.#stats);
    return new Promise((resolve) => this.#awaitingStats.push(resolve));
  }
}
