// The types of static record, and for each the way from its text to its canonical text and its bytes.
import { canonicalIp, isIpv6 } from '../../model/addresses.ts';
import { isDnsName, normalizeName } from '../../model/names.ts';
import { packIp } from '../wire/ip.ts';
import { type Bytes, toWireName } from '../wire/names.ts';
import {
  FormError,
  joinFields,
  nameField,
  numberField,
  quote,
  type Rdata,
  readString,
  refuse,
  splitFields,
  writeString,
} from './fields.ts';
import { readService } from './service.ts';

export const STATIC_TYPES = ['A', 'AAAA', 'CNAME', 'TXT', 'CAA', 'MX', 'SRV', 'HTTPS', 'SVCB'] as const;
export type StaticType = (typeof STATIC_TYPES)[number];

export const MAX_VALUE_BYTES = 4096;
const MAX_STRING_SIZE = 255;

type RecordForm = {
  readonly expected: string;
  /** Undefined where `expected` says all that is wrong. Otherwise it throws a FormError. */
  readonly read: (text: string) => Rdata | undefined;
};

const SERVICE = inFields('"priority target key=value …", such as "1 . alpn=h2,h3"', Infinity, readService);
const FORMS: Readonly<Record<StaticType, RecordForm>> = {
  A: { expected: 'an IPv4 address', read: (text) => readAddress(text, false) },
  AAAA: { expected: 'an IPv6 address', read: (text) => readAddress(text, true) },
  CNAME: { expected: 'a hostname', read: readAlias },
  TXT: { expected: `text of at most ${MAX_VALUE_BYTES} bytes`, read: readText },
  CAA: inFields(`"flags tag value", such as '0 issue "ca.example.net"'`, 3, readAuthorization),
  MX: inFields('"preference host", such as "10 mail.example.com"', 2, readMailExchange),
  SRV: inFields('"priority weight port target", such as "10 5 5060 sip.example.com"', 4, readServer),
  HTTPS: SERVICE,
  SVCB: SERVICE,
};

/**
 * Checks one value from anywhere. Values with the same data get the same text, and that text gives itself again, so TXT
 * is taken as it is, quotes and all. `expected` follows the words "is not": the accepted form, and then the cause.
 */
export function canonicalValue(type: StaticType, given: unknown): { value: string } | { expected: string } {
  const { expected, read } = FORMS[type];
  try {
    const record = typeof given === 'string' ? read(given) : undefined;
    return record ? { value: record.text } : { expected };
  } catch (error) {
    if (error instanceof FormError) return { expected: `${expected}: ${error.message}` };
    throw error;
  }
}

/** For a value that `canonicalValue` gave. */
export function packValue(type: StaticType, value: string): Bytes {
  return type === 'TXT' ? packText(value) : (FORMS[type].read(value) ?? refuse(`${quote(value)} is no ${type}`)).data;
}

function inFields(form: string, most: number, readFields: (fields: readonly string[]) => Rdata): RecordForm {
  function read(text: string): Rdata {
    if (Buffer.byteLength(text) > MAX_VALUE_BYTES) refuse(`it is over ${MAX_VALUE_BYTES} bytes`);
    const fields = splitFields(text);
    if (fields.length > most) refuse(`it has ${fields.length} fields, not ${most}`);
    const record = readFields(fields);
    if (record.text.length > MAX_VALUE_BYTES) refuse(`with quotes and escapes it is over ${MAX_VALUE_BYTES} bytes`);
    return record;
  }
  return { expected: `of the form ${form}`, read };
}

function readAddress(given: string, ipv6: boolean): Rdata | undefined {
  const text = canonicalIp(given.trim());
  return text && isIpv6(text) === ipv6 ? { text, data: packIp(text) } : undefined;
}

function readAlias(given: string): Rdata | undefined {
  const text = normalizeName(given);
  return isDnsName(text) ? { text, data: toWireName(text) } : undefined;
}

function readText(given: string): Rdata | undefined {
  if (Buffer.byteLength(given) > MAX_VALUE_BYTES) return undefined;
  return { text: Buffer.from(given).toString(), data: packText(given) };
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

/** RFC 8659 section 4. An authority takes an issuer that it cannot read as a ban on every certificate. */
function readAuthorization([first, second, third]: readonly string[]): Rdata {
  const flags = numberField('flags field', first, 1);
  const tag = second?.toLowerCase() ?? refuse('the tag is missing');
  if (!/^[a-z0-9]{1,255}$/.test(tag)) refuse(`the tag ${quote(second)} is not 1 to 255 letters and digits`);
  const value = readString(third ?? refuse('the value is missing'));
  const issuer = tag === 'issue' || tag === 'issuewild' ? value.split(';')[0]?.trim() : '';
  if (issuer && !isDnsName(issuer.toLowerCase())) refuse('the issuer is not a domain name without a last dot');
  return joinFields([
    flags,
    { text: tag, data: String.fromCharCode(tag.length) + tag },
    { text: writeString(value), data: value },
  ]);
}

function readMailExchange([first, second]: readonly string[]): Rdata {
  const preference = numberField('preference', first);
  // RFC 7505 section 3.
  if (second === '.' && preference.text !== '0') refuse('a name that takes no mail has "0 ."');
  return joinFields([preference, nameField('host', second)]);
}

/** RFC 2782. */
function readServer(fields: readonly string[]): Rdata {
  const numbers = ['priority', 'weight', 'port'].map((what, at) => numberField(what, fields[at]));
  return joinFields([...numbers, nameField('target', fields[3])]);
}
