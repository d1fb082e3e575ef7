// Reads static records out of DNSEndpoints, which people and other programs write.
import type { DnsEndpoint, Endpoint } from '../../model/kinds/dns-endpoint.ts';
import { isHost, LOCAL_TARGETS_PREFIX, normalizeName, type Zone, zoneOf } from '../../model/names.ts';
import type { Problem } from '../../model/problem.ts';
import { quote } from '../forms/fields.ts';
import { canonicalValue, MAX_VALUE_BYTES, STATIC_TYPES } from '../forms/forms.ts';
import type { StaticRecord } from '../server/zone/records.ts';
import { dnsProblem } from './reasons.ts';

export type StaticContent = {
  readonly records: ReadonlyMap<string, StaticRecord[]>;
  readonly problems: readonly Problem[];
};

const DEFAULT_TTL = 30;
const MAX_TTL = 604_800;
const MAX_TARGETS = 256;

/** The records by name. An entry that cannot be served becomes a problem, and costs the others nothing. */
export function readStaticEndpoint({ spec }: DnsEndpoint, zones: readonly Zone[]): StaticContent {
  const records = new Map<string, StaticRecord[]>();
  const problems: Problem[] = [];
  const endpoints = spec?.endpoints ?? [];
  if (!Array.isArray(endpoints)) return { records, problems: [dnsProblem('StaticRecordInvalid', {})] };
  for (const [index, endpoint] of endpoints.entries()) {
    const name = typeof endpoint?.dnsName === 'string' ? normalizeName(endpoint.dnsName) : '';
    const record = readEntry(name, index, endpoint ?? {}, zones);
    if ('reason' in record) problems.push(record);
    else if (records.has(name)) records.get(name)?.push(record);
    else records.set(name, [record]);
  }
  return { records, problems };
}

function readEntry(host: string, index: number, endpoint: Endpoint, zones: readonly Zone[]): StaticRecord | Problem {
  if (!isHost(host)) return dnsProblem('StaticRecordInvalid.name', { index, given: quote(endpoint.dnsName) });
  const at = { index, host };
  const zone = zoneOf(host, zones);
  if (!zone && zones.length > 0)
    return dnsProblem('StaticRecordInvalid.zone', { ...at, zones: zones.map(({ name }) => name) });
  const prefix = LOCAL_TARGETS_PREFIX;
  if (host.startsWith(prefix)) return dnsProblem('StaticRecordInvalid.reserved', { ...at, prefix });

  const { recordType, targets } = endpoint;
  const type = STATIC_TYPES.find((each) => typeof recordType === 'string' && each === recordType.trim().toUpperCase());
  if (!type) return dnsProblem('StaticRecordInvalid.type', { ...at, given: quote(recordType), types: STATIC_TYPES });
  if (type === 'CNAME' && host === zone?.name) return dnsProblem('StaticRecordInvalid.apex', at);

  // As in ExternalDNS, 0 means that no TTL is set.
  const ttl = endpoint.recordTTL || DEFAULT_TTL;
  if (!Number.isInteger(ttl) || ttl < 0 || ttl > MAX_TTL) {
    return dnsProblem('StaticRecordInvalid.ttl', { ...at, given: quote(ttl), max: MAX_TTL });
  }

  const max = type === 'CNAME' ? 1 : MAX_TARGETS;
  if (!Array.isArray(targets) || targets.length === 0 || targets.length > max) {
    return dnsProblem(type === 'CNAME' ? 'StaticRecordInvalid.alias' : 'StaticRecordInvalid.list', {
      ...at,
      type,
      max,
    });
  }
  const values: string[] = [];
  for (const target of targets) {
    const read = canonicalValue(type, type === 'TXT' && typeof target === 'string' ? unquote(target) : target);
    if ('expected' in read) return dnsProblem('StaticRecordInvalid.target', { ...at, given: quote(target), ...read });
    values.push(read.value);
  }
  return { type, ttl, values };
}

/** Some tools write text as in a zone file, `"part one" "part two"`. The quotes are not part of it. */
function unquote(text: string): string {
  if (text.length > MAX_VALUE_BYTES || !/^(?:"(?:[^"\\]|\\.)*"\s*)+$/.test(text)) return text;
  return text.replace(/"((?:[^"\\]|\\.)*)"\s*/g, (_match, part: string) => part.replace(/\\(["\\])/g, '$1'));
}
