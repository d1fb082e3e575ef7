import { formatHostPort } from '../../model/addresses.ts';
import type { Policy } from '../../model/policy.ts';
import { NEVER_LINKED } from '../../model/standing.ts';
import type { Clock } from '../../model/time.ts';
import type { PeerError, PeerStatus } from '../status.ts';
import type { PollResult } from './belief.ts';
import { Doubt } from './doubt.ts';
import { type FactTable, type Feed, type FeedOrigin, sameStanding } from './facts.ts';
import { Knocker } from './knocker.ts';
import { Ledger } from './ledger.ts';
import { Link } from './link.ts';
import { Poller } from './poller.ts';
import type { FleetPorts } from './ports.ts';
import type { Sighting } from './protocol.ts';
import { RelayChooser } from './relay-chooser.ts';
import { TIMING } from './timing.ts';
import { hearingOf, isSilent } from './verdict.ts';

/** What all peers share. Its `clock` stands still while this process does. */
export type PeerContext = FleetPorts & {
  readonly followed: ReadonlyMap<string, Policy>;
  readonly peers: ReadonlyMap<string, Peer>;
  readonly wallClock: Clock;
  onStandingChange(host: string): void;
  /** A host changed in the peer's `firstHand` table. */
  onFactChange(tag: string, host: string): void;
  onFirstHandChange(tag: string): void;
  /** Its `linkVersion` or `reduced` has changed. */
  onVersionChange(): void;
  onReviewed(): void;
};

/** One other cluster. One source at a time feeds its ledger: the link, else polling, else a relay. */
export class Peer {
  readonly tag: string;
  /** A witness is linked, and relays. It is never polled, and no host is followed there. */
  readonly isWitness: boolean;
  readonly ledger: Ledger;
  readonly link: Link | undefined;
  readonly doubt: Doubt | undefined;
  /** That of its last link, so a link that reconnects changes nothing. NEVER_LINKED if it has long been heard without. */
  linkVersion: number | undefined;
  /** Whether its Policies last came by a way that may have left out what is new in version 2. */
  reduced = false;
  #firstHeardAt = Number.POSITIVE_INFINITY;
  readonly #context: PeerContext;
  readonly #relay: RelayChooser;
  readonly #knocker: Knocker | undefined;
  #poller: Poller | undefined;
  #source: Feed | undefined;
  /** The last source's, which still stands between two connections. */
  #origin: FeedOrigin | undefined;
  /** When it was last heard first-hand, by any peer, and on the link. Each starts as the time we began to listen. */
  #heardAt: number;
  #aliveAt: number;
  #linkedAt: number;
  /** How long we have been unable to ask, by a fault of our own. The ledger's time leaves it out. */
  #unableMs = 0;
  #reviewedAt: number;
  /** Whether it has ever had an address. */
  #located = false;
  #wallHeardAt: number | undefined;
  #wallAliveAt: number | undefined;

