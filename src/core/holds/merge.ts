// Copies of a host's holds, joined. No rule depends on the order of arrival, so all who have heard the same keep the same.
import { compareText } from '../../model/collections.ts';
import { type Hold, MAX_HOLDS } from '../../model/hold.ts';
import type { FailbackOrder } from '../../model/order.ts';

export const NO_HOLDS: readonly Hold[] = [];

export function isSamePair(a: Hold, b: Hold): boolean {
  return a.cluster === b.cluster && a.by === b.by;
}

/** Of one placer's holds on one member the latest counts, and its end is final. The same array if `more` adds nothing. */
export function merged(known: readonly Hold[], more: readonly Hold[] | undefined): readonly Hold[] {
  if (!more?.length || more === known) return known;
  let all = known;
  for (const hold of more) {
    const rival = all.find((other) => isSamePair(other, hold));
    if (rival ? !outlasts(hold, rival) : all.length >= MAX_HOLDS) continue;
    all = [...all.filter((other) => other !== rival), hold];
  }
  return all === known ? known : all.toSorted((a, b) => compareText(a.cluster, b.cluster) || compareText(a.by, b.by));
}

function outlasts(a: Hold, b: Hold): boolean {
  const rank = (hold: Hold) => (hold.void ? 2 : hold.ended ? 4 : 0) + (hold.cause === 'failed' ? 1 : 0);
  return (a.serial - b.serial || rank(a) - rank(b)) > 0;
}

/** The same array if none ends. */
export function ending(
  holds: readonly Hold[],
  isOver: (hold: Hold) => boolean,
  how?: Pick<Hold, 'void'>,
): readonly Hold[] {
  const over = holds.filter((hold) => !hold.ended && isOver(hold));
  return over.length === 0
    ? holds
    : holds.map((hold) => (over.includes(hold) ? { ...hold, ended: true, ...how } : hold));
}

export function isHeldIn(holds: readonly Hold[], tag: string): boolean {
  return holds.some(({ cluster, ended }) => cluster === tag && !ended);
}

export function inForce(holds: readonly Hold[]): readonly Hold[] {
  return holds.some(({ ended }) => ended) ? holds.filter(({ ended }) => !ended) : holds;
}

/** Given that the order covers the hold's host. */
export function isEndedBy({ cluster, through }: Pick<FailbackOrder, 'cluster' | 'through'>, hold: Hold): boolean {
  return (
    (cluster === undefined || cluster === hold.cluster) &&
    through.some(({ by, serial }) => by === hold.by && serial >= hold.serial)
  );
}
