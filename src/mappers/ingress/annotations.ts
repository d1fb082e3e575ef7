// What ingress controllers do to a whole Ingress by annotation.
import type { Labels } from '../../model/object.ts';

const NGINX = 'nginx.ingress.kubernetes.io';
const ANYTHING = /\S/;
/** As Go's strconv.ParseBool reads it. */
const TRUE = /^(1|t|true)$/i;
/** A snippet that does nothing before it redirects. */
const RETURNS_REDIRECT = /^\s*return\s+30\d\b/;

type AnnotationEffect = 'canary' | 'redirect' | 'master' | 'minion' | 'conditional';

/** By key, the values that have an effect. */
const EFFECTS = new Map<string, Partial<Record<AnnotationEffect, RegExp>>>([
  [`${NGINX}/canary`, { canary: TRUE }],
  ['higress.io/canary', { canary: TRUE }],
  [`${NGINX}/permanent-redirect`, { redirect: ANYTHING }],
  [`${NGINX}/temporal-redirect`, { redirect: ANYTHING }],
  [`${NGINX}/rewrite-target`, { redirect: /^(https?|\$scheme):\/\// }],
  [`${NGINX}/configuration-snippet`, { redirect: RETURNS_REDIRECT }],
  [`${NGINX}/server-snippet`, { redirect: RETURNS_REDIRECT }],
  ['nginx.org/location-snippets', { redirect: RETURNS_REDIRECT }],
  ['nginx.org/server-snippets', { redirect: RETURNS_REDIRECT }],
  ['nginx.org/mergeable-ingress-type', { master: /^master$/, minion: /^minion$/ }],
  ['haproxy.org/request-redirect', { redirect: ANYTHING }],
  ['haproxy.com/request-redirect', { redirect: ANYTHING }],
  ['haproxy-ingress.github.io/redirect-to', { redirect: ANYTHING }],
  // Both HAProxy controllers also read this older prefix.
  ['ingress.kubernetes.io/request-redirect', { redirect: ANYTHING }],
  ['ingress.kubernetes.io/redirect-to', { redirect: ANYTHING }],
]);

export function effectOf(key: string, value: string): AnnotationEffect | undefined {
  if (key.startsWith('konghq.com/headers.')) return 'conditional';
  const patterns = Object.entries(EFFECTS.get(key) ?? {}) as [AnnotationEffect, RegExp][];
  return patterns.find(([, pattern]) => pattern.test(value))?.[0];
}

/** Each effect, with an annotation that causes it. */
export function effectsOf(annotations: Labels | undefined): Partial<Record<AnnotationEffect, string>> {
  const effects: Partial<Record<AnnotationEffect, string>> = {};
  for (const [key, value] of Object.entries(annotations ?? {})) {
    const effect = effectOf(key, value);
    if (effect) effects[effect] = key;
  }
  return effects;
}
