import { hasRoute, servingTags } from '../../core/health/condition.ts';
import { HOST_STATES } from '../../model/decision.ts';
import { normalizeName } from '../../model/names.ts';
import { namespaceOf } from '../../model/state.ts';
import { filterInSlices } from '../../runtime/slices.ts';
import { isEligible } from '../../strategies/decide.ts';
import { descriptorOf, strategyNames } from '../../strategies/registry.ts';
import { DEFAULT_PAGE_SIZE, type HostPage, MAX_PAGE_SIZE, type Page, type RouteProblem } from './api.ts';
import type { History } from './history.ts';
import { hostJson } from './host-json.ts';
import { EFFECTS, effectsOf, servedSupposer, supposedJson } from './impact.ts';
import { badParameter, HttpError, Parameters } from './request.ts';
import { readSearch } from './search.ts';
import type { Sources } from './sources.ts';
import { isHeld, memberTags, problemKey, type Survey, type SurveyedHost } from './survey.ts';

const TOKEN_PREFIX = 'v1:';
const FILTERS = ['search', 'zone', 'namespace', 'strategy', 'state', 'serving', 'only', 'missing', 'problems'] as const;
export const PAGING = ['limit', 'continue', 'offset'] as const;
const HOST_PARAMETERS = [...FILTERS, 'held', 'change', 'sort', 'without', 'drained', 'effect', ...PAGING] as const;

export async function listHosts(
  survey: Survey,
  query: URLSearchParams,
  history: History,
  sources: Sources,
): Promise<HostPage> {
  const parameters = new Parameters(query, HOST_PARAMETERS);
  const tests = [...hostTests(parameters, survey), ...changeTests(parameters.text('change'), history)];
  const members = memberTags(sources, survey.externals);
  const supposed = { without: parameters.tags('without', members), drained: parameters.tags('drained', members) };
  const suppose = supposed.without.length + supposed.drained.length > 0 ? servedSupposer(sources, supposed) : undefined;
  const effects = parameters.choices('effect', EFFECTS);
  if (effects.length > 0) {
    if (!suppose) throw badParameter('effect needs without=TAG or drained=TAG');
    const { byHost } = await effectsOf(sources, survey, supposed);
    tests.push(({ state }) => effects.includes(byHost.get(state.host) ?? 'unchanged'));
  }
  const search = await readSearch(sources, survey, query.getAll('search'));
  if (search) tests.push(({ state }) => search.matches(state));

  const worstFirst = parameters.choice('sort', ['host', 'severity']) === 'severity';
  const rows = await filterInSlices(survey.rows, (row) => tests.every((test) => test(row)));
  if (worstFirst) rows.sort((a, b) => a.rank - b.rank);
  const keyOf = ({ rank, state }: SurveyedHost) =>
    worstFirst ? `${String(rank).padStart(2, '0')}${state.host}` : state.host;
  const page = pageOf(rows, keyOf, parameters);
  const notServed = await search?.notServed();
  return {
    ...page,
    items: page.items.map(({ state, problems }) => {
      const outcome = suppose?.(state);
      return {
        ...hostJson(state, problems, history, sources.quorum),
        supposed: outcome && { ...supposedJson(outcome), effect: outcome.effect },
      };
    }),
    notServed: notServed?.length ? notServed : undefined,
  };
}

function changeTests(id: string | undefined, history: History): Test[] {
  if (id === undefined) return [];
  const hosts = history.hostsOf(id);
  if (hosts) return [({ state }) => hosts.has(state.host)];
  throw new HttpError(404, 'NoSuchChange', 'this replica does not remember that change; each has its own history');
}

type Test = (row: SurveyedHost) => boolean;

/** A host must pass every filter, and passes one when it matches any of its values. */
function hostTests(parameters: Parameters<(typeof HOST_PARAMETERS)[number]>, survey: Survey) {
  const known = survey.counts.clusters.map(({ tag }) => tag);
  const members = [...known, ...survey.externals];
  const problems = parameters.choice('problems', ['true', 'false']);
  return [
    ...anyOf(parameters.list('zone').map(normalizeName), ({ state }, name) => state.zone.name === name),
    ...anyOf(parameters.list('namespace'), ({ state }, name) => state.routes.some((key) => namespaceOf(key) === name)),
    ...anyOf(
      parameters.choices('strategy', strategyNames()),
      ({ state }, is) => descriptorOf(state.policy.strategy).name === is,
    ),
    ...anyOf(parameters.choices('state', HOST_STATES), ({ condition }, wanted) => condition === wanted),
    ...anyOf(parameters.tags('serving', members), ({ state }, tag) => servingTags(state.decision.answer).includes(tag)),
    ...anyOf(parameters.tags('only', members), isOnlyEligible),
    ...anyOf(parameters.tags('held', members), ({ state }, tag) => isHeld(state, tag)),
    ...anyOf(parameters.tags('missing', known), isMissing),
    ...anyOf(problems ? [problems] : [], (row, wanted) => needsAttention(row) === (wanted === 'true')),
  ];
}

