import type { Policy } from '../../model/policy.ts';
import type { ClusterStanding, Standing } from '../../model/standing.ts';
import type { Cancel } from '../../model/time.ts';
import { type PollResult, pollWaitMs, staleWaitMs, standingFromPoll } from './belief.ts';
import {
  type Fact,
  type FactTable,
  type Feed,
  type FeedOrigin,
  NOT_ADVERTISED,
  NOT_HEARD,
  sameClusterStanding,
} from './facts.ts';
import type { FleetPorts } from './ports.ts';
import { Silence } from './silence.ts';
import { type Hearing, isSilent } from './verdict.ts';
import { restored } from './version-1.ts';

/** Judging a host may start its probes, so a sweep of many yields to the event loop. */
const SWEEP_SLICE = 500;

type LedgerEntry = {
  /** The last that was heard. */
  told: ClusterStanding;
  /** The same, after the rules for a silent peer. */
  shown: ClusterStanding;
  silence?: Silence;
  /** Since when the peer has said, without a break, something that `told` does not yet follow. */
  disputedSince?: number;
};

export type LedgerOptions = Pick<FleetPorts, 'clock' | 'prober'> & {
  readonly tag: string;
  readonly followed: ReadonlyMap<string, Policy>;
  readonly timeoutMs: number;
  /** Whether the peer has ever had an address. */
  located(): boolean;
  /** Nothing expires before this time. */
  sparedUntil(): number;
  askAgain(host: string): void;
  onChange(host: string): void;
};

/** What we believe of one peer, for each host that it holds or that we follow. */
export class Ledger {
  readonly #options: LedgerOptions;
  readonly #entries = new Map<string, LedgerEntry>();
  /** Silent hosts whose verdict may yet change with time. */
  readonly #waiting = new Map<string, Silence>();
  /** When to read again each host whose stale Standing is not yet believed. */
  readonly #deferred = new Map<string, number>();
  #feed: Feed | undefined;
  /** What holds for a host that the peer has not spoken of. */
  #unmentioned: ClusterStanding;
  /** Most hosts of a batch are alike, and share it. The `fleet` benchmark needs that. */
  #lastTold: ClusterStanding;
  #hearing: Hearing = { state: 'pending', forHosts: 'pending' };
  #heardAt = 0;
  #cancelSweep: Cancel | undefined;

  /** What polling has shown, for a relay to pass on. */
  readonly polled: FactTable;

  constructor(options: LedgerOptions) {
    this.#options = options;
    this.#unmentioned = this.#lastTold = { tag: options.tag, standing: NOT_HEARD, heard: 'pending' };
    const entries = this.#entries;
    this.polled = {
      complete: false,
      facts: {
        get size() {
          return entries.size;
        },
        keys: () => entries.keys(),
        get: (host) => firstHand(entries.get(host)),
      },
    };
  }

  get hearing(): Hearing {
    return this.#hearing;
  }