  constructor(tag: string, context: PeerContext) {
    const { clock, dial, settings, peers } = context;
    this.tag = tag;
    this.isWitness = context.witnessTags?.includes(tag) ?? false;
    this.#context = context;
    this.#heardAt = this.#aliveAt = this.#linkedAt = this.#reviewedAt = clock.now();
    this.#relay = new RelayChooser(tag, peers, settings.link?.required ?? false);
    this.ledger = new Ledger({
      ...context,
      followed: this.isWitness ? new Map() : context.followed,
      tag,
      timeoutMs: settings.timeoutSeconds * 1000,
      located: () => this.#located,
      clock: { now: () => clock.now() - this.#unableMs, after: (ms, callback) => clock.after(ms, callback) },
      sparedUntil: () => this.#sparedUntil() - this.#unableMs,
      askAgain: (host) => this.#poller?.repeat(host),
      onChange: (host) => {
        context.onStandingChange(host);
        if (this.#source?.origin.heard === 'poll') context.onFactChange(tag, host);
      },
    });
    this.link =
      dial &&
      new Link({
        ...context,
        tag,
        dial,
        onHeard: () => {
          this.#linkedAt = clock.now();
          this.#heard('link');
        },
        onUpdate: (about) => peers.get(about)?.review(),
        onChange(about, table, host) {
          const peer = peers.get(about);
          if (peer) peer.#tableChanged(table, host);
        },
      });
    this.doubt = this.link && new Doubt(this.link, clock.now());
    if (settings.link?.fastFailover && !this.isWitness) {
      const wanted = () => this.link?.version !== undefined && !isSilent(this.ledger.hearing);
      const addresses = () => (wanted() ? context.addressesOf(tag).dns : []);
      this.#knocker = new Knocker({ ...context, addresses, onOverdue: () => this.tick() });
    }
  }

  /** What we may pass on to others. A relay is one hop only. */
  get firstHand(): FactTable | undefined {
    return this.#source?.origin.heard === 'relay' ? undefined : this.#source?.table;
  }

  get sighting(): Sighting | undefined {
    if (!this.firstHand || this.#wallHeardAt === undefined) return undefined;
    // By the wall clock: after a pause of ours, what we heard before it is old.
    const agoMs = Math.round(this.#context.wallClock.now() - this.#wallHeardAt);
    return { tag: this.tag, agoMs, linked: this.firstHand.complete };
  }

  /** Whether waiting longer would teach us nothing more. */
  get settled(): boolean {
    if (this.#source?.origin.heard !== 'poll') return this.#source !== undefined;
    // Polling cannot name the hosts that only the peer holds, so the link must have failed while the peer was up.
    return this.#poller?.settled === true && (this.link?.failedSince(this.#poller.answeringSince) ?? true);
  }

  /** Whether it is heard, but by version 1 or for some time now without a link. */
  get lacksVersion2(): boolean {
    if (!this.#source) return false;
    if (this.#source.origin.heard === 'link') return this.link?.version === 1;
    return !this.link || this.#context.clock.now() - this.#linkedAt >= TIMING.firstLinkMs;
  }

  follow(host: string, remembered: readonly string[] | undefined): void {
    this.ledger.follow(host, remembered);
    if (this.#context.followed.has(host)) this.#poller?.add(host);
    else this.#poller?.delete(host);
  }

  tick(): void {
    this.link?.tick();
    this.review();
    this.ledger.sweep();
  }

  /** Chooses the source, and starts or stops the means to the next best. */
  review(): void {
    const { clock, wallClock } = this.#context;
    const now = clock.now();
    const linked = this.link?.tableOf(this.tag);
    if (!this.#located) this.#locate(now);
    this.#keepPolling(!linked && !this.isWitness, now);
    this.#discountOwnFault(now);
    const polled = this.#poller?.answering ? this.ledger.polled : undefined;
    const { sightedAt, relayed } = this.#relay.review(now, this.#heardAt);
    if (sightedAt > this.#aliveAt) {
      this.#aliveAt = sightedAt;
      this.#wallAliveAt = wallClock.now() - (now - sightedAt);
    }
    this.#judge(now);
    if (linked) this.#feedFrom({ origin: { heard: 'link' }, table: linked });
    else if (polled) this.#feedFrom({ origin: { heard: 'poll' }, table: polled });
    else this.#feedFrom(relayed);
    this.#reviewVersion(now);
    this.doubt?.review(now, this.#source?.table.complete);
    this.#context.onReviewed();
  }

  /** All of the status that is cheap to work out. */
  condition(): Pick<PeerStatus, 'state' | 'transport' | 'via' | 'error'> {
    const { state } = this.ledger.hearing;
    const origin = state === 'up' ? this.#origin : undefined;
    return { state, transport: origin?.heard ?? 'none', via: origin?.via, error: this.#error() };
  }

  status(): PeerStatus {
    const { dns, link } = this.#context.addressesOf(this.tag);
    return {
      tag: this.tag,
      witness: this.isWitness || undefined,
      ...this.condition(),
      addresses: this.isWitness ? [] : dns.map(formatHostPort),
      linkAddresses: link.map(formatHostPort),
      linkVersion: this.link?.version,
      lastHeardAt: this.#wallAliveAt && Math.round(this.#wallAliveAt),
      hosts: this.ledger.countHosts(),
    };
  }

  /** Returns the hosts of which something was known. */
  close(): string[] {
    this.link?.close();
    this.#knocker?.stop();
    this.#poller?.stop();
    this.#relay.release();
    return this.ledger.close();
  }

  #heard(how: 'link' | 'poll'): void {
    this.#heardAt = this.#aliveAt = this.#context.clock.now();
    this.#wallHeardAt = this.#wallAliveAt = this.#context.wallClock.now();
    if (this.#source?.origin.heard !== how) this.review();
  }

  /** A peer that we had no way to ask gets its full timeout from its first address on. */
  #locate(now: number): void {
    const { dns, link } = this.#context.addressesOf(this.tag);
    this.#located = dns.length + link.length > 0;
    if (this.#located && this.#wallAliveAt === undefined) this.#aliveAt = now;
  }

  /** Time in which we could open no socket to the peer is not its silence. */
  #discountOwnFault(now: number): void {
    const passedMs = now - this.#reviewedAt;
    this.#reviewedAt = now;
    const streaming = this.#source !== undefined && this.#source.origin.heard !== 'poll';
    if (streaming || !(this.#polling?.unable ?? this.link?.error?.ours)) return;
    this.#unableMs += passedMs;
    this.#aliveAt = Math.min(now, this.#aliveAt + passedMs);
  }

  #reviewVersion(now: number): void {
    const source = this.#source;
    if (source) this.#firstHeardAt = Math.min(this.#firstHeardAt, now);
    const unlinked = now - this.#firstHeardAt >= (this.link ? TIMING.firstLinkMs : 0);
    const linkVersion = this.link?.version ?? (unlinked ? NEVER_LINKED : undefined);
    const reduced =
      source && source.origin.heard !== 'poll' ? source.reduces === true && linkVersion !== 1 : this.reduced;
    if (linkVersion === this.linkVersion && reduced === this.reduced) return;
    this.linkVersion = linkVersion;
    this.reduced = reduced;
    this.#context.onVersionChange();
  }

  #judge(now: number): void {
    const hearing = hearingOf({
      last: this.ledger.hearing.state,
      silentMs: now - this.#aliveAt,
      goneMs: this.#knocker?.goneMs(this.#aliveAt),
      timeoutMs: Math.max(this.#context.settings.timeoutSeconds * 1000, this.#sparedUntil() - this.#aliveAt),
      everHeard: this.#wallAliveAt !== undefined,
      relayed: this.#origin?.heard === 'relay',
      misses: this.#polling?.misses,
      replying: this.#poller?.replying ?? false,
      starting: this.link?.starting ?? false,
    });
    this.ledger.setHearing(hearing, this.#aliveAt - this.#unableMs);
  }

  /** The poller, while it has an address to ask. */
  get #polling(): Poller | undefined {
    return this.#context.addressesOf(this.tag).dns.length > 0 ? this.#poller : undefined;
  }

  /** A restart must move no traffic, and that of a large cluster's only replica can outlast the timeout. */
  #sparedUntil(): number {
    const timeoutMs = this.#context.settings.timeoutSeconds * 1000;
    const startingAt = this.link?.startingAt ?? Number.NEGATIVE_INFINITY;
    const restartedBy = Math.min(startingAt + timeoutMs, this.#linkedAt + TIMING.startingTimeouts * timeoutMs);
    return Math.max(restartedBy, this.#lostWithRelayAt() + timeoutMs);
  }

  /** A relay's word is always a little old. Peers that were lost in one stroke must still expire together. */
  #lostWithRelayAt(): number {
    const via = this.#origin?.via;
    const relay = via === undefined ? undefined : this.#context.peers.get(via);
    return relay && relay.#aliveAt - this.#aliveAt <= TIMING.silentMs ? relay.#aliveAt : Number.NEGATIVE_INFINITY;
  }

  #feedFrom(source: Feed | undefined): void {
    if (source?.table === this.#source?.table) return;
    const passedOn = this.firstHand;
    this.#source = source;
    this.#origin = source?.origin ?? this.#origin;
    this.ledger.adopt(source);
    if (this.firstHand !== passedOn) this.#context.onFirstHandChange(this.tag);
  }

  #tableChanged(table: FactTable, host: string): void {
    if (table !== this.#source?.table) return;
    this.ledger.read(host);
    if (this.firstHand) this.#context.onFactChange(this.tag, host);
  }

  #keepPolling(unlinked: boolean, now: number): void {
    const { settings, followed } = this.#context;
    if (!unlinked) {
      this.#poller?.stop();
      this.#poller = undefined;
      return;
    }
    // A first dial, or a second after a replica has gone, gets a moment to succeed.
    const reason = this.link?.error?.reason ?? 'LinkLost';
    const redialling = this.link && reason === 'LinkLost' && now - this.#linkedAt < TIMING.quietMs;
    if (this.#poller || redialling || settings.link?.required) return;
    const options = {
      ...this.#context,
      tag: this.tag,
      link: this.link,
      onHeard: () => this.#heard('poll'),
      onResult: (host: string, result: PollResult) => this.#takePoll(host, result),
    };
    this.#poller = new Poller(options, followed.keys());
  }

  #takePoll(host: string, result: PollResult): boolean {
    // Polls that fail say nothing against what a relay tells.
    if (this.#source?.origin.heard === 'relay') return false;
    const { facts } = this.ledger.polled;
    const before = facts.get(host)?.standing;
    // With no replies at all, the silence is the whole peer's, and is judged as such.
    const again = (this.#source !== undefined || this.#poller?.replying === true) && this.ledger.takePoll(host, result);
    if (!sameStanding(before, facts.get(host)?.standing)) this.#context.onFactChange(this.tag, host);
    return again;
  }

  #error(): PeerError | undefined {
    const { dns, link, problem } = this.#context.addressesOf(this.tag);
    if (this.#source?.origin.heard === 'link') return undefined;
    if (problem !== undefined && (this.link ? link : dns).length === 0) {
      return { reason: 'PeerAddressUnknown', message: problem };
    }
    const linkError = this.link?.error;
    const vague = linkError === undefined || linkError.reason === 'LinkUnreachable';
    return vague ? (this.#poller?.error ?? linkError) : linkError;
  }
}
