// What the responder is told to serve, and the form in which it keeps static records ready for the wire.
import { sameJson } from '../../../model/collections.ts';
import type { Answer } from '../../../model/decision.ts';
import { TYPE } from '../../wire/constants.ts';
import { packIp } from '../../wire/ip.ts';
import { type Bytes, toWireName } from '../../wire/names.ts';

/** With a `lease`, the name gets SERVFAIL whenever that is not running. */
export type ServedAnswer = { readonly ttl: number; readonly answer: Answer; readonly lease?: string };

export const rulesOf = (answer: Answer | undefined) => (answer?.type === 'steered' ? answer.rules : undefined);

/** A geo-map may be large and shared by every host, so it is the same only as itself. */
export function sameAnswer(a: Answer | undefined, b: Answer | undefined): boolean {
  return rulesOf(a) === rulesOf(b) && sameJson(a, b);
}

export const STATIC_TYPES = ['A', 'AAAA', 'CNAME', 'TXT'] as const;
export type StaticType = (typeof STATIC_TYPES)[number];

/** All the records of one type at one name. The values are valid, and a CNAME has exactly one. */
export type StaticRecord = { readonly type: StaticType; readonly ttl: number; readonly values: readonly string[] };

export type RecordSet = { readonly type: number; readonly ttl: number; readonly data: readonly Bytes[] };

/** Whether static records of this type are served beside a route's answer, which gives the other types itself. */
export const standsBesideRoute = (type: number) => type !== TYPE.A && type !== TYPE.AAAA && type !== TYPE.CNAME;

const MAX_STRING_SIZE = 255;

export function prepareRecord({ type, ttl, values }: StaticRecord): RecordSet {
  const encode = type === 'TXT' ? packText : type === 'CNAME' ? toWireName : packIp;
  return { type: TYPE[type], ttl, data: values.map(encode) };
}

/** RFC 1035 section 3.3.14: one or more strings of at most 255 bytes, which readers join. */
function packText(text: string): Bytes {
  const bytes = Buffer.from(text).toString('latin1');
  const strings: Bytes[] = [];
  for (let at = 0; at === 0 || at < bytes.length; at += MAX_STRING_SIZE) {
    const part = bytes.slice(at, at + MAX_STRING_SIZE);
    strings.push(String.fromCharCode(part.length), part);
  }
  return strings.join('');
}
