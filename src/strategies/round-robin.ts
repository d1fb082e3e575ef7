import * as z from 'zod/mini';
import { ANNOTATION_KEYS as KEYS } from '../model/annotations.ts';
import type { Strategies } from '../model/policy.ts';
import type { StrategyDescriptor } from './descriptor.ts';
import { weightsSchema } from './schemas.ts';

const weighted = { type: z.literal('weighted'), weights: weightsSchema };
const modeSchema = z.enum(['draw', 'order']);
const REASONS = { none: 'RoundRobin', weighted: 'Weighted', standby: 'Standby' } as const;

export const roundRobin: StrategyDescriptor<Strategies['roundRobin' | 'weighted']> = {
  name: 'roundRobin',
  types: ['roundRobin', 'weighted'],
  annotations: [KEYS.weights, KEYS.weightMode],
  read: () => ({ type: 'roundRobin' }),
  schema: z.union([z.object({ type: z.literal('roundRobin') }), z.object({ ...weighted, mode: modeSchema })]),
  nearest: z.object({ ...weighted, mode: z.catch(modeSchema, 'draw') }),

  rank: (_own, members) => ({ by: 'tiers', tiers: [members.toSorted()] }),
  reason: ({ share }) => REASONS[share],
  holding: ({ weights, mode, by }) => (mode === 'sticky' || by ? undefined : { type: 'weighted', weights, mode }),
  held: (own) => (own.type === 'weighted' ? { weights: own.weights, mode: own.mode } : undefined),

  explain(own, { reason }) {
    if (reason === 'RoundRobin') return 'Every address of every eligible cluster is answered, in rotating order.';
    if (reason === 'Standby') return 'No cluster with a weight is eligible, so those on standby are answered.';
    if (own.type === 'roundRobin') return 'All eligible members are one tier.';
    return own.mode === 'order'
      ? 'Every address is answered, ordered by weight. Resolvers that reorder records even the shares out.'
      : 'Each query gets one of the eligible clusters, drawn by weight.';
  },
  details: (own) =>
    own.type === 'weighted'
      ? { weights: Object.fromEntries(own.weights.map(({ tag, weight }) => [tag, weight])), weightMode: own.mode }
      : {},
  k8sCrd: 'roundRobin',
};
