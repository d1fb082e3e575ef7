import * as z from 'zod/mini';
import { normalizeName } from '../model/names.ts';
import type { ResourceKind } from '../model/object.ts';
import type { Problem } from '../model/problem.ts';
import { loadBalancerAddresses } from '../objects/service.ts';
import { chooseHosts, noHosts } from './hosts.ts';
import { limitBackends } from './limits.ts';
import type { Backend, Mapper } from './mapper.ts';
import { loadBalancerStatus, optionalList, optionalObject, optionalText, type Shaped, trimRoute } from './shape.ts';

const backendSchema = z.object({
  service: optionalObject({ name: z.string(), port: optionalObject({ name: optionalText }) }),
  resource: optionalObject({ kind: z.string(), name: z.string() }),
});

const schema = z.object({
  spec: optionalObject({
    defaultBackend: z.optional(backendSchema),
    rules: optionalList(
      z.object({
        host: optionalText,
        http: optionalObject({ paths: optionalList(z.object({ backend: backendSchema })) }),
      }),
    ),
  }),
  status: loadBalancerStatus,
});

export type Ingress = Shaped<typeof schema>;
type IngressBackend = z.infer<typeof backendSchema>;

export const INGRESS: ResourceKind<Ingress> = {
  group: 'networking.k8s.io',
  kind: 'Ingress',
  plural: 'ingresses',
  versions: ['v1'],
  namespaced: true,
  trim: trimRoute(schema),
};

/** The class plays no part, whether a field or the legacy annotation gives it: its controller writes the status. */
export const ingressMapper: Mapper<Ingress> = {
  kind: INGRESS,
  reads: [],
  map({ metadata, spec, status }, _lookup, hostnames) {
    const byHost = new Map<string, IngressBackend[]>();
    for (const { host = '', http } of spec?.rules ?? []) {
      const backends = byHost.get(normalizeName(host)) ?? [];
      for (const { backend } of http?.paths ?? []) backends.push(backend);
      byHost.set(normalizeName(host), backends);
    }
    // These count only for a host with no path of its own: a healthy page for 404s must not hide a dead application.
    const catchAll = byHost.get('') ?? [];
    if (catchAll.length === 0 && spec?.defaultBackend) catchAll.push(spec.defaultBackend);
    byHost.delete('');

    const problems: Problem[] = [];
    const addresses = loadBalancerAddresses(status);
    const names = chooseHosts([...byHost.keys()], hostnames, problems);
    const backendsOf = (written: IngressBackend[], hostCount: number) =>
      limitBackends(toBackends(written, metadata.namespace), hostCount, problems);
    const sharers = names.filter((host) => !byHost.get(host)?.length).length;
    const shared = sharers > 0 ? backendsOf(catchAll, sharers) : [];
    const hosts = names.map((host) => {
      const own = byHost.get(host);
      return { host, addresses, backends: own?.length ? backendsOf(own, 1) : shared };
    });
    return { hosts, problems: hosts.length > 0 ? problems : [noHosts()] };
  },
};

function toBackends(written: readonly IngressBackend[], namespace: string): Backend[] {
  const backends = written.flatMap(({ service, resource }): Backend | [] => {
    if (resource) return { type: 'assumed', description: `${resource.kind}/${namespace}/${resource.name}` };
    return service && !isAction(service) ? { type: 'service', namespace, name: service.name } : [];
  });
  const onlyActions = backends.length === 0 && written.some(({ service }) => service);
  return onlyActions ? [{ type: 'assumed', description: 'load balancer action' }] : distinct(backends);
}

function distinct(backends: readonly Backend[]): Backend[] {
  return [...new Map(backends.map((one) => [one.type === 'service' ? one.name : one.description, one])).values()];
}

// The AWS Load Balancer Controller writes a redirect or a fixed response as a Service with this port.
function isAction(service: NonNullable<IngressBackend['service']>): boolean {
  return service.port?.name === 'use-annotation';
}
