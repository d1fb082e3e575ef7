import { asServed, servingTags } from '../../core/health/condition.ts';
import { StaticIndex } from '../../dns/static/index.ts';
import { compareText } from '../../model/collections.ts';
import { HOST_STATES } from '../../model/decision.ts';
import { DNS_ENDPOINT, isStatic } from '../../model/kinds/dns-endpoint.ts';
import { isSameKind } from '../../model/object.ts';
import type { Problem } from '../../model/problem.ts';
import type { HostState, RouteState } from '../../model/state.ts';
import { inSlices } from '../../runtime/slices.ts';
import { isEligible } from '../../strategies/decide.ts';
import type { Cluster, HostCondition, RouteProblem } from './api.ts';
import { conditionHere, lacksLease } from './host-json.ts';
import type { Sources } from './sources.ts';

export type SurveyedHost = {
  readonly state: HostState;
  readonly condition: HostCondition;
  readonly problems: readonly RouteProblem[];
  /** Lower is worse: by condition, and within one, hosts with problems first. */
  readonly rank: number;
};

/** For how many hosts the cluster is each of these. */
export type SurveyedCluster = { tag: string; eligible: number; serving: number; drained: number; held: number };

/** One pass over every route and host. Rows are sorted by host, and problems by `problemKey`. */
export type Survey = {
  readonly rows: readonly SurveyedHost[];
  readonly problems: readonly RouteProblem[];
  /** The names of every host's externals. */
  readonly externals: readonly string[];
  readonly counts: Pick<Cluster, 'hosts' | 'problems'> & { readonly clusters: readonly SurveyedCluster[] };
};

/** Not every source of problems sends an event, so a survey also ages out. */
const MAX_AGE_MS = 10_000;
/** For one DNSEndpoint; a route has as many at most. */
const MAX_STATIC_PROBLEMS = 50;
const MAX_KEPT_RESULTS = 16;

const results = new WeakMap<Survey, Map<string, Promise<unknown>>>();

/** Work that follows from a survey is shared as the survey is. A key must always stand for work of one type. */
export function onceFor<Result>(survey: Survey, key: string, work: () => Promise<Result>): Promise<Result> {
  const kept = results.get(survey) ?? new Map<string, Promise<unknown>>();
  results.set(survey, kept);
  if (!kept.has(key)) {
    if (kept.size === MAX_KEPT_RESULTS) kept.clear();
    kept.set(key, work());
  }
  return kept.get(key) as Promise<Result>;
}

/** Surveys on demand, one at a time, so that any number of open pages cost about as much as one. */
export function surveyor(sources: Sources): () => Promise<Survey> {
  let last: { readonly survey: Promise<Survey>; doneAt?: number } | undefined;
  let changed = false;
  sources.view.subscribe(() => {
    changed = true;
  });
  sources.store.subscribe(({ kind, before, after }) => {
    changed ||= isSameKind(kind, DNS_ENDPOINT) && [before, after].some((object) => object && isStatic(object));
  });
  return () => {
    const outdated = last?.doneAt !== undefined && (changed || sources.clock.now() - last.doneAt >= MAX_AGE_MS);
    if (last && !outdated) return last.survey;
    changed = false;
    const next: NonNullable<typeof last> = {
      survey: takeSurvey(sources).finally(() => {
        next.doneAt = sources.clock.now();
      }),
    };
    last = next;
    return next.survey;
  };
}

export function routeProblems({ view, extraProblems }: Sources, route: RouteState, host?: string): RouteProblem[] {
  const extra = extraProblems(route).filter((problem) => !host || !problem.host || problem.host === host);
  return problemsJson(route.key, [...view.problemsOf(route, host), ...extra]);
}

export async function readStatics({ store, settings }: Sources): Promise<StaticIndex> {
  const index = new StaticIndex(settings.routes.staticNamespaces, settings.zones);
  await inSlices(index.candidates(store), (object) => index.put(object));
  return index;
}

