// What a restarted replica takes from a route's DNSEndpoint, so that the restart moves no traffic.
import * as z from 'zod/mini';
import { ANNOTATION_KEYS } from './annotations.ts';
import { clustersOf, type Decision } from './decision.ts';
import type { Labels } from './object.ts';
import { addressesSchema, parseJson, tagSchema } from './schemas.ts';
import type { Heard } from './standing.ts';
import type { HostState, RouteState } from './state.ts';
import { tidy } from './text.ts';

export const MEMORY_ANNOTATION = 'k8gb.io/memory';
/** Stored in place of a probe's headers. */
export const WITHHELD = '(withheld)';

/** An object has 256 KiB of annotations, and a route's own geo-map and externals may take half. */
const MAX_ADOPTED_LENGTH = 80 * 1024;

const KNOWN_KEYS: readonly string[] = Object.values(ANNOTATION_KEYS);

// Unknown fields are ignored, so a later release may add some without a new version.
const memorySchema = z.object({
  version: z.literal(1),
  /** The route's last valid annotations. They are parsed again, so the Policy needs no stored form of its own. */
  annotations: z.record(z.string(), z.string()),
  /** By host, the addresses that fail a probe with headers. They stay out if a restart cannot send that probe. */
  failing: z.optional(z.record(z.string(), addressesSchema)),
  /** The Policies that hosts follow from a peer's higher revision. Each is checked when it is used. */
  adopted: z.optional(z.array(z.object({ from: tagSchema, policy: z.unknown(), hosts: z.array(z.string()) }))),
  /** The hosts whose records the route holds. */
  hosts: z.record(
    z.string(),
    z.object({
      failback: z.optional(z.union([z.literal('failed'), z.number()])),
      /** Other routes add to the host, so the published addresses may not be this route's. */
      shared: z.optional(z.boolean()),
      /** The peers that are in the answer, with their addresses. */
      peers: z.optional(z.record(tagSchema, addressesSchema)),
      /** The same for externals. Under a probe with headers, those on standby too. */
      externals: z.optional(z.record(tagSchema, addressesSchema)),
      /** What the clients of a `stop` rule get while it has no eligible member. */
      lastKnown: z.optional(z.record(tagSchema, addressesSchema)),
      /** The count of ready endpoints that was last announced. */
      ready: z.optional(z.number()),
    }),
  ),
});

export type RouteMemory = z.infer<typeof memorySchema>;
export type HostMemory = RouteMemory['hosts'][string];

/** The annotation's value, for a valid route and the hosts that it holds. */
export function writeMemory(route: RouteState, held: readonly HostState[]): string {
  const hosts = Object.fromEntries(held.map((state) => [state.host, hostMemory(state)]));
  const annotations = withoutSecrets(route.validAnnotations ?? {});
  const failing = route.config?.policy.probe?.headers && failingAddresses(route);
  return JSON.stringify({ version: 1, annotations, failing, adopted: adoptedBy(held), hosts } satisfies RouteMemory);
}

function adoptedBy(held: readonly HostState[]): RouteMemory['adopted'] {
  const byText = new Map<string, NonNullable<RouteMemory['adopted']>[number]>();
  let length = 0;
  for (const { host, policy: whole, policyFrom: from, clusters } of held) {
    if (!whole.revision || clusters.some(({ tag, heard }) => tag === from && heard === 'local')) continue;
    const policy = whole.probe?.headers ? { ...whole, probe: { ...whole.probe, headers: [] } } : whole;
    const text = JSON.stringify([from, policy]);
    const added = host.length + (byText.has(text) ? 0 : text.length);
    if (length + added > MAX_ADOPTED_LENGTH) continue;
    length += added;
    const entry = byText.get(text) ?? { from, policy, hosts: [] };
    entry.hosts.push(host);
    byText.set(text, entry);
  }
  return byText.size > 0 ? [...byText.values()] : undefined;
}

/** An unknown key has no effect, and may be a mistyped `probe-headers`. */
function withoutSecrets(annotations: Labels): Labels {
  const known = Object.entries(annotations).filter(([key]) => KNOWN_KEYS.includes(key));
  return Object.fromEntries(
    known.map(([key, text]) => [key, key === ANNOTATION_KEYS.probeHeaders && tidy(text) ? WITHHELD : text]),
  );
}

export function failingAddresses({ hosts }: RouteState): RouteMemory['failing'] {
  const entries = hosts.flatMap(({ host, probes }) => {
    const addresses = probes.filter(({ result }) => result.state === 'failing').map(({ address }) => address);
    return addresses.length > 0 ? [[host, addresses]] : [];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function hostMemory({ clusters, decision, failback, routes, local, policy }: HostState): HostMemory {
  function answered(isWanted: (heard: Heard) => boolean): HostMemory['peers'] {
    const eligible = clusters.filter(({ heard, standing }) => isWanted(heard) && standing.eligible);
    const members = clustersOf(decision.answer).filter(({ tag }) => eligible.some((member) => member.tag === tag));
    const entries = members.map(({ tag, addresses }) => [tag, [...addresses]]);
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  }
  return {
    failback,
    shared: routes.length > 1 || undefined,
    peers: answered((heard) => heard !== 'local' && heard !== 'external'),
    externals: policy.probe?.headers ? eligibleExternals(clusters) : answered((heard) => heard === 'external'),
    lastKnown: lastKnownOf(decision),
    ready: local?.ready,
  };
}

function lastKnownOf({ answer }: Decision): HostMemory['lastKnown'] {
  if (answer.type !== 'steered' || !answer.lastKnown?.length) return undefined;
  return Object.fromEntries(answer.lastKnown.map(({ tag, addresses }) => [tag, [...addresses]]));
}

function eligibleExternals(clusters: HostState['clusters']): HostMemory['externals'] {
  const eligible = clusters.filter(({ heard, standing }) => heard === 'external' && standing.eligible);
  const entries = eligible.map(({ tag, standing }) => [tag, [...standing.addresses]]);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Undefined when there is none or it is damaged: the route then starts afresh. */
export function readMemory(annotations: Labels | undefined): RouteMemory | undefined {
  const text = annotations?.[MEMORY_ANNOTATION];
  return text === undefined ? undefined : memorySchema.safeParse(parseJson(text)).data;
}
