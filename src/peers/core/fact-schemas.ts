// What a peer says ends up in DNS answers and in probes, so it is checked.
// The ranges are wider than the annotations', which a later release may widen.
import * as z from 'zod/mini';
import { sortedUnique } from '../../model/collections.ts';
import { isDnsName } from '../../model/names.ts';
import type { Policy } from '../../model/policy.ts';
import { addressesSchema, tagSchema as tag } from '../../model/schemas.ts';
import { MAX_DETAIL_LENGTH, STANDING_REASONS, type Standing } from '../../model/standing.ts';

const DAY_SECONDS = 86_400;
const MAX_TAGS = 1000;

const wholeBetween = (min: number, max: number) => z.int().check(z.gte(min), z.lte(max));
const addresses = addressesSchema.check(z.overwrite<string[]>(sortedUnique));

export const standingSchema: z.ZodMiniType<Standing> = z
  .object({
    eligible: z.boolean(),
    reason: z.enum(STANDING_REASONS),
    addresses,
    detail: z.optional(z.string().check(z.maxLength(MAX_DETAIL_LENGTH))),
  })
  .check(z.refine((standing) => !standing.eligible || standing.addresses.length > 0));

export const policySchema: z.ZodMiniType<Policy> = z.object({
  strategy: z.discriminatedUnion('type', [
    z.object({ type: z.literal('failover'), order: z.array(tag).check(z.maxLength(MAX_TAGS)) }),
    z.object({ type: z.literal('roundRobin') }),
    z.object({
      type: z.literal('weighted'),
      weights: z.array(z.object({ tag, weight: wholeBetween(0, 1000) })).check(z.maxLength(MAX_TAGS)),
      mode: z.enum(['draw', 'order']),
    }),
    z.object({ type: z.literal('geoip') }),
  ]),
  ttl: wholeBetween(1, DAY_SECONDS),
  whenAllDown: z.discriminatedUnion('type', [
    z.object({ type: z.literal('empty') }),
    z.object({ type: z.literal('all') }),
    z.object({ type: z.literal('addresses'), addresses }),
    z.object({ type: z.literal('alias'), hostname: z.string().check(z.refine(isDnsName)) }),
  ]),
  probe: z.optional(
    z.object({
      protocol: z.enum(['http', 'https', 'tcp', 'tls']),
      port: wholeBetween(1, 65_535),
      path: z.string().check(z.maxLength(2048), z.regex(/^\/[!-~]*$/)),
      intervalSeconds: wholeBetween(1, DAY_SECONDS),
      timeoutSeconds: wholeBetween(1, DAY_SECONDS),
      fall: wholeBetween(1, 1000),
      rise: wholeBetween(1, 1000),
    }),
  ),
  splitBrainSeconds: z.number().check(z.nonnegative()),
  failbackDelaySeconds: z.number().check(z.nonnegative()),
});
