import { isDeepStrictEqual } from 'node:util';
import { hasStatus, ignoreNotFound } from '../../kube/api/api-error.ts';
import { discoverVersion } from '../../kube/api/list.ts';
import { resourcePath, versionOf } from '../../kube/api/paths.ts';
import { compareText } from '../../model/collections.ts';
import { HOLDS_ANNOTATION } from '../../model/hold.ts';
import type { DnsEndpoint } from '../../model/kinds/dns-endpoint.ts';
import { groupOf, isSameKind, type KubeObject } from '../../model/object.ts';
import { type RouteState, routeKey } from '../../model/state.ts';
import { DNS_ENDPOINT_VERSION, hasMarksOf } from '../marks.ts';
import type { Ref } from './fresh-view.ts';
import { isLeftover, isOfGslb, isOurs, obstacleTo, ownerOf } from './ownership.ts';
import { renderDnsEndpoint } from './render.ts';
import { readStep, type Target, type TermContext, writeStep } from './requests.ts';
import { hasOptedIn } from './route-scope.ts';
import { isOutsideZone } from './status.ts';
import type { Step } from './write-queue.ts';

type EndpointRef = Ref<DnsEndpoint>;

/** About 150 kB of JSON. */
const LARGE_TARGETS = 10_000;

/** Brings one DNSEndpoint at a time to what its route needs. Every write names the version that it was planned on. */
export class RecordsWriter {
  readonly #context: TermContext;
  readonly #onDeleted: (route: string) => void;

  constructor(context: TermContext, onDeleted: (route: string) => void) {
    this.#context = context;
    this.#onDeleted = onDeleted;
  }

