import { distance } from 'fastest-levenshtein';
import type { Mapper } from '../mappers/mapper.ts';
import { MAPPERS } from '../mappers/registry.ts';
import { compareText } from '../model/collections.ts';
import { isHost, LOCAL_TARGETS_PREFIX, MAX_NAME_LENGTH, normalizeName, zoneOf } from '../model/names.ts';
import type { KubeObject, Lookup } from '../model/object.ts';
import { type HostState, routeKey } from '../model/state.ts';
import { DNS_ENDPOINT, hasDnsType, isManagedByUs } from '../objects/dns-endpoint.ts';
import { matchesSelector } from '../objects/selector.ts';
import { ANNOTATION_KEYS } from '../policy/keys.ts';
import { readList } from '../policy/text.ts';
import { inSlices } from '../system/slices.ts';
import type { Fault } from './api.ts';
import { HttpError } from './http-error.ts';
import type { Sources } from './sources.ts';
import { routeProblems } from './survey.ts';

const MAX_SUGGESTIONS = 3;

/** The host that answers for a name: itself, or a wildcard. Otherwise it throws an HttpError that says why none does. */
export async function findHost(sources: Sources, text: string): Promise<HostState> {
  const name = normalizeName(text);
  if (!isHost(name)) {
    throw new HttpError(400, {
      reason: 'InvalidName',
      message: `"${text.slice(0, MAX_NAME_LENGTH)}" is not a DNS name`,
    });
  }
  const { hosts } = sources.view;
  const exact = hosts.get(name);
  if (exact) return exact;
  const fixed = staticRecord(sources, name);
  const wildcard = name.startsWith(LOCAL_TARGETS_PREFIX) ? undefined : await coveringWildcard(sources, name);
  if (wildcard) return wildcard;
  const { reason, message } = fixed ?? (await whyNotServed(sources, name));
  const suggestions = await nearestHosts(hosts.keys(), name);
  const hint = suggestions.length > 0 ? `. Did you mean ${suggestions.join(' or ')}?` : '';
  throw new HttpError(404, { reason, message: message + hint, suggestions });
}

/** As the responder does (RFC 4592 section 3.3.1): a name that exists hides the wildcards above it. */
async function coveringWildcard(sources: Sources, name: string): Promise<HostState | undefined> {
  const { hosts } = sources.view;
  const zone = zoneOf(name, sources.settings.zones);
  if (!zone) return undefined;
  const labels = name.split('.');
  const upwards = labels.map((_, index) => labels.slice(index).join('.'));
  let encloser = upwards.findIndex((each) => each === zone.name || staticRecord(sources, each, 'TXT'));
  await inSlices(hosts.keys(), (host) => {
    // A name exists when a host is at or beneath it. A TXT record, or static records beneath it, do not count.
    while (encloser > 0 && `.${host}`.endsWith(`.${upwards[encloser - 1]}`)) encloser--;
  });
  if (encloser <= 0) return undefined;
  const hidden = upwards.slice(1, encloser).some((each) => staticRecord(sources, `*.${each}`));
  return hidden ? undefined : hosts.get(`*.${upwards[encloser]}`);
}

function staticRecord({ store, settings }: Sources, name: string, exceptType?: string): Fault | undefined {
  if (!zoneOf(name, settings.zones) || name.startsWith(LOCAL_TARGETS_PREFIX)) return undefined;
  const holder = settings.routes.staticNamespaces
    .flatMap((namespace) => store.list(DNS_ENDPOINT, namespace))
    .filter((object) => hasDnsType(object, 'local') && !isManagedByUs(object))
    .find(({ spec }) =>
      spec?.endpoints?.some(
        ({ dnsName, recordType = '' }) =>
          normalizeName(String(dnsName)) === name && recordType.toUpperCase() !== exceptType,
      ),
    );
  if (!holder) return undefined;
  const key = routeKey(DNS_ENDPOINT.kind, holder.metadata.namespace, holder.metadata.name);
  return { reason: 'StaticRecord', message: `${name} is not balanced: it is a static record, from ${key}` };
}

async function whyNotServed(sources: Sources, name: string): Promise<Fault> {
  const { settings } = sources;
  if (!zoneOf(name, settings.zones)) {
    const zones = settings.zones.map((zone) => zone.name).join(', ');
    return { reason: 'OutsideZones', message: `${name} is outside the zones that this cluster serves: ${zones}` };
  }
  if (name.startsWith(LOCAL_TARGETS_PREFIX)) {
    return { reason: 'ReservedName', message: `names that start with ${LOCAL_TARGETS_PREFIX} are for polling peers` };
  }
  const elsewhere = settings.peers.link
    ? 'or in a linked peer'
    : '(without the peer link, other clusters cannot be seen)';
  const unknown = { reason: 'NoRoute', message: `no route has the host ${name} in ${settings.tag} ${elsewhere}` };
  return (await whyRouteIsUnused(sources, name)) ?? unknown;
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
  if (route) {
    const problems = routeProblems(sources, route).map(({ reason, message }) => `${reason}: ${message}`);
    return {
      reason: 'RouteRefused',
      message: [`${route.key} has the host, but is not served`, ...problems].join('. '),
    };
  }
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

function hostsOf(mapper: Mapper, object: KubeObject, store: Lookup): string[] {
  const annotated = readList(object.metadata.annotations?.[ANNOTATION_KEYS.hostname] ?? '');
  try {
    return [...annotated, ...mapper.map(object, store, []).hosts.map(({ host }) => host)].map(normalizeName);
  } catch {
    return annotated.map(normalizeName);
  }
}

/** Hosts that start with the name, or are a few keystrokes from it. */
async function nearestHosts(hosts: Iterable<string>, name: string): Promise<string[]> {
  const near: { host: string; edits: number }[] = [];
  const reach = Math.min(3, Math.ceil(name.length / 8));
  await inSlices(hosts, (host) => {
    const edits = host.startsWith(`${name}.`) ? 0 : distance(host, name);
    if (edits <= reach) near.push({ host, edits });
  });
  near.sort((a, b) => a.edits - b.edits || compareText(a.host, b.host));
  return near.slice(0, MAX_SUGGESTIONS).map(({ host }) => host);
}
