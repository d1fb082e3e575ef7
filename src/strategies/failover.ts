import * as z from 'zod/mini';
import { ANNOTATION_KEYS } from '../model/annotations.ts';
import { sameList } from '../model/collections.ts';
import { clustersOf } from '../model/decision.ts';
import { TIERS } from '../model/forms.ts';
import type { Strategies } from '../model/policy.ts';
import { listOfTags, tagSchema } from '../model/schemas.ts';
import type { Tier } from '../model/steering.ts';
import type { StrategyDescriptor } from './descriptor.ts';
import { tiersSchema } from './schemas.ts';

type Failover = Strategies['failover'];

const KEY = ANNOTATION_KEYS.primaryGeotag;

export const failover: StrategyDescriptor<Failover> = {
  name: 'failover',
  types: ['failover'],
  annotations: [KEY],
  read(annotations) {
    const tiers = annotations.required(KEY, TIERS, 'the strategy failover');
    if (!tiers) return undefined;
    const order = tiers.flat();
    return { type: 'failover', order, ...(order.length > tiers.length && { tiers }) };
  },
  tagsOf: ({ order }) => ({ key: KEY, tags: order }),
  schema: z
    .object({ type: z.literal('failover'), order: listOfTags(tagSchema), tiers: z.exactOptional(tiersSchema) })
    .check(z.refine(({ order, tiers }) => !tiers || sameList(tiers.flat(), order))),

  rank(own, members) {
    const others = members.filter((tag) => !own.order.includes(tag));
    return { by: 'tiers', tiers: [...tiersOf(own), ...others.map((tag) => [tag])] };
  },
  reason: ({ first }) => (first ? 'Primary' : 'Failover'),
  oneSite: true,
  oneAtATime: ({ tiers }) => !tiers,

  explain(own, { answer }) {
    const open = clustersOf(answer).map(({ tag }) => tag);
    const ranked = answer.type === 'steered' && answer.ranking.by === 'tiers' ? answer.ranking.tiers[0] : undefined;
    const serving = ranked ?? open;
    const tiers = tiersOf(own);
    const at = tiers.findIndex((tier) => tier.includes(serving[0] ?? ''));
    if (at === 0)
      return `${are(serving)} first in the failover order, and ${serving.length === 1 ? 'is' : 'are'} eligible.`;
    const next = at > 0 ? 'next in the failover order' : 'first by name among the other eligible clusters';
    return `${are(at > 0 ? tiers.slice(0, at).flat() : own.order)} not eligible, and ${are(serving)} ${next}.`;
  },
  details: ({ order, tiers }) => ({ order, ...(tiers && { tiers }) }),
  role: (own, tag) => (tiersOf(own)[0]?.includes(tag) ? '_primary' : '_secondary'),
  k8sCrd: 'failover',
};

function tiersOf({ order, tiers }: Failover): readonly Tier[] {
  return tiers ?? order.map((tag) => [tag]);
}

function are(tags: readonly string[]): string {
  return `${tags.join(', ')} ${tags.length === 1 ? 'is' : 'are'}`;
}
