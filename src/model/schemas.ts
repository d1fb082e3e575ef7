// For what another replica has stored or sent, which must already be in our one spelling.
import * as z from 'zod/mini';
import { canonicalIp, MAX_ADDRESSES } from './addresses.ts';
import { isGeoTag } from './names.ts';

const MAX_ADDRESS_LENGTH = 45;

export const tagSchema = z.string().check(z.refine(isGeoTag));

export const addressesSchema = z
  .array(z.string().check(z.refine((ip) => ip.length <= MAX_ADDRESS_LENGTH && canonicalIp(ip) === ip)))
  .check(z.maxLength(MAX_ADDRESSES));

/** Undefined when the text is not JSON. The parser's own message would quote it, and it may hold a secret. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const compiledSchemas = new WeakMap<z.ZodMiniType, z.ZodMiniType>();

/** The same schema as generated code, for what is read once for each host. The `fleet` benchmark needs it. */
export function compiled<Schema extends z.ZodMiniType>(schema: Schema): Schema {
  if (!compiledSchemas.has(schema)) compiledSchemas.set(schema, z.compile(schema));
  return compiledSchemas.get(schema) as Schema;
}

/** Wider than an annotation may be, since a later release may widen that. */
export const listOfTags = <Item extends z.ZodMiniType>(item: Item) => z.array(item).check(z.maxLength(1000));

export const wholeBetween = (min: number, max: number) => z.int().check(z.gte(min), z.lte(max));
