import type { Decision } from '../../model/decision.ts';
import type { ShiftOrder } from '../../model/order.ts';
import type { Policy } from '../../model/policy.ts';
import type { ClusterStanding } from '../../model/standing.ts';
import type { HostState } from '../../model/state.ts';
import { decide } from '../../strategies/decide.ts';
import { isPending, sharesOf } from '../health/condition.ts';
import { withoutHeldAddresses } from '../holds/rules.ts';
import { sharesBetween } from '../orders/ramp.ts';
import { fallbackFits } from './evaluate-host.ts';

export type HostName = Pick<HostState, 'host' | 'zone'>;

/** `done` is absent once it has arrived. */
export type Shifting = { readonly order: ShiftOrder; readonly done?: number | undefined };

/** A host's next Decision. `members` have had their drains applied. */
export function decisionFor(
  name: HostName,
  policy: Policy,
  members: readonly ClusterStanding[],
  before: Decision | undefined,
  shifting?: Shifting,
): Decision {
  // Only a name that has had no answer yet waits for a member: a live one must not fall back to SERVFAIL.
  const live = before !== undefined && !isPending(before);
  const known = members
    .filter(({ heard, standing }) => heard !== 'pending' || !(live || standing.reason === 'Drained'))
    .map(withoutHeldAddresses);
  const fitting: Policy = fallbackFits(policy, name) ? policy : { ...policy, whenAllDown: { type: 'empty' } };
  if (shifting?.done === undefined) return decide(fitting, known, shifting?.order.shares);

  const { shares, ramp } = shifting.order;
  if (ramp?.from) return decide(fitting, known, sharesBetween(ramp.from, shares, shifting.done));
  const arrived = decide(fitting, known, shares);
  if (arrived.reason !== 'Shifted') return arrived;
  const start = decide(fitting, known);
  if (isPending(start)) return start;
  const from = [...(sharesOf(start.answer) ?? [])].map(([tag, weight]) => ({ tag, weight }));
  return decide(fitting, known, sharesBetween(from, shares, shifting.done));
}
