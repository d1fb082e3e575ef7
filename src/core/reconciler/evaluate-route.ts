// One route, judged alone from the cache, its probes and its hostname lookups.

import type { Mapper } from '../../mappers/mapper.ts';
import { compact, type MultiMap } from '../../model/collections.ts';
import { DNS_ENDPOINT, dnsEndpointName } from '../../model/kinds/dns-endpoint.ts';
import { isWatched } from '../../model/kinds/selector.ts';
import { messageOf } from '../../model/log.ts';
import { failingAddresses, type HostMemory } from '../../model/memory.ts';
import { type KubeObject, kindId, type Lookup } from '../../model/object.ts';
import type { Policy, RouteConfig } from '../../model/policy.ts';
import { hasLostHeaders } from '../../model/probe.ts';
import type { Problem } from '../../model/problem.ts';
import { namespaceOf, type RouteState } from '../../model/state.ts';
import { STALE_MS } from '../../model/time.ts';
import { isPlace } from '../../strategies/clients.ts';
import { descriptorOf } from '../../strategies/registry.ts';
import { needsDatabase } from '../../strategies/steering.ts';
import { lacksDatabase } from '../health/condition.ts';
import { locator, readSources, sourcesOf } from './addresses.ts';
import type { Allowance, Demand } from './allowance.ts';
import type { Claim } from './claims.ts';
import type { Configs, Configured } from './configs.ts';
import type { Drains } from './drains.ts';
import { type EvaluatedHost, evaluateHosts } from './evaluate-host.ts';
import type { Evaluation, Previous } from './evaluation.ts';
import type { Mapping, Mappings } from './mappings.ts';
import { isInScope, type ReconcilerOptions } from './options.ts';
import { problem } from './reasons.ts';
import { type Recalled, recall, rememberedMapping, standInFor } from './recall.ts';
import { adoptedIn, type PolicyOffer } from './revision.ts';
import type { RouteWatches } from './route-watches.ts';

export type EvaluatedRoute = Omit<RouteState, 'hosts'> & {
  readonly hosts: readonly EvaluatedHost[];
  readonly configured: Configured;
  /** The last that could be evaluated. */
  readonly mapping?: Mapping;
  readonly drain?: string;
  /** For a remembered route, the time at which what is remembered is too old to vouch for. */
  readonly staleAt?: number;
};

/** What was stored of a host before a restart, and whether it was eligible here then. */
export type RecalledHost = HostMemory & { readonly eligible: boolean; readonly adopted?: PolicyOffer };

export type Surroundings = ReconcilerOptions & {
  readonly configs: Configs;
  readonly mappings: Mappings;
  readonly drains: Drains;
  readonly allowance: Allowance;
  readonly claimants: MultiMap<string>;
};

type RouteInHand = {
  readonly key: string;
  readonly mapper: Mapper;
  readonly namespace: string;
  readonly name: string;
  readonly before: EvaluatedRoute | undefined;
  readonly lookup: Lookup;
  readonly watches: RouteWatches;
};

type RouteVerdict = {
  readonly route: EvaluatedRoute;
  /** Absent when it is not served. */
  readonly demand?: Demand;
  readonly recalled?: Map<string, RecalledHost>;
};

/** Undefined when the object is not there, or is no route. */
export function evaluateRoute(subject: RouteInHand, around: Surroundings): RouteVerdict | undefined {
  const { key, mapper, namespace, lookup, watches } = subject;
  const { store, scope, clock, configs, drains } = around;
  const object = objectOf(subject, around);
  if (!object) return undefined;
  const before = subject.before?.object.metadata.uid === object.metadata.uid ? subject.before : undefined;
  const recalled = before ? undefined : recall(store, object, scope.zones);
  const lastValid = before?.validAnnotations ?? recalled?.memory?.annotations;
  const configured =
    before?.object === object ? before.configured : configs.read(object.metadata.annotations, lastValid);
  if (!configured) return undefined;
  const { config, validAnnotations } = configured;
  const problems = [...configured.problems];
  const { kind } = mapper;
  if (!config) return { route: { key, kind, object, configured, hosts: [], problems } };
  if (scope.dns && lacksDatabase(scope.dns)) problems.push(...databaseProblems(config.policy));

  const mapping = mappingOf({ ...subject, before }, object, config, problems, around);
  const claims = mapping?.claims ?? [];
  const drain = drains.of(key, config);
  const isBlind = config.policy.probe && hasLostHeaders(config.policy.probe);
  const failing = isBlind ? (before ? failingAddresses(before) : recalled?.memory?.failing) : undefined;
  const evaluation: Evaluation = {
    scope,
    namespace,
    config,
    hosts: claims,
    wasExposed: (before?.config?.exposed.length ?? 0) > 0,
    lookup,
    drain,
    problems: [...problems, ...(mapping?.problems ?? [])],
    now: clock.now(),
    resolve: (hostname) => watches.resolve(hostname),
    probe: (target) =>
      failing?.[target.host]?.includes(target.address) ? watches.stillFailing() : watches.probe(target),
    wakeAt: (time) => watches.wakeAt(time),
  };
  const served = serve(key, evaluation, previousOf(before, recalled), around);
  if ('reason' in served) {
    return {
      route: { key, kind, object, configured, config, validAnnotations, hosts: [], problems: [...problems, served] },
    };
  }
  const { hosts, demand } = served;
  const route: EvaluatedRoute = {
    key,
    kind,
    object,
    configured,
    config,
    validAnnotations,
    mapping,
    hosts,
    drain,
    problems: compact(evaluation.problems),
  };
  const memories = recalled?.memory && recalledHosts(recalled);
  if (!mapping?.unread) return { route, demand, recalled: memories };
  const staleAt = before?.staleAt ?? evaluation.now + STALE_MS;
  if (staleAt > evaluation.now) watches.wakeAt(staleAt);
  return { route: { ...route, remembered: true, staleAt }, demand, recalled: memories };
}

