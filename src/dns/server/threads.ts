// The responder's threads as one: they start, obey, report and end together.
import { MessageChannel } from 'node:worker_threads';
import { type Log, messageOf } from '../../model/log.ts';
import type { Zone } from '../../model/names.ts';
import { usableCores } from '../../runtime/cores.ts';
import type { DnsSettings } from '../../runtime/settings/settings.ts';
import { createBudgetTable } from './dnssec/budget.ts';
import type { CommandBatch, Listening, ThreadCommand, WorkerData } from './messages.ts';
import { startPulse } from './pulse.ts';
import { createRateTable } from './rate-limit.ts';
import { ResponderThread } from './thread.ts';
import { type DnsTotals, totalsOf } from './totals.ts';

export type ThreadsOptions = {
  readonly settings: DnsSettings;
  readonly zones: readonly Zone[];
  readonly log: Log;
  /** A thread has died, and its share of the queries goes unanswered. Called once. */
  readonly onFatal: (error: Error) => void;
  /** Lets the first thread renice the process, and end it once the calling thread has stood still for a minute. */
  readonly ownsProcess?: boolean;
};

/** Applying a batch keeps queries waiting, so it is kept under a millisecond. */
const BATCH_SIZE = 32;
/** Each message wakes a thread, which costs more than a batch does, so it carries several. */
const MESSAGE_SIZE = 8 * BATCH_SIZE;
const MOST_BY_DEFAULT = 4;

/** Half of the cores, which leaves the rest to the reconciler and the kernel. */
export function defaultThreads(cores: number): number {
  return Math.min(Math.ceil(cores / 2), MOST_BY_DEFAULT);
}

const sharedInteger = () => new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));

export class ResponderThreads {
  failure: Error | undefined;
  readonly #options: ThreadsOptions;
  readonly #threads: ResponderThread[] = [];
  readonly #ended = new AbortController();
  readonly #unsent: ThreadCommand[] = [];
  #batchesSent = 0;
  #isServing = false;

  constructor(options: ThreadsOptions) {
    this.#options = options;
  }

  /** Resolves once all are listening. Nothing is sent before that, so none misses a command or leaves `syncing`. */
  async start(): Promise<Listening & { readonly threads: number }> {
    try {
      const listening = await this.#startAll();
      if (this.failure) throw this.failure;
      this.#isServing = true;
      return { ...listening, threads: this.#threads.length };
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  send(command: ThreadCommand): void {
    if (this.#threads.length === 0 || this.#ended.signal.aborted) return;
    const waiting = this.#unsent.push(command);
    if (waiting === 1) queueMicrotask(() => this.#flush());
    if (waiting === MESSAGE_SIZE) this.#flush();
  }

  /** Resolves once each thread has either obeyed every earlier command or ended. */
  async stats(hosts?: readonly string[]): Promise<DnsTotals> {
    this.send({ type: 'report', hosts });
    return totalsOf(await Promise.all(this.#threads.map((thread) => thread.nextStats())));
  }

  async close(): Promise<void> {
    this.send({ type: 'close' });
    this.#flush();
    this.#ended.abort();
    await Promise.all(this.#threads.map(({ exited }) => exited));
  }

  async #startAll(): Promise<Listening> {
    const { settings, zones, log, ownsProcess = false } = this.#options;
    const wanted = settings.addresses.length === 0 ? 1 : (settings.threads ?? defaultThreads(usableCores()));
    const shared = {
      zones,
      pulse: startPulse(this.#ended.signal),
      newest: sharedInteger(),
      errorLoggedAt: sharedInteger(),
      rateTable: createRateTable(Math.random),
      budgetTable: createBudgetTable(),
    };
    const channels = Array.from({ length: wanted - 1 }, () => new MessageChannel());
    const geoPorts = channels.map(({ port1 }) => port1);
    const first = await this.#add({ ...shared, settings, ownsProcess, geoPorts, role: wanted > 1 ? 'first' : 'alone' });
    if (first.transport === 'dgram') {
      for (const { port2 } of channels) port2.close();
      if (first.why && first.addresses.length > 0)
        log.warn(`DNS is served on the slower dgram transport: ${first.why}`);
      if (wanted > 1 && settings.threads) log.warn(`DNS_THREADS is ${wanted}, but the dgram transport has one thread`);
      return first;
    }
    // These inherit the caller's priority, as the first did, and come too late for it to count them as background.
    const further = { ...settings, addresses: first.addresses, transport: first.transport };
    await Promise.all(
      channels.map(({ port2 }) =>
        this.#add({ ...shared, settings: further, ownsProcess: false, geoPorts: [port2], role: 'further' }),
      ),
    );
    return first;
  }

  #add(data: WorkerData): Promise<Listening> {
    const thread = new ResponderThread(data, this.#options.log, (cause) => {
      if (this.#ended.signal.aborted || this.failure) return;
      this.failure = new Error(`the DNS responder stopped: ${messageOf(cause)}`, { cause });
      if (this.#isServing) this.#options.onFatal(this.failure);
    });
    this.#threads.push(thread);
    return thread.listening;
  }

  /** The batches are released only once every thread has them, which the last can be told in the same message. */
  #flush(): void {
    if (this.#unsent.length === 0) return;
    const batches: CommandBatch[] = [];
    while (this.#unsent.length > 0) batches.push(JSON.stringify(this.#unsent.splice(0, BATCH_SIZE)));
    const [last, ...others] = this.#threads;
    for (const thread of others) thread.deliver({ batches, released: this.#batchesSent });
    this.#batchesSent = (this.#batchesSent + batches.length) | 0;
    last?.deliver({ batches, released: this.#batchesSent });
    for (const thread of others) thread.deliver({ batches: [], released: this.#batchesSent });
  }
}
