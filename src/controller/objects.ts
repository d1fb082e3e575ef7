import type { Reconciler } from '../core/reconciler/reconciler.ts';
import { type ApiClient, connect, type KubeOptions } from '../kube/api/client.ts';
import { watchCluster } from '../kube/api/source.ts';
import type { Source, WatchRequest } from '../kube/store/source.ts';
import type { Mapper } from '../mappers/mapper.ts';
import { MAPPERS } from '../mappers/registry.ts';
import { sortedUnique } from '../model/collections.ts';
import { DNS_ENDPOINT } from '../model/kinds/dns-endpoint.ts';
import { CONFIG_MAP, DRAIN_CONFIG_MAP } from '../model/kinds/drain.ts';
import { ENDPOINT_SLICE } from '../model/kinds/endpoint-slice.ts';
import { SERVICE } from '../model/kinds/service.ts';
import { ORDERS_CONFIG_MAP, STATE_CONFIG_MAP } from '../model/order.ts';
import { STALE_MS } from '../model/time.ts';
import { DELEGATION_KINDS } from '../publish/delegation/delegation.ts';
import { providerOf } from '../publish/delegation/providers.ts';
import type { Settings } from '../runtime/settings/settings.ts';
import { isWitness } from '../runtime/settings/witnesses.ts';
import type { Tracing } from '../runtime/tracing.ts';
import type { Runtime } from './runtime.ts';

export type Origin = KubeOptions & {
  /** A folder of YAML or JSON files to read objects from, in place of an API server. */
  readonly manifests?: string;
};

const NO_OBJECTS: Source = { synced: Promise.resolve(), staleMs: () => 0, kinds: () => [] };

/** Starts filling the store. A witness's stays empty, wherever it runs. */
export async function startObjects(
  runtime: Runtime,
  origin: Origin,
  tracing: Tracing | undefined,
): Promise<{ source: Source; client?: ApiClient }> {
  const { settings, mappers, store, clock, log, signal } = runtime;
  if (isWitness(settings)) return { source: NO_OBJECTS };
  const requests = watchRequests(settings, mappers);
  if (origin.manifests !== undefined) {
    const { watchManifests } = await import('../kube/manifests/source.ts');
    const kinds = requests.map(({ kind }) => kind);
    return { source: watchManifests({ directory: origin.manifests, kinds, store, log, signal }) };
  }
  const client = await connect({
    kubeconfig: origin.kubeconfig,
    context: origin.context,
    around:
      tracing &&
      (({ method, path }, send) => (method === 'GET' ? send() : tracing.span('request', { method, path }, send))),
  });
  runtime.defer(() => client.close());
  return { client, source: watchCluster({ client, requests, store, clock, log, signal }) };
}

/** Everything that the controller reads. */
export function watchRequests({ namespace, routes, delegation }: Settings, mappers: readonly Mapper[]): WatchRequest[] {
  const namespaces = routes.namespaces.length > 0 ? routes.namespaces : undefined;
  const glueKinds = providerOf({ delegation }) ? DELEGATION_KINDS : [];
  return [
    // A watched route may point at a Gateway or a backend elsewhere, so those are read wherever we are allowed to.
    ...[SERVICE, ENDPOINT_SLICE].map((kind) => ({ kind, namespaces, widen: true, required: true })),
    // These hold the static records and what is served for an unread kind. Without them names would get NXDOMAIN.
    {
      kind: DNS_ENDPOINT,
      namespaces: namespaces && sortedUnique([...namespaces, ...routes.staticNamespaces]),
      awaited: true,
    },
    // Without it a drained cluster would take traffic.
    { kind: CONFIG_MAP, namespaces: [namespace], name: DRAIN_CONFIG_MAP, awaited: true },
    ...[ORDERS_CONFIG_MAP, STATE_CONFIG_MAP].map((name) => ({
      kind: CONFIG_MAP,
      namespaces: [namespace],
      name,
      awaited: true,
      dispensable: true,
    })),
    ...mappers.map((mapper) => ({ kind: mapper.kind, namespaces, custom: isCustom(mapper) })),
    ...mappers.flatMap((mapper) =>
      mapper.reads.map((kind) => ({ kind, namespaces, widen: true, custom: isCustom(mapper) })),
    ),
    ...glueKinds.map((kind) => ({ kind, namespaces: [namespace] })),
  ];
}

function isCustom(mapper: Mapper): boolean {
  return !MAPPERS.includes(mapper);
}

const CHECK_MS = 1000;

/** Tells the reconciler when the watches have stopped making progress, and when they make it again. */
export function followStaleness(
  source: Pick<Source, 'staleMs'>,
  reconciler: Pick<Reconciler, 'setStale'>,
  { clock, log, signal }: Pick<Runtime, 'clock' | 'log' | 'signal'>,
): void {
  let stale = false;
  function check(): void {
    if (stale !== source.staleMs() >= STALE_MS) {
      stale = !stale;
      reconciler.setStale(stale);
      if (stale) log.error('our view is stale: still answering clients, but silent to peers on hosts with no probe');
      else log.info('our view is current again');
    }
    cancel = clock.after(CHECK_MS, check);
  }
  let cancel = clock.after(CHECK_MS, check);
  signal.addEventListener('abort', () => cancel());
}
