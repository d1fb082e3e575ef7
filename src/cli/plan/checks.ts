// What `plan` finds beyond the reconciler's problems: faults that a controller never sees, or passes over in silence.

import { toDotPath } from 'zod/v4/core';
import { unknownKeys, userAnnotations } from '../../core/policy/parse.ts';
import { StaticIndex } from '../../dns/static/index.ts';
import type { Admitted } from '../../kube/manifests/admit.ts';
import type { PlacedObject } from '../../kube/manifests/objects.ts';
import { type FileProblem, keyOf, manifestProblem } from '../../kube/manifests/reasons.ts';
import { exposedBy } from '../../mappers/exposed.ts';
import { ANNOTATION_KEYS, EXPOSED_KEYS } from '../../model/annotations.ts';
import { sortedUnique } from '../../model/collections.ts';
import { isStatic } from '../../model/kinds/dns-endpoint.ts';
import type { Zone } from '../../model/names.ts';
import type { KubeObject } from '../../model/object.ts';
import { type Problem, problemsFrom } from '../../model/problem.ts';
import { quote } from '../../model/text.ts';

export const PLAN_REASONS = {
  NotOptedIn: ['warning', 'without {key} its other k8gb.io annotations have no effect'],
  StaticRecordIgnored: ['warning', 'it is not served: STATIC_NAMESPACES is {namespaces}'],
} as const;

const planProblem = problemsFrom(PLAN_REASONS);

/** By the field that holds them, the numbers that no Mapper reads and that the API server refuses in quotes. */
const NUMBERS = new Map([
  ['ports', ['port', 'nodePort']],
  ['port', ['number']],
  ['backendRefs', ['port', 'weight']],
]);

export function quotedNumbers(placed: PlacedObject): FileProblem[] {
  const problems: FileProblem[] = [];
  const visit = (holder: object, path: readonly (string | number)[], numbers?: readonly string[]): void => {
    const isList = Array.isArray(holder);
    for (const [key, value] of Object.entries(holder)) {
      if (typeof value === 'object')
        visit(value, [...path, isList ? Number(key) : key], isList ? numbers : NUMBERS.get(key));
      if (typeof value !== 'string' || !numbers?.includes(key)) continue;
      const field = toDotPath([...path, key]);
      problems.push({ ...manifestProblem('InvalidObject.number', { field, text: quote(value) }), ...placed });
    }
  };
  visit(placed.object, []);
  return problems;
}

/** For an object that is no route. Only here can a mistyped `strategy` key be caught. */
export function optInProblems(object: KubeObject): Problem[] {
  const annotations = userAnnotations(object.metadata.annotations);
  if (ANNOTATION_KEYS.strategy in annotations) return [];
  // An ingress controller's Service gives its override to the routes behind it.
  const gives = object.kind === 'Service' && !(ANNOTATION_KEYS.hostname in annotations);
  const allowed: readonly string[] = [ANNOTATION_KEYS.allowDeletion, ...(gives ? EXPOSED_KEYS : [])];
  const problems: Problem[] = [];
  if (gives) exposedBy(object, problems);
  if (Object.keys(annotations).every((name) => allowed.includes(name))) return problems;
  return [planProblem('NotOptedIn', { key: ANNOTATION_KEYS.strategy }), ...unknownKeys(annotations)];
}

/** What the controller would not serve of these DNSEndpoints. Without `namespaces`, each namespace counts. */
export function staticProblems(
  endpoints: readonly Admitted[],
  zones: readonly Zone[],
  namespaces: readonly string[] | undefined,
): FileProblem[] {
  // k8gb marks the DNSEndpoints of its routes alike. They have an owner, and lie in the routes' namespaces.
  const statics = endpoints.filter(
    ({ object }) =>
      isStatic(object) && (!object.metadata.ownerReferences?.length || namespaces?.includes(object.metadata.namespace)),
  );
  const counted = namespaces ?? sortedUnique(statics.map(({ object }) => object.metadata.namespace));
  const index = new StaticIndex(counted, zones);
  for (const { object } of statics) index.put(object);
  const ignored = planProblem('StaticRecordIgnored', { namespaces: counted });
  return statics.flatMap(({ object, file, line }) => {
    const route = keyOf(object);
    const problems = index.origins.has(route) ? index.problemsOf(route) : [ignored];
    return problems.map((problem) => ({ ...problem, file, line, object }));
  });
}
