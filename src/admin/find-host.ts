import { distance } from 'fastest-levenshtein';
import { compareText } from '../model/collections.ts';
import { isHost, LOCAL_TARGETS_PREFIX, MAX_NAME_LENGTH, normalizeName, zoneOf } from '../model/names.ts';
import { type HostState, routeKey } from '../model/state.ts';
import { DNS_ENDPOINT, hasDnsType, isManagedByUs } from '../objects/dns-endpoint.ts';
import { inSlices } from '../system/slices.ts';
import type { Fault } from './api.ts';
import { HttpError } from './http-error.ts';
import { whyNotServed } from './not-served.ts';
import type { Sources } from './sources.ts';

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
  const hidden = upwards.slice(1, encloser).some((each) => staticRecord(sources, `*.${each}`, 'TXT'));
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
