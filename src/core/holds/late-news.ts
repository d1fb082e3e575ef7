// What a hold that arrives late, or its end, changes in what we knew of a host's traffic.
import { sortedUnique } from '../../model/collections.ts';
import type { Hold, HoldRecord } from '../../model/hold.ts';
import type { ClusterStanding } from '../../model/standing.ts';
import { isSamePair } from './merge.ts';
import { tellsHolds } from './rules.ts';

/**
 * A member whose hold turns out to be void has had the traffic all along, and is held anew if it is out now. That is
 * done once for each silence: where only third parties join us to it, holds and voids would never end. `earlier` and
 * `restored` are the members that it has been done for.
 */
export function afterVoids(
  { holds: known, served }: HoldRecord,
  holds: readonly Hold[],
  members: readonly ClusterStanding[],
  earlier: readonly string[] | undefined,
): { served: HoldRecord['served']; restored: readonly string[] | undefined } {
  const unheard = earlier?.filter((tag) => !tellsHolds(members.find((member) => member.tag === tag)));
  const isNews = (hold: Hold) =>
    hold.void && !unheard?.includes(hold.cluster) && known.some((old) => isSamePair(old, hold) && !old.ended);
  if (!served || !holds.some(isNews)) return { served, restored: unheard };
  const tags = holds.filter(isNews).map(({ cluster }) => cluster);
  return { served: sortedUnique([...served, ...tags]), restored: [...(unheard ?? []), ...tags] };
}

/** The taker's hold settles what `own` owes, even if a failback has ended it before it arrives. */
export function stillOwed(record: HoldRecord, holds: readonly Hold[], own: string): HoldRecord['owed'] {
  if (!record.owed) return undefined;
  const isNews = (hold: Hold) => !record.holds.some((old) => isSamePair(old, hold) && old.serial >= hold.serial);
  const isTakers = (hold: Hold) => hold.cluster === own && !hold.void && record.served?.includes(hold.by);
  return holds.some((hold) => isTakers(hold) && isNews(hold)) ? undefined : true;
}
