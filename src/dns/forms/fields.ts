// RFC 1035 section 5.1: the fields of a record's data, as they are written in a zone file.
import { canonicalIp } from '../../model/addresses.ts';
import { isDnsName, normalizeName } from '../../model/names.ts';
import { type Bytes, toWireName } from '../wire/names.ts';

/** A record's data, or a part of it: its one canonical text, and its bytes, uncompressed. */
export type Rdata = { readonly text: string; readonly data: Bytes };

/** The message is the cause, for whoever wrote the record. */
export class FormError extends Error {}

export function refuse(cause: string): never {
  throw new FormError(cause);
}

export function quote(value: unknown): string {
  const text = JSON.stringify(value ?? '');
  return text.length > 80 ? `${text.slice(0, 80)}…` : text;
}

/** Fields keep their quotes and escapes. Parentheses only group lines. */
export function splitFields(text: string): string[] {
  const fields: string[] = [];
  const rest = text.replace(/(?:[^\s()"\\]|\\.|"(?:[^"\\]|\\.)*")+/gs, (field) => {
    fields.push(field);
    return '';
  });
  if (rest.includes('"')) refuse('a quote is not closed');
  if (rest.includes('\\')) refuse('it ends in a backslash');
  return fields;
}

export function joinFields(fields: readonly Rdata[]): Rdata {
  return { text: fields.map(({ text }) => text).join(' '), data: fields.map(({ data }) => data).join('') };
}

export const packShort = (value: number): Bytes => String.fromCharCode(value >> 8, value & 0xff);

export function numberField(what: string, field: string | undefined, size: 1 | 2 = 2): Rdata {
  if (!field) refuse(`the ${what} is missing`);
  const max = 256 ** size - 1;
  const value = Number(field);
  if (!/^\d+$/.test(field) || value > max) refuse(`the ${what} ${quote(field)} is not a number from 0 to ${max}`);
  return { text: String(value), data: packShort(value).slice(-size) };
}

/** There is no origin, so a name is whole with or without its last dot. One bare label was surely meant as relative. */
export function nameField(what: string, field: string | undefined): Rdata {
  if (!field) refuse(`the ${what} is missing`);
  if (field === '.') return { text: '.', data: '\0' };
  const name = normalizeName(field);
  if (canonicalIp(name)) refuse(`the ${what} must be a hostname, not an address`);
  if (!isDnsName(name)) refuse(`the ${what} ${quote(field)} is not a hostname`);
  if (!field.includes('.')) refuse(`the ${what} ${quote(field)} must be written in full`);
  return { text: `${name}.`, data: toWireName(name) };
}

/** The bytes of a character string, with or without quotes around it. */
export function readString(field: string): Bytes {
  const inner = /^"(.*)"$/s.exec(field)?.[1] ?? field;
  return Buffer.from(inner)
    .toString('latin1')
    .replace(/\\(\d{1,3}|.)|"/gs, (match, escaped: string | undefined) => {
      if (escaped === undefined) refuse('quotes must enclose a whole value');
      if (!/\d/.test(escaped)) return escaped;
      if (escaped.length < 3 || Number(escaped) > 255) refuse(`the escape ${match} is not one of \\000 to \\255`);
      return String.fromCharCode(Number(escaped));
    });
}

export function writeString(bytes: Bytes): string {
  const decimal = (byte: string) => `\\${String(byte.charCodeAt(0)).padStart(3, '0')}`;
  return `"${bytes.replace(/["\\]/g, '\\$&').replace(/[^ -~]/g, decimal)}"`;
}
