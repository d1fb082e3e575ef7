import type { KubeObject, Labels, ResourceKind } from '../object.ts';
import { trimMetadata } from './trim.ts';

/** k8gb's charts have filtered on each of these, as a label and as an annotation. */
export const DNS_TYPE_KEYS = ['k8gb.io/dnstype', 'k8gb.absa.oss/dnstype'] as const;
export const SHARED_LABEL = 'k8gb.io/shared';
export const MANAGED_BY_LABEL = 'app.kubernetes.io/managed-by';
export const MANAGER = 'gslb-lite';

export type Endpoint = {
  readonly dnsName?: string;
  readonly recordType?: string;
  readonly recordTTL?: number;
  readonly targets?: readonly string[];
  readonly labels?: Labels;
};

export type DnsEndpoint = KubeObject & { readonly spec?: { readonly endpoints?: readonly Endpoint[] } };

export const DNS_ENDPOINT: ResourceKind<DnsEndpoint> = {
  group: 'externaldns.k8s.io',
  kind: 'DNSEndpoint',
  plural: 'dnsendpoints',
  versions: ['v1alpha1'],
  namespaced: true,
  trim: ({ apiVersion, kind, metadata, spec }: DnsEndpoint) => ({
    apiVersion,
    kind,
    metadata: { ...trimMetadata(metadata), ownerReferences: metadata.ownerReferences },
    spec,
  }),
};

/** An Ingress's is named as the Ingress, as k8gb-lite names it. */
export function dnsEndpointName(routeKind: string, routeName: string): string {
  return routeKind === 'Ingress' ? routeName : `${routeName}-${routeKind.toLowerCase()}`;
}

export function hasDnsType({ metadata }: KubeObject, type: 'local' | 'extdns'): boolean {
  return DNS_TYPE_KEYS.some((key) => metadata.labels?.[key] === type || metadata.annotations?.[key] === type);
}

export function isManagedByUs({ metadata }: KubeObject): boolean {
  return metadata.labels?.[MANAGED_BY_LABEL] === MANAGER;
}

/** Whether it holds static records, given that it is in one of STATIC_NAMESPACES. */
export function isStatic(endpoint: KubeObject): boolean {
  return hasDnsType(endpoint, 'local') && !isManagedByUs(endpoint);
}

/** Whether its static records go to the peers. As with the type, an annotation will do for the label. */
export function isShared({ metadata }: KubeObject): boolean {
  return String(metadata.labels?.[SHARED_LABEL] ?? metadata.annotations?.[SHARED_LABEL]).toLowerCase() === 'true';
}
