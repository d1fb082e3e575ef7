// Link version 1 carries only the Policies of the first release, which drops one that it cannot read.
import { sameJson } from '../../model/collections.ts';
import type { Policy, Strategy } from '../../model/policy.ts';
import { isReleasedProbe } from '../../model/probe.ts';
import { type StandingReason, TOLD_TO_VERSION_1 } from '../../model/standing.ts';
import { descriptorOf } from '../../strategies/registry.ts';
import { shareOf } from '../../strategies/steering.ts';

const PARTS = ['strategy', 'ttl', 'whenAllDown', 'probe', 'splitBrainSeconds', 'failbackDelaySeconds'] as const;

const reductions = new WeakMap<Policy, Policy>();
const restorations = new WeakMap<Policy, WeakMap<Policy, Policy>>();

/** The nearest Policy that version 1 can carry: the same object when nothing is lost. */
export function reduced(policy: Policy): Policy {
  let result = reductions.get(policy);
  if (!result) {
    const { ttl, whenAllDown, probe, splitBrainSeconds, failbackDelaySeconds } = policy;
    const nearest: Policy = {
      strategy: nearestStrategy(policy),
      ttl,
      whenAllDown,
      ...(probe && isReleasedProbe(probe) && { probe }),
      splitBrainSeconds,
      failbackDelaySeconds,
    };
    const whole = Object.entries(policy).every(([part, value]) => sameJson(value, nearest[part as keyof Policy]));
    result = whole ? policy : nearest;
    reductions.set(policy, result);
  }
  return result;
}

export function reducedReason(reason: StandingReason): StandingReason {
  const nearest: Partial<Record<StandingReason, StandingReason>> = TOLD_TO_VERSION_1;
  return nearest[reason] ?? reason;
}

export function needsVersion2(policy: Policy | undefined): policy is Policy {
  return policy !== undefined && reduced(policy) !== policy;
}

/** `told` may have been reduced on its way. What it cannot have said is taken from `known`. */
export function restored(told: Policy | undefined, known: Policy | undefined): Policy | undefined {
  if (!told || needsVersion2(told) || !needsVersion2(known)) return told;
  const changed = PARTS.filter((part) => !sameJson(told[part], reduced(known)[part]));
  if (changed.length === 0) return known;
  const byKnown = restorations.get(told) ?? new WeakMap<Policy, Policy>();
  const result = byKnown.get(known) ?? {
    ...known,
    ...Object.fromEntries(changed.map((part) => [part, told[part]])),
    // A reduced share travels inside the strategy.
    ...(changed.includes('strategy') && { share: undefined }),
  };
  restorations.set(told, byKnown.set(known, result));
  return result;
}

/** Version 1 goes by place, to one cluster after another, or to all at once. Its members are all clusters. */
function nearestStrategy(policy: Policy): Strategy {
  const descriptor = descriptorOf(policy.strategy);
  const ranking = descriptor.rank(policy.strategy, []);
  if (ranking.by !== 'tiers') return { type: 'geoip' };
  const isCluster = (tag: string) => !policy.externals?.some((external) => external.tag === tag);
  const share = shareOf(policy);
  const weights = share?.weights.filter(({ tag }) => isCluster(tag)) ?? [];
  if (!descriptor.oneSite) {
    const mode = share?.mode === 'order' ? 'order' : 'draw';
    return weights.length > 0 ? { type: 'weighted', weights, mode } : { type: 'roundRobin' };
  }
  const weightOf = (tag: string) => weights.find((weight) => weight.tag === tag)?.weight ?? 0;
  const order = ranking.tiers.flatMap((tier) => tier.filter(isCluster).sort((a, b) => weightOf(b) - weightOf(a)));
  return { type: 'failover', order };
}
