import type { FailbackOrder } from '../../model/order.ts';
import type { ClusterStanding } from '../../model/standing.ts';
import type { Scope } from '../reconciler/options.ts';
import { tellsHolds } from './rules.ts';

/** Keeps a cluster that has just taken up a `manual` host from serving it, until it would know of a hold on itself. */
export type Gate = {
  readonly since: number;
  /** Those known by then, which do not open it. */
  readonly failbacks: readonly FailbackOrder[];
  /** The peers that were alive when we stopped. Absent with no memory. */
  readonly alive: readonly string[] | undefined;
};

export function peersAmong(
  members: readonly ClusterStanding[],
  { externals }: { externals?: readonly { tag: string }[] },
) {
  return members.filter(
    ({ tag, heard }) =>
      heard !== 'local' && heard !== 'external' && !(heard === 'pending' && externals?.some((one) => one.tag === tag)),
  );
}

/**
 * The peers that the gate still waits for. Only those who keep the host's holds make a majority: a witness, or a
 * cluster without the route, has none to tell. A poll counts only where there is no link to wait for.
 */
export function awaited(gate: Gate, peers: readonly ClusterStanding[], scope: Scope, linked: boolean): string[] {
  const size = 1 + peers.length + (scope.witnessTags?.length ?? 0);
  if (1 + peers.filter(tellsHolds).length > size / 2) return [];
  // A peer whose view is stale counts as silent for the host, and tells its holds all the same.
  const isHeard = ({ heard, holds }: ClusterStanding) =>
    holds !== undefined || heard === 'link' || (heard === 'poll' && !linked);
  return peers.filter((peer) => !isHeard(peer) && (gate.alive?.includes(peer.tag) ?? true)).map(({ tag }) => tag);
}

export function opens(order: FailbackOrder, gate: Gate, tag: string): boolean {
  return (order.cluster ?? tag) === tag && (order.at ?? 0) >= gate.since && !gate.failbacks.includes(order);
}
