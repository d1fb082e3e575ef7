import { isIpv6 } from '../../model/addresses.ts';
import { type Answer, addressesOf, type SteeredAnswer, type WeightedCluster } from '../../model/decision.ts';
import type { Tier } from '../../model/steering.ts';

/**
 * What a query for A gets from a client whom no `geo-map` rule names, other than `*`, in the words that k8s_crd has too. Distance becomes
 * a match by place, which has no weights, and a sticky choice becomes a draw.
 */
export function plainAnswer(answer: Answer): Exclude<Answer, SteeredAnswer> {
  if (answer.type !== 'steered') return answer;
  const { clusters, rules, ranking, mode, oneSite, fallback, lastKnown = [] } = answer;
  const rule = rules?.find(({ clients }) => clients.includes('*'));
  const tiers = [...(rule?.tiers ?? []), ...(rule?.stop || ranking.by !== 'tiers' ? [] : ranking.tiers)];
  const withIpv4 = clusters.filter(({ addresses }) => oneSite || !addresses.every(isIpv6));
  const tier = firstTier(tiers, withIpv4) ?? firstTier(tiers, clusters);
  if (tier) {
    const weighted = tier.filter(({ weight }) => weight > 0);
    if (weighted.length === 0) return { type: 'clusters', clusters: tier };
    if (mode === 'all') return { type: 'clusters', clusters: weighted };
    return { type: 'weighted', mode: mode === 'sticky' ? 'draw' : mode, clusters: weighted };
  }
  if (!rule?.stop && ranking.by !== 'tiers' && clusters.length > 0) return { type: 'geo', clusters };
  const own = lastKnown.filter(({ tag }) => rule?.tiers.some((tags) => tags.includes(tag)));
  const undrained = own.filter(({ drained }) => !drained);
  const addresses = addressesOf({ type: 'clusters', clusters: undrained.length > 0 ? undrained : own });
  return fallback ?? (addresses.length > 0 ? { type: 'addresses', addresses } : { type: 'empty' });
}

function firstTier(tiers: readonly Tier[], clusters: readonly WeightedCluster[]): WeightedCluster[] | undefined {
  return tiers.map((tags) => clusters.filter(({ tag }) => tags.includes(tag))).find(({ length }) => length > 0);
}
