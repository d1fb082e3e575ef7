// What the responder is told to serve, and the form in which it keeps static records ready for the wire.
import { sameJson } from '../../../model/collections.ts';
import type { Answer } from '../../../model/decision.ts';
import { packValue, STATIC_TYPES, type StaticType } from '../../forms/forms.ts';
import { TYPE } from '../../wire/constants.ts';
import type { Bytes } from '../../wire/names.ts';

/** With a `lease`, the name gets SERVFAIL whenever that is not running. */
export type ServedAnswer = { readonly ttl: number; readonly answer: Answer; readonly lease?: string };

export const rulesOf = (answer: Answer | undefined) => (answer?.type === 'steered' ? answer.rules : undefined);

/** A geo-map may be large and shared by every host, so it is the same only as itself. */
export function sameAnswer(a: Answer | undefined, b: Answer | undefined): boolean {
  return rulesOf(a) === rulesOf(b) && sameJson(a, b);
}

export { STATIC_TYPES, type StaticType };

/** All the records of one type at one name. The values come from `canonicalValue`, and a CNAME has exactly one. */
export type StaticRecord = { readonly type: StaticType; readonly ttl: number; readonly values: readonly string[] };

export type RecordSet = { readonly type: number; readonly ttl: number; readonly data: readonly Bytes[] };

/** Whether static records of this type are served beside a route's answer, which gives the other types itself. */
export const standsBesideRoute = (type: number) => type !== TYPE.A && type !== TYPE.AAAA && type !== TYPE.CNAME;

export function prepareRecord({ type, ttl, values }: StaticRecord): RecordSet {
  return { type: TYPE[type], ttl, data: values.map((value) => packValue(type, value)) };
}
