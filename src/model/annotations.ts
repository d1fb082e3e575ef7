import type { KubeObject, Labels } from './object.ts';

export const ANNOTATION_PREFIX = 'k8gb.io/';

/** The annotations that people write on a route. */
export const ANNOTATION_KEYS = {
  strategy: 'k8gb.io/strategy',
  primaryGeotag: 'k8gb.io/primary-geotag',
  weights: 'k8gb.io/weights',
  weightMode: 'k8gb.io/weight-mode',
  weightBy: 'k8gb.io/weight-by',
  geoMap: 'k8gb.io/geo-map',
  external: 'k8gb.io/external',
  ttl: 'k8gb.io/dns-ttl-seconds',
  splitBrain: 'k8gb.io/splitbrain-threshold-seconds',
  exposedIps: 'k8gb.io/exposed-ip-addresses',
  exposedHostnames: 'k8gb.io/exposed-hostnames',
  hostname: 'k8gb.io/hostname',
  extraHosts: 'k8gb.io/extra-hosts',
  skipHosts: 'k8gb.io/skip-hosts',
  healthPolicy: 'k8gb.io/health-policy',
  minReady: 'k8gb.io/min-ready',
  probe: 'k8gb.io/probe',
  probeInterval: 'k8gb.io/probe-interval-seconds',
  probeTimeout: 'k8gb.io/probe-timeout-seconds',
  probeFall: 'k8gb.io/probe-fall',
  probeRise: 'k8gb.io/probe-rise',
  probeStatus: 'k8gb.io/probe-status',
  probeBody: 'k8gb.io/probe-body',
  probeHeaders: 'k8gb.io/probe-headers',
  probeHost: 'k8gb.io/probe-host',
  probeTlsVerify: 'k8gb.io/probe-tls-verify',
  failbackDelay: 'k8gb.io/failback-delay-seconds',
  policyRevision: 'k8gb.io/policy-revision',
  failback: 'k8gb.io/failback',
  group: 'k8gb.io/group',
  quorum: 'k8gb.io/quorum',
  drain: 'k8gb.io/drain',
  whenAllDown: 'k8gb.io/when-all-down',
  fallback: 'k8gb.io/fallback',
  allowDeletion: 'k8gb.io/allow-deletion',
} as const;

/** These also work on what gives routes their address. */
export const EXPOSED_KEYS: readonly string[] = [ANNOTATION_KEYS.exposedHostnames, ANNOTATION_KEYS.exposedIps];

export function hasOverride({ metadata: { annotations } }: KubeObject): boolean {
  // On a Service that is itself a route, the override is that route's alone.
  if (annotations === undefined || ANNOTATION_KEYS.strategy in annotations) return false;
  return EXPOSED_KEYS.some((key) => annotations[key]);
}

export function exposedAnnotations(annotations: Labels | undefined): Labels | undefined {
  const kept = Object.entries(annotations ?? {}).filter(([key]) => EXPOSED_KEYS.includes(key));
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

export const STATUS_ANNOTATION = 'k8gb.io/status';

/** The annotations that a controller writes. */
export const WRITTEN_KEYS: readonly string[] = [STATUS_ANNOTATION, 'k8gb.io/memory', 'k8gb.io/dnstype'];
