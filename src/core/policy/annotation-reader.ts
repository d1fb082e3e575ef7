import type { Annotations, Form } from '../../model/forms.ts';
import type { Labels } from '../../model/object.ts';
import { type Problem, problemsFrom } from '../../model/problem.ts';
import { quote, tidy } from '../../model/text.ts';

export const POLICY_REASONS = {
  InvalidAnnotation: ['error', '{key} is {quoted}: {cause}'],
  MissingAnnotation: ['error', '{neededBy} needs {key}: expected {expected}'],
  ConflictingAnnotations: ['error', '{asked} cannot be kept: {obstacle}'],
  IgnoredAnnotation: ['warning', '{key} has no effect {because}'],
  UnknownAnnotation: ['warning', '{quoted} is unknown, and has no effect'],
  'UnknownAnnotation.meant': ['warning', '{quoted} is unknown: did you mean k8gb.io/{meant}?'],
  UnknownGeoTag: ['warning', '{key} names {quoted}, which is no known cluster: there are {tags}'],
  'UnknownGeoTag.meant': ['warning', '{key} names {quoted}, which is no known cluster: did you mean {meant}?'],
} as const;

export const policyProblem = problemsFrom(POLICY_REASONS);

/** Reads a route's annotations one by one and gathers the problems, so that a user sees them all at once. */
export class AnnotationReader implements Annotations {
  readonly problems: Problem[] = [];
  readonly #annotations: Labels;
  readonly #heedsObjections: boolean;

  constructor(annotations: Labels, { heedsObjections = true } = {}) {
    this.#heedsObjections = heedsObjections;
    this.#annotations = annotations;
  }

  has(key: string): boolean {
    return tidy(this.#annotations[key] ?? '') !== '';
  }

  optional<Value>(key: string, form: Form<Value>): Value | undefined {
    return this.has(key) ? this.#read(key, form) : undefined;
  }

  required<Value>(key: string, form: Form<Value>, neededBy: string): Value | undefined {
    if (this.has(key)) return this.#read(key, form);
    this.problems.push(policyProblem('MissingAnnotation', { neededBy, key, expected: form.expected }));
    return undefined;
  }

  ignore(keys: readonly string[], because: string): void {
    for (const key of keys) {
      if (this.has(key)) this.problems.push(policyProblem('IgnoredAnnotation', { key, because }));
    }
  }

  /** As `optional`, and reports nothing. */
  peek<Value>(key: string, form: Form<Value>): Value | undefined {
    return this.has(key) ? form.read(this.#annotations[key] ?? '') : undefined;
  }

  #read<Value>(key: string, form: Form<Value>): Value | undefined {
    const text = this.#annotations[key] ?? '';
    const objection = this.#heedsObjections ? form.objection?.(text) : undefined;
    const value = objection ? undefined : form.read(text);
    if (value === undefined) {
      const cause = objection ?? [form.fault?.(text) ?? [], `expected ${form.expected}`].flat().join('; ');
      this.problems.push(
        policyProblem('InvalidAnnotation', { key, quoted: form.secret ? 'invalid' : quote(text), cause }),
      );
    }
    return value;
  }
}
