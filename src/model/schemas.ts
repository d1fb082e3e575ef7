// For what another replica has stored or sent, which must already be in our one spelling.
import * as z from 'zod/mini';
import { canonicalIp, MAX_ADDRESSES } from './addresses.ts';
import { isGeoTag } from './names.ts';

const MAX_ADDRESS_LENGTH = 45;

export const tagSchema = z.string().check(z.refine(isGeoTag));

export const addressesSchema = z
  .array(z.string().check(z.refine((ip) => ip.length <= MAX_ADDRESS_LENGTH && canonicalIp(ip) === ip)))
  .check(z.maxLength(MAX_ADDRESSES));
