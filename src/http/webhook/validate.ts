import { isDeepStrictEqual } from 'node:util';
import { parseAnnotations, unknownKeys, userAnnotations } from '../../core/policy/parse.ts';
import { claimsOf } from '../../core/reconciler/claims.ts';
import { foreseenProblems } from '../../core/reconciler/foresee.ts';
import { mapRoute } from '../../core/reconciler/map-route.ts';
import { clusterFacts, isInScope, knownTags, type Scope } from '../../core/reconciler/options.ts';
import { conflictProblem } from '../../core/reconciler/route-problems.ts';
import { exposedBy } from '../../mappers/exposed.ts';
import type { Mapper } from '../../mappers/mapper.ts';
import { ANNOTATION_KEYS } from '../../model/annotations.ts';
import { trimForAll } from '../../model/kinds/descriptions.ts';
import { trimObject } from '../../model/kinds/trim.ts';
import { isSameKind, type KubeObject, type Lookup } from '../../model/object.ts';
import type { RouteConfig } from '../../model/policy.ts';
import type { Problem } from '../../model/problem.ts';
import type { ReconcilerView } from '../../model/state.ts';
import type { Admission, Ruling } from './review.ts';

export type ValidateOptions = {
  readonly scope: Scope;
  readonly mappers: readonly Mapper[];
  readonly store: Lookup;
  readonly view: ReconcilerView;
  /** Whether the peer link is set up. */
  readonly hasLink: boolean;
};

const MAX_WARNINGS = 10;

/**
 * Refuses an error in our annotations that this request brings in, and warns of every other problem. An error that was
 * already there never blocks: the route must stay open to a drain, to other controllers and to its own mending.
 */
export function validate(admission: Admission, options: ValidateOptions): Ruling {
  const ruling = validateRoute(admission, options);
  return ruling.refusal ? ruling : { ...ruling, ...validateOverride(admission, options) };
}

/** For what gives routes their address, in any namespace. */
function validateOverride({ kind, object, oldObject }: Admission, { mappers }: ValidateOptions): Ruling | undefined {
  // A route's own annotations have been judged, if it is ours to judge.
  if (object?.metadata.annotations?.[ANNOTATION_KEYS.strategy] !== undefined) return undefined;
  if (!mappers.some(({ reads }) => reads.some((read) => isSameKind(read, kind)))) return undefined;
  const [now, before]: [Problem[], Problem[]] = [[], []];
  exposedBy(object ?? undefined, now);
  exposedBy(oldObject ?? undefined, before);
  return now.length > 0 && !isDeepStrictEqual(now, before) ? { refusal: lines(now).join('; ') } : undefined;
}

function validateRoute({ kind, object, oldObject }: Admission, options: ValidateOptions): Ruling {
  const mapper = options.mappers.find((candidate) => isSameKind(candidate.kind, kind));
  if (!mapper || !object || !isInScope(object, options.scope) || isCopy(mapper, object)) return {};
  if (oldObject && isDeepStrictEqual(intentOf(object), intentOf(oldObject))) return {};

  const tags = knownTags(options.scope);
  const parsed = parseAnnotations(object.metadata.annotations, tags);
  if (parsed.type === 'unmanaged') return { warnings: lines(unknownKeys(object.metadata.annotations)) };
  if (parsed.type === 'valid') {
    const ofRoute = routeProblems(mapper, object, parsed.config, options);
    return { warnings: lines([...parsed.problems, ...ofRoute]) };
  }
  const before = parseAnnotations(oldObject?.metadata.annotations, tags);
  const known = before.type === 'invalid' ? before.problems : [];
  const isKnown = (problem: Problem) => known.some((earlier) => isDeepStrictEqual(earlier, problem));
  const fresh = parsed.problems.filter((problem) => problem.severity === 'error' && !isKnown(problem));
  return {
    refusal: fresh.length > 0 ? lines(fresh).join('; ') : undefined,
    warnings: lines(parsed.problems.filter((problem) => !fresh.includes(problem))),
  };
}

/** Whether its kind drops our annotations from it, as from the Route that OpenShift makes of an Ingress. */
function isCopy({ kind }: Mapper, object: KubeObject): boolean {
  const kept = trimForAll([kind], object, () => undefined);
  return kept !== undefined && Object.keys(userAnnotations(kept.metadata.annotations)).length === 0;
}

function intentOf(object: KubeObject & { readonly spec?: unknown }): unknown {
  return [userAnnotations(object.metadata.annotations), object.spec];
}

/** Addresses and endpoints are left out: at apply time it is normal that there are none yet. */
function routeProblems(
  mapper: Mapper,
  object: KubeObject,
  config: RouteConfig,
  { scope, store, view, hasLink }: ValidateOptions,
): Problem[] {
  if (view.phase === 'syncing') return [];
  const { namespace } = object.metadata;
  const route = mapRoute(mapper, trimObject(mapper.kind, object), store, config, clusterFacts(scope));
  const problems = [...(route.problems ?? [])];
  const claims = claimsOf(route.hosts, namespace, scope, problems);
  return [
    ...problems,
    ...claims.flatMap(({ host }) => conflictProblem(namespace, view.hosts.get(host)) ?? []),
    ...claims.flatMap(({ host }) => foreseenProblems(host, config.policy, scope, hasLink)),
  ];
}

function lines(problems: readonly Problem[]): string[] {
  return problems.slice(0, MAX_WARNINGS).map(({ reason, message }) => `${reason}: ${message}`);
}
