import { ANNOTATION_KEYS } from '../../model/annotations.ts';
import type { Labels } from '../../model/object.ts';
import type { RouteConfig } from '../../model/policy.ts';
import type { Problem } from '../../model/problem.ts';
import { readBoolean } from '../../model/text.ts';
import { parseAnnotations, parseRemembered, userAnnotations, withoutUnreadMistakes } from '../policy/parse.ts';
import { withHeadersOf } from '../policy/probe.ts';

export type Configured = {
  readonly config?: RouteConfig;
  readonly validAnnotations?: Labels;
  readonly problems: readonly Problem[];
};

type Parsed = { readonly annotations: Labels; readonly result: ReturnType<typeof parseAnnotations> };

const MAX_CACHED = 1000;
const MAX_CACHED_LENGTH = 2000;

/** Reads routes' annotations. Routes stamped from one template share one parse, and one Policy in memory. */
export class Configs {
  readonly #knownTags: readonly string[];
  readonly #cache = new Map<string, Parsed>();

  constructor(knownTags: readonly string[]) {
    this.#knownTags = knownTags;
  }

  /** Undefined when the object has not opted in. A mistyped route goes on under `lastValid`. */
  read(annotations: Labels | undefined, lastValid: Labels | undefined): Configured | undefined {
    if (annotations?.[ANNOTATION_KEYS.strategy] === undefined) return undefined;
    const { annotations: current, result } = this.#parse(userAnnotations(annotations));
    if (result.type === 'unmanaged') return undefined;
    const { problems } = result;
    if (result.type === 'valid') return { config: result.config, validAnnotations: current, problems };
    const validAnnotations = lastValid && withoutUnreadMistakes(withHeadersOf(current, lastValid));
    const last = validAnnotations && parseRemembered(validAnnotations);
    if (last?.type !== 'valid') return { problems };
    // A drain is an order given in a hurry, and a typo in another annotation must not hold it back.
    const asked = current[ANNOTATION_KEYS.drain];
    const drain = asked !== undefined && (readBoolean(asked) ?? last.config.drain);
    return { config: { ...last.config, drain }, validAnnotations, problems };
  }

  #parse(annotations: Labels): Parsed {
    const key = JSON.stringify(annotations);
    let parsed = this.#cache.get(key);
    if (!parsed) {
      if (this.#cache.size >= MAX_CACHED) this.#cache.clear();
      parsed = { annotations, result: parseAnnotations(annotations, this.#knownTags) };
      if (key.length <= MAX_CACHED_LENGTH) this.#cache.set(key, parsed);
    }
    return parsed;
  }
}
