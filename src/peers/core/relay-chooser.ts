import type { Feed } from './facts.ts';
import type { Link } from './link.ts';
import { TIMING } from './timing.ts';

type RelayCandidate = { readonly via: string; readonly link: Link; readonly at: number; readonly linked: boolean };

type RelayOutcome = {
  /** The last time that any linked peer heard the cluster. */
  readonly sightedAt: number;
  readonly relayed?: Feed;
};

/** The first rule for a silent peer: finds a linked peer that still hears it, and subscribes to it there. */
export class RelayChooser {
  readonly #tag: string;
  readonly #peers: ReadonlyMap<string, { readonly link: Link | undefined }>;
  readonly #linkedOnly: boolean;
  #chosen: Link | undefined;

  /** With `linkedOnly`, what another peer has merely polled does not count. */
  constructor(tag: string, peers: ReadonlyMap<string, { readonly link: Link | undefined }>, linkedOnly: boolean) {
    this.#tag = tag;
    this.#peers = peers;
    this.#linkedOnly = linkedOnly;
  }

  /** `heardAt` is when we last heard the cluster ourselves. */
  review(now: number, heardAt: number): RelayOutcome {
    if (now - heardAt < TIMING.quietMs) {
      this.release();
      return { sightedAt: heardAt };
    }
    const candidates = this.#candidates();
    const sightedAt = Math.max(heardAt, ...candidates.map(({ at }) => at));
    // A snapshot holds up the heartbeats behind it, so the sighting grows old through no fault of the relay.
    const isCurrent = ({ link, at }: RelayCandidate): boolean =>
      now - at < TIMING.silentMs || (link === this.#chosen && link.inSnapshot);
    const usable = candidates.filter(
      (one) => one.link.tableOf(one.via) && isCurrent(one) && one.at > heardAt + TIMING.sameMomentMs,
    );
    // A relay that polls knows only its own hosts. Otherwise one that works is kept: each change costs a snapshot.
    const best = usable.some(({ linked }) => linked) ? usable.filter(({ linked }) => linked) : usable;
    const choice = best.find(({ link }) => link === this.#chosen) ?? best.sort((a, b) => b.at - a.at)[0];
    if (choice?.link !== this.#chosen) this.release();
    if (!choice) return { sightedAt };
    this.#chosen = choice.link;
    choice.link.relay(this.#tag, true);
    const table = choice.link.tableOf(this.#tag);
    // Only with a fresh sighting: hosts that were heard while the peer counts as silent would never expire.
    const trusted = table && now - choice.at < TIMING.silentMs && (table.complete || !this.#linkedOnly);
    if (!trusted) return { sightedAt };
    // A relay that polls has the Policies from earlier, and may itself have had them from an older relay.
    const reduces = choice.link.version === 1 || !table.complete;
    return { sightedAt, relayed: { origin: { heard: 'relay', via: choice.via }, table, reduces } };
  }

  release(): void {
    this.#chosen?.relay(this.#tag, false);
    this.#chosen = undefined;
  }

  #candidates(): RelayCandidate[] {
    const candidates: RelayCandidate[] = [];
    for (const [via, { link }] of this.#peers) {
      const sighted = via === this.#tag ? undefined : link?.sighted(this.#tag);
      if (link && sighted && (sighted.linked || !this.#linkedOnly)) candidates.push({ via, link, ...sighted });
    }
    return candidates;
  }
}
