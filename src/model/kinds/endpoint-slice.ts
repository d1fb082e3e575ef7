import type { KubeObject, ResourceKind } from '../object.ts';

const SERVICE_NAME_LABEL = 'kubernetes.io/service-name';

type SliceEndpoint = {
  readonly addresses?: readonly string[];
  readonly conditions?: { readonly ready?: boolean; readonly serving?: boolean };
};

/** Most slices belong to no route, and there may be tens of thousands, so very little of each is kept. */
export type EndpointSlice = KubeObject & {
  readonly service: string | undefined;
  readonly addressType: string | undefined;
  /** The first address of each ready endpoint, with spaces between. */
  readonly ready: string;
};

export const ENDPOINT_SLICE: ResourceKind<EndpointSlice> = {
  group: 'discovery.k8s.io',
  kind: 'EndpointSlice',
  plural: 'endpointslices',
  versions: ['v1'],
  namespaced: true,
  trim: (slice: KubeObject & { addressType?: string; endpoints?: readonly SliceEndpoint[] | null }) => ({
    apiVersion: 'discovery.k8s.io/v1',
    kind: 'EndpointSlice',
    metadata: { name: slice.metadata.name, namespace: slice.metadata.namespace },
    service: slice.metadata.labels?.[SERVICE_NAME_LABEL],
    addressType: slice.addressType,
    ready: (slice.endpoints ?? [])
      .filter(isReady)
      .map(({ addresses }) => addresses?.[0])
      .join(' '),
  }),
  indexKeys: ({ metadata, service }) => (service ? [[metadata.namespace, service].join('/')] : []),
};

// An absent condition is true. `publishNotReadyAddresses` forces `ready`, while `serving` still follows the pod.
function isReady({ addresses, conditions }: SliceEndpoint): boolean {
  return Boolean(addresses?.[0]) && conditions?.ready !== false && conditions?.serving !== false;
}
