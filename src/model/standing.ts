import type { Hold } from './hold.ts';
import type { Policy } from './policy.ts';

/** Link version 1 has no others: its first release drops a Standing with a reason that it does not know. */
export const STANDING_REASONS = [
  'Healthy',
  'BackendUnhealthy',
  'BackendNotFound',
  'NoAddress',
  'ProbeFailed',
  'ProbePending',
  'Drained',
  'FailbackDelay',
  'NotAdvertised',
  'PeerSilent',
  'NotHeard',
] as const;

/** The reasons from link version 2 on, each with the one that version 1 is told. Only `Drained` is never answered there. */
export const TOLD_TO_VERSION_1 = { Held: 'Drained', GroupMemberDown: 'BackendUnhealthy' } as const;

export type StandingReason = (typeof STANDING_REASONS)[number] | keyof typeof TOLD_TO_VERSION_1;

/** Whether one cluster may take a host's traffic. */
export type Standing = {
  readonly eligible: boolean;
  readonly reason: StandingReason;
  /** Sorted. When eligible, those that may be answered; otherwise the last known ones. */
  readonly addresses: readonly string[];
  /** The cause in words: which backend, which probe. At most MAX_DETAIL_LENGTH characters. */
  readonly detail?: string;
  /** On the link only: the sender's probes are current, but its view of its cluster is not. */
  readonly stale?: boolean;
  /** Under `weight-by: ready-endpoints`, the count as it was when it last moved by a tenth. */
  readonly ready?: number;
  /** The subjects of orders in force that cover the host by its routes there, which other clusters cannot see. Sorted. */
  readonly subjects?: readonly string[];
  /** Present when only an order makes it `Drained`: where that was given, and the reason that it lies over. */
  readonly order?: { readonly origin: string; readonly over: StandingReason };
  /** The revision by which the cluster answers, and its route's namespace. Absent while it knows of no revision. */
  readonly follows?: { readonly revision: number; readonly namespace: string };
};

export const MAX_DETAIL_LENGTH = 300;

/** What a cluster tells its peers about a host that it holds. */
export type Report = {
  readonly policy: Policy;
  /** Absent while our view is stale and no probe vouches for the host: peers then treat us as silent for it. */
  readonly standing?: Standing;
  /** With the ended ones. Present, if empty, for every host that can have holds. */
  readonly holds?: readonly Hold[];
};

/**
 * How a cluster's Standing is known.
 *
 * - `local`: it is our own.
 * - `link`, `poll`: first-hand.
 * - `relay`: through another linked peer.
 * - `probe`: the peer is silent, and our probe of its last addresses decides.
 * - `held`: the peer is silent, and its last Standing is still believed.
 * - `expired`: silent for too long. The Standing is the last one heard, and counts only if nobody else is eligible.
 * - `external`: the member runs no controller, and our own lookups and probes decide.
 * - `pending`: the first attempt to ask is under way. It always ends within seconds, or within one polling round.
 */
export type Heard = 'local' | 'link' | 'poll' | 'relay' | 'probe' | 'held' | 'expired' | 'external' | 'pending';

export type ClusterStanding = {
  readonly tag: string;
  readonly standing: Standing;
  readonly heard: Heard;
  /** A silent peer's last word was `NotAdvertised` by a poll, which leaves open whether it has a route. */
  readonly polled?: true;
  /** The peer that relays it. */
  readonly via?: string;
  /** Present when the cluster is known to hold the host: polling cannot tell. */
  readonly policy?: Policy;
  /**
   * The version of the peer's last link, or NEVER_LINKED. Present only when it is below ours, and the host has a Policy,
   * here or at a peer, that version 1 cannot carry.
   */
  readonly linkVersion?: number;
  /** The holds that the peer knows of, on any member. Absent when it has not told them. */
  readonly holds?: readonly Hold[];
  /** Under `failback: manual` it is held, and is not even a last resort, whatever reason its Standing gives. */
  readonly barred?: true;
};

/** The `linkVersion` of a peer that has only been polled or relayed, which does not tell its release. */
export const NEVER_LINKED = 0;
