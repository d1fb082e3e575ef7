// What one client would get. Manifests say nothing of health elsewhere, so every member is taken to be eligible.
import { knownTags, type Scope } from '../../core/reconciler/options.ts';
import type { SteerQuestion } from '../../dns/server/steering/explain.ts';
import type { ClientJson } from '../../http/admin/api.ts';
import { clientJson } from '../../http/admin/client-json.ts';
import { canonicalIp } from '../../model/addresses.ts';
import { sortedUnique } from '../../model/collections.ts';
import type { ClusterStanding } from '../../model/standing.ts';
import type { HostState } from '../../model/state.ts';
import { decide } from '../../strategies/decide.ts';
import { descriptorOf } from '../../strategies/registry.ts';

export type PlanClient = Pick<SteerQuestion, 'client' | 'geo' | 'locations'>;
export type PlannedClient = Omit<ClientJson, 'answer' | 'scope'>;

/** Stands for an address that only a live fleet knows. No database places it. */
const UNKNOWN_ADDRESS = '0.0.0.0';

export function planClient({ host, policy, local }: HostState, scope: Scope, asked: PlanClient): PlannedClient {
  const { strategy, share, geoMap = [], externals = [] } = policy;
  const named = [
    ...(descriptorOf(strategy).tagsOf?.(strategy)?.tags ?? []),
    ...(share?.weights.map(({ tag }) => tag) ?? []),
    ...geoMap.flatMap(({ tiers }) => tiers.flat()),
    ...(asked.locations?.keys() ?? []),
  ];
  const clusters = [knownTags(scope), named, [scope.tag]].find((tags) => tags.length > 0) ?? [];
  const members = sortedUnique([...clusters, ...externals.map(({ tag }) => tag)]).map((tag): ClusterStanding => {
    const external = externals.find((each) => each.tag === tag);
    const known = external?.targets.filter(canonicalIp) ?? (tag === scope.tag ? local?.addresses : undefined);
    const addresses = known?.length ? known : [UNKNOWN_ADDRESS];
    return { tag, heard: external ? 'external' : 'link', standing: { eligible: true, reason: 'Healthy', addresses } };
  });
  const { answer: _, scope: __, ...planned } = clientJson({ host, ...asked }, policy, decide(policy, members));
  return planned;
}
