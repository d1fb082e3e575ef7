// What a peer says ends up in DNS answers and in probes, so it is checked.
// What we do not know is put into words that we do.

import * as z from 'zod/mini';
import { ORDER_LIMITS } from '../../model/order.ts';
import type { Policy } from '../../model/policy.ts';
import { compiled, tagSchema } from '../../model/schemas.ts';
import {
  MAX_DETAIL_LENGTH,
  STANDING_REASONS,
  type Standing,
  type StandingReason,
  TOLD_TO_VERSION_1,
} from '../../model/standing.ts';
import { exactPolicy, revisionSchema, sortedAddresses } from '../../strategies/policy-schema.ts';
import { STRATEGIES } from '../../strategies/registry.ts';

const REASONS = [...STANDING_REASONS, ...Object.keys(TOLD_TO_VERSION_1)] as StandingReason[];

const subjects = z.array(z.string().check(z.maxLength(1024))).check(z.maxLength(ORDER_LIMITS.inForce));

const standingSchema = z
  .object({
    eligible: z.boolean(),
    reason: z.string(),
    addresses: sortedAddresses,
    detail: z.optional(z.string()),
    stale: z.catch(z.optional(z.boolean()), undefined),
    follows: z.catch(z.optional(revisionSchema), undefined),
    ready: z.catch(z.optional(z.int().check(z.nonnegative())), undefined),
    subjects: z.catch(z.optional(subjects), undefined),
    order: z.catch(z.optional(z.object({ origin: tagSchema, over: z.enum(REASONS) })), undefined),
  })
  .check(z.refine((standing) => !standing.eligible || standing.addresses.length > 0));

/** Undefined when it is not valid. A reason that we do not know is kept in the detail. */
export function readStanding(json: unknown): Standing | undefined {
  const told = compiled(standingSchema).safeParse(json).data;
  if (!told) return undefined;
  const known = REASONS.find((reason) => reason === told.reason);
  const detail = known ? told.detail : [told.reason, told.detail].filter(Boolean).join(': ');
  const reason = known ?? (told.eligible ? 'Healthy' : 'NotAdvertised');
  return { ...told, reason, ...(detail && { detail: detail.slice(0, MAX_DETAIL_LENGTH) }) };
}

const { strategy, whenAllDown, probe } = exactPolicy.shape;
const nearestStrategy = z.lazy(() => z.union([strategy, ...STRATEGIES.flatMap(({ nearest }) => nearest ?? [])]));

/** Round robin answers with every eligible cluster, so it is never a dead one, whatever was meant. */
const nearestPolicy = z.extend(exactPolicy, {
  strategy: z.catch(nearestStrategy, { type: 'roundRobin' }),
  whenAllDown: z.catch(whenAllDown, { type: 'empty' }),
  probe: z.catch(probe, undefined),
  share: z.catch(exactPolicy.shape.share, undefined),
  geoMap: z.catch(exactPolicy.shape.geoMap, undefined),
  externals: z.catch(exactPolicy.shape.externals, undefined),
  group: z.catch(exactPolicy.shape.group, undefined),
  // A guess must not replace a Policy of our own.
  revision: z.catch(z.optional(z.undefined()), undefined),
});

export type PolicyReading = { readonly policy: Policy | undefined; readonly exact: boolean };

/** The Policy, or the nearest that we can follow. Neither, when it is not valid. */
export function readPolicy(json: unknown): PolicyReading {
  const policy = exactPolicy.safeParse(json).data;
  return { policy: policy ?? nearestPolicy.safeParse(json).data, exact: policy !== undefined };
}
