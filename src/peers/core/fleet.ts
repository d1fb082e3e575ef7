import { sameJson, sortedUnique } from '../../model/collections.ts';
import type { Policy } from '../../model/policy.ts';
import type { PeerFeed, PeerView } from '../../model/ports.ts';
import type { ClusterStanding, Report } from '../../model/standing.ts';
import type { Cancel } from '../../model/time.ts';
import type { PeerStatus } from '../status.ts';
import { MajorityContact } from './contact.ts';
import { type FactTable, samePolicy, sameStanding } from './facts.ts';
import { journalIn } from './journal.ts';
import { Peer, type PeerContext } from './peer.ts';
import type { Channel, ChannelHandler, FleetPorts } from './ports.ts';
import { encode, PROTOCOL_VERSION } from './protocol.ts';
import { Quorum } from './quorum.ts';
import { Subscriber } from './subscriber.ts';
import { AwakeClock, TIMING } from './timing.ts';
import { needsVersion2, reduced, restored } from './version-1.ts';

type FleetOptions = FleetPorts & {
  /** Called when `unsure()` changes. It starts as false, with no peers. */
  onUnsure?(unsure: boolean): void;
};

/** All that one replica knows of the other clusters and tells them. It does no I/O of its own. */
export class Fleet implements PeerView, PeerFeed {
  readonly quorum: Quorum;
  readonly #context: PeerContext & FleetOptions;
  readonly #clock: AwakeClock;
  readonly #contact: MajorityContact;
  readonly #note: (peer: Peer) => void;
  readonly #reports = new Map<string, Report>();
  readonly #followed = new Map<string, Policy>();
  /** Sorted by tag. */
  readonly #peers = new Map<string, Peer>();
  /** The peers that are no witnesses. Only they have Standings. */
  #clusters: readonly Peer[] = [];
  readonly #subscribers = new Set<Subscriber>();
  readonly #listeners: ((host: string) => void)[] = [];
  /** Our Reports, once they are complete. */
  #ownTable: FactTable | undefined;
  /** Whether any peer is, or is heard through, one that may be older. */
  #mixed = false;
  #unsure = false;
  #ticks = 0;
  #cancelTick: Cancel;
  #closed = false;

