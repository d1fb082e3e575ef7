// What the rest of the product asks about a Policy's steering.
import type { Policy } from '../model/policy.ts';
import type { GeoRule, Share } from '../model/steering.ts';
import { isPlace } from './clients.ts';
import { descriptorOf } from './registry.ts';

/** Where some clients may go: a rule without its clients. */
export type Preference = Omit<GeoRule, 'clients'>;

type MapSummary = { readonly preferences: readonly Preference[]; readonly namesPlaces: boolean };

const NO_MAP: MapSummary = { preferences: [{ tiers: [] }], namesPlaces: false };
const summaries = new WeakMap<readonly GeoRule[], MapSummary>();

/** Undefined when a tier's every address is answered. */
export function shareOf({ strategy, share }: Pick<Policy, 'strategy' | 'share'>): Share | undefined {
  return share ?? descriptorOf(strategy).held?.(strategy);
}

/** Networks alone need none. */
export function needsDatabase({ strategy, geoMap }: Policy): boolean {
  return descriptorOf(strategy).placesClients === true || summaryOf(geoMap).namesPlaces;
}

/** Such a host cannot be shifted. */
export function placesClients({ strategy, geoMap }: Policy): boolean {
  return geoMap !== undefined || descriptorOf(strategy).placesClients === true;
}

/** Each once, however many rules have it. One with no tiers stands for the clients that match no rule. */
export function preferencesOf({ geoMap }: Policy): readonly Preference[] {
  return summaryOf(geoMap).preferences;
}

/** The fields of the API's `policy` that say how the host is steered. */
export function policyDetails({ strategy, share, geoMap, externals }: Policy): object {
  return {
    ...descriptorOf(strategy).details?.(strategy),
    ...(share?.weights.length && {
      weights: Object.fromEntries(share.weights.map(({ tag, weight }) => [tag, weight])),
    }),
    ...(share && { weightMode: share.mode }),
    ...(share?.by && { weightBy: share.by }),
    ...(geoMap && { geoMap }),
    ...(externals && { external: Object.fromEntries(externals.map(({ tag, targets }) => [tag, targets])) }),
  };
}

function summaryOf(rules: readonly GeoRule[] | undefined): MapSummary {
  if (!rules) return NO_MAP;
  let summary = summaries.get(rules);
  if (!summary) {
    const distinct = new Map(rules.map((rule) => [JSON.stringify([rule.tiers, rule.stop]), rule]));
    const clients = rules.flatMap((rule) => rule.clients);
    summary = {
      preferences: [...distinct.values(), ...(clients.includes('*') ? [] : NO_MAP.preferences)],
      namesPlaces: clients.some(isPlace),
    };
    summaries.set(rules, summary);
  }
  return summary;
}
