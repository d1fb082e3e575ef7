// Checks the steering that a peer sends, which must be in our one spelling and within our limits.
import * as z from 'zod/mini';
import { targetIp } from '../model/addresses.ts';
import { MAX_EXPOSED_HOSTNAMES, MAX_WEIGHT } from '../model/forms.ts';
import { isDnsName } from '../model/names.ts';
import { listOfTags, tagSchema, wholeBetween } from '../model/schemas.ts';
import type { External, GeoRule, Share } from '../model/steering.ts';
import { isPlace, readNetwork } from './clients.ts';

export const STEERING_LIMITS = {
  rules: 1000,
  /** Networks and places, in all of a map's rules. */
  clients: 5000,
  /** Of a map or a list of externals. The last valid one is stored in an annotation, and an object has 256 KiB of those. */
  characters: 65_536,
  externals: 16,
} as const;

const some = <Item extends z.ZodMiniType>(item: Item, max: number) =>
  z.array(item).check(z.minLength(1), z.maxLength(max));
const isDistinct = (items: readonly string[]) => new Set(items).size === items.length;
const hasDistinctTags = (items: readonly { tag: string }[]) => isDistinct(items.map(({ tag }) => tag));

export const weightsSchema = listOfTags(z.object({ tag: tagSchema, weight: wholeBetween(0, MAX_WEIGHT) }));

export const tiersSchema = some(some(tagSchema, 1000), 1000).check(z.refine((tiers) => isDistinct(tiers.flat())));

export const shareSchema: z.ZodMiniType<Share> = z.object({
  weights: weightsSchema.check(z.refine(hasDistinctTags)),
  mode: z.enum(['draw', 'order', 'sticky']),
  by: z.exactOptional(z.literal('ready-endpoints')),
});

const client = z
  .string()
  .check(z.refine((text) => text === '*' || isPlace(text) || readNetwork(text)?.network === text));

export const geoMapSchema: z.ZodMiniType<readonly GeoRule[]> = some(
  z.object({
    clients: some(client, STEERING_LIMITS.clients),
    tiers: tiersSchema,
    stop: z.exactOptional(z.literal(true)),
  }),
  STEERING_LIMITS.rules,
).check(
  z.refine((rules) => {
    const clients = rules.flatMap((rule) => rule.clients);
    const members = rules.flatMap((rule) => rule.tiers.flat());
    return (
      clients.length <= STEERING_LIMITS.clients &&
      members.length <= STEERING_LIMITS.characters / 2 &&
      isDistinct(clients)
    );
  }),
);

const target = z
  .string()
  .check(
    z.refine(
      (text) => text.length <= 253 && (targetIp(text) === text || (isDnsName(text) && /\.(?!\d+$)[^.]+$/.test(text))),
    ),
  );

export const externalsSchema: z.ZodMiniType<readonly External[]> = some(
  z.object({ tag: tagSchema, targets: some(target, MAX_EXPOSED_HOSTNAMES) }),
  STEERING_LIMITS.externals,
).check(z.refine(hasDistinctTags));
