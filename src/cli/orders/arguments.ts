// What people type for an order: its subject, member, times and reason.
import { isGeoTag, isHost, normalizeName } from '../../model/names.ts';
import { EVERYTHING, ORDER_LIMITS, type Subject } from '../../model/order.ts';
import { quote } from '../../model/text.ts';
import { type RouteName, readRouteName } from '../drain/route-name.ts';
import { UsageError } from '../output.ts';

export type NamedSubject = { readonly subject: Subject; readonly route?: RouteName };

const UNIT_MS: Readonly<Record<string, number>> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const SPAN = /(\d+(?:\.\d+)?) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?) ?/g;
const MAX_DAYS = 365;

/** Undefined stands for `--all`. */
export function readSubject(typed: string | undefined, namespace: string): NamedSubject {
  if (typed === undefined) return { subject: EVERYTHING };
  const text = typed.trim().toLowerCase();
  const host = normalizeName(URL.canParse(text) && text.includes('://') ? new URL(text).hostname : text).replace(
    /^hosts?\//,
    '',
  );
  if (host.includes('.') && isHost(host)) return { subject: `host/${host}` };
  const [, space] = /^(?:ns|namespaces?)\/([a-z0-9-]{1,63})$/.exec(text) ?? [];
  if (space) return { subject: `namespace/${space}` };
  const [, groupSpace = namespace.trim(), group] = /^groups?\/(?:([a-z0-9-]+)\/)?([a-z0-9.-]+)$/.exec(text) ?? [];
  if (group) return { subject: `group/${groupSpace}/${group}` };
  const route = /^(?:ns|namespaces?|hosts?)\//.test(text) ? undefined : readRouteName(typed, namespace);
  if (route) return { subject: route.key, route };
  throw new UsageError(
    `${quote(typed)} is not a route such as ingress/app, a whole hostname, or namespace/NAME. For everything, give --all`,
  );
}

export function readMember(typed: string): string {
  const tag = typed.trim().toLowerCase();
  if (!isGeoTag(tag)) throw new UsageError(`--cluster takes one member's tag, such as eu, and not ${quote(typed)}`);
  return tag;
}

/** In milliseconds. A bare number is refused, since it may mean seconds, minutes or hours. */
export function readSpan(option: string, typed: string): number {
  let ms = 0;
  const rest = typed
    .trim()
    .toLowerCase()
    .replace(SPAN, (_, count: string, unit: string) => {
      ms += Number(count) * (UNIT_MS[unit.charAt(0)] ?? 0);
      return '';
    });
  if (rest !== '' || ms < 1000 || ms > MAX_DAYS * 86_400_000) {
    throw new UsageError(
      `${option} takes a time from 1s to ${MAX_DAYS}d, such as 90s or 1h30m, and not ${quote(typed)}`,
    );
  }
  return Math.round(ms);
}

export function readReason(typed: string): string | undefined {
  const reason = typed.trim();
  if (reason.length > ORDER_LIMITS.reasonLength) {
    throw new UsageError(`--reason has ${reason.length} characters, and may have ${ORDER_LIMITS.reasonLength}`);
  }
  return reason || undefined;
}