function anyOf<Value>(values: readonly Value[], matches: (row: SurveyedHost, value: Value) => boolean): Test[] {
  return values.length === 0 ? [] : [(row) => values.some((value) => matches(row, value))];
}

/** For every client, or for those of a `stop` rule, who may go nowhere else. */
function isOnlyEligible({ state }: SurveyedHost, tag: string): boolean {
  const eligible = state.clusters.filter(isEligible).map((member) => member.tag);
  if (!eligible.includes(tag)) return false;
  const isLastOf = (members: readonly string[]) =>
    members.includes(tag) && members.every((other) => other === tag || !eligible.includes(other));
  return isLastOf(eligible) || (state.policy.geoMap ?? []).some(({ stop, tiers }) => stop && isLastOf(tiers.flat()));
}

function isMissing({ state }: SurveyedHost, tag: string): boolean {
  const cluster = state.clusters.find((candidate) => candidate.tag === tag);
  return cluster === undefined || hasRoute(cluster) === false;
}

function needsAttention({ condition, problems }: SurveyedHost): boolean {
  return condition !== 'Healthy' || problems.length > 0;
}

export async function listProblems(survey: Survey, query: URLSearchParams): Promise<Page<RouteProblem>> {
  const parameters = new Parameters(query, ['namespace', 'severity', 'reason', ...PAGING]);
  const namespaces = parameters.list('namespace');
  const severities = parameters.choices('severity', ['error', 'warning']);
  const reasons = parameters.list('reason');
  const allows = (values: readonly string[], value = '') => values.length === 0 || values.includes(value);
  const problems = await filterInSlices(
    survey.problems,
    ({ route, severity, reason }) =>
      allows(namespaces, namespaceOf(route)) && allows(severities, severity) && allows(reasons, reason.toLowerCase()),
  );
  return pageOf(problems, problemKey, parameters);
}

/**
 * One page of items that are sorted by `keyOf`. The token holds the last key and not a position, so items that come
 * and go between two requests make no other item repeat or go missing. `offset` is for numbered pages.
 */
export function pageOf<Item>(
  items: readonly Item[],
  keyOf: (item: Item) => string,
  parameters: Pick<Parameters<(typeof PAGING)[number]>, 'text'>,
): Page<Item> {
  const limit = readLimit(parameters.text('limit'));
  const after = readToken(parameters.text('continue'));
  const offset = readOffset(parameters.text('offset'));
  if (after !== undefined && offset !== undefined) throw badParameter('give offset or continue, and not both');
  const next = after === undefined ? (offset ?? 0) : items.findIndex((item) => keyOf(item) > after);
  const start = next < 0 ? items.length : next;
  const page = items.slice(start, start + limit);
  const last = page.at(-1);
  const more = last !== undefined && start + limit < items.length;
  const token = more ? Buffer.from(TOKEN_PREFIX + keyOf(last)).toString('base64url') : undefined;
  return { items: page, total: items.length, continue: token, offset: start };
}

function readOffset(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d{1,9}$/.test(text)) return Number(text);
  throw badParameter(`offset is "${text}"; it takes a whole number from 0`);
}

function readLimit(text: string | undefined): number {
  const limit = Number(text ?? DEFAULT_PAGE_SIZE);
  if (Number.isInteger(limit) && limit >= 1 && limit <= MAX_PAGE_SIZE) return limit;
  throw badParameter(`limit is "${text}"; it takes a whole number from 1 to ${MAX_PAGE_SIZE}`);
}

function readToken(token: string | undefined): string | undefined {
  if (token === undefined) return undefined;
  const text = Buffer.from(token, 'base64url').toString();
  if (!text.startsWith(TOKEN_PREFIX)) throw badParameter('continue takes the value that the previous page gave');
  return text.slice(TOKEN_PREFIX.length);
}
