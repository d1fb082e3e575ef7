// The forms that an annotation's value can take.
import { MAX_ADDRESSES, targetIp } from './addresses.ts';
import { compareText, sortedUnique } from './collections.ts';
import { isDnsName, isGeoTag, isHost, normalizeName } from './names.ts';
import type { Weight, WhenAllDown } from './policy.ts';
import type { Tier } from './steering.ts';
import { readBoolean, readChoice, readInteger, readList, readSeconds } from './text.ts';

export type Form<Value> = {
  /** Completes "expected …" in a message. */
  readonly expected: string;
  /** No message may quote the text. */
  readonly secret?: true;
  read(text: string): Value | undefined;
  /** Why the text is refused, whether or not it can be read. */
  objection?(text: string): string | undefined;
  /** Which part of a long text could not be read, and why. */
  fault?(text: string): string | undefined;
};

/** A route's annotations, read one by one. A value that cannot be read is reported, and comes back undefined. */
export interface Annotations {
  /** A blank value, which is what a template gives for an unset variable, counts as absent. */
  has(key: string): boolean;
  optional<Value>(key: string, form: Form<Value>): Value | undefined;
  required<Value>(key: string, form: Form<Value>, neededBy: string): Value | undefined;
  /** Warns about those of the keys that are set. */
  ignore(keys: readonly string[], because: string): void;
}

const MAX_TAGS = 256;
export const MAX_WEIGHT = 1000;
/** Each is looked up again whenever its TTL ends. */
export const MAX_EXPOSED_HOSTNAMES = 16;
const MAX_HOSTS = 256;

export function oneOf<const Choice extends string>(...choices: Choice[]): Form<Choice> {
  return {
    expected: `${choices.slice(0, -1).join(', ')} or ${choices.at(-1)}`,
    read: (text) => readChoice(text, choices),
  };
}

export function count(min: number, max: number): Form<number> {
  return { expected: `a whole number from ${min} to ${max}`, read: (text) => within(readInteger(text), min, max) };
}

export function seconds(min: number, max: number): Form<number> {
  return {
    expected: `whole seconds from ${min} to ${max}, such as "30" or "30s"`,
    read: (text) => within(readSeconds(text), min, max),
  };
}

export const BOOLEAN: Form<boolean> = { expected: 'true or false', read: readBoolean };

/** A tag that is named twice stays where it came first. */
export const TIERS: Form<Tier[]> = {
  expected: `up to ${MAX_TAGS} geotags (letters, digits and dashes) in order of preference, such as "eu,us", or "eu+de,us" for two together`,
  read(text) {
    const joined = text
      .toLowerCase()
      .split('+')
      .map((part) => part.trim())
      .join('+');
    const named = new Set<string>();
    const tiers = readList(joined)
      .map((tier) =>
        tier
          .split('+')
          .filter((tag) => !named.has(tag) && named.add(tag))
          .sort(),
      )
      .filter((tier) => tier.length > 0);
    return within(named.size, 1, MAX_TAGS) && [...named].every(isGeoTag) ? tiers : undefined;
  },
};

export const WEIGHTS: Form<Weight[]> = {
  expected: `each geotag once, with a whole weight from 0 to ${MAX_WEIGHT}, such as "eu:80,us:20"`,
  read(text) {
    const pairs = text
      .toLowerCase()
      .replace(/["']/g, '')
      .split(/[:=]/)
      .map((part) => part.trim())
      .join(':');
    const weights = readEach(pairs.replace(/(?<=\d) ?%/g, ''), MAX_TAGS, readWeight);
    const repeated = new Set(weights?.map(({ tag }) => tag)).size !== weights?.length;
    return repeated ? undefined : weights.sort((a, b) => compareText(a.tag, b.tag));
  },
};

export const IP_ADDRESSES: Form<string[]> = {
  expected: `up to ${MAX_ADDRESSES} IP addresses with no port or prefix length, such as "192.0.2.1,2001:db8::1"`,
  read: (text) => readSet(text, MAX_ADDRESSES, targetIp),
};

export const EXPOSED_HOSTNAMES: Form<string[]> = {
  expected: `up to ${MAX_EXPOSED_HOSTNAMES} hostnames with no scheme or port, such as "lb.example.net"`,
  read: (text) => readSet(text, MAX_EXPOSED_HOSTNAMES, (item) => targetIp(item) ?? readName(item, isDnsName)),
};

export const HOSTS: Form<string[]> = {
  expected: `up to ${MAX_HOSTS} hostnames with no scheme or port, such as "db.cloud.example.com"`,
  read: (text) => readSet(text, MAX_HOSTS, (item) => readName(item, isHost)),
};

export const FALLBACK: Form<WhenAllDown> = {
  expected: 'IP addresses, or one hostname with no scheme or port, such as "192.0.2.1" or "sorry.example.net"',
  read(text) {
    const addresses = IP_ADDRESSES.read(text);
    if (addresses) return { type: 'addresses', addresses };
    const hostname = readEach(text, 1, (item) => readName(item, isDnsName))?.[0];
    return hostname === undefined ? undefined : { type: 'alias', hostname };
  },
};

export function within(value: number | undefined, min: number, max: number): number | undefined {
  return value !== undefined && value >= min && value <= max ? value : undefined;
}

/** The distinct items in their order, or undefined unless there are 1 to `max` and each can be read. */
function readEach<Item>(text: string, max: number, read: (item: string) => Item | undefined): Item[] | undefined {
  const items = [...new Set(readList(text))];
  if (items.length === 0 || items.length > max) return undefined;
  const values = items.map(read);
  return values.every((value) => value !== undefined) ? values : undefined;
}

function readSet(text: string, max: number, read: (item: string) => string | undefined): string[] | undefined {
  const items = readEach(text, max, read);
  return items && sortedUnique(items);
}

function readWeight(pair: string): Weight | undefined {
  const [tag = '', number = '', ...rest] = pair.split(':');
  const weight = within(readInteger(number), 0, MAX_WEIGHT);
  return isGeoTag(tag) && weight !== undefined && rest.length === 0 ? { tag, weight } : undefined;
}

// No top-level domain is numeric (RFC 3696, section 2), so `192.0.2.256` is a mistyped address and not a name.
function readName(text: string, isValid: (name: string) => boolean): string | undefined {
  const name = normalizeName(text);
  return isValid(name) && name.includes('.') && !/\.\d+$/.test(name) ? name : undefined;
}
