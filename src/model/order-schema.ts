// Orders as they are stored and sent. A field that a later release adds is dropped.
import * as z from 'zod/mini';
import { serialSchema } from './hold.ts';
import { isHost } from './names.ts';
import { type Announcement, EVERYTHING, ORDER_LIMITS, type Order } from './order.ts';
import { tagSchema, wholeBetween } from './schemas.ts';

export const MAX_AUTHOR_LENGTH = 253;
/** Far above any real count, and far below where adding one stops working. */
export const MAX_ORDER_VERSION = 2 ** 48;
/** The end of the year 9999. */
const MAX_TIME = 253_402_300_799_999;
const MAX_SHARES = 101;

const NAMED =
  /^(?:namespace\/[a-z0-9-]{1,63}|(?:group|[A-Z][A-Za-z0-9-]{0,62})\/[a-z0-9-]{0,63}\/[A-Za-z0-9:._-]{1,253})$/;

export function isSubject(text: string): boolean {
  return text === EVERYTHING || (text.startsWith('host/') ? isHost(text.slice('host/'.length)) : NAMED.test(text));
}

export const subjectSchema = z.string().check(z.refine(isSubject));

const time = z.number().check(z.gte(0), z.lte(MAX_TIME));
const author = z.optional(z.string().check(z.maxLength(MAX_AUTHOR_LENGTH)));

const shares = z.array(z.object({ tag: tagSchema, weight: z.number().check(z.gte(0), z.lte(2 ** 32)) })).check(
  z.maxLength(MAX_SHARES),
  z.refine((list) => list.every(({ tag }, at) => (list[at - 1]?.tag ?? '') < tag)),
);

const given = {
  subject: subjectSchema,
  origin: tagSchema,
  version: wholeBetween(0, MAX_ORDER_VERSION),
  author,
  reason: z.optional(z.string().check(z.maxLength(ORDER_LIMITS.reasonLength))),
  at: z.optional(time),
  until: z.optional(time),
  withdrawn: z.optional(z.literal(true)),
};

const drain = z
  .object({ kind: z.literal('drain'), ...given, cluster: tagSchema, local: z.optional(z.literal(true)) })
  .check(z.refine(({ local, cluster, origin }) => !local || cluster === origin, { path: ['cluster'] }));

const shift = z
  .object({
    kind: z.literal('shift'),
    ...given,
    shares,
    ramp: z.optional(z.object({ ms: time.check(z.gt(0)), from: z.optional(shares) })),
  })
  .check(
    z.refine((order) => order.withdrawn || order.shares.some(({ weight }) => weight > 0), { path: ['shares'] }),
    z.refine(({ ramp, at }) => !ramp || at !== undefined, { path: ['at'] }),
  );

const failback = z.object({
  kind: z.literal('failback'),
  ...given,
  cluster: z.optional(tagSchema),
  through: z.array(z.object({ by: tagSchema, serial: serialSchema })).check(z.maxLength(MAX_SHARES)),
});

export const orderSchema: z.ZodMiniType<Order> = z.discriminatedUnion('kind', [drain, shift, failback]);

export const announcementSchema: z.ZodMiniType<Announcement> = z.object({
  id: z.string().check(z.regex(/^[\w-]{1,64}$/)),
  subject: subjectSchema,
  cluster: tagSchema,
  origin: tagSchema,
  author,
  at: time,
});
