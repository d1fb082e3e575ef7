import type { Fence, QuorumFeed, QuorumView } from '../../model/ports.ts';
import type { Cancel } from '../../model/time.ts';
import { Leases } from './lease.ts';
import type { Channel, FleetPorts } from './ports.ts';
import { encode, type VoteRequest, type Votes } from './protocol.ts';
import { Voter } from './votes.ts';
import { VotesLink } from './votes-link.ts';

const RENEW_MS = 250;
/** After a change we ask this often, for this long: a handover takes a few rounds, and gives SERVFAIL meanwhile. */
const HURRY = { everyMs: 40, forMs: 600 };
/** A host without a lease is reported at the second look, so that a handover is not. */
const LOOK_MS = 1000;

type QuorumOptions = Pick<FleetPorts, 'ownTag' | 'voters' | 'clock' | 'random' | 'addressesOf' | 'dial'> & {
  /** Whether the peer is known to read our frames. */
  mayAsk(tag: string): boolean;
  onChange(host: string): void;
};

/** A replica's part in the votes: it asks for them, casts its cluster's while it leads, and passes on its peers' requests. */
export class Quorum implements QuorumFeed, QuorumView {
  readonly #options: QuorumOptions;
  readonly #voters: readonly string[];
  readonly #choices = new Map<string, string>();
  readonly #links = new Map<string, VotesLink>();
  /** The holder at the other end of each incoming connection. */
  readonly #callers = new Map<Channel, string>();
  /** Clusters whose last changes the responder has yet to obey. To ask them again would say that it has. */
  readonly #unobeyed = new Set<string>();
  #unleased = new Set<string>();
  #lacking = new Set<string>();
  #serving: { readonly fence: Fence; readonly leases: Leases } | undefined;
  #id: string | undefined;
  #voter: Voter | undefined;
  #leadsUntil = 0;
  #hurryUntil = 0;
  #lookAt = 0;
  #cancelRound: Cancel | undefined;
  #closed = false;

  constructor(options: QuorumOptions) {
    this.#options = options;
    this.#voters = options.voters ?? [];
  }

  get possible(): boolean {
    return this.#voters.length > 0 && this.#options.dial !== undefined;
  }

  serve(fence: Fence): void {
    this.#serving = { fence, leases: new Leases(this.#choices, Math.floor(this.#voters.length / 2) + 1, fence) };
  }

  /** No other replica of this cluster votes before that time. 0 ends the term. */
  lead(until: number): void {
    const { clock } = this.#options;
    if (!this.possible) return;
    if (clock.now() >= this.#leadsUntil) this.#voter = new Voter(this.#newId(), clock.now(), this.#choices);
    this.#leadsUntil = until;
  }

  choose(host: string, choice: string | undefined): void {
    if (this.#choices.get(host) === choice) return;
    if (choice === undefined) this.#choices.delete(host);
    else this.#choices.set(host, choice);
    this.#serving?.leases.count(host);
    this.#voter?.choiceChanged(host);
    this.#hurry();
  }

  leaseOf(host: string): string | undefined {
    return this.#serving?.leases.leaseOf(host);
  }

  lacks(host: string): boolean {
    return this.#lacking.has(host);
  }

  /** False when the caller should hang up, and try another replica. */
  asked(request: VoteRequest, channel: Channel): boolean {
    const { from, to } = request;
    const voter = this.#voters.includes(from) ? this.#leading() : undefined;
    if (!voter) return false;
    if (to === this.#options.ownTag) {
      channel.send(encode(voter.answer(request, this.#options.clock.now())));
    } else if (to === from) {
      // Replicas have no link between them, so one that does not lead reaches its own cluster's voter through us.
      this.#callers.set(channel, request.holder);
      this.#links.get(to)?.send(request);
    } else return false;
    return true;
  }

  hungUp(channel: Channel): void {
    this.#callers.delete(channel);
  }

  close(): void {
    this.#closed = true;
    this.#cancelRound?.();
    for (const link of this.#links.values()) link.close();
  }

  #leading(): Voter | undefined {
    const now = this.#options.clock.now();
    if (now >= this.#leadsUntil) return undefined;
    if (this.#voter?.cluttered) this.#voter = new Voter(this.#newId(), now, this.#choices);
    return this.#voter;
  }

  #hurry(): void {
    const { clock } = this.#options;
    if (this.#closed || !this.possible) return;
    if (clock.now() >= this.#hurryUntil) {
      this.#cancelRound?.();
      this.#cancelRound = undefined;
    }
    this.#hurryUntil = clock.now() + HURRY.forMs;
    this.#cancelRound ??= clock.after(0, () => this.#round());
  }

  #round(): void {
    const { ownTag, clock, mayAsk } = this.#options;
    this.#cancelRound = undefined;
    this.#serving?.leases.sweep();
    if (this.#choices.size === 0) {
      for (const link of this.#links.values()) link.close();
      this.#lacking.clear();
      return;
    }
    this.#cancelRound = clock.after(clock.now() < this.#hurryUntil ? HURRY.everyMs : RENEW_MS, () => this.#round());
    for (const tag of this.#voters) {
      if (tag !== ownTag && mayAsk(tag)) this.#linkTo(tag).tick(() => this.#ask(tag));
      this.#ask(tag);
    }
    if (clock.now() >= this.#lookAt) this.#look();
  }

  #linkTo(tag: string): VotesLink {
    const link =
      this.#links.get(tag) ?? new VotesLink({ ...this.#options, tag, onVotes: (votes) => this.#take(votes) });
    this.#links.set(tag, link);
    return link;
  }

  #ask(to: string): void {
    const { ownTag: from, clock } = this.#options;
    if (!this.#serving || this.#closed || this.#unobeyed.has(to)) return;
    this.#id ??= this.#newId();
    const known = this.#serving.leases.known(to);
    const request: VoteRequest = { type: 'ask', holder: this.#id, from, to, at: clock.now(), ...known };
    const voter = to === from ? this.#leading() : undefined;
    if (voter) this.#take(voter.answer(request, clock.now()));
    else for (const [tag, link] of this.#links) if (tag === to || to === from) link.send(request);
  }

  #take(votes: Votes): void {
    const { holder, from, term, changes } = votes;
    if (holder !== this.#id) {
      for (const [channel, caller] of this.#callers) if (caller === holder) channel.send(encode(votes));
      return;
    }
    if (!this.#serving || !this.#voters.includes(from) || this.#unobeyed.has(from)) return;
    const { leases, fence } = this.#serving;
    const before = leases.known(from);
    leases.take(votes);
    if (changes.length === 0 || (before.term === term && before.version === leases.known(from).version)) return;
    this.#unobeyed.add(from);
    fence.inForce(() => {
      this.#unobeyed.delete(from);
      this.#ask(from);
    });
  }

  #look(): void {
    const leases = this.#serving?.leases;
    if (!leases) return;
    const now = this.#options.clock.now();
    this.#lookAt = now + LOOK_MS;
    const unleased = new Set([...this.#choices.keys()].filter((host) => leases.endOf(leases.leaseOf(host)) <= now));
    const before = this.#lacking;
    this.#lacking = new Set([...unleased].filter((host) => this.#unleased.has(host)));
    this.#unleased = unleased;
    for (const host of [...before, ...this.#lacking]) {
      if (before.has(host) !== this.#lacking.has(host)) this.#options.onChange(host);
    }
  }

  #newId(): string {
    const { ownTag, clock, random } = this.#options;
    return `${ownTag}/${Math.round(clock.now())}/${random()}`;
  }
}
