// The search of the host list. It takes what people paste, and says why a name that they know is not in the list.
import { canonicalIp } from '../../model/addresses.ts';
import { isHost, normalizeName } from '../../model/names.ts';
import type { HostState } from '../../model/state.ts';
import { readList } from '../../model/text.ts';
import { filterInSlices } from '../../runtime/slices.ts';
import { lookUpHost } from './find-host.ts';
import { refusedHosts, type Unserved } from './not-served.ts';
import { badParameter } from './request.ts';
import type { Sources } from './sources.ts';
import { onceFor, type Survey } from './survey.ts';

const MAX_SEARCH_WORDS = 16;
const MAX_NOT_SERVED = 20;
/** Any part of a name has one of these, so they are no news of a name that was typed as a part. */
const UNKNOWN_NAME = ['NoRoute', 'OutsideZones'];
/** Mail and chat put a URL in angle brackets. */
const URLS = /<?([a-z][a-z0-9+.-]{0,15}:\/\/[^\s>]+)>?/gi;

export type HostSearch = {
  matches(state: HostState): boolean;
  notServed(): Promise<Unserved[]>;
};

/** A host must match every word. Undefined when there is none. */
export async function readSearch(
  sources: Sources,
  survey: Survey,
  texts: readonly string[],
): Promise<HostSearch | undefined> {
  // A URL may hold commas, which elsewhere separate words.
  const typed = texts.flatMap((text) => readList(text.replace(URLS, (_, url) => hostIn(url))));
  const words = [...new Set(typed.map(wordOf))];
  if (words.length === 0) return undefined;
  if (words.length > MAX_SEARCH_WORDS) throw badParameter(`search takes at most ${MAX_SEARCH_WORDS} words`);

  // Looking a name up takes a pass over every object, so only one word is taken for a whole name.
  const name = words.find((word) => word.includes('.') && isHost(word) && !canonicalIp(word));
  const found = name === undefined ? undefined : await onceFor(survey, `name ${name}`, () => lookUpHost(sources, name));
  const answering = found && 'host' in found ? found.host : undefined;
  const matches = (state: HostState) =>
    words.every((word) => mentions(state, word) || (word === name && state.host === answering));

  async function notServed(): Promise<Unserved[]> {
    const refused = await filterInSlices(
      await onceFor(survey, 'refused', () => refusedHosts(sources, survey)),
      ({ host, route }) => words.every((word) => host.includes(word) || route.toLowerCase().includes(word)),
    );
    const listed = refused.slice(0, MAX_NOT_SERVED).map(({ host, reason, message }) => ({ host, reason, message }));
    if (name === undefined || !found || 'host' in found || listed.some(({ host }) => host === name)) return listed;
    // In our zones, `api.<zone>` is a name of its own, and no part of `old-api.<zone>`.
    const part = found.reason === 'NoRoute' ? `.${name}` : name;
    const hasPart = ({ host }: { readonly host: string }) => host.includes(part);
    const isPart = () => refused.some(hasPart) || survey.rows.some(({ state }) => hasPart(state));
    const isBare = texts.flatMap(readList).some((word) => normalizeName(word) === name);
    if (UNKNOWN_NAME.includes(found.reason) && isBare && isPart()) return listed;
    return [{ host: name, ...found }, ...listed].slice(0, MAX_NOT_SERVED);
  }
  return { matches, notServed };
}

function hostIn(url: string): string {
  return (URL.canParse(url) && new URL(url).hostname) || url;
}

/** `Host.example.com.:443/path` and `[::1]:443` give the name or the address. A route's key has no dot before its slash. */
function wordOf(typed: string): string {
  const hasPortOrPath = /^(?:\[[^\]]+\]|[^/:?#]+\.[^/:?#]*(?=[/?#])|[^/:]+(?=:\d+(?:[/?#]|$)))/.exec(typed);
  const word = (hasPortOrPath?.[0] ?? typed).replace(/^\[(.*)\]$/, '$1');
  return canonicalIp(word) ?? (word === '.' ? word : normalizeName(word));
}

function mentions(state: HostState, word: string): boolean {
  return (
    state.host.includes(word) ||
    state.routes.some((key) => key.toLowerCase().includes(word)) ||
    state.clusters.some(({ standing }) => standing.addresses.includes(word))
  );
}
