import { BURST_POLL_MS } from '../../core/reconciler/bursts.ts';
import { ApiError, hasStatus } from '../../kube/api/api-error.ts';
import { backoffMs, type Cancel, type Clock } from '../../model/time.ts';
import { Alarm } from '../../runtime/waits.ts';
import { Backlog } from './backlog.ts';
import { isOutage, isRefusal } from './failures.ts';
import { Pace } from './pace.ts';

/** One request. It resolves with `again` when its key needs a further look. */
export type Step = (() => Promise<'again' | 'done'>) & { readonly isLarge?: boolean };

/** One kind of work. Steps are planned from the state of the moment, so a key that waits never grows stale. */
interface Writer {
  /** Undefined when all is as it should be. */
  plan(key: string): Step | undefined;
  /** The key is done for now, or with `error` will be tried again later. */
  settled(key: string, error?: unknown): void;
}

type LaneName = 'records' | 'status';

type Lane = {
  readonly writer: Writer;
  readonly backlog: Backlog;
  /** The keys in flight, and whether each has changed since its step was planned. */
  readonly running: Map<string, boolean>;
  /** The keys whose step was large when there was no room for one, oldest first. */
  readonly large: Set<string>;
  readonly retries: Map<string, { readonly failures: number; readonly cancel: Cancel }>;
};

const CONCURRENCY = 16;
/** While records wait, status gets one write in this many. */
const STATUS_TURN = 16;
/** Status writes can hang on a dead ingress controller's webhook, just when the records must change. */
const STATUS_CONCURRENCY = 12;
/** A request's body is held several times over. The memory in the `namespaces` benchmark needs this. */
const LARGE_CONCURRENCY = 2;
const SLICE_MS = 5;
const AFTER_FAILURE = { firstMs: 250, maxMs: 15_000 };
const AFTER_REFUSAL = { firstMs: 1000, maxMs: 120_000 };

/** Writes behind, for one term: each key waits once, has one request in flight, and backs off on its own. */
export class WriteQueue {
  readonly #lanes: Readonly<Record<LaneName, Lane>>;
  readonly #clock: Clock;
  readonly #signal: AbortSignal;
  readonly #inBurst: () => boolean;
  readonly #pace: Pace;
  readonly #alarm: Alarm;
  readonly #inFlight = new Set<Promise<void>>();
  #largeInFlight = 0;
  #sinceStatus = 0;
  #lastFailed: string | undefined;
  #idle = false;

  constructor(
    writers: Readonly<Record<LaneName, Writer>>,
    qps: number,
    clock: Clock,
    signal: AbortSignal,
    inBurst = (): boolean => false,
  ) {
    const lane = (writer: Writer): Lane => ({
      writer,
      backlog: new Backlog(),
      running: new Map(),
      large: new Set(),
      retries: new Map(),
    });
    this.#lanes = { records: lane(writers.records), status: lane(writers.status) };
    this.#clock = clock;
    this.#signal = signal;
    this.#inBurst = inBurst;
    this.#pace = new Pace(qps, clock);
    this.#alarm = new Alarm(clock, signal);
  }

