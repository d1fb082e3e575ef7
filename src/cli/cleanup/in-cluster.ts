import { type ApiClient, hasStatus, ignoreNotFound } from '../../kube/api/client.ts';
import { discoverVersion, listEach } from '../../kube/api/list.ts';
import { objectPath, resourcePath } from '../../kube/api/paths.ts';
import { ANNOTATION_KEYS, STATUS_ANNOTATION } from '../../model/annotations.ts';
import { sortedUnique } from '../../model/collections.ts';
import { DNS_ENDPOINT, hasDnsType, isManagedByUs } from '../../model/kinds/dns-endpoint.ts';
import { CONFIG_MAP } from '../../model/kinds/drain.ts';
import { isSelected, type RouteSelection } from '../../model/kinds/selector.ts';
import { messageOf } from '../../model/log.ts';
import type { KubeObject, ResourceKind } from '../../model/object.ts';
import { STATE_CONFIG_MAP } from '../../model/order.ts';
import { routeKey } from '../../model/state.ts';
import { finalizerPatch, hasFinalizer } from '../../publish/delegation/finalizer.ts';
import type { Leftovers, Removal } from '../../publish/delegation/provider.ts';

import { GSLB_KINDS } from '../migrate/gslb.ts';
import { K8gbRecords } from './k8gb-records.ts';

const MAX_CONFLICTS = 10;

/** An `owner` is a route's hold on a DNSEndpoint that k8gb writes again. `state` is the leader's copy of orders. */
export type Undoing = Omit<Removal, 'type'> & { readonly type: Removal['type'] | 'owner' | 'state' };
export type Undoings = Omit<Leftovers, 'removals'> & { removals: Undoing[] };

type ClusterSearch = {
  readonly client: ApiClient;
  readonly routeKinds: readonly ResourceKind[];
  readonly scope: RouteSelection;
  /** The controller's. */
  readonly namespace: string;
  readonly finalizersOnly: boolean;
  readonly rollback?: boolean;
};

