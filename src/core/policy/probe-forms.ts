// The forms of the annotations that say what a probe sends, and what passes.

import { compareText } from '../../model/collections.ts';
import * as forms from '../../model/forms.ts';
import { WITHHELD } from '../../model/memory.ts';
import { normalizeName } from '../../model/names.ts';
import {
  headerBytes,
  isHeaderName,
  isHeaderValue,
  isProbeHost,
  PROBE_LIMITS as LIMITS,
  type ProbeHeader,
  RESERVED_HEADERS,
  type StatusRange,
} from '../../model/probe.ts';
import { readList, tidy } from '../../model/text.ts';

export const STATUSES: forms.Form<StatusRange[]> = {
  expected: `up to ${LIMITS.statuses} statuses or ranges from 200 to 599, such as "200,204,401" or "200-299"`,
  read(text) {
    const joined = text.split(/[-–]/).map((part) => part.trim());
    const ranges = readList(joined.join('-')).map(readRange);
    if (!forms.within(ranges.length, 1, LIMITS.statuses) || !ranges.every((range) => range !== undefined))
      return undefined;
    const merged: { from: number; to: number }[] = [];
    for (const { from, to } of ranges.sort((a, b) => a.from - b.from)) {
      const last = merged.at(-1);
      if (last && from <= last.to + 1) last.to = Math.max(last.to, to);
      else merged.push({ from, to });
    }
    return merged;
  },
};

function readRange(item: string): StatusRange | undefined {
  const [, first, last = first] = /^(\d{3})(?:-(\d{3}))?$/.exec(item.replace(/^(\d)xx$/i, '$100-$199')) ?? [];
  const [from, to] = [Number(first), Number(last)];
  return from >= 200 && from <= to && to <= 599 ? { from, to } : undefined;
}

export const BODY: forms.Form<string> = {
  expected: `text of up to ${LIMITS.body} characters`,
  // Quotes stay: `"status":"ok"` begins and ends with one.
  read: (text) => (text.trim().length <= LIMITS.body ? text.trim() : undefined),
};

export const PROBE_HOST: forms.Form<string> = {
  expected: 'one hostname with no scheme or port, such as "health.example.com"',
  read(text) {
    const name = normalizeName(tidy(text));
    return isProbeHost(name) ? name : undefined;
  },
};

export const HEADERS: forms.Form<ProbeHeader[]> = {
  expected: `up to ${LIMITS.headers} lines of "Name: value", with ${LIMITS.headerBytes} ASCII characters in all`,
  secret: true,
  read(text) {
    const headers = text === WITHHELD ? [] : readHeaders(text);
    return typeof headers === 'string' ? undefined : headers;
  },
  // Copied to a route from its DNSEndpoint, it would turn the probe off.
  objection: (text) =>
    text === WITHHELD ? `${WITHHELD} stands for headers that were not stored: write them as "Name: value"` : undefined,
  fault(text) {
    const headers = readHeaders(text);
    return typeof headers === 'string' ? headers : undefined;
  },
};

/** The headers, or what is wrong with them. That quotes nothing, since any part of a bad line may be a secret. */
function readHeaders(text: string): ProbeHeader[] | string {
  const bare = /^\s*["']/.test(text) ? tidy(text) : text;
  const headers: ProbeHeader[] = [];
  for (const [index, line] of bare.split(/\r?\n/).entries()) {
    if (line.trim() === '') continue;
    const place = `line ${index + 1}`;
    const colon = line.indexOf(':');
    const [name, value] = [line.slice(0, colon).trim().toLowerCase(), line.slice(colon + 1).trim()];
    if (colon < 0 || !isHeaderName(name)) return `${place} does not start with a name and a colon`;
    if (name === 'host') return `${place} sets Host, which is for k8gb.io/probe-host`;
    if (RESERVED_HEADERS.includes(name)) return `${place} sets ${name}, which a probe may not set`;
    if (value === '') return `${place} has no value`;
    if (!isHeaderValue(value)) return `${place} has a control character, or one that is not ASCII`;
    if (headers.some((header) => header.name === name)) return `${place} repeats a name`;
    if (headers.push({ name, value }) > LIMITS.headers) return 'there are too many';
  }
  if (headers.length === 0) return 'there are none';
  if (headerBytes(headers) > LIMITS.headerBytes) return 'they are too long';
  return headers.sort((a, b) => compareText(a.name, b.name));
}
