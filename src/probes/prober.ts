import { createHash } from 'node:crypto';
import { type Damped, damp, isFalling } from '../core/health/damping.ts';
import { addressGuard } from '../core/health/guard.ts';
import type { ProbeResult, Prober, ProbeTarget, Watch } from '../model/ports.ts';
import { hasLostHeaders, isReleasedProbe } from '../model/probe.ts';
import type { Cancel, Clock } from '../model/time.ts';
import { Turns } from '../model/turns.ts';
import type { ProbeCheck } from './check.ts';
import { Shares } from './shares.ts';

const MAX_PROBE_TARGETS = 50_000;
/** Started in one turn of the event loop, so that replies are read before more requests go out. */
const BURST = 16;
const LOST_HEADERS = 'its headers are not stored, and could not be read from the route after a restart';

type ProberOptions = {
  readonly check: ProbeCheck;
  readonly allowCidrs: readonly string[];
  readonly concurrency: number;
  readonly clock: Clock;
  readonly random: () => number;
  readonly signal: AbortSignal;
};

/** Targets by state, then counters: probes sent, and those that left more than one interval after their time. */
export type ProbeStats = Record<ProbeResult['state'] | 'sent' | 'late', number>;

type Probing = {
  readonly target: ProbeTarget;
  /** Whose shares it uses: the first to watch it. Silent peers' addresses have one owner between them. */
  readonly owner: string;
  readonly watchers: Set<{ readonly onChange: () => void }>;
  damped: Damped;
  dueAt: number;
  cancel?: Cancel;
};

/** Probes each distinct target on its own interval, however many watch it. */
export class ProbeScheduler implements Prober {
  readonly #options: ProberOptions;
  readonly #guard: ReturnType<typeof addressGuard>;
  readonly #entries = new Map<string, Probing>();
  /** First probes decide readiness and a silent peer's fate, so they do not queue behind routine ones: the two alternate. */
  readonly #first = new Turns<Probing>();
  readonly #routine = new Turns<Probing>();
  readonly #counts = { sent: 0, late: 0, refused: 0 };
  readonly #targets = new Shares(MAX_PROBE_TARGETS);
  readonly #slots: Shares;
  /** Shared by all the targets past their owner's share. The `namespaces` benchmark needs that. */
  readonly #overShare = this.#refused(`its share of the ${MAX_PROBE_TARGETS} targets is used up`);
  #firstIsNext = true;
  #pumping = false;

  constructor(options: ProberOptions) {
    this.#options = options;
    this.#slots = new Shares(options.concurrency);
    this.#guard = addressGuard(options.allowCidrs);
    options.signal.addEventListener('abort', () => {
      for (const key of this.#entries.keys()) this.#drop(key);
    });
  }

  watch(target: ProbeTarget, onChange: () => void): Watch<ProbeResult> {
    const { owner = '' } = target;
    const key = keyOf(target);
    const full = !this.#entries.has(key) && !this.#targets.hasRoomFor(owner);
    const refusal = this.#guard(target) ?? (hasLostHeaders(target.probe) ? LOST_HEADERS : undefined);
    if (refusal || full) {
      this.#counts.refused++;
      return refusal ? this.#refused(refusal) : this.#overShare;
    }
    const entry = this.#entries.get(key) ?? this.#add(key, target, owner);
    const watcher = { onChange };
    entry.watchers.add(watcher);
    return {
      current: () => entry.damped.result,
      stop: () => {
        if (entry.watchers.delete(watcher) && entry.watchers.size === 0) this.#drop(key);
      },
    };
  }

  stats(): ProbeStats {
    const stats = { passing: 0, failing: 0, pending: 0, ...this.#counts };
    for (const { damped } of this.#entries.values()) stats[damped.result.state]++;
    return stats;
  }

  #refused(detail: string): Watch<ProbeResult> {
    const result = { state: 'refused', detail } as const;
    return { current: () => result, stop: () => void this.#counts.refused-- };
  }

  #add(key: string, target: ProbeTarget, owner: string): Probing {
    const damped: Damped = { result: { state: 'pending' }, streak: 0 };
    const entry: Probing = { target, owner, watchers: new Set(), damped, dueAt: this.#options.clock.now() };
    this.#entries.set(key, entry);
    this.#targets.take(owner);
    this.#first.add(owner, entry);
    this.#pump();
    return entry;
  }

  #drop(key: string): void {
    const entry = this.#entries.get(key);
    if (!entry) return;
    entry.cancel?.();
    entry.watchers.clear();
    this.#first.delete(entry.owner, entry);
    this.#routine.delete(entry.owner, entry);
    this.#targets.release(entry.owner);
    this.#entries.delete(key);
  }

  #pump(): void {
    const { clock, signal } = this.#options;
    if (this.#pumping || this.#slots.isFull || signal.aborted) return;
    this.#pumping = true;
    clock.after(0, () => {
      this.#pumping = false;
      for (let started = 0; started < BURST; started++) {
        const entry = this.#next();
        if (!entry) return;
        void this.#send(entry);
      }
      this.#pump();
    });
  }

  #next(): Probing | undefined {
    const mayGo = (owner: string) => this.#slots.hasRoomFor(owner);
    for (const queue of this.#firstIsNext ? [this.#first, this.#routine] : [this.#routine, this.#first]) {
      const entry = queue.next(mayGo);
      if (!entry) continue;
      this.#firstIsNext = queue === this.#routine;
      return entry;
    }
    return undefined;
  }

  async #send(entry: Probing): Promise<void> {
    const { check, clock, random } = this.#options;
    const intervalMs = entry.target.probe.intervalSeconds * 1000;
    const first = entry.damped.result.state === 'pending';
    const sentAt = clock.now();
    this.#counts.sent++;
    if (!first && sentAt - entry.dueAt > intervalMs) this.#counts.late++;
    this.#slots.take(entry.owner);
    const outcome = await check(entry.target);
    this.#slots.release(entry.owner);
    this.#pump();
    if (entry.watchers.size === 0) return;

    const before = entry.damped.result;
    const { probe, presumedUp } = entry.target;
    if (outcome) entry.damped = damp(entry.damped, outcome, probe, presumedUp);
    if (outcome && presumedUp && isFalling(entry.damped)) {
      this.#first.add(entry.owner, entry);
      this.#pump();
      return;
    }
    // Targets that began together are spread over the interval once, and then keep their places.
    entry.dueAt = first ? sentAt + intervalMs * (0.5 + random()) : Math.max(entry.dueAt + intervalMs, sentAt);
    entry.cancel = clock.after(entry.dueAt - clock.now(), () => {
      this.#routine.add(entry.owner, entry);
      this.#pump();
    });
    if (entry.damped.result !== before) for (const { onChange } of [...entry.watchers]) onChange();
  }
}

/** Targets that send the same bytes and are judged alike share their probes. */
function keyOf({ address, host, presumedUp, probe }: ProbeTarget): string {
  const { protocol, port, intervalSeconds, timeoutSeconds, fall, rise, path } = probe;
  const name = protocol === 'tcp' ? '' : host;
  const key = [address, name, !presumedUp, protocol, port, intervalSeconds, timeoutSeconds, fall, rise, path].join(' ');
  // The options can be kilobytes, for each of thousands of targets.
  return isReleasedProbe(probe) ? key : `${key} ${createHash('sha256').update(JSON.stringify(probe)).digest('base64')}`;
}
