import type { Hold, HoldRecord } from '../../model/hold.ts';
import type { ClusterStanding } from '../../model/standing.ts';
import type { Clock } from '../../model/time.ts';
import { isEligible } from '../../strategies/decide.ts';
import { nextFailback } from '../health/failback.ts';
import { beneathOrder, drainOf } from '../orders/apply.ts';
import type { HoldCase } from './case.ts';
import { isRecovering, tellsHolds } from './rules.ts';

/** Every cluster times the delay itself, so a hold ends even where the held cluster cannot tell of its end. */
export function delaysOf(given: HoldCase, holds: readonly Hold[], before: HoldRecord['delays'], clock: Clock) {
  if (holds.length === 0) return undefined;
  const { policy, members, cover, ready } = given;
  const isHeld = (tag: string) => holds.some(({ cluster }) => cluster === tag);
  const isFree = (member: ClusterStanding) =>
    (isEligible(member) || member.heard === 'pending') && !isHeld(member.tag) && !drainOf(cover, member.tag);
  const isNeeded = ({ heard }: ClusterStanding) => (heard === 'local' && given.neededByGroup) || !members.some(isFree);
  const running: [string, number][] = [];
  const over: string[] = [];
  for (const member of members.filter(({ tag }) => isHeld(tag))) {
    const serving = member.heard === 'local' ? given.serving : isRecovering(member);
    const current = before && Object.hasOwn(before, member.tag) ? before[member.tag] : undefined;
    const [now, delayMs] = [clock.now(), policy.failbackDelaySeconds * 1000];
    const needed = ready && member.standing.reason !== 'Drained' && isNeeded(member);
    const isOverdue = typeof current === 'number' && current <= now && !needed && saysDelayed(member);
    const next =
      serving === undefined || isOverdue
        ? (current ?? 'failed')
        : nextFailback(current ?? 'failed', { serving, excused: false, delayMs, needed, now });
    if (next === undefined) over.push(member.tag);
    else if (next !== 'failed') running.push([member.tag, next]);
  }
  return { over, running: running.length > 0 ? Object.fromEntries(running) : undefined };
}

/** Its own delay may have begun again, after a failure that we missed. It will tell us when that ends. */
function saysDelayed(member: ClusterStanding): boolean {
  return tellsHolds(member) && beneathOrder(member.standing).reason === 'FailbackDelay';
}
