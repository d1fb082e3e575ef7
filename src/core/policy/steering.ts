// The annotations that steer under every strategy: the share, the map and the externals.
import { ANNOTATION_KEYS as KEYS } from '../../model/annotations.ts';
import { type Form, oneOf, WEIGHTS } from '../../model/forms.ts';
import type { Policy, Strategy } from '../../model/policy.ts';
import type { Share } from '../../model/steering.ts';
import { descriptorOf } from '../../strategies/registry.ts';
import { shareOf } from '../../strategies/steering.ts';
import type { AnnotationReader } from './annotation-reader.ts';
import { externalsBeside, GEO_MAP } from './rule-forms.ts';

export type SteeringFields = Pick<Policy, 'strategy' | 'share' | 'geoMap' | 'externals'>;

export const SHARE_KEYS: readonly string[] = [KEYS.weights, KEYS.weightMode, KEYS.weightBy];

const MODE = oneOf('draw', 'order', 'sticky');
const WEIGHT_BY: Form<'ready-endpoints'> = { ...oneOf('ready-endpoints'), expected: 'ready-endpoints' };

export function readSteering(
  reader: AnnotationReader,
  strategy: Strategy,
  clusterTags: readonly string[],
): SteeringFields {
  const geoMap = reader.optional(KEYS.geoMap, GEO_MAP);
  const externals = reader.optional(KEYS.external, externalsBeside(clusterTags));
  const rest = { ...(geoMap && { geoMap }), ...(externals && { externals }) };
  const descriptor = descriptorOf(strategy);
  if (descriptor.oneAtATime?.(strategy) && !geoMap?.some(({ tiers }) => tiers.some((tier) => tier.length > 1))) {
    reader.ignore(
      SHARE_KEYS,
      `with the strategy ${descriptor.name}, unless a tier has several members, as in "eu+de,us"`,
    );
    return { strategy, ...rest };
  }
  const share = readShare(reader);
  const holding = share && descriptor.holding?.(share);
  return { strategy: holding ?? strategy, ...(share && !holding && { share }), ...rest };
}

function readShare(reader: AnnotationReader): Share | undefined {
  if (!reader.has(KEYS.weights) && !reader.has(KEYS.weightBy) && reader.peek(KEYS.weightMode, MODE) !== 'sticky') {
    reader.ignore([KEYS.weightMode], `without ${KEYS.weights}, unless it is sticky`);
    return undefined;
  }
  const weights = reader.optional(KEYS.weights, WEIGHTS) ?? [];
  const mode = reader.optional(KEYS.weightMode, MODE) ?? 'draw';
  const by = reader.optional(KEYS.weightBy, WEIGHT_BY);
  return weights.length > 0 || mode === 'sticky' || by ? { weights, mode, ...(by && { by }) } : undefined;
}

/** By annotation, the members that it names. */
export function tagsNamed(steering: SteeringFields): { key: string; tags: readonly string[] }[] {
  const own = descriptorOf(steering.strategy).tagsOf?.(steering.strategy);
  return [
    ...(own ? [own] : []),
    { key: KEYS.weights, tags: shareOf(steering)?.weights.map(({ tag }) => tag) ?? [] },
    { key: KEYS.geoMap, tags: [...new Set(steering.geoMap?.flatMap(({ tiers }) => tiers.flat()))] },
  ];
}
