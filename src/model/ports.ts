// What the pure core asks of the world. The controller passes in real ones, and the simulation its own.
import type { Policy, Probe } from './policy.ts';
import type { ClusterStanding, Report } from './standing.ts';

/**
 * A value that is kept up to date until `stop`. Watches of equal targets share their state, so a caller that opens
 * its new watches before it stops the old ones loses nothing. `onChange` is never called from within `watch`.
 */
export type Watch<Value> = { current(): Value; stop(): void };

export type ProbeTarget = {
  readonly probe: Probe;
  /** Sent as Host and SNI. */
  readonly host: string;
  readonly address: string;
  /** False when the address came from an annotation or from a peer, which the address guard treats more strictly. */
  readonly trusted: boolean;
  /** The route's namespace, so that one tenant cannot take all the probes. Absent for a silent peer's addresses. */
  readonly owner?: string;
  /** For a silent peer's addresses, which were up when last heard of: see `Prober.watch`. */
  readonly presumedUp?: boolean;
};

export type ProbeResult =
  | { readonly state: 'pending' | 'passing' }
  | { readonly state: 'failing'; readonly detail: string }
  /** The probe may not or cannot be sent, so nothing is known. */
  | { readonly state: 'refused'; readonly detail: string };

export interface Prober {
  /**
   * The first probe goes out at once and sets the state directly. Later ones need `rise` or `fall` in a row. A target
   * that is `presumedUp` needs `fall` failures from the start, and each is retried at once.
   */
  watch(target: ProbeTarget, onChange: () => void): Watch<ProbeResult>;
}

export type Resolution =
  | { readonly state: 'pending' }
  /** Sorted and never empty. A failed lookup leaves the last one in place. `aliases` are the CNAMEs on the way. */
  | { readonly state: 'resolved'; readonly addresses: readonly string[]; readonly aliases?: readonly string[] }
  /** No lookup has given an address yet. */
  | { readonly state: 'failed'; readonly detail: string };

export interface HostnameResolver {
  watch(hostname: string, onChange: () => void): Watch<Resolution>;
}

/** What the reconciler learns from the other clusters. */
export interface PeerView {
  /** One entry for each peer, sorted by tag, after the rules for a silent peer. */
  standings(host: string): readonly ClusterStanding[];
  /** The listener is called with each host whose `standings` may have changed, including hosts not followed. */
  subscribe(listener: (host: string) => void): void;
  /** Whether every peer has been heard since `open`, so that the first round need wait no longer. */
  settled(): boolean;
  /** Whether there is a peer link, which alone carries holds. */
  readonly linked?: boolean;
  /** Since when, by the Clock, we and a majority of three or more members have heard each other without a break. */
  majoritySince?(): number | undefined;
  /** The listener also hears of its changes. */
  readonly quorum?: QuorumView;
}

/** What the reconciler tells the peer layer. */
export interface PeerFeed {
  /** Sets or, with undefined, withdraws our Report. */
  announce(host: string, report: Report | undefined): void;
  /**
   * Says that we answer for the host under this Policy, or with undefined that we no longer do. Followed hosts are
   * polled, and their Policy's probe judges a silent peer. `remembered` holds the peers that were in the answer before
   * a restart: until heard, each counts as eligible with those addresses and as silent since now.
   */
  follow(host: string, policy: Policy | undefined, remembered?: Readonly<Record<string, readonly string[]>>): void;
  /** Called once, when our Reports are complete. Until then no peer is told anything. */
  open(): void;
}

export interface QuorumView {
  /** Whether there is a link, and a configured fleet that is large enough. */
  readonly possible: boolean;
  /** Whether the host has had no lease for longer than a handover takes. */
  lacks(host: string): boolean;
}

/** The responder, as the votes see it. Calls take effect in the order in which they are made. */
export interface Fence {
  /** The host's `leaseOf` is now another. */
  changed(host: string): void;
  /** Answers under this lease are given until that time by the Clock, and no longer. */
  setLease(lease: string, until: number): void;
  /** Calls back, never from within the call, once no query can be answered as it was before. */
  inForce(done: () => void): void;
}

export interface QuorumFeed {
  /** Called once, before the first choice. */
  serve(fence: Fence): void;
  /** What this cluster would answer a `quorum` host with. It may change the host's lease, and the Fence is not told. */
  choose(host: string, choice: string | undefined): void;
  /** The name of the lease under which that choice may be answered. Undefined while no majority votes for it. */
  leaseOf(host: string): string | undefined;
}
