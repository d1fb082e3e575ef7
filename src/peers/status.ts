/** Why a peer is not heard as it should be. Stable: scripts and alerts match on these. See docs/reason-codes.md. */
export const PEER_ERROR_REASONS = [
  'PeerAddressUnknown',
  'PollUnanswered',
  'PollRejected',
  'LinkUnreachable',
  'LinkWrongKey',
  'LinkWrongPeer',
  'LinkNotListed',
  'LinkWrongVersion',
  'LinkBadFrame',
  'LinkNotReady',
  'LinkLost',
] as const;
export type PeerErrorReason = (typeof PEER_ERROR_REASONS)[number];

export type PeerError = {
  readonly reason: PeerErrorReason;
  readonly message: string;
  /** The fault is this process's: it is out of descriptors, ports or memory. */
  readonly ours?: true;
};

/**
 * - `pending`: the first attempt to reach it is under way.
 * - `up`: heard, first-hand or through another peer.
 * - `silent`: not heard; probes or its last Standings decide.
 * - `expired`: not heard for longer than PEER_TIMEOUT_SECONDS.
 */
export type PeerState = 'pending' | 'up' | 'silent' | 'expired';

export type PeerStatus = {
  readonly tag: string;
  /** Present for a witness, which is no name server and has no Standings. */
  readonly witness?: true;
  /** What feeds its Standings now. */
  readonly transport: 'link' | 'poll' | 'relay' | 'none';
  readonly state: PeerState;
  /** Where it is polled, as `address:port`. */
  readonly addresses: readonly string[];
  /** Where its link is dialled. Empty without a key. */
  readonly linkAddresses: readonly string[];
  /** The protocol version of its link, or of its last one. Absent when it has never been linked. */
  readonly linkVersion?: number;
  /** Milliseconds since the epoch. Absent when it has never been heard. */
  readonly lastHeardAt?: number;
  /** The peer that relays it. */
  readonly via?: string;
  /** How many hosts it holds. By polling, those for which it has been seen eligible. */
  readonly hosts: number;
  /** The fault that is still in force. A polled peer has one when its link is refused. */
  readonly error?: PeerError;
};