function databaseProblems(policy: Policy): Problem[] {
  if (!needsDatabase(policy)) return [];
  const { name: strategy, placesClients } = descriptorOf(policy.strategy);
  const namesPlaces = policy.geoMap?.some(({ clients }) => clients.some(isPlace));
  return [
    ...(placesClients ? [problem('NoGeoDatabase', { strategy })] : []),
    ...(namesPlaces ? [problem('NoGeoDatabase.map', {})] : []),
  ];
}

function objectOf(
  { mapper, namespace, name, lookup }: RouteInHand,
  { store, scope }: Surroundings,
): KubeObject | undefined {
  const object = store.get(mapper.kind, namespace, name);
  if (object) return isInScope(object, scope) ? object : undefined;
  if (!store.isUnread(mapper.kind) || !isWatched(namespace, scope.routes.namespaces)) return undefined;
  const standIn = standInFor(mapper.kind, lookup.get(DNS_ENDPOINT, namespace, dnsEndpointName(mapper.kind.kind, name)));
  return standIn?.metadata.name === name ? standIn : undefined;
}

function mappingOf(
  { key, mapper, namespace, name, before, lookup }: RouteInHand,
  object: KubeObject,
  config: RouteConfig,
  problems: Problem[],
  { store, scope, mappings, clock }: Surroundings,
): Mapping | undefined {
  const last = before?.mapping;
  if (last && !last.unread && before.object === object && mappings.holds(key)) return last;
  try {
    const read = store.get(mapper.kind, namespace, name) !== undefined;
    const mapping = read ? mappings.map(key, mapper, object, config, clock.now()) : undefined;
    if (mapping && !mapping.unread) return mapping;
    const unread = mapping?.unread ?? kindId(mapper.kind);
    return rememberedMapping(recall(lookup, object, scope.zones), unread, namespace, scope);
  } catch (error) {
    mappings.outdate(key);
    problems.push(problem('MapperFailed', { error: messageOf(error).slice(0, 300) }));
    return last;
  }
}

/** The hosts, or why the route is refused. It is weighed before any lookup, and again with what the lookups gave. */
function serve(
  key: string,
  evaluation: Evaluation,
  previous: (claim: Claim) => Previous | undefined,
  { allowance, claimants }: Surroundings,
): { hosts: EvaluatedHost[]; demand: Demand } | Problem {
  const { namespace, config, hosts: claims } = evaluation;
  const { externals } = config.policy;
  const demandOf = (addresses: readonly (readonly string[])[], ofExternals: Demand['externals']): Demand => ({
    externals: ofExternals,
    probed: config.policy.probe !== undefined,
    hosts: claims.map(({ host, backends }, at) => ({
      host,
      addresses: addresses[at]?.length ?? 0,
      backends: backends.length,
    })),
  });
  const sharers = (host: string): number =>
    claimants.has(host, key) ? 0 : claimants.get(host).filter((other) => namespaceOf(other) === namespace).length;

  const early = allowance.refusalOf(
    key,
    namespace,
    demandOf(
      claims.map((claim) => sourcesOf(claim, evaluation)),
      externals?.map(({ targets }) => targets.length),
    ),
    sharers,
  );
  if (early) return early;
  const locate = locator(evaluation);
  const located = claims.map((claim) => locate(claim, previous(claim)));
  const demand = demandOf(
    located.map(({ addresses }) => addresses),
    externals?.map(({ targets }) => readSources(targets, [], evaluation).addresses.length),
  );
  return (
    allowance.refusalOf(key, namespace, demand, () => 0) ?? {
      hosts: evaluateHosts(evaluation, located, previous),
      demand,
    }
  );
}

function previousOf(
  before: EvaluatedRoute | undefined,
  recalled: Recalled | undefined,
): (claim: Claim) => Previous | undefined {
  const earlier = new Map(before?.hosts.map((state) => [state.host, state]));
  return ({ host }) => {
    const stored = recalled?.targets(host);
    return stored
      ? { addresses: stored, answered: stored, shared: recalled?.memory?.hosts[host]?.shared }
      : earlier.get(host);
  };
}

function recalledHosts({ memory, targets }: Recalled): Map<string, RecalledHost> {
  const hosts = Object.entries(memory?.hosts ?? {});
  const adopted = adoptedIn(memory);
  return new Map(
    hosts.map(([host, stored]) => [
      host,
      { ...stored, eligible: targets(host).length > 0, adopted: adopted.get(host) },
    ]),
  );
}
