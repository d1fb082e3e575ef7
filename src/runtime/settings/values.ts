// Readers of one value each. They forgive case, spaces and separators, and throw what they expected instead.

import ipaddr from 'ipaddr.js';
import { canonicalIp, type HostPort } from '../../model/addresses.ts';
import type { LabelSelector, Requirement } from '../../model/kinds/selector.ts';
import { isDnsName, isGeoTag, normalizeName } from '../../model/names.ts';
import type { Coordinates, Locations } from '../../model/steering.ts';
import { readBoolean, readChoice, readSeconds } from '../../model/text.ts';

export type Read<Value> = (text: string) => Value;

export function expected(what: string, text: string): never {
  throw new Error(`${JSON.stringify(text)} is not ${what}`);
}

export const text: Read<string> = (value) => value;

export function listOf<Value>(read: Read<Value>): Read<Value[]> {
  return (value) =>
    value
      .replace(/\s*=\s*/g, '=')
      .split(/[,;\s]+/)
      .filter((item) => item !== '')
      .map(read);
}

export function pairOf<Key, Value>(form: string, key: Read<Key>, value: Read<Value>): Read<[Key, Value]> {
  return (item) => {
    const [left, right, ...rest] = item.split('=');
    return left && right && rest.length === 0 ? [key(left), value(right)] : expected(form, item);
  };
}

export function integer(min: number, max: number): Read<number> {
  return (value) =>
    /^\d+$/.test(value) && Number(value) >= min && Number(value) <= max
      ? Number(value)
      : expected(`a whole number from ${min} to ${max}`, value);
}

export function seconds(min: number, max: number): Read<number> {
  return (value) => integer(min, max)(String(readSeconds(value) ?? value));
}

export function oneOf<const Value extends string>(...values: Value[]): Read<Value> {
  return (value) => readChoice(value, values) ?? expected(values.join(' or '), value);
}

export const boolean: Read<boolean> = (value) => readBoolean(value) ?? expected('true or false', value);

export const ratio: Read<number> = (value) =>
  Number(value) >= 0 && Number(value) <= 1 ? Number(value) : expected('a number from 0 to 1', value);

export const port = integer(1, 65535);

export const tag: Read<string> = (value) =>
  isGeoTag(value.toLowerCase()) ? value.toLowerCase() : expected('a tag of letters, digits and dashes', value);

export const dnsName: Read<string> = (value) =>
  isDnsName(normalizeName(value)) ? normalizeName(value) : expected('a DNS name', value);

export const objectName: Read<string> = (value) =>
  /^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/i.test(value) ? value.toLowerCase() : expected('a Kubernetes name', value);

export const ip: Read<string> = (value) => canonicalIp(value) ?? expected('an IP address', value);

export const host: Read<string> = (value) =>
  canonicalIp(value) ?? (/^[\d.]+$/.test(value) ? expected('an IP address', value) : dnsName(value));

/** A lone address stands for itself. */
export const cidr: Read<string> = (value) => {
  const [address = '', length = address.includes(':') ? '128' : '32', ...rest] = value.split('/');
  const network = `${canonicalIp(address)}/${length}`;
  return rest.length === 0 && ipaddr.isValidCIDR(network) ? network : expected('a network such as 10.0.0.0/8', value);
};

const DEGREES = String.raw`([+-]?\d+(?:\.\d+)?)\s*°?\s*`;
const COORDINATES = new RegExp(String.raw`^${DEGREES}([ns])?\s*[/,]\s*${DEGREES}([ew])?$`, 'i');

/** `eu=50.11/8.68,us=38.9/-77.4`, or with each place as a map gives it: `us=38.9° N, 77.4° W`. */
export const locations: Read<Locations> = (value) => {
  const found = new Map<string, Coordinates>();
  const words = value.replaceAll('−', '-').replace(/\s+/g, ' ');
  for (const item of words.split(/[,; ](?=[^,;= ]+ ?=)/)) {
    const pair = item.replace(/^[,; ]+|(?<![,; ])[,; ]+$/g, '');
    if (pair === '') continue;
    const [name, place] = pairOf('tag=latitude/longitude', (left) => tag(left.trim()), coordinates)(pair);
    if (found.has(name)) throw new Error(`${JSON.stringify(name)} has two locations`);
    found.set(name, place);
  }
  return found;
};

function coordinates(value: string): Coordinates {
  const [, north, south = '', east, west = ''] = COORDINATES.exec(value.trim()) ?? [];
  // A sign beside a letter could mean either side.
  const degrees = (number = '?', side = '') =>
    side && /^[+-]/.test(number) ? Number.NaN : Number(number) * (/[sw]/i.test(side) ? -1 : 1);
  const [latitude, longitude] = [degrees(north, south), degrees(east, west)];
  if (Math.abs(latitude) <= 90 && Math.abs(longitude) <= 180) return { latitude, longitude };
  return expected('a latitude from -90 to 90 and a longitude from -180 to 180, such as 38.9/-77.4', value.trim());
}

function splitHostPort(value: string): [host: string, port: string | undefined] {
  if (canonicalIp(value)) return [value, undefined];
  const match = /^\[(.+)\](?::(.*))?$/.exec(value) ?? /^([^:]*)(?::([^:]*))?$/.exec(value);
  return match ? [match[1] ?? '', match[2]] : expected('host:port', value);
}

export function server(defaultPort: number): Read<HostPort> {
  return (value) => {
    const [name, number] = splitHostPort(value);
    return { host: host(name), port: number === undefined ? defaultPort : port(number) };
  };
}

/** `:8080` and `8080` mean every address. Port 0 lets the system choose. */
export function listener(defaultPort: number): Read<HostPort> {
  return (value) => {
    const [name, number] = splitHostPort(/^\d+$/.test(value) ? `:${value}` : value);
    return {
      host: name === '' ? '0.0.0.0' : name.toLowerCase() === 'localhost' ? '127.0.0.1' : ip(name),
      port: number === undefined ? defaultPort : integer(0, 65535)(number),
    };
  };
}

/** `0` is how k8gb turns its metrics off. */
export function orOff<Value>(read: Read<Value>): Read<Value | undefined> {
  return (value) => (/^(off|0)$/i.test(value) ? undefined : read(value));
}

/** kubectl's `-l` syntax: `tier=web,env in (prod, staging),!legacy`. */
export function labelSelector(text: string): LabelSelector {
  const terms = text.match(/(?:[^,(]|\([^)]*\)?)+/g) ?? [];
  return { matchExpressions: terms.flatMap((term) => (term.trim() === '' ? [] : requirement(term.trim()))) };
}

function requirement(term: string): Requirement {
  const [, not, bare] = /^(!?)\s*([\w./-]+)$/.exec(term) ?? [];
  if (bare) return { key: bare, operator: not ? 'DoesNotExist' : 'Exists' };
  const [, key, operator = '', values = ''] =
    /^([\w./-]+)\s*(==?|!=)\s*([\w.-]*)$/.exec(term) ??
    /^([\w./-]+)\s+(in|notin)\s*\(([\w.,\s-]+)\)$/i.exec(term) ??
    [];
  if (!key) return expected('a label selector such as tier=web', term);
  return {
    key,
    operator: /^(!=|notin)$/i.test(operator) ? 'NotIn' : 'In',
    values: values.split(',').map((value) => value.trim()),
  };
}
