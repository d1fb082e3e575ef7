import { slipsBetweenNames } from '../../core/policy/suggest.ts';
import type { ServedAnswer } from '../../dns/server/zone/records.ts';
import { NameTable } from '../../dns/server/zone/table.ts';
import type { StaticIndex } from '../../dns/static/index.ts';
import { TYPE } from '../../dns/wire/constants.ts';
import { toWireName } from '../../dns/wire/names.ts';
import { compareText } from '../../model/collections.ts';
import { isHost, LOCAL_TARGETS_PREFIX, MAX_NAME_LENGTH, normalizeName, zoneOf } from '../../model/names.ts';
import type { HostState } from '../../model/state.ts';
import { inSlices } from '../../runtime/slices.ts';
import type { Fault } from './api.ts';
import { staticFault, whyNotServed } from './not-served.ts';
import { HttpError } from './request.ts';
import type { Sources } from './sources.ts';
import { readStatics } from './survey.ts';

const MAX_SUGGESTIONS = 3;
/** Which host covers a name does not depend on what the hosts answer. */
const ANY_ENTRY: ServedAnswer = { ttl: 0, answer: { type: 'unknown' } };

/** The host that answers for a name: itself, or a wildcard. Otherwise it throws an HttpError that says why none does. */
export async function findHost(sources: Sources, text: string): Promise<HostState> {
  const name = normalizeName(text);
  if (!isHost(name)) {
    throw new HttpError(400, 'InvalidName', `"${text.slice(0, MAX_NAME_LENGTH)}" is not a DNS name`);
  }
  const found = await lookUpHost(sources, name);
  if ('host' in found) return found;
  const { reason, message } = found;
  const suggestions = await nearestHosts(sources.view.hosts.keys(), name);
  const hint = suggestions.length > 0 ? `. Did you mean ${suggestions.join(' or ')}?` : '';
  throw new HttpError(404, reason, message + hint, suggestions);
}

/** As `findHost`, for a name that is known to be well formed. */
export async function lookUpHost(sources: Sources, name: string): Promise<HostState | Fault> {
  const exact = sources.view.hosts.get(name);
  if (exact) return exact;
  const mayBeStatic = zoneOf(name, sources.settings.zones) && !name.startsWith(LOCAL_TARGETS_PREFIX);
  const statics = mayBeStatic ? await readStatics(sources) : undefined;
  const wildcard = await coveringWildcard(sources, statics, name);
  return wildcard ?? (statics && staticFault(statics, name)) ?? whyNotServed(sources, name);
}

/** Asks a table like the responder's, whose own is in another thread, or absent behind CoreDNS. */
async function coveringWildcard(
  { view, settings }: Sources,
  statics: StaticIndex | undefined,
  name: string,
): Promise<HostState | undefined> {
  const wildcards = name
    .split('.')
    .flatMap((_, index, labels) => view.hosts.get(['*', ...labels.slice(index + 1)].join('.')) ?? []);
  if (wildcards.length === 0) return undefined;

  const table = new NameTable(settings.zones);
  await inSlices(view.hosts.keys(), (host) => table.set(host, ANY_ENTRY));
  if (statics) {
    const names = new Set([...statics.origins.values()].flatMap(({ records }) => [...records.keys()]));
    await inSlices(names, (each) => table.setStatic(each, statics.recordsOf(each)));
  }

  const nodeOf = (each: string) => table.find(toWireName(each), TYPE.A);
  const node = nodeOf(name);
  return node && wildcards.find(({ host }) => nodeOf(host) === node);
}

/** Hosts that start with the name, or are a slip away from it. */
async function nearestHosts(hosts: Iterable<string>, name: string): Promise<string[]> {
  const near: { host: string; edits: number }[] = [];
  await inSlices(hosts, (host) => {
    const edits = host.startsWith(`${name}.`) ? 0 : slipsBetweenNames(name, host);
    if (edits !== undefined) near.push({ host, edits });
  });
  near.sort((a, b) => a.edits - b.edits || compareText(a.host, b.host));
  return near.slice(0, MAX_SUGGESTIONS).map(({ host }) => host);
}
