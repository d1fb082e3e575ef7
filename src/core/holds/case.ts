import type { Policy } from '../../model/policy.ts';
import type { ClusterStanding } from '../../model/standing.ts';
import type { HostState } from '../../model/state.ts';
import type { Cover } from '../orders/apply.ts';

/** All that a host's holds go by. */
export type HoldCase = {
  readonly host: string;
  readonly policy: Policy;
  /** Empty for a host that only peers have. */
  readonly routes: readonly string[];
  /** Before holds and drains. */
  readonly members: readonly ClusterStanding[];
  readonly cover: Cover;
  readonly before: HostState | undefined;
  readonly ready: boolean;
  /** Our own health, whatever drains and delays make of it. */
  readonly serving?: boolean | undefined;
  readonly withheld?: boolean;
  /** We may be missing what the leader stores. */
  readonly stale?: boolean;
  /** We give SERVFAIL whatever is decided, so we take nothing over. */
  readonly mute?: boolean | undefined;
  /** We have only just taken up the host, so a peer's gate may still be waiting to hear us. */
  readonly justJoined?: boolean;
  /** This cluster could serve the host's whole group, and no other has it. */
  readonly neededByGroup?: boolean;
  /** A member as each host of the group has it. */
  readonly siblings?: (tag: string) => readonly { readonly host: string; readonly member: ClusterStanding }[];
};

export type Decided = Pick<HostState, 'clusters' | 'decision'>;