  plan(ref: EndpointRef): Step | undefined {
    const { fresh, view, scope, store } = this.#context;
    const current = fresh.get(ref);
    if (fresh.isDoubted(ref)) return readStep(this.#context, targetOf(ref, current));
    if (current && (current.metadata.deletionTimestamp || this.#mayBeOfUnreadKind(ref, current))) return undefined;

    const routes = scope
      .namesakes(ref)
      .flatMap(({ kind, namespace, name }) => view.routes.get(routeKey(kind.kind, namespace, name)) ?? [])
      .sort((a, b) =>
        compareText(a.object.metadata.creationTimestamp ?? '', b.object.metadata.creationTimestamp ?? ''),
      );
    for (const route of routes) {
      if (current && obstacleTo(route, current, view)) continue;
      if (route.remembered) return undefined;
      // k8gb's records are better than ours until the addresses and the peers are known.
      const isPending = ({ host }: { host: string }) => view.hosts.get(host)?.decision.answer.type === 'unknown';
      if (current && isOfGslb(current) && route.hosts.some(isPending)) return undefined;
      const desired = renderDnsEndpoint(route, view, current);
      if (!desired) continue;
      // For a route that is on its way out, we would only undo the garbage collector's work.
      const { metadata } = store.get(route.kind, ref.namespace, route.object.metadata.name) ?? {};
      if (!metadata || metadata.uid !== route.object.metadata.uid || metadata.deletionTimestamp) return undefined;
      const step = this.#planWrite(ref, route, desired, current);
      return step && Object.assign(step, { isLarge: countTargets(desired) > LARGE_TARGETS });
    }
    return current && this.#planSweep(ref, current);
  }

  #mayBeOfUnreadKind(ref: EndpointRef, current: DnsEndpoint): boolean {
    const { store, scope } = this.#context;
    const owner = ownerOf(current);
    if (owner) return store.isUnread({ group: groupOf(owner.apiVersion), kind: owner.kind });
    return scope.namesakes(ref).some(({ kind }) => store.isUnread(kind));
  }

  #planWrite(ref: EndpointRef, route: RouteState, desired: DnsEndpoint, current?: DnsEndpoint): Step | undefined {
    if (current && satisfies(current, desired)) return undefined;
    if (current) {
      const patch = { route: route.key, method: 'PATCH', body: patchOf(current, desired) };
      return writeStep(this.#context, targetOf(ref, current), patch);
    }
    const target = { ref, path: resourcePath(ref.kind, DNS_ENDPOINT_VERSION, ref.namespace), believed: undefined };
    return writeStep(this.#context, target, { route: route.key, method: 'POST', body: desired });
  }

  /** No route wants this DNSEndpoint. */
  #planSweep(ref: EndpointRef, current: DnsEndpoint): Step | undefined {
    const { store, view, scope } = this.#context;
    if (!isOurs(current) && !isLeftover(current)) return undefined;
    const owner = ownerOf(current);
    const key = routeKey(owner?.kind ?? ref.kind.kind, ref.namespace, owner?.name ?? ref.name);
    const remove = () => this.#remove(ref, key, current);
    if (!owner) return scope.isOfOtherZones(current) ? undefined : remove;
    const known = view.routes.get(key);
    if (known?.remembered) return undefined;
    if (known) {
      // Without records it does no harm, and may hold the memory of the installation that has the route's zone.
      const mayBeTheirs = !current.spec?.endpoints?.length && known.problems.some(isOutsideZone);
      // k8gb-lite's records for a route that we cannot read are better than none.
      return isOurs(current) && !scope.isOfOtherZones(current) && !mayBeTheirs ? remove : undefined;
    }

    const kind = scope.kinds.find((one) => isSameKind(one, { group: groupOf(owner.apiVersion), kind: owner.kind }));
    const route = kind && store.get(kind, ref.namespace, owner.name);
    if (!route) return kind ? () => this.#removeIfOwnerIsGone(ref, key, current, kind) : undefined;
    if (!hasOptedIn(route) || route.metadata.deletionTimestamp) return remove;
    // A selected route is one that the reconciler is about to take up.
    return scope.selects(route) || !isOurs(current) || scope.isOfOtherZones(current) ? undefined : remove;
  }

  // The store also lacks a route whose kind we may not watch, or whose watch is behind.
  async #removeIfOwnerIsGone(ref: EndpointRef, key: string, current: DnsEndpoint, kind: Ref['kind']): ReturnType<Step> {
    const { client, signal } = this.#context;
    const { apiVersion = '', name } = ownerOf(current) ?? {};
    const read = (version: string) => {
      const path = resourcePath(kind, version, ref.namespace, name);
      return client.request<KubeObject>({ method: 'GET', path, impatient: true, signal }).catch(ignoreNotFound);
    };
    try {
      const version = kind.versions.length > 1 ? await discoverVersion(client, kind, signal) : undefined;
      if (await read(version ?? versionOf(apiVersion))) return 'done';
    } catch (error) {
      if (hasStatus(error, 403)) return 'done';
      throw error;
    }
    return this.#remove(ref, key, current);
  }

  async #remove(ref: EndpointRef, route: string, current: DnsEndpoint): ReturnType<Step> {
    const { uid, resourceVersion } = current.metadata;
    const body = { preconditions: { uid, resourceVersion } };
    const outcome = await writeStep(this.#context, targetOf(ref, current), { route, method: 'DELETE', body })();
    this.#onDeleted(route);
    return outcome;
  }
}

function targetOf(ref: EndpointRef, believed: DnsEndpoint | undefined): Target {
  return { ref, path: resourcePath(ref.kind, DNS_ENDPOINT_VERSION, ref.namespace, ref.name), believed };
}

function countTargets({ spec }: DnsEndpoint): number {
  return spec?.endpoints?.reduce((sum, { targets = [] }) => sum + targets.length, 0) ?? 0;
}

/** Owners that others have added make no difference. */
function satisfies(current: DnsEndpoint, desired: DnsEndpoint): boolean {
  return (
    hasMarksOf(current, desired) &&
    !hasOldHolds(current, desired.metadata) &&
    ownerOf(current)?.uid === ownerOf(desired)?.uid &&
    // The garbage collector can no longer follow a reference to a version that is not served.
    ownerOf(current)?.apiVersion === ownerOf(desired)?.apiVersion &&
    isDeepStrictEqual(current.spec?.endpoints ?? [], desired.spec?.endpoints)
  );
}

/** They would bind again if the route ever went back to a delay or to `failback: manual`. */
function hasOldHolds({ metadata }: DnsEndpoint, wanted: DnsEndpoint['metadata']): boolean {
  return metadata.annotations?.[HOLDS_ANNOTATION] !== undefined && wanted.annotations?.[HOLDS_ANNOTATION] === undefined;
}

function patchOf(current: DnsEndpoint, { metadata, spec }: DnsEndpoint): object {
  const { labels, ownerReferences: ours = [] } = metadata;
  const annotations = { ...metadata.annotations, ...(hasOldHolds(current, metadata) && { [HOLDS_ANNOTATION]: null }) };
  const others = (current.metadata.ownerReferences ?? []).filter(
    ({ controller, kind, name }) => !controller && !ours.some((owner) => owner.kind === kind && owner.name === name),
  );
  const { resourceVersion } = current.metadata;
  return { metadata: { resourceVersion, labels, annotations, ownerReferences: [...ours, ...others] }, spec };
}
