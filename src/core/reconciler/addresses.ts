// Where clients reach a host in this cluster: from overrides or a status, to IP addresses.

import {
  canonicalIp,
  isInNetworks,
  isPrivateIp,
  MAX_ADDRESSES,
  statusIpRefusal,
  targetIp,
} from '../../model/addresses.ts';
import { sameList, sortedUnique } from '../../model/collections.ts';
import { DNS_ENDPOINT, isStatic } from '../../model/kinds/dns-endpoint.ts';
import { isDnsName, isWithin, normalizeName, zoneOf } from '../../model/names.ts';
import type { Resolution } from '../../model/ports.ts';
import type { Problem } from '../../model/problem.ts';
import { quote } from '../../model/text.ts';
import { KEEP_MS } from '../../model/time.ts';
import type { Claim } from './claims.ts';
import { type Evaluation, MAX_ALIKE_PROBLEMS, type Previous } from './evaluation.ts';
import { problem } from './reasons.ts';

export type Located = {
  /** The addresses and hostnames that gave `addresses`. */
  readonly sources: readonly string[];
  readonly addresses: readonly string[];
  /** A first lookup is under way. */
  readonly pending: boolean;
  /** Since when the status has had no address, while the last ones are kept. */
  readonly keptSince?: number;
  /** The addresses stand in for those of an empty status. */
  readonly standIn?: true;
  /** An annotation gave some of the addresses, now or before they were kept. */
  readonly typed?: true;
};

export type SourceReader = Pick<Evaluation, 'scope' | 'lookup' | 'resolve'> & {
  readonly hosts: readonly Pick<Claim, 'host'>[];
};

type SourcesRead = {
  readonly addresses: readonly string[];
  readonly missing: ReadonlySet<Resolution['state']>;
  readonly problems: readonly Problem[];
  /** IGNORE_STATUS_CIDRS left some out. */
  readonly ignored: boolean;
};

export function sourcesOf(claim: Claim, { config, scope }: Pick<Evaluation, 'config' | 'scope'>): readonly string[] {
  if (claim.remembered) return claim.addresses;
  if (claim.broken) return [];
  if (config.exposed.length > 0) return config.exposed;
  const { exposed, beside } = claim;
  if (!exposed) return scope.exposedIps.length > 0 ? scope.exposedIps : claim.addresses;
  if (exposed.length === 0 || !beside?.length) return exposed;
  return [...exposed, ...(scope.exposedIps.length > 0 ? scope.exposedIps : beside)];
}

/** What gave the host its last addresses. Falling back to the status would move traffic for a typo. */
function lastSources({ addresses, sources = addresses }: Previous): readonly string[] {
  return sources.filter((source) => !canonicalIp(source) || addresses.includes(canonicalIp(source) ?? ''));
}

const NONE: readonly never[] = [];

/** Gives the function that locates a route's hosts. Hosts with the same sources share one reading of them. */
export function locator(evaluation: Evaluation): (claim: Claim, previous: Previous | undefined) => Located {
  const { problems, config, scope } = evaluation;
  let last:
    | { readonly sources: readonly string[]; readonly ofStatus: readonly string[]; readonly found: SourcesRead }
    | undefined;
  return (claim, previous) => {
    const located = locate(claim, previous);
    const typed =
      claim.exposed ||
      config.exposed.length > 0 ||
      (previous?.typed && located.addresses === previous.addresses && located.addresses !== claim.addresses);
    return typed ? { ...located, typed: true } : located;
  };

  function locate(claim: Claim, previous: Previous | undefined): Located {
    const { host, exposed } = claim;
    const given = sourcesOf(claim, evaluation);
    if (claim.remembered) return { sources: given, addresses: given, pending: given.length === 0 };
    const mistyped = given === exposed && given.length === 0;
    const sources = mistyped && previous ? lastSources(previous) : given;
    const mixed = exposed && config.exposed.length === 0 && scope.exposedIps.length === 0;
    const ofStatus = mixed
      ? claim.addresses.filter((one) => !exposed.includes(one) && !(mistyped && previous?.addresses.includes(one)))
      : sources === claim.addresses
        ? sources
        : NONE;
    if (!last || !sameList(last.sources, sources) || !sameList(last.ofStatus, ofStatus)) {
      last = { sources, ofStatus, found: readSources(sources, ofStatus, evaluation) };
    }
    const { addresses, missing, ignored } = last.found;
    for (const found of last.found.problems) problems.push({ ...found, host });
    const pending = missing.has('pending');
    const standIn = sources === claim.addresses ? claim.standIn : undefined;
    if (standIn && previous && !previous.standIn && previous.addresses.some((one) => !addresses.includes(one))) {
      const kept = keep(host, previous, evaluation);
      if (kept) return kept;
    }
    if (addresses.length > 0) return { sources, addresses, pending, standIn };

    // Unknown is not down. But once a new hostname has failed to resolve, the old one's addresses say nothing about it.
    const unchanged = missing.has('failed') && sameList(previous?.sources ?? sources, sources);
    if (previous && (pending || unchanged)) {
      return { sources: previous.sources ?? sources, addresses: previous.addresses, pending };
    }
    if (missing.size > 0) return { sources, addresses, pending };
    const emptied = sources.length === 0 && !claim.shut && !claim.broken;
    const kept = emptied && previous ? keep(host, previous, evaluation) : undefined;
    if (kept) return kept;
    problems.push(
      problem(
        claim.broken
          ? 'NoAddress.broken'
          : mistyped
            ? 'NoAddress.mistyped'
            : ignored
              ? 'NoAddress.ignored'
              : 'NoAddress',
        { host },
      ),
    );
    return { sources, addresses, pending };
  }
}

