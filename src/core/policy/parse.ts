import { ANNOTATION_PREFIX, ANNOTATION_KEYS as KEYS, WRITTEN_KEYS } from '../../model/annotations.ts';
import { compareText } from '../../model/collections.ts';
import * as forms from '../../model/forms.ts';
import type { Labels } from '../../model/object.ts';
import type { RouteConfig, Strategy, WhenAllDown } from '../../model/policy.ts';
import type { Problem } from '../../model/problem.ts';
import { quote } from '../../model/text.ts';
import { STRATEGIES, strategyNames } from '../../strategies/registry.ts';
import { AnnotationReader, policyProblem } from './annotation-reader.ts';
import { readProbe } from './probe.ts';
import { BODY, HEADERS, PROBE_HOST, STATUSES } from './probe-forms.ts';
import { readState } from './state.ts';
import { readSteering, SHARE_KEYS, type SteeringFields, tagsNamed } from './steering.ts';
import { meantWord, slipsBetweenNames } from './suggest.ts';

export type ParsedAnnotations =
  | { readonly type: 'unmanaged' }
  | { readonly type: 'valid'; readonly config: RouteConfig; readonly problems: readonly Problem[] }
  | { readonly type: 'invalid'; readonly problems: readonly Problem[] };

const DAY = 86_400;
/** Room for a date and time in digits. */
const MAX_REVISION = 999_999_999_999_999;
/** Each problem becomes an Event, so one route may not have thousands. */
const MAX_UNKNOWN_REPORTED = 10;
const MAX_TAGS_NAMED = 10;

/** With no `knownTags`, tags are not checked. */
export function parseAnnotations(annotations: Labels | undefined, knownTags: readonly string[]): ParsedAnnotations {
  if (annotations?.[KEYS.strategy] === undefined) return { type: 'unmanaged' };
  return parse(new AnnotationReader(annotations), annotations, knownTags);
}

/** For a route's last valid annotations. What an earlier release accepted keeps its meaning, or the hosts would vanish. */
export function parseRemembered(annotations: Labels): ParsedAnnotations {
  // The first release never read some of the steering keys, so a mistake in one may be stored. That key is left out.
  const unheard = new AnnotationReader(annotations);
  const reader = new AnnotationReader(withoutUnreadMistakes(annotations), { heedsObjections: false });
  return parse(reader, annotations, [], unheard);
}

/** Nor did it read the probe's options, so it stored whatever they held. */
export function withoutUnreadMistakes(annotations: Labels): Labels {
  const options = new Map<string, forms.Form<unknown>>([
    [KEYS.probeStatus, STATUSES],
    [KEYS.probeBody, BODY],
    [KEYS.probeHeaders, HEADERS],
    [KEYS.probeHost, PROBE_HOST],
    [KEYS.probeTlsVerify, forms.BOOLEAN],
  ]);
  const entries = Object.entries(annotations);
  const kept = entries.filter(([key, text]) => !options.has(key) || options.get(key)?.read(text) !== undefined);
  return kept.length === entries.length ? annotations : Object.fromEntries(kept);
}

function parse(
  reader: AnnotationReader,
  annotations: Labels,
  knownTags: readonly string[],
  steeringReader = reader,
): ParsedAnnotations {
  const named = readStrategy(reader);
  const steering = named && readSteering(steeringReader, named, knownTags);
  const policy = {
    ttl: reader.optional(KEYS.ttl, forms.seconds(1, DAY)) ?? 30,
    whenAllDown: readWhenAllDown(reader),
    ...readProbe(reader),
    splitBrainSeconds: reader.optional(KEYS.splitBrain, forms.seconds(0, DAY)) ?? 300,
    failbackDelaySeconds: reader.optional(KEYS.failbackDelay, forms.seconds(0, DAY)) ?? 0,
  };
  const state = readState(steeringReader, steering, policy.whenAllDown);
  const revision = steeringReader.optional(KEYS.policyRevision, forms.count(0, MAX_REVISION));
  const local = {
    exposed: readExposed(reader),
    hostnames: reader.optional(KEYS.hostname, forms.HOSTS) ?? [],
    extraHosts: reader.optional(KEYS.extraHosts, forms.HOSTS),
    skipHosts: reader.optional(KEYS.skipHosts, forms.HOSTS),
    healthPolicy: reader.optional(KEYS.healthPolicy, forms.oneOf('any', 'all', 'none')) ?? 'any',
    minReady: reader.optional(KEYS.minReady, forms.count(1, 100_000)) ?? 1,
    drain: reader.optional(KEYS.drain, forms.BOOLEAN) ?? false,
  };
  const problems = [
    ...reader.problems,
    ...(steering ? unknownTags(steering, knownTags) : []),
    ...unknownKeys(annotations),
  ];
  if (!steering || problems.some(({ severity }) => severity === 'error')) return { type: 'invalid', problems };
  const { strategy, ...further } = steering;
  return {
    type: 'valid',
    config: { policy: { strategy, ...policy, ...state, ...further, ...(revision && { revision }) }, ...local },
    problems,
  };
}

