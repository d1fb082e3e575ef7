// Place, tier, share: as much of it as can be settled before a client asks.
import { isIpv6 } from '../model/addresses.ts';
import type { Answer, SteeredAnswer, WeightedCluster } from '../model/decision.ts';
import type { Policy } from '../model/policy.ts';
import type { ClusterStanding } from '../model/standing.ts';
import type { Ranking, Share, Tier } from '../model/steering.ts';
import type { Served } from './descriptor.ts';
import { type Preference, preferencesOf } from './steering.ts';

export type Pipeline = {
  readonly ranking: Ranking;
  readonly share?: Share | undefined;
  readonly oneSite?: true | undefined;
};

export type Steered = Served & {
  readonly answer: SteeredAnswer;
  /** A peer that is yet to answer could make the answer wrong, and not merely incomplete. */
  readonly awaited: boolean;
};

const [IPV4, IPV6] = [1, 2];

/** Follows every kind of client down its tiers, to find which of the `usable` members can be answered. */
export function steer(
  policy: Policy,
  { ranking, share, oneSite }: Pipeline,
  members: readonly ClusterStanding[],
  usable: readonly ClusterStanding[],
): Steered {
  const weighed = weigh(usable, share);
  const byTag = new Map(weighed.map((member) => [member.tag, member]));
  const pending = members.filter(({ heard }) => heard === 'pending').map(({ tag }) => tag);
  // Where the client's place gives the tiers, any member may be alone in one.
  const anywhere = members.map(({ tag }) => tag);
  const ranked = ranking.by === 'tiers' ? ranking.tiers : [anywhere];
  const reached = new Set<WeightedCluster>();
  const stranded: Preference[] = [];
  let [first, awaited] = [true, false];

  /** Gives the families that the tier answers, of those still wanted. */
  function visit(tier: Tier, wanted: number, isChoice: boolean): number {
    const present = tier.map((tag) => byTag.get(tag)).filter((member) => member !== undefined);
    const active = present.filter(({ weight }) => weight > 0);
    if (isChoice && (active.length === 0 || share?.mode === 'sticky'))
      awaited ||= pending.some((tag) => tier.includes(tag));
    let families = 0;
    for (const member of active.length === 0 || tier === anywhere ? present : active) {
      const own = oneSite ? wanted : familiesOf(member);
      if (isChoice || own & wanted) reached.add(member);
      families |= own;
    }
    return families;
  }

  for (const preference of preferencesOf(policy)) {
    let wanted = IPV4 | IPV6;
    for (const [at, tier] of (preference.stop ? preference.tiers : [...preference.tiers, ...ranked]).entries()) {
      wanted &= ~visit(tier, wanted, wanted === (IPV4 | IPV6));
      if (at === 0 && wanted === (IPV4 | IPV6)) first = false;
      if (wanted === 0) break;
    }
    if (preference.stop && wanted === (IPV4 | IPV6)) stranded.push(preference);
  }

  const clusters = weighed.filter((member) => reached.has(member));
  const isOpen = (tag: string) => reached.has(byTag.get(tag) as WeightedCluster);
  const answer: SteeredAnswer = {
    type: 'steered',
    clusters,
    ...(policy.geoMap && { rules: policy.geoMap }),
    ranking:
      ranking.by === 'tiers'
        ? { by: 'tiers', tiers: ranked.map((tier) => tier.filter(isOpen)).filter((tier) => tier.length > 0) }
        : ranking,
    ...(oneSite && { oneSite }),
    mode: share?.mode ?? 'all',
    ...(stranded.length > 0 && lastResort(policy, stranded, members)),
  };
  const shared = clusters.some(({ weight }) => weight > 0) ? 'weighted' : 'standby';
  return { answer, awaited, first, share: share ? shared : 'none' };
}

/** The simplest Answer that says the same. Those are cheaper to keep and to serve, and k8s_crd can serve them too. */
export function simplest(answer: SteeredAnswer): Answer {
  const { clusters, rules, ranking, mode } = answer;
  if (rules || ranking.by === 'distance' || (ranking.by === 'tiers' && ranking.tiers.length > 1)) return answer;
  const together = mode === 'all' || clusters.every(({ weight }) => weight === 0);
  if (together)
    return {
      type: ranking.by === 'place' ? 'geo' : 'clusters',
      clusters: clusters.map(({ tag, addresses }) => ({ tag, addresses })),
    };
  return ranking.by === 'place' || mode === 'sticky' ? answer : { type: 'weighted', mode, clusters: clusters.slice() };
}

/** Eligibility alone says who is in. So a count of 0, as where an application scales to zero, counts as 1. */
function weigh(usable: readonly ClusterStanding[], share: Share | undefined): WeightedCluster[] {
  const counts = share?.by ? usable.flatMap(({ standing }) => standing.ready ?? []) : [];
  const mean = counts.length > 0 ? Math.round(counts.reduce((sum, count) => sum + count) / counts.length) : 1;
  return usable.map(({ tag, standing: { addresses, ready = mean } }) => {
    const given = share?.weights.length ? (share.weights.find((each) => each.tag === tag)?.weight ?? 0) : 1;
    return { tag, addresses, weight: share?.by ? given * Math.max(1, ready) : given };
  });
}

function familiesOf({ addresses }: WeightedCluster): number {
  return addresses.reduce((families, address) => families | (isIpv6(address) ? IPV6 : IPV4), 0);
}

/** For the clients of `stop` rules that have no usable member. A drained one is answered only if its rule has no other. */
function lastResort(
  { whenAllDown }: Policy,
  stranded: readonly Preference[],
  members: readonly ClusterStanding[],
): Pick<SteeredAnswer, 'fallback' | 'lastKnown'> {
  if (whenAllDown.type === 'addresses' || whenAllDown.type === 'alias') return { fallback: whenAllDown };
  const known = members.filter(({ standing }) => standing.addresses.length > 0);
  const chosen = new Set(
    stranded.flatMap(({ tiers }) => {
      const own = known.filter(({ tag }) => tiers.some((tier) => tier.includes(tag)));
      const undrained = own.filter(({ standing }) => standing.reason !== 'Drained');
      return undrained.length > 0 ? undrained : own;
    }),
  );
  return {
    lastKnown: known
      .filter((member) => chosen.has(member))
      .map(({ tag, standing }) => ({
        tag,
        addresses: standing.addresses,
        ...(standing.reason === 'Drained' && { drained: true }),
      })),
  };
}