/** What the controller has written in the cluster, and the names of the routes, which heartbeats are named after. */
export async function findInCluster(search: ClusterSearch): Promise<Undoings & { routeNames: string[] }> {
  const { client, routeKinds, scope, namespace, finalizersOnly, rollback } = search;
  const leftovers: Undoings = { removals: [], errors: [], notes: [] };
  const routeNames: string[] = [];
  const outOfScope = new Set<string | undefined>();
  const add = (type: Undoing['type'], { kind, metadata }: KubeObject, remove: () => Promise<unknown>) => {
    const target = routeKey(kind, metadata.namespace, metadata.name);
    leftovers.removals.push({ type, target, remove: async () => void (await remove().catch(ignoreNotFound)) });
  };

  let listed = false;
  for (const kind of routeKinds) {
    const visit = (object: KubeObject) => {
      const { name, uid, annotations = {} } = object.metadata;
      if (!isSelected(object, scope)) return void outOfScope.add(uid);
      const path = objectPath(kind, object);
      if (hasFinalizer(object) || ANNOTATION_KEYS.strategy in annotations) routeNames.push(name);
      if (hasFinalizer(object)) add('finalizer', object, () => removeFinalizer(client, path));
      if (finalizersOnly || !(STATUS_ANNOTATION in annotations)) return;
      const body = { metadata: { annotations: { [STATUS_ANNOTATION]: null } } };
      add('status', object, () => client.request({ method: 'PATCH', path, body }));
    };
    if (await visitAll(client, kind, scope.namespaces, leftovers, visit)) listed = true;
  }
  if (!listed && leftovers.errors.length === 0) leftovers.errors.push('no kind of route may be listed');

  if (!finalizersOnly) {
    const state = resourcePath(CONFIG_MAP, 'v1', namespace, STATE_CONFIG_MAP);
    await client.request<KubeObject>({ method: 'GET', path: state }).then(
      (object) => add('state', object, () => client.request({ method: 'DELETE', path: state })),
      (error) => {
        const what = `the ConfigMap ${STATE_CONFIG_MAP}`;
        if (hasStatus(error, 403)) leftovers.notes.push(`skipped ${what}: not permitted to read it`);
        else if (!hasStatus(error, 404)) leftovers.errors.push(`cannot read ${what}: ${messageOf(error)}`);
      },
    );
    const namespaces = scope.namespaces.length === 0 ? [] : sortedUnique([...scope.namespaces, namespace]);
    const gslbs: KubeObject[] = [];
    for (const kind of rollback ? GSLB_KINDS : []) {
      await visitAll(client, kind, scope.namespaces, leftovers, (gslb) => gslbs.push(gslb));
    }
    // Listed after the Gslbs, since k8gb writes a Gslb's DNSEndpoint before its status.
    const endpoints: KubeObject[] = [];
    await visitAll(client, DNS_ENDPOINT, namespaces, leftovers, (object) => endpoints.push(object));
    const k8gb = new K8gbRecords(gslbs, endpoints);
    for (const { endpoint, owner } of k8gb.toHandBack) {
      const body = { metadata: { resourceVersion: endpoint.metadata.resourceVersion, ownerReferences: [owner] } };
      add('owner', endpoint, () => client.request({ method: 'PATCH', path: objectPath(DNS_ENDPOINT, endpoint), body }));
    }
    for (const object of endpoints.filter(isManagedByUs)) {
      const { uid, resourceVersion, ownerReferences = [], namespace: home, name } = object.metadata;
      // k8gb may take it back in place at any moment.
      const body = { preconditions: rollback ? { uid, resourceVersion } : { uid } };
      const remove = () => client.request({ method: 'DELETE', path: objectPath(DNS_ENDPOINT, object), body });
      if (hasDnsType(object, 'extdns')) {
        if (rollback) leftovers.notes.push(`left the delegation ${home}/${name}, which k8gb has not yet written`);
        else if (home === namespace) add('delegation', object, remove);
        else leftovers.notes.push(`left a delegation in the namespace ${home}, since POD_NAMESPACE is ${namespace}`);
      } else if (
        isSelected(object, { ...scope, selector: {} }) &&
        !ownerReferences.some((owner) => outOfScope.has(owner.uid))
      ) {
        const hosts = rollback ? k8gb.lacks(object) : [];
        if (hosts.length === 0) add('dnsEndpoint', object, remove);
        else {
          leftovers.errors.push(
            `left DNSEndpoint ${home}/${name}: no Gslb serves ${hosts.join(', ')} yet. Run this again once one does, or delete it`,
          );
        }
      }
    }
  }
  return { ...leftovers, routeNames: sortedUnique(routeNames) };
}

/** Resolves with whether anything could be listed. The controller can have written to no kind that is closed to it. */
async function visitAll(
  client: ApiClient,
  kind: ResourceKind,
  namespaces: readonly string[],
  { errors, notes }: Undoings,
  visit: (object: KubeObject) => void,
): Promise<boolean> {
  const version = await discoverVersion(client, kind);
  if (version === undefined) return false;
  let listed = false;
  for (const namespace of namespaces.length > 0 ? namespaces : [undefined]) {
    try {
      await listEach(client, kind, version, { namespace }, visit);
      listed = true;
    } catch (error) {
      const what = `${kind.plural} in ${namespace ?? 'all namespaces'}`;
      if (hasStatus(error, 403)) notes.push(`skipped ${what}: not permitted to list them`);
      else errors.push(`cannot list ${what}: ${messageOf(error)}`);
    }
  }
  return listed;
}

/** Reads afresh for each attempt: the listed copy may be old by now. */
async function removeFinalizer(client: ApiClient, path: string): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    const body = finalizerPatch(await client.request<KubeObject>({ method: 'GET', path }), 'remove');
    try {
      await client.request({ method: 'PATCH', path, body });
      return;
    } catch (error) {
      if (!hasStatus(error, 409) || attempt === MAX_CONFLICTS) throw error;
    }
  }
}