  get(host: string): ClusterStanding {
    const shown = this.#entries.get(host)?.shown;
    if (shown || !isSilent(this.#hearing)) return shown ?? this.#unmentioned;
    const { tag, standing } = this.#unmentioned;
    return { tag, standing, heard: this.#hearing.forHosts === 'expired' ? 'expired' : 'held' };
  }

  /** Hosts that the peer holds and that we do not follow. */
  *unfollowed(): Iterable<string> {
    for (const [host, { told }] of this.#entries) if (told.policy && !this.#options.followed.has(host)) yield host;
  }

  countHosts(): number {
    let count = 0;
    for (const { told } of this.#entries.values()) if (told.policy || told.standing.addresses.length > 0) count++;
    return count;
  }

  /** To be called after each change to the followed hosts. */
  follow(host: string, remembered: readonly string[] | undefined): void {
    const { followed, clock } = this.#options;
    if (!followed.has(host) && !this.#entries.has(host)) return;
    const entry = this.#entry(host);
    if (remembered?.length && entry.told.standing === NOT_HEARD) {
      const standing = { eligible: true, reason: 'Healthy', addresses: remembered } as const;
      entry.told = { ...entry.told, standing, heard: 'held' };
      entry.silence?.end();
      entry.silence = new Silence(host, clock.now());
    }
    if (this.#feed) this.read(host);
    else this.#show(host, entry);
  }

  /** A link's or a relay's table replaces all that was known. Polls come one by one, through `takePoll`. */
  adopt(source: Feed | undefined): void {
    this.#feed = source?.origin.heard === 'poll' ? undefined : source;
    if (!source) return;
    const { tag } = this.#options;
    const { origin, table } = source;
    this.#unmentioned = table.complete
      ? { tag, standing: NOT_ADVERTISED, ...origin }
      : { tag, standing: NOT_HEARD, heard: 'pending' };
    if (!this.#feed) return;
    for (const host of this.#entries.keys()) if (!table.facts.get(host)) this.read(host);
    for (const host of table.facts.keys()) this.read(host);
  }

  /** Takes one host anew from the adopted table. */
  read(host: string): void {
    if (!this.#feed) return;
    const { origin, table, reduces } = this.#feed;
    const { complete, facts } = table;
    const fact: Fact = facts.get(host) ?? (complete ? { standing: NOT_ADVERTISED } : {});
    const entry = this.#entry(host);
    const said = reduces ? restored(fact.policy, entry.told.policy) : fact.policy;
    const policy = complete ? said : (said ?? entry.told.policy);
    if (fact.standing?.stale) {
      const { stale: _, ...standing } = fact.standing;
      const waitMs = staleWaitMs(entry.told.standing, standing, this.#options.timeoutMs);
      const dueAt = this.#hear(entry, standing, policy, origin, waitMs);
      if (Number.isFinite(dueAt)) this.#deferred.set(host, dueAt);
    } else if (fact.standing) this.#hear(entry, fact.standing, policy, origin, 0);
    else {
      const { told } = entry;
      // A host that is new to us and already withheld was not "not advertised": it has never been heard.
      const standing = told.standing === NOT_ADVERTISED ? NOT_HEARD : told.standing;
      entry.told = { ...told, standing, policy };
      this.#silence(host, entry).withhold();
    }
    if (fact.holds !== entry.told.holds) entry.told = { ...entry.told, holds: fact.holds };
    this.#show(host, entry);
  }

  /** Returns whether to ask again soon. */
  takePoll(host: string, result: PollResult): boolean {
    const { followed, clock, timeoutMs } = this.#options;
    const entry = this.#entry(host);
    const standing = standingFromPoll(result, entry.told.standing, entry.silence?.attempts ?? 0);
    const rejected = result.A.type === 'rejected' || result.AAAA.type === 'rejected';
    let again = true;
    if (standing) {
      const waitMs = pollWaitMs(entry.told.standing, standing, followed.get(host)?.probe);
      // The Policy stays: a host that only this peer holds must not vanish because the link is down.
      const dueAt = this.#hear(entry, standing, entry.told.policy, { heard: 'poll' }, waitMs);
      // Repeats sample more replicas, but are outside the cap on polls, so they fill only the end of a long wait.
      again = dueAt - clock.now() <= timeoutMs || result.A.type === 'unanswered';
    } else if (rejected) again = this.#silence(host, entry).reject(clock.now(), this.#hearing);
    else this.#silence(host, entry).lose();
    this.#show(host, entry);
    return again;
  }

  /**
   * When the whole peer falls silent so does each host, and each stays so until it is itself heard again. While it is
   * only quiet, that concerns just the hosts with a probe to start.
   */
  setHearing(hearing: Hearing, heardAt: number): void {
    const fellSilent = isSilent(hearing) && !isSilent(this.#hearing);
    const fellQuiet = hearing.forHosts === 'quiet' && this.#hearing.forHosts !== 'quiet';
    this.#hearing = hearing;
    this.#heardAt = heardAt;
    if (!fellQuiet && !fellSilent) return;
    for (const [host, entry] of this.#entries) {
      if (fellQuiet && !this.#options.followed.get(host)?.probe) continue;
      const silence = this.#silence(host, entry);
      if (entry.told.heard !== 'held') silence.since = Math.min(silence.since, heardAt);
      this.#waiting.set(host, silence);
    }
  }

  /** Applies the passing of time. */
  sweep(): void {
    for (const [host, dueAt] of this.#deferred) {
      if (dueAt > this.#options.clock.now()) continue;
      this.#deferred.delete(host);
      this.read(host);
    }
    if (!this.#cancelSweep && this.#waiting.size > 0) this.#sweepSlice(this.#waiting.entries());
  }

  /** Returns the hosts of which something was known. */
  close(): string[] {
    this.#cancelSweep?.();
    for (const { silence } of this.#entries.values()) silence?.end();
    return [...this.#entries.keys()];
  }

  #sweepSlice(waiting: Iterator<[string, Silence]>): void {
    const { clock } = this.#options;
    const now = clock.now();
    this.#cancelSweep = undefined;
    for (let judged = 0; judged < SWEEP_SLICE; ) {
      const { done, value } = waiting.next();
      if (done) return;
      if (!value[1].isDue(now, this.#hearing)) continue;
      this.#review(value[0]);
      judged++;
    }
    this.#cancelSweep = clock.after(0, () => this.#sweepSlice(waiting));
  }

  readonly #review = (host: string): void => {
    const entry = this.#entries.get(host);
    if (entry) this.#show(host, entry);
  };

  #entry(host: string): LedgerEntry {
    let entry = this.#entries.get(host);
    if (!entry) {
      const silence = isSilent(this.#hearing) ? new Silence(host, this.#heardAt) : undefined;
      entry = { told: this.#unmentioned, shown: this.get(host), silence };
      this.#entries.set(host, entry);
    }
    return entry;
  }

  /** Keeps the last Standing until the peer has disputed it for `waitMs`. Returns when that will be, or Infinity. */
  #hear(entry: LedgerEntry, said: Standing, policy: Policy | undefined, origin: FeedOrigin, waitMs: number): number {
    const { tag, clock } = this.#options;
    const since = entry.disputedSince ?? clock.now();
    const due = waitMs === 0 || since + waitMs <= clock.now();
    const { standing, holds } = entry.told;
    const told = { tag, standing: due ? said : standing, heard: origin.heard, via: origin.via, policy };
    const whole = holds ? { ...told, holds } : told;
    if (whole.standing !== this.#lastTold.standing || !sameClusterStanding(whole, this.#lastTold))
      this.#lastTold = whole;
    if (!sameClusterStanding(this.#lastTold, entry.told)) entry.told = this.#lastTold;
    entry.disputedSince = due ? undefined : since;
    endSilence(entry);
    return due ? Infinity : since + waitMs;
  }

  #silence(host: string, entry: LedgerEntry): Silence {
    entry.silence ??= new Silence(host, this.#options.clock.now());
    return entry.silence;
  }

  #show(host: string, entry: LedgerEntry): void {
    const { followed, clock, timeoutMs, prober, askAgain, onChange } = this.#options;
    const peer = this.#hearing;
    if (peer.forHosts === 'up' && entry.silence?.groundless && entry.told.heard !== 'held') endSilence(entry);
    const { told, silence, shown: before } = entry;
    const policy = followed.get(host);
    const shown = silence
      ? silence.judge(told, policy, {
          now: clock.now(),
          peer,
          located: this.#options.located(),
          timeoutMs: Math.max(timeoutMs, this.#options.sparedUntil() - silence.since),
          prober,
          onProbeChange: this.#review,
          askAgain,
        })
      : told;
    const wanted = policy !== undefined || told.policy !== undefined;
    if (!wanted) this.#entries.delete(host);
    if (wanted && silence && !silence.final) this.#waiting.set(host, silence);
    else this.#waiting.delete(host);
    if (sameClusterStanding(shown, before)) return;
    entry.shown = shown;
    onChange(host);
  }
}

function endSilence(entry: LedgerEntry): void {
  entry.silence?.end();
  entry.silence = undefined;
}

function firstHand(entry: LedgerEntry | undefined): Fact | undefined {
  if (!entry) return undefined;
  const { policy, standing, heard } = entry.told;
  return (entry.silence?.believed ?? true) && (heard === 'poll' || heard === 'link')
    ? { policy, standing }
    : { policy };
}
