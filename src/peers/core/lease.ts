// The votes that this replica holds, and which of its answers they back. votes.ts has the safety argument.
import type { Fence } from '../../model/ports.ts';
import type { Votes } from './protocol.ts';
import { LEASE_MS } from './votes.ts';

/** Clocks may differ in rate by a tenth. */
const HELD_MS = 0.9 * LEASE_MS;

type Ballot = {
  readonly term: string;
  readonly votes: Map<string, string>;
  version: number;
  until: number;
  /** When we sent the latest request that it answered. */
  askedAt: number;
};

/** Hosts that the same clusters back share one lease, so a renewal costs nothing for each host. */
export class Leases {
  readonly #choices: ReadonlyMap<string, string>;
  readonly #majority: number;
  readonly #fence: Fence;
  readonly #ballots = new Map<string, Ballot>();
  readonly #ofHost = new Map<string, string>();
  /** By name: the backers' tags, and how many hosts they back. */
  readonly #leases = new Map<string, { readonly backers: readonly string[]; hosts: number }>();

  constructor(choices: ReadonlyMap<string, string>, majority: number, fence: Fence) {
    this.#choices = choices;
    this.#majority = majority;
    this.#fence = fence;
  }

  /** How much we have of a cluster's votes. */
  known(tag: string): { term: string; version: number } {
    const { term = '', version = 0 } = this.#ballots.get(tag) ?? {};
    return { term, version };
  }

  leaseOf(host: string): string | undefined {
    return this.#ofHost.get(host);
  }

  /** When fewer than a majority are left. */
  endOf(lease: string | undefined): number {
    const backers = (lease === undefined ? undefined : this.#leases.get(lease))?.backers ?? [];
    const ends = backers.map((tag) => this.#ballots.get(tag)?.until ?? 0);
    return ends.sort((a, b) => b - a)[this.#majority - 1] ?? 0;
  }

  take({ from, at, term, since, upTo, changes, leased }: Votes): void {
    const old = this.#ballots.get(from);
    // Replies that come by several peers overtake each other, and one of an earlier term may hold votes since given up.
    if (old && old.term !== term && at <= old.askedAt) return;
    const ballot = old?.term === term ? old : { term, votes: new Map(), version: 0, until: 0, askedAt: at };
    if (since !== ballot.version) return;
    ballot.askedAt = Math.max(ballot.askedAt, at);
    const hosts = [...(old && old !== ballot ? old.votes.keys() : []), ...changes.map(([host]) => host)];
    this.#ballots.set(from, ballot);
    ballot.version = upTo;
    for (const [host, choice] of changes) {
      if (choice === null) ballot.votes.delete(host);
      else ballot.votes.set(host, choice);
    }
    for (const host of hosts) if (this.count(host)) this.#fence.changed(host);
    // Only now, or a withdrawn vote would be renewed with the rest.
    if (leased) ballot.until = Math.max(ballot.until, at + HELD_MS);
    for (const [lease, { backers }] of this.#leases) {
      if (backers.includes(from)) this.#fence.setLease(lease, this.endOf(lease));
    }
  }

  /** Counts the votes for our choice. Returns whether the host's lease is now another. */
  count(host: string): boolean {
    const choice = this.#choices.get(host);
    const agreeing = [...this.#ballots].filter(([, { votes }]) => choice !== undefined && votes.get(host) === choice);
    const backers = agreeing.map(([tag]) => tag);
    const name = backers.length >= this.#majority ? backers.join() : undefined;
    const before = this.#ofHost.get(host);
    if (name === before) return false;
    const left = before === undefined ? undefined : this.#leases.get(before);
    if (left) left.hosts--;
    if (name === undefined) this.#ofHost.delete(host);
    else {
      const lease = this.#leases.get(name) ?? { backers, hosts: 0 };
      this.#leases.set(name, lease);
      this.#ofHost.set(host, name);
      if (lease.hosts++ === 0) this.#fence.setLease(name, this.endOf(name));
    }
    return true;
  }

  /** Drops the leases that no host has. */
  sweep(): void {
    for (const [name, { hosts }] of this.#leases) {
      if (hosts > 0) continue;
      this.#leases.delete(name);
      this.#fence.setLease(name, 0);
    }
  }
}
