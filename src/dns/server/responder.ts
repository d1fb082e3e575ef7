// The controller's handle on the name server, which runs in a thread of its own so that reconciling never delays it.
import { Worker } from 'node:worker_threads';
import type { HostPort } from '../../model/addresses.ts';
import { type Log, messageOf } from '../../model/log.ts';
import type { Zone } from '../../model/names.ts';
import type { Phase } from '../../model/state.ts';
import type { GeoRule } from '../../model/steering.ts';
import { monotonicMs, systemClock } from '../../runtime/clock.ts';
import { entryPoint } from '../../runtime/entry-point.ts';
import type { DnsSettings } from '../../runtime/settings/settings.ts';
import type { DnsStats } from './counters.ts';
import type { CommandBatch, ThreadCommand, ThreadNotice, WorkerData } from './messages.ts';
import { startPulse } from './pulse.ts';
import { rulesOf, type ServedAnswer, type StaticRecord } from './zone/records.ts';

export type { DnsStats, ServedAnswer, StaticRecord };

export type ResponderOptions = {
  readonly settings: DnsSettings;
  readonly zones: readonly Zone[];
  readonly log: Log;
  /** Closes the responder. */
  readonly signal: AbortSignal;
  /** The thread has died, and nothing answers any more. */
  readonly onFatal: (error: Error) => void;
  /** Lets the thread renice the process, and end it once the calling thread has stood still for a minute. */
  readonly ownsProcess?: boolean;
};

/** Applying a batch keeps queries waiting, so it is kept under a millisecond. */
const BATCH_SIZE = 32;
/** Each message wakes the thread, which costs more than a batch does, so it carries several. */
const MESSAGE_SIZE = 8 * BATCH_SIZE;
/** A small young generation keeps both the memory and the pauses small. The old one has room for 300,000 hosts. */
const HEAP_LIMITS = { maxYoungGenerationSizeMb: 6, maxOldGenerationSizeMb: 512 };

/** Resolves once it is listening. With no address it ignores what it is told, and at most watches the pulse. */
export async function startResponder(options: ResponderOptions): Promise<Responder> {
  const responder = new Responder(options);
  if (options.settings.addresses.length > 0 || options.ownsProcess) responder.addresses = await responder.start();
  if (options.signal.aborted) await responder.close();
  else options.signal.addEventListener('abort', responder.close, { once: true });
  return responder;
}

/** Calls take effect in the order in which they are made. */
export class Responder {
  /** Where it listens, with the port that was picked for a 0. Empty when DNS is off. */
  addresses: readonly HostPort[] = [];
  #failure: Error | undefined;
  readonly #options: ResponderOptions;
  /** Set while the thread takes commands. */
  #worker: Worker | undefined;
  #exited: Promise<unknown> | undefined;
  readonly #unsent: ThreadCommand[] = [];
  readonly #awaitingStats: ((stats: DnsStats) => void)[] = [];
  readonly #maps = new WeakMap<readonly GeoRule[], number>();
  readonly #unusedMaps = new FinalizationRegistry<number>((map) => this.#tell({ type: 'map', map }));
  #mapsSent = 0;
  /** When many hosts change at once, most share one. */
  #lastEntry: ServedAnswer | undefined;
  #stats: DnsStats = { queries: [], answers: [], rateLimited: { dropped: 0, slipped: 0 } };

  constructor(options: ResponderOptions) {
    this.#options = options;
  }

