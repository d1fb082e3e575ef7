import type { StaticIndex } from '../../dns/static/index.ts';
import type { Mapper } from '../../mappers/mapper.ts';
import { MAPPERS } from '../../mappers/registry.ts';
import { ANNOTATION_KEYS } from '../../model/annotations.ts';
import { compareText } from '../../model/collections.ts';
import { matchesSelector } from '../../model/kinds/selector.ts';
import { LOCAL_TARGETS_PREFIX, normalizeName, zoneOf } from '../../model/names.ts';
import { isSameKind, type KubeObject, type Lookup } from '../../model/object.ts';
import { routeKey } from '../../model/state.ts';
import { readList } from '../../model/text.ts';
import { inSlices } from '../../runtime/slices.ts';
import type { Fault, RouteProblem } from './api.ts';
import type { Sources } from './sources.ts';
import { routeProblems, type Survey } from './survey.ts';

export type Unserved = Fault & { readonly host: string };

/** For a name that neither a host, a wildcard nor a static record answers. */
export async function whyNotServed(sources: Sources, name: string): Promise<Fault> {
  const { settings } = sources;
  if (!zoneOf(name, settings.zones)) {
    const zones = settings.zones.map((zone) => zone.name).join(', ');
    return { reason: 'OutsideZones', message: `${name} is outside the zones that this cluster serves: ${zones}` };
  }
  if (name.startsWith(LOCAL_TARGETS_PREFIX)) {
    return { reason: 'ReservedName', message: `names that start with ${LOCAL_TARGETS_PREFIX} are for polling peers` };
  }
  const message = `no route has the host ${name} in ${settings.tag}${elsewhere(sources)}`;
  return (await whyRouteIsUnused(sources, name)) ?? { reason: 'NoRoute', message };
}

/** Only a link names a peer's hosts, and only those of its accepted routes. */
function elsewhere({ settings, peers }: Sources): string {
  if (!settings.peers.link) return ' (without the peer link, other clusters cannot be seen)';
  const unseen = peers().filter(({ witness, transport }) => !witness && transport !== 'link' && transport !== 'relay');
  const doubt = `. It may be in a peer that is not linked: ${unseen.map(({ tag }) => tag).join(', ')}`;
  return `, and no linked peer serves it${unseen.length > 0 ? doubt : ''}`;
}

/** Looks for an object that has the host, opted in or not, and says what keeps it out. */
async function whyRouteIsUnused(sources: Sources, name: string): Promise<Fault | undefined> {
  const { store, view, settings, mappers = MAPPERS } = sources;
  const holders: { readonly key: string; readonly object: KubeObject }[] = [];
  for (const mapper of mappers) {
    await inSlices(store.list(mapper.kind), (object) => {
      if (!hostsOf(mapper, object, store).includes(name)) return;
      holders.push({ key: routeKey(mapper.kind.kind, object.metadata.namespace, object.metadata.name), object });
    });
  }
  const [route] = holders.flatMap(({ key }) => view.routes.get(key) ?? []);
  if (route?.config?.skipHosts?.includes(name)) {
    return {
      reason: 'HostSkipped',
      message: `${route.key} has the host, but ${ANNOTATION_KEYS.skipHosts} leaves it out`,
    };
  }
  if (route) return refusal(route.key, routeProblems(sources, route, name));
  if (!holders[0]) return undefined;
  const { key, object } = holders[0];
  const { namespaces, selector } = settings.routes;
  if (namespaces.length > 0 && !namespaces.includes(object.metadata.namespace)) {
    return { reason: 'NotSelected', message: `${key} has the host, but its namespace is not in WATCH_NAMESPACES` };
  }
  if (!matchesSelector(selector, object.metadata.labels)) {
    return { reason: 'NotSelected', message: `${key} has the host, but its labels do not match ROUTE_SELECTOR` };
  }
  if (object.metadata.deletionTimestamp) return { reason: 'NoRoute', message: `${key} is being deleted` };
  return { reason: 'NotOptedIn', message: `${key} has the host, but no k8gb.io/strategy annotation` };
}

function refusal(route: string, problems: readonly RouteProblem[]): Fault {
  const causes = problems.map(({ reason, message }) => `${reason}: ${message}`);
  return { reason: 'RouteRefused', message: [`${route} has the host, but is not served`, ...causes].join('. ') };
}

/** The hosts of routes with problems that no route here serves, sorted. A peer may serve them. */
export async function refusedHosts(sources: Sources, survey: Survey): Promise<(Unserved & { route: string })[]> {
  const { store, view, mappers = MAPPERS } = sources;
  const refused: (Unserved & { route: string })[] = [];
  await inSlices(new Set(survey.problems.map(({ route }) => route)), (key) => {
    const route = view.routes.get(key);
    const mapper = route && mappers.find(({ kind }) => isSameKind(kind, route.kind));
    if (!route || !mapper) return;
    for (const host of new Set(hostsOf(mapper, route.object, store))) {
      if (view.hosts.get(host)?.routes.length || route.config?.skipHosts?.includes(host)) continue;
      refused.push({ host, route: key, ...refusal(key, routeProblems(sources, route, host)) });
    }
  });
  return refused.sort((a, b) => compareText(a.host, b.host));
}

function hostsOf(mapper: Mapper, object: KubeObject, store: Lookup): string[] {
  const annotated = [...listed(object, ANNOTATION_KEYS.hostname), ...listed(object, ANNOTATION_KEYS.extraHosts)];
  try {
    return [...annotated, ...mapper.map(object, store, []).hosts.map(({ host }) => host)].map(normalizeName);
  } catch {
    return annotated;
  }
}

function listed({ metadata }: KubeObject, key: string): string[] {
  return readList(metadata.annotations?.[key] ?? '').map(normalizeName);
}

/** Undefined unless a static entry, valid or not, has the name. */
export function staticFault(statics: StaticIndex, name: string): Fault | undefined {
  const reason = 'StaticRecord';
  const origins = [...statics.origins.values()];
  const holder = origins.find(({ records }) => records.has(name));
  if (holder) return { reason, message: `${name} is not balanced: it is a static record, from ${holder.key}` };
  for (const { key, problems } of origins) {
    const problem = problems.find(({ host }) => host === name);
    if (problem) return { reason, message: `${name} has an invalid static record in ${key}: ${problem.message}` };
  }
  return undefined;
}