/** The `k8gb.io/` annotations that people write, sorted by key. */
export function userAnnotations(annotations: Labels | undefined): Labels {
  const written = Object.entries(annotations ?? {}).filter(
    ([key]) => key.toLowerCase().startsWith(ANNOTATION_PREFIX) && !WRITTEN_KEYS.includes(key),
  );
  return Object.fromEntries(written.sort(([a], [b]) => compareText(a, b)));
}

export function unknownKeys(annotations: Labels | undefined): Problem[] {
  const known = [...new Set([...Object.values(KEYS), ...strategyKeys()])];
  return Object.keys(userAnnotations(annotations))
    .filter((key) => !known.includes(key))
    .slice(0, MAX_UNKNOWN_REPORTED)
    .map((key) => {
      const [quoted, meant] = [quote(key), meantKey(key, known)];
      return meant
        ? policyProblem('UnknownAnnotation.meant', { quoted, meant })
        : policyProblem('UnknownAnnotation', { quoted });
    });
}

/** A key may be mistyped, or shortened to some of its words, as `ttl` is. Words that several keys have point to none. */
function meantKey(key: string, known: readonly string[]): string | undefined {
  const names = known.map((each) => each.slice(ANNOTATION_PREFIX.length));
  const typed = key.slice(ANNOTATION_PREFIX.length).toLowerCase().replace(/[_.]/g, '-');
  const words = typed.split('-');
  const longer = names.filter((name) => words.every((word) => name.split('-').includes(word)));
  // The words that two keys share make them no more alike: `probe-port` is no slip for `probe-host`.
  const alike = names.filter((name) => slipsBetweenNames(words.join('.'), name.replaceAll('-', '.')) !== undefined);
  return meantWord(typed, alike) ?? (longer.length === 1 ? longer[0] : undefined);
}

function readStrategy(reader: AnnotationReader): Strategy | undefined {
  const name = reader.required(KEYS.strategy, forms.oneOf(...strategyNames()), 'a route');
  const descriptor = STRATEGIES.find((each) => each.name === name);
  if (!descriptor) return undefined;
  const foreign = strategyKeys().filter((key) => !descriptor.annotations.includes(key) && !SHARE_KEYS.includes(key));
  reader.ignore(foreign, `with the strategy ${name}`);
  return descriptor.read(reader);
}

function strategyKeys(): string[] {
  return [...new Set(STRATEGIES.flatMap(({ annotations }) => annotations))];
}

function readWhenAllDown(reader: AnnotationReader): WhenAllDown {
  const chosen = reader.optional(KEYS.whenAllDown, forms.oneOf('empty', 'all', 'fallback'));
  if (chosen === 'empty' || chosen === 'all') {
    reader.ignore([KEYS.fallback], `while ${KEYS.whenAllDown} is ${chosen}`);
    return { type: chosen };
  }
  const fallback = chosen
    ? reader.required(KEYS.fallback, forms.FALLBACK, `${KEYS.whenAllDown}: fallback`)
    : reader.optional(KEYS.fallback, forms.FALLBACK);
  return fallback ?? { type: 'empty' };
}

function readExposed(reader: AnnotationReader): string[] {
  if (!reader.has(KEYS.exposedHostnames)) return reader.optional(KEYS.exposedIps, forms.IP_ADDRESSES) ?? [];
  reader.ignore([KEYS.exposedIps], `beside ${KEYS.exposedHostnames}`);
  return reader.optional(KEYS.exposedHostnames, forms.EXPOSED_HOSTNAMES) ?? [];
}

function unknownTags(steering: SteeringFields, clusterTags: readonly string[]): Problem[] {
  if (clusterTags.length === 0) return [];
  const knownTags = [...clusterTags, ...(steering.externals ?? []).map(({ tag }) => tag)];
  return tagsNamed(steering)
    .flatMap(({ key, tags }) => tags.filter((tag) => !knownTags.includes(tag)).map((tag) => ({ key, tag })))
    .slice(0, MAX_UNKNOWN_REPORTED)
    .map(({ key, tag }) => {
      const [quoted, meant] = [quote(tag), meantWord(tag, knownTags)];
      if (meant) return policyProblem('UnknownGeoTag.meant', { key, quoted, meant });
      const named = knownTags.toSorted().slice(0, MAX_TAGS_NAMED);
      return policyProblem('UnknownGeoTag', {
        key,
        quoted,
        tags: named.length < knownTags.length ? [...named, '…'] : named,
      });
    });
}
