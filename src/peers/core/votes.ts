// One cluster's vote on what each `quorum` host is answered with.
//
// Why no two name servers differ: a replica gives an answer only while a majority of the fleet's clusters lease it their
// vote for that very answer (lease.ts). Any two majorities share a cluster, and no cluster has two votes out for a host:
// - It withdraws a vote, and casts the next only once each holder has given the old one up or its lease has run out.
// - A holder counts its lease from when it asked, less a margin for drift. The voter counts from when it was asked.
// - One replica votes at a time, and it first waits out whatever an earlier one may have granted.
// What anyone knows or believes of the clusters only chooses the vote, so old knowledge can cost an answer, and no more.
import { MAX_HOSTS_PER_FRAME, type VoteRequest, type Votes } from './protocol.ts';

export const LEASE_MS = 4000;
/** Of withdrawn votes, which are kept for holders that have yet to hear of them. */
const MAX_WITHDRAWN = 10_000;

type Grant = {
  until: number;
  /** The holder uses no vote that was withdrawn up to this version. */
  obeyed: number;
  /** The version that went with the last renewal. */
  sent: number;
};

/** The votes of one unbroken term. */
export class Voter {
  readonly #term: string;
  readonly #from: number;
  readonly #choices: ReadonlyMap<string, string>;
  /** Oldest first. Null is a withdrawal. */
  readonly #votes = new Map<string, { readonly choice: string | null; readonly version: number }>();
  /** Hosts whose choice is yet to be cast. */
  readonly #waiting: Set<string>;
  readonly #grants = new Map<string, Grant>();
  #version = 0;

  constructor(term: string, now: number, choices: ReadonlyMap<string, string>) {
    this.#term = term;
    this.#from = now + LEASE_MS;
    this.#choices = choices;
    this.#waiting = new Set(choices.keys());
  }

  /** Whether it is time to forget, by starting another term. */
  get cluttered(): boolean {
    return this.#votes.size > this.#choices.size + MAX_WITHDRAWN;
  }

  choiceChanged(host: string): void {
    if (typeof this.#votes.get(host)?.choice === 'string') this.#cast(host, null);
    if (this.#choices.has(host)) this.#waiting.add(host);
    else this.#waiting.delete(host);
  }

  answer({ holder, to, at, term, version }: VoteRequest, now: number): Votes {
    const since = term === this.#term ? version : 0;
    for (const [id, { until }] of this.#grants) if (until <= now) this.#grants.delete(id);
    const grant = this.#grants.get(holder);
    if (grant) grant.obeyed = Math.max(grant.obeyed, since);
    if (now >= this.#from) this.#castWaiting();

    const news = since < this.#version ? [...this.#votes].filter(([, vote]) => vote.version > since) : [];
    const page = news.slice(0, MAX_HOSTS_PER_FRAME);
    const upTo = page.at(-1)?.[1].version ?? since;
    // A holder that asks and cannot hear us must run out, or it would keep the next vote back for ever.
    const leased = upTo === this.#version && (!grant || grant.obeyed >= grant.sent);
    if (leased) this.#grants.set(holder, { until: now + LEASE_MS, obeyed: grant?.obeyed ?? upTo, sent: upTo });
    const changes = page.map(([host, { choice }]): Votes['changes'][number] => [host, choice]);
    return { type: 'votes', holder, from: to, at, term: this.#term, since, upTo, changes, leased };
  }

  #castWaiting(): void {
    const obeyed = Math.min(...[...this.#grants.values()].map((grant) => grant.obeyed));
    for (const host of this.#waiting) {
      if ((this.#votes.get(host)?.version ?? 0) > obeyed) continue;
      this.#waiting.delete(host);
      this.#cast(host, this.#choices.get(host) ?? null);
    }
  }

  #cast(host: string, choice: string | null): void {
    this.#votes.delete(host);
    this.#votes.set(host, { choice, version: ++this.#version });
  }
}