function keep(
  host: string,
  previous: Previous,
  { now, wakeAt, wasExposed, config, problems }: Evaluation,
): Located | undefined {
  const { addresses, sources = [], keptSince = now, probes = [] } = previous;
  if (addresses.length === 0 || wasExposed || previous.shared) return undefined;
  const vouched = config.policy.probe && probes.some(({ result }) => result.state === 'passing');
  const end = keptSince + (vouched && now >= keptSince + KEEP_MS.unprobed ? KEEP_MS.probed : KEEP_MS.unprobed);
  if (now >= end) return undefined;
  wakeAt(end);
  problems.push(problem('AddressesKept', { host }));
  return { sources, addresses, pending: false, keptSince };
}

/** `status` holds those of the sources that a status gave. */
export function readSources(
  sources: readonly string[],
  status: readonly string[],
  evaluation: SourceReader,
): SourcesRead {
  const found: string[] = [];
  const missing = new Set<Resolution['state']>();
  const problems: Problem[] = [];
  let ofStatus = true;
  let ignored = false;
  let inside: string | undefined;
  let outside: string | undefined;
  function take(ip: string): void {
    if (ofStatus && isInNetworks(ip, evaluation.scope.ignoredStatusCidrs)) {
      ignored = true;
      return;
    }
    const refusal = ofStatus ? statusIpRefusal(ip) : undefined;
    if (refusal) problems.push(problem('InvalidAddress.useless', { quoted: quote(ip), refusal }));
    else if (targetIp(ip)) found.push(ip);
    if (!ofStatus || refusal) return;
    if (isPrivateIp(ip)) inside ??= ip;
    else if (!ip.startsWith('127.')) outside ??= ip;
  }
  function lookUp(hostname: string): Problem | undefined {
    const quoted = quote(hostname, 300);
    if (!isDnsName(hostname) || /^[\d.]+$/.test(hostname)) return problem('InvalidAddress', { quoted });
    if (ofStatus && isWithin(hostname, 'localhost')) {
      return problem('InvalidAddress.useless', { quoted, refusal: 'it is loopback' });
    }
    if (isSteered(hostname, evaluation)) return problem('AddressSteered', { quoted });
    const resolution = evaluation.resolve(hostname);
    if (resolution.state !== 'resolved') missing.add(resolution.state);
    if (resolution.state === 'failed') return problem('HostnameUnresolved', { hostname, detail: resolution.detail });
    if (resolution.state !== 'resolved') return undefined;
    const alias = resolution.aliases?.find((name) => isSteered(name, evaluation));
    if (!alias) resolution.addresses.forEach(take);
    return alias ? problem('AddressSteered.alias', { quoted, alias }) : undefined;
  }

  for (const source of new Set(sources)) {
    ofStatus = status === sources || status.includes(source);
    const ip = canonicalIp(source);
    if (ip) take(ip);
    const fault = ip ? undefined : lookUp(normalizeName(source));
    if (fault) problems.push(fault);
  }
  if (inside && outside) problems.push(problem('MixedAddresses', { inside, outside }));
  const addresses = sortedUnique(found);
  if (addresses.length > MAX_ADDRESSES) {
    problems.unshift(problem('TooManyAddresses', { limit: MAX_ADDRESSES, count: addresses.length }));
  }
  return {
    addresses:
      sameList(sources, addresses) && sources.length <= MAX_ADDRESSES ? sources : addresses.slice(0, MAX_ADDRESSES),
    missing,
    ignored,
    problems: problems.slice(0, MAX_ALIKE_PROBLEMS),
  };
}

/**
 * Our answer for such a name may be another cluster's address. In our zones only a static record is known not to be.
 * Where a static CNAME leads is asked of each alias in turn.
 */
function isSteered(hostname: string, { scope, lookup, hosts }: SourceReader): boolean {
  if (!zoneOf(hostname, scope.zones)) return false;
  const fixed = scope.routes.staticNamespaces
    .flatMap((namespace) => lookup.list(DNS_ENDPOINT, namespace))
    .flatMap((endpoint) =>
      isStatic(endpoint) && Array.isArray(endpoint.spec?.endpoints) ? endpoint.spec.endpoints : [],
    )
    .some(
      (record) => normalizeName(String(record?.dnsName)) === hostname && /^(A|AAAA|CNAME)$/i.test(record.recordType),
    );
  return !fixed || hosts.some(({ host }) => host === hostname);
}
