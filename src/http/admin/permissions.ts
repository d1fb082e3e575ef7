import type { ApiClient } from '../../kube/api/client.ts';
import { MAPPERS } from '../../mappers/registry.ts';
import { DNS_ENDPOINT } from '../../model/kinds/dns-endpoint.ts';
import { messageOf } from '../../model/log.ts';
import { kindId } from '../../model/object.ts';
import { STATE_CONFIG_MAP } from '../../model/order.ts';
import { providerOf } from '../../publish/delegation/providers.ts';
import type { Permission } from './api.ts';
import { HttpError } from './request.ts';
import type { Sources } from './sources.ts';

type Need = Omit<Permission, 'allowed'> & { readonly name?: string };

const REVIEW_PATH = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
const MAX_NAMESPACES = 20;
/** Anyone may ask, and each review is a request to the API server, so the result is reused for a while. */
const KEEP_MS = 5000;

/**
 * Makes the function that asks the API server whether the controller may make its writes. A missing right to write
 * would otherwise show only when it is needed. Missing rights to read show in the state of the watches.
 */
export function permissionReviewer(sources: Sources): () => Promise<Permission[]> {
  const { client, clock } = sources;
  let last: Promise<Permission[]> | undefined;
  let expiresAt = 0;
  return async () => {
    if (!client) return [];
    if (!last || clock.now() >= expiresAt) {
      expiresAt = Number.POSITIVE_INFINITY;
      last = review(client, needsOf(sources)).finally(() => {
        expiresAt = clock.now() + KEEP_MS;
      });
    }
    return last;
  };
}

function needsOf({ settings, source, orders, mappers = MAPPERS }: Sources): Need[] {
  const watched = source.kinds().flatMap(({ kind, state }) => (state === 'watching' ? kind : []));
  const routeKinds = mappers.map(({ kind }) => kind).filter((kind) => watched.includes(kindId(kind)));
  const scopes =
    settings.routes.namespaces.length > 0 ? settings.routes.namespaces.slice(0, MAX_NAMESPACES) : [undefined];
  const endpoints = { group: DNS_ENDPOINT.group, resource: DNS_ENDPOINT.plural };
  const leases = { group: 'coordination.k8s.io', resource: 'leases', namespace: settings.namespace };
  const configMaps = { group: '', resource: 'configmaps', namespace: settings.namespace };
  const glueVerbs = providerOf(settings)?.endpointVerbs ?? [];
  return [
    ...scopes.flatMap((namespace) => [
      ...routeKinds.map(({ group, plural }) => ({ verb: 'patch', group, resource: plural, namespace })),
      ...['get', 'create', 'patch', 'delete'].map((verb) => ({ verb, ...endpoints, namespace })),
      { verb: 'create', group: '', resource: 'events', namespace },
    ]),
    ...glueVerbs.map((verb) => ({ verb, ...endpoints, namespace: settings.namespace })),
    ...(orders ? ['create', 'patch'] : []).map((verb) => ({ verb, ...configMaps, name: STATE_CONFIG_MAP })),
    { verb: 'create', ...leases },
    ...['get', 'update'].map((verb) => ({ verb, ...leases, name: settings.writes.leaseName })),
  ];
}

async function review(client: ApiClient, needs: readonly Need[]): Promise<Permission[]> {
  const permissions: Permission[] = [];
  for (const need of needs) {
    const body = {
      apiVersion: 'authorization.k8s.io/v1',
      kind: 'SelfSubjectAccessReview',
      spec: { resourceAttributes: need },
    };
    const { status } = await client
      .request<{ status: { allowed: boolean } }>({ method: 'POST', path: REVIEW_PATH, body, timeoutMs: 5000 })
      .catch((error) => {
        throw new HttpError(502, 'ReviewFailed', `the controller's rights are unknown: ${messageOf(error)}`);
      });
    const { verb, group, resource, namespace } = need;
    permissions.push({ verb, group, resource, namespace, allowed: status.allowed });
  }
  return permissions;
}
