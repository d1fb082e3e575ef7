// The options that set a key's times.
import type { Command } from 'commander';
import type { KeyTimes } from '../../dns/dnssec/key.ts';
import { fieldName, readKeyTime } from '../../dns/dnssec/key-file.ts';
import { quote } from '../../model/text.ts';
import { UsageError } from '../output.ts';

const MEANINGS = {
  publish: 'when it enters the DNSKEY set',
  activate: 'when it starts to sign',
  inactive: 'when it stops signing, if it has a successor',
  delete: 'when it leaves the DNSKEY set',
  syncPublish: 'when it enters the CDS set (unset: while a KSK signs, or is published and about to)',
  syncDelete: 'when it leaves the CDS set',
} as const;
const FIELDS = Object.keys(MEANINGS) as (keyof typeof MEANINGS)[];
const IN_ORDER = [
  ['publish', 'activate', 'inactive', 'delete'],
  ['syncPublish', 'syncDelete'],
] as const;
const UNIT_SECONDS: Readonly<Record<string, number>> = {
  s: 1,
  m: 60,
  mi: 60,
  h: 3600,
  d: 86_400,
  w: 604_800,
  mo: 2_592_000,
  y: 31_536_000,
};
const FORMS = 'now, none, an offset such as +30m, +2h, +7d or +1y, or a UTC time such as 2030-01-31T12:00:00Z';

export type TimeFlags = Partial<Record<keyof typeof MEANINGS, string>>;

const optionOf = (field: string) => `--${field.replace(/[A-Z]/, (letter) => `-${letter.toLowerCase()}`)}`;

export function withTimeOptions(command: Command): Command {
  for (const field of FIELDS) command.option(`${optionOf(field)} <time>`, MEANINGS[field]);
  return command.addHelpText('after', `\nA time is ${FORMS}.`);
}

/** Only the fields that were given. One that was given as `none` is undefined. */
export function givenTimes(flags: TimeFlags, now: number): KeyTimes {
  const given = FIELDS.filter((field) => flags[field] !== undefined);
  return Object.fromEntries(given.map((field) => [field, readTime(optionOf(field), flags[field] ?? '', now)]));
}

export function checkOrder(times: KeyTimes): void {
  for (const fields of IN_ORDER) {
    const set = fields.filter((field) => times[field] !== undefined);
    for (const [at, field] of set.entries()) {
      const next = set[at + 1];
      if (next && Number(times[next]) < Number(times[field]))
        throw new UsageError(`the key's ${fieldName(next)} time would come before its ${fieldName(field)} time`);
    }
  }
}

function readTime(option: string, typed: string, now: number): number | undefined {
  const text = typed.replace(/\s/g, '').toLowerCase();
  if (text === 'none' || text === 'never') return undefined;
  if (text === 'now') return now;
  const [, sign, count, unit = ''] = /^(?:now)?([+-]?)(\d{1,3}(?=y)|\d{1,5})([a-z]+)$/.exec(text) ?? [];
  const offset = Number(`${sign}${count}`) * (UNIT_SECONDS[unit] ?? Number.NaN) * 1000;
  const digits = /^(\d{4})-?(\d\d)-?(\d\d)(?:t?(\d\d):?(\d\d)(?::?(\d\d))?z?)?$/.exec(text)?.slice(1);
  const time = digits ? readKeyTime(digits.map((part) => part ?? '00').join('')) : now + offset;
  // BIND keeps a time as 32 bits of seconds.
  if (time !== undefined && time >= 0 && time < 2 ** 32 * 1000) return time;
  throw new UsageError(`${option} takes ${FORMS}, from 1970 to 2105, and not ${quote(typed)}`);
}