function problemsJson(route: string, problems: readonly Problem[]): RouteProblem[] {
  return problems.map(({ host, severity, reason, message }) => ({ route, host, severity, reason, message }));
}

async function takeSurvey(sources: Sources): Promise<Survey> {
  const { view, settings } = sources;
  const byRoute = new Map<string, readonly RouteProblem[]>();
  await inSlices(view.routes.values(), (route) => {
    const problems = routeProblems(sources, route);
    if (problems.length > 0) byRoute.set(route.key, problems);
  });
  const statics = await readStatics(sources);
  await inSlices(statics.origins.keys(), (key) => {
    const problems = statics.problemsOf(key).slice(0, MAX_STATIC_PROBLEMS);
    if (problems.length > 0) byRoute.set(key, problemsJson(key, problems));
  });

  const hosts = { total: 0, Down: 0, FailedOver: 0, Degraded: 0, Pending: 0, Healthy: 0 };
  const clusters = new Map(
    clusterTags(sources).map((tag) => [tag, { tag, eligible: 0, serving: 0, drained: 0, held: 0 }]),
  );
  const externals = new Set<string>();
  const rows: SurveyedHost[] = [];
  await inSlices([...view.hosts.keys()].sort(), (host) => {
    const found = view.hosts.get(host);
    if (!found) return;
    const decision = asServed(found.decision, settings.dns);
    const state = decision === found.decision ? found : { ...found, decision };
    const condition = conditionHere(state, sources.quorum);
    const troubled = state.routes.flatMap((key) => (byRoute.has(key) && view.routes.get(key)) || []);
    const problems = troubled.flatMap((route) => routeProblems(sources, route, host));
    rows.push({ state, condition, problems, rank: rankOf(state, condition, sources) * 2 + (problems.length ? 0 : 1) });

    for (const { tag } of state.policy.externals ?? []) externals.add(tag);
    hosts.total++;
    hosts[condition]++;
    const serving = servingTags(decision.answer);
    for (const cluster of state.clusters) {
      const counts = clusters.get(cluster.tag);
      if (!counts) continue;
      if (isEligible(cluster)) counts.eligible++;
      if (serving.includes(cluster.tag)) counts.serving++;
      if (cluster.standing.reason === 'Drained') counts.drained++;
      if (isHeld(state, cluster.tag)) counts.held++;
    }
  });

  const bySeverity = { error: [] as RouteProblem[], warning: [] as RouteProblem[] };
  await inSlices([...byRoute.keys()].sort(), (key) => {
    const sorted = byRoute.get(key)?.toSorted((a, b) => compareText(problemKey(a), problemKey(b))) ?? [];
    for (const problem of sorted) bySeverity[problem.severity].push(problem);
  });
  return {
    rows,
    externals: [...externals].sort(),
    problems: bySeverity.error.concat(bySeverity.warning),
    counts: {
      hosts,
      problems: { errors: bySeverity.error.length, warnings: bySeverity.warning.length },
      clusters: [...clusters.values()],
    },
  };
}

/** A host that gives SERVFAIL for as long as its peers stay away is as bad as one that is Down. */
function rankOf(state: HostState, condition: HostCondition, { quorum }: Sources): number {
  return HOST_STATES.indexOf(state.awaitsHolds || lacksLease(state, quorum) ? 'Down' : condition);
}

export function isHeld({ holds = [] }: HostState, tag: string): boolean {
  return holds.some(({ cluster }) => cluster === tag);
}

/** Of every cluster, this one too. */
function clusterTags({ settings, peers }: Sources): string[] {
  return [settings.tag, ...peers().map(({ tag }) => tag)].filter((tag) => !settings.witnessTags?.includes(tag)).sort();
}

/** All that can be supposed lost: clusters, externals and witnesses. */
export function memberTags(sources: Sources, externals: readonly string[]): string[] {
  return [...clusterTags(sources), ...externals, ...(sources.settings.witnessTags ?? [])];
}

export function problemKey({ severity, route, reason, message, host = '' }: RouteProblem): string {
  return `${severity} ${route} ${reason} ${message} ${host}`;
}