  constructor(options: FleetOptions) {
    this.#clock = new AwakeClock(options.clock);
    this.#contact = new MajorityContact(options.ownTag, this.#clock, options.clock);
    this.#note = journalIn(options.log);
    this.#context = {
      ...options,
      clock: this.#clock,
      wallClock: options.clock,
      followed: this.#followed,
      peers: this.#peers,
      onStandingChange: (host) => {
        for (const listener of this.#listeners) listener(host);
      },
      onFactChange: (tag, host) => {
        for (const subscriber of this.#subscribers) subscriber.outbox.changed(tag, host);
      },
      onVersionChange: () => this.#reviewVersions(),
      onReviewed: () => this.#reviewUnsure(),
      onFirstHandChange: (tag) => {
        for (const subscriber of this.#subscribers) subscriber.tableReplaced(tag);
      },
    };
    // By the real clock: a lease runs on while this process stands still.
    this.quorum = new Quorum({
      ...options,
      mayAsk: (tag) => (this.#peers.get(tag)?.link?.version ?? 1) > 1,
      onChange: this.#context.onStandingChange,
    });
    for (const exchange of [options.orders, options.records]) {
      exchange?.onChange(() => {
        for (const subscriber of this.#subscribers) subscriber.outbox.roundDue();
      });
    }
    this.#cancelTick = this.#clock.after(TIMING.tickMs, () => this.#tick());
  }

  get linked(): boolean {
    return this.#context.dial !== undefined;
  }

  majoritySince(): number | undefined {
    return this.#contact.since;
  }

  setTags(tags: readonly string[]): void {
    if (this.#closed) return;
    const before = new Map(this.#peers);
    const wanted = sortedUnique([...tags, ...(this.#context.witnessTags ?? [])]).filter(
      (tag) => tag !== this.#context.ownTag,
    );
    const added = wanted.filter((tag) => !before.has(tag));
    const removed = [...before.values()].filter(({ tag }) => !wanted.includes(tag));
    if (added.length + removed.length === 0) return;
    this.#peers.clear();
    for (const tag of wanted) this.#peers.set(tag, before.get(tag) ?? new Peer(tag, this.#context));
    this.#clusters = [...this.#peers.values()].filter((peer) => !peer.isWitness);
    const touched = new Set([...this.#followed.keys(), ...removed.flatMap((peer) => peer.close())]);
    for (const { tag } of removed) {
      this.#context.onFirstHandChange(tag);
      this.#context.orders?.forget(tag);
      this.#context.records?.setPeer(tag, new Map(), []);
    }
    for (const tag of added) {
      const cluster = this.#clusters.find((peer) => peer.tag === tag);
      for (const host of this.#followed.keys()) cluster?.follow(host, undefined);
      this.addressesChanged(tag);
    }
    for (const host of touched) this.#context.onStandingChange(host);
    this.#reviewUnsure();
  }

  /** Tries a peer's new addresses without waiting for the next tick. */
  addressesChanged(tag: string): void {
    if (!this.#closed) this.#peers.get(tag)?.tick();
  }

  standings(host: string): readonly ClusterStanding[] {
    const standings: ClusterStanding[] = [];
    for (const { ledger } of this.#clusters) standings.push(ledger.get(host));
    return this.#mixed && this.#isNew(host) ? standings.map((one) => this.#amongOlder(host, one)) : standings;
  }

  subscribe(listener: (host: string) => void): void {
    this.#listeners.push(listener);
  }

  settled(): boolean {
    return this.#ownTable !== undefined && this.#clusters.every((peer) => peer.settled);
  }

  /** Whether a name that we do not know may be a peer's host all the same, so that NXDOMAIN would be a guess. */
  unsure(): boolean {
    return this.#unsure;
  }

  /** Hosts that a peer holds and that we do not follow yet. */
  *unfollowed(): Iterable<string> {
    for (const { ledger } of this.#clusters) yield* ledger.unfollowed();
  }

  announce(host: string, report: Report | undefined): void {
    const before = this.#reports.get(host);
    const isSame = samePolicy(before?.policy, report?.policy) && sameStanding(before?.standing, report?.standing);
    if (isSame && sameJson(before?.holds, report?.holds)) return;
    if (report) this.#reports.set(host, report);
    else this.#reports.delete(host);
    this.#context.onFactChange(this.#context.ownTag, host);
    if (this.#mixed && !before !== !report && this.#isNew(host)) this.#context.onStandingChange(host);
  }

  follow(host: string, policy: Policy | undefined, remembered?: Readonly<Record<string, readonly string[]>>): void {
    if (this.#closed || (!remembered && policy === this.#followed.get(host))) return;
    if (policy) this.#followed.set(host, policy);
    else this.#followed.delete(host);
    for (const peer of this.#clusters) {
      peer.follow(host, policy && remembered && Object.hasOwn(remembered, peer.tag) ? remembered[peer.tag] : undefined);
    }
  }

  open(): void {
    this.#ownTable ??= { complete: true, facts: this.#reports };
  }

  /** Serves a peer that has dialled us and shown a key. */
  accept(channel: Channel): ChannelHandler {
    const { ownTag, clock, log, orders, records } = this.#context;
    const subscriber: Subscriber = new Subscriber({
      tag: ownTag,
      channel,
      clock,
      log,
      orders,
      records,
      isPeer: (tag) => this.#peers.has(tag),
      tableOf: (tag) => (tag === ownTag ? this.#ownTable : this.#peers.get(tag)?.firstHand),
      onAsk: (request) => this.quorum.asked(request, channel),
      onClosed: () => {
        this.#subscribers.delete(subscriber);
        this.quorum.hungUp(channel);
      },
    });
    this.#subscribers.add(subscriber);
    return subscriber;
  }

  status(): PeerStatus[] {
    return [...this.#peers.values()].map((peer) => peer.status());
  }

  /** The Standings stay as they are, for the queries that a stopping replica has yet to answer. */
  close(): void {
    this.#closed = true;
    this.#cancelTick();
    this.quorum.close();
    for (const subscriber of this.#subscribers) subscriber.close();
    for (const peer of this.#peers.values()) peer.close();
  }

  #tick(): void {
    this.#clock.tick();
    this.#cancelTick = this.#clock.after(TIMING.tickMs, () => this.#tick());
    for (const peer of this.#peers.values()) {
      peer.tick();
      this.#note(peer);
    }
    this.#contact.review(this.#peers);
    this.#reviewSharing();
    if (++this.#ticks % (TIMING.heartbeatMs / TIMING.tickMs) !== 0 || this.#subscribers.size === 0) return;
    const hears = [...this.#peers.values()].flatMap((peer) => peer.sighting ?? []);
    const heartbeat = encode({ type: 'heartbeat', hears });
    for (const subscriber of this.#subscribers) subscriber.beat(heartbeat);
  }

  #reviewSharing(): void {
    const { records } = this.#context;
    const unreached = records?.lines().size ? this.#clusters.filter((peer) => peer.lacksVersion2) : [];
    records?.setUnreached(unreached.map(({ tag }) => tag));
  }

  #reviewVersions(): void {
    const wasMixed = this.#mixed;
    this.#mixed = this.#clusters.some((peer) => peer.reduced || isOlder(peer));
    if (!wasMixed && !this.#mixed) return;
    for (const host of this.#followed.keys()) if (this.#isNew(host)) this.#context.onStandingChange(host);
  }

  /** Whether versions matter to the host. Others cost no more in a mixed fleet than in any other. */
  #isNew(host: string): boolean {
    if (needsVersion2(this.#followed.get(host))) return true;
    for (const { ledger } of this.#clusters) if (needsVersion2(ledger.get(host).policy)) return true;
    return false;
  }

  #amongOlder(host: string, told: ClusterStanding): ClusterStanding {
    const peer = this.#peers.get(told.tag) as Peer;
    const shown = isOlder(peer) ? { ...told, linkVersion: peer.linkVersion } : told;
    // Beside a route of ours a peer's Policy is only compared, and what we cannot hear of it is no difference.
    if (!peer.reduced || !told.policy || !this.#reports.has(host)) return shown;
    const followed = this.#followed.get(host);
    // A revision is its holder's own word: it is neither lent to a peer nor taken from it.
    if (told.policy.revision) return shown;
    const policy = restored(reduced(told.policy), followed);
    return {
      ...shown,
      policy: policy?.revision
        ? { ...policy, revision: undefined, namespace: policy.group && policy.namespace }
        : policy,
    };
  }

  #reviewUnsure(): void {
    if (this.#unsure === this.#clusters.some((peer) => peer.doubt?.unsure)) return;
    this.#unsure = !this.#unsure;
    this.#context.onUnsure?.(this.#unsure);
  }
}

function isOlder({ linkVersion = PROTOCOL_VERSION }: Peer): boolean {
  return linkVersion < PROTOCOL_VERSION;
}