  /** The keys that wait, are in flight or back off. */
  get depth(): number {
    const parts = Object.values(this.#lanes).flatMap((lane) => [lane.backlog, lane.running, lane.large, lane.retries]);
    return parts.reduce((sum, { size }) => sum + size, 0);
  }

  add(lane: LaneName, key: string): void {
    this.#add(this.#lanes[lane], key);
  }

  /** Resolves when the signal has aborted and no request is in flight. */
  async run(): Promise<void> {
    while (!this.#signal.aborted) {
      const waitMs = this.#dispatch();
      this.#idle = !Number.isFinite(waitMs);
      await this.#alarm.wait(waitMs);
    }
    await Promise.all(this.#inFlight);
    for (const lane of Object.values(this.#lanes)) for (const { cancel } of lane.retries.values()) cancel();
  }

  #add({ running, backlog }: Lane, key: string): void {
    if (running.has(key)) running.set(key, true);
    else backlog.add(key);
    if (this.#idle) this.#alarm.ring();
  }

  /** Starts what may be started, and returns how long to wait before looking again. */
  #dispatch(): number {
    const { records, status } = this.#lanes;
    const until = this.#clock.now() + SLICE_MS;
    const statusMayStart = () => status.backlog.size > 0 && status.running.size < STATUS_CONCURRENCY;
    while (this.#inFlight.size < CONCURRENCY && (records.backlog.size > 0 || statusMayStart())) {
      if (this.#inBurst()) return BURST_POLL_MS;
      const waitMs = this.#pace.waitMs();
      if (waitMs > 0 || this.#clock.now() > until) return Math.ceil(waitMs);
      const statusIsDue = statusMayStart() && this.#sinceStatus >= STATUS_TURN - 1;
      const lane = statusIsDue || records.backlog.size === 0 ? status : records;
      const key = lane.backlog.take();
      if (key !== undefined) this.#start(lane, key);
      this.#recallLarge();
    }
    return Number.POSITIVE_INFINITY;
  }

  /** While there is room for a large step, the key that has waited longest for it is in the backlog. */
  #recallLarge(): void {
    if (this.#largeInFlight === LARGE_CONCURRENCY) return;
    for (const { backlog, large } of Object.values(this.#lanes)) {
      const [key] = large;
      if (key !== undefined && !backlog.has(key)) backlog.add(key);
    }
  }

  #start(lane: Lane, key: string): void {
    let step: Step | undefined;
    try {
      step = lane.writer.plan(key);
    } catch (error) {
      step = () => Promise.reject(error);
    }
    const isLarge = step?.isLarge;
    if (isLarge && this.#largeInFlight === LARGE_CONCURRENCY) {
      lane.large.add(key);
      return;
    }
    lane.large.delete(key);
    if (!step) {
      this.#done(lane, key);
      return;
    }
    if (isLarge) this.#largeInFlight++;
    this.#pace.spend();
    lane.backlog.nextTurn();
    this.#sinceStatus = lane === this.#lanes.status ? 0 : this.#sinceStatus + 1;
    lane.running.set(key, false);
    const flight = this.#perform(lane, key, step).finally(() => {
      this.#inFlight.delete(flight);
      if (isLarge) this.#largeInFlight--;
      this.#recallLarge();
      if (this.#idle) this.#alarm.ring();
    });
    this.#inFlight.add(flight);
  }

  async #perform(lane: Lane, key: string, step: Step): Promise<void> {
    let again = false;
    try {
      again = (await step()) === 'again';
      this.#pace.answered();
      if (!again) this.#done(lane, key);
    } catch (error) {
      if (this.#signal.aborted) return;
      if (error instanceof ApiError && error.retryAfterMs) this.#pace.hold(error.retryAfterMs);
      again = hasStatus(error, 429);
      if (!again) this.#failed(lane, key, error);
    }
    const changed = lane.running.get(key);
    lane.running.delete(key);
    if (again || changed) this.#add(lane, key);
  }

  #done(lane: Lane, key: string): void {
    lane.retries.get(key)?.cancel();
    lane.retries.delete(key);
    lane.writer.settled(key);
  }

  #failed(lane: Lane, key: string, error: unknown): void {
    // One object that keeps failing is no outage.
    if (!isOutage(error)) this.#pace.answered();
    else if (key !== this.#lastFailed) this.#pace.unanswered();
    this.#lastFailed = key;
    const before = lane.retries.get(key);
    before?.cancel();
    const failures = (before?.failures ?? 0) + 1;
    const waitMs = backoffMs(isRefusal(error) ? AFTER_REFUSAL : AFTER_FAILURE, failures, Math.random());
    lane.retries.set(key, { failures, cancel: this.#clock.after(waitMs, () => this.#add(lane, key)) });
    lane.writer.settled(key, error);
  }
}
