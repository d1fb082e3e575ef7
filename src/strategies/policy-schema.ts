// A whole Policy as JSON, from a peer or from memory. The ranges are wider than the annotations', which may widen.
import * as z from 'zod/mini';
import { sortedUnique } from '../model/collections.ts';
import { isDnsName } from '../model/names.ts';
import { isGroupName } from '../model/policy.ts';
import { probeSchema } from '../model/probe.ts';
import { addressesSchema, wholeBetween } from '../model/schemas.ts';
import { STRATEGIES } from './registry.ts';
import { externalsSchema, geoMapSchema, shareSchema } from './schemas.ts';

const DAY_SECONDS = 86_400;

export const sortedAddresses = addressesSchema.check(z.overwrite<string[]>(sortedUnique));
export const revisionSchema = z.object({
  revision: z.int().check(z.nonnegative()),
  namespace: z.string().check(z.maxLength(63)),
});

const strategy = z.lazy(() => z.union(STRATEGIES.map(({ schema }) => schema)));

const whenAllDown = z.discriminatedUnion('type', [
  z.object({ type: z.literal('empty') }),
  z.object({ type: z.literal('all') }),
  z.object({ type: z.literal('addresses'), addresses: sortedAddresses }),
  z.object({ type: z.literal('alias'), hostname: z.string().check(z.refine(isDnsName)) }),
]);

export const exactPolicy = z.object({
  strategy,
  ttl: wholeBetween(1, DAY_SECONDS),
  whenAllDown,
  probe: z.optional(probeSchema),
  splitBrainSeconds: z.number().check(z.nonnegative()),
  failbackDelaySeconds: z.number().check(z.nonnegative()),
  manualFailback: z.optional(z.literal(true)),
  group: z.optional(z.string().check(z.refine(isGroupName))),
  quorum: z.optional(z.literal(true)),
  share: z.optional(shareSchema),
  geoMap: z.optional(geoMapSchema),
  externals: z.optional(externalsSchema),
  ...z.partial(revisionSchema).shape,
});