  start(): Promise<readonly HostPort[]> {
    const { settings, zones, log, onFatal, ownsProcess = false } = this.#options;
    const ended = new AbortController();
    const workerData: WorkerData = { settings, zones, pulse: startPulse(ended.signal), ownsProcess };
    const { url, execArgv } = entryPoint('./worker', import.meta.url);
    const worker = new Worker(url, { name: 'dns', workerData, execArgv, resourceLimits: HEAP_LIMITS });
    this.#exited = new Promise((resolve) => worker.once('exit', resolve));

    return new Promise((resolve, reject) => {
      let cause: unknown = 'it exited';
      worker.on('message', (notice: ThreadNotice) => {
        if (notice.type === 'log') log[notice.level](notice.message);
        else if (notice.type === 'stats') {
          this.#stats = notice.stats;
          this.#awaitingStats.shift()?.(notice.stats);
        } else {
          this.#worker = worker;
          resolve(notice.addresses);
        }
      });
      worker.on('error', (error) => {
        cause = error;
      });
      worker.on('exit', () => {
        ended.abort();
        reject(new Error(messageOf(cause)));
        if (this.#worker) this.#failure = new Error(`the DNS responder stopped: ${messageOf(cause)}`, { cause });
        this.#worker = undefined;
        for (const settle of this.#awaitingStats.splice(0)) settle(this.#stats);
        if (this.#failure) onFatal(this.#failure);
      });
    });
  }

  /** For hosts, wildcards and `localtargets-` names alike. Undefined removes the name. */
  set = (name: string, entry: ServedAnswer | undefined) => {
    const last = this.#lastEntry;
    this.#lastEntry = entry ?? last;
    if (entry && entry.answer === last?.answer && entry.ttl === last.ttl && entry.lease === last.lease)
      return this.#tell({ type: 'again', name });
    const rules = rulesOf(entry?.answer);
    if (!rules || entry?.answer.type !== 'steered') return this.#tell({ type: 'set', name, entry });
    const answer = { ...entry.answer, rules: undefined };
    this.#tell({ type: 'set', name, entry: { ...entry, answer }, map: this.#numberOf(rules) });
  };
  setStatic = (name: string, records: readonly StaticRecord[] | undefined) =>
    this.#tell({ type: 'static', name, records });
  setNameServers = (zone: string, names: readonly string[], ttl: number) =>
    this.#tell({ type: 'nameServers', zone, names, ttl });
  /** `until` is by the system Clock, and 0 forgets the lease. A pause between the two readings only shortens it. */
  setLease = (lease: string, until: number) =>
    this.#tell({ type: 'lease', lease, until: until && monotonicMs() + until - systemClock.now() });
  /** Calls back once every earlier call is in force. */
  inForce = (done: () => void) => void this.stats().then(done);
  /** Polls from these addresses are exempt from the rate limit. */
  setPeerAddresses = (addresses: readonly string[]) => this.#tell({ type: 'peers', addresses });
  /** While true, a name that we do not know gets SERVFAIL in place of NXDOMAIN. `localtargets-` names are exempt. */
  setUnsure = (unsure: boolean) => this.#tell({ type: 'unsure', unsure });

  /**
   * `syncing`, where it starts, answers SERVFAIL; `listening` answers only for `localtargets-` names. Resolves when
   * this and every earlier call is in force, and rejects if the thread has died.
   */
  setPhase = async (phase: Phase): Promise<void> => {
    this.#tell({ type: 'phase', phase });
    await this.stats();
    if (this.#failure) throw this.#failure;
  };

  /** Once the thread has ended, the last figures that were asked of it. */
  stats = (): Promise<DnsStats> => {
    if (!this.#worker) return Promise.resolve(this.#stats);
    this.#send({ type: 'report' });
    return new Promise((resolve) => this.#awaitingStats.push(resolve));
  };

  /** Answers the queries in hand, then frees the ports. */
  close = async (): Promise<void> => {
    this.#send({ type: 'close' });
    this.#flush();
    this.#worker = undefined;
    await this.#exited;
  };

  #numberOf(rules: readonly GeoRule[]): number {
    const known = this.#maps.get(rules);
    if (known !== undefined) return known;
    const map = this.#mapsSent++;
    this.#maps.set(rules, map);
    this.#unusedMaps.register(rules, map);
    this.#tell({ type: 'map', map, rules });
    return map;
  }

  #tell(command: ThreadCommand): void {
    if (this.addresses.length > 0) this.#send(command);
  }

  #send(command: ThreadCommand): void {
    if (!this.#worker) return;
    const waiting = this.#unsent.push(command);
    if (waiting === 1) queueMicrotask(() => this.#flush());
    if (waiting === MESSAGE_SIZE) this.#flush();
  }

  #flush(): void {
    if (this.#unsent.length === 0) return;
    const batches: CommandBatch[] = [];
    while (this.#unsent.length > 0) batches.push(JSON.stringify(this.#unsent.splice(0, BATCH_SIZE)));
    this.#worker?.postMessage(batches);
  }
}
