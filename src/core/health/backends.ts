import type { Backend } from '../../mappers/mapper.ts';
import { ENDPOINT_SLICE } from '../../model/kinds/endpoint-slice.ts';
import { SERVICE } from '../../model/kinds/service.ts';
import { normalizeName } from '../../model/names.ts';
import type { Lookup } from '../../model/object.ts';
import type { HealthPolicy } from '../../model/policy.ts';
import type { BackendHealth, Health } from '../../model/state.ts';

export type BackendRules = { readonly minReady: number; readonly clusterDomain: string };

/** ExternalName Services followed for one backend. A longer chain is taken for a loop. */
const MAX_ALIASES = 8;

export function backendHealth(backend: Backend, lookup: Lookup, rules: BackendRules): BackendHealth {
  if (backend.type === 'assumed') return { name: backend.description, health: 'Healthy', unchecked: true };
  let { namespace, name } = backend;
  for (let aliases = 0; aliases <= MAX_ALIASES; aliases++) {
    const service = lookup.get(SERVICE, namespace, name);
    if (!service) break;
    const label = ['Service', namespace, name].join('/');
    if (service.spec?.type !== 'ExternalName') {
      const ready = readyEndpoints(lookup, namespace, name);
      return { name: label, health: ready >= rules.minReady ? 'Healthy' : 'Unhealthy', ready };
    }
    const [target = '', targetNamespace = '', ...domain] = normalizeName(service.spec.externalName ?? '').split('.');
    // Nothing can be known of a name outside the cluster, and unknown is not down.
    if (!['svc', `svc.${rules.clusterDomain}`].includes(domain.join('.')))
      return { name: label, health: 'Healthy', unchecked: true };
    [namespace, name] = [targetNamespace, target];
  }
  return { name: `Service/${namespace}/${name}`, health: 'NotFound' };
}

// An endpoint may be in two slices, and a dual-stack pod is in one of each family.
function readyEndpoints(lookup: Lookup, namespace: string, name: string): number {
  const families = new Map<string | undefined, Set<string>>();
  for (const { addressType, ready } of lookup.find(ENDPOINT_SLICE, `${namespace}/${name}`)) {
    const addresses = families.get(addressType) ?? new Set();
    for (const address of ready ? ready.split(' ') : []) addresses.add(address);
    families.set(addressType, addresses);
  }
  return Math.max(0, ...[...families.values()].map(({ size }) => size));
}

/** k8gb's aggregation, which does not depend on the order of the backends. Unchecked ones count only alone. */
export function hostHealth(backends: readonly BackendHealth[], policy: HealthPolicy): Health {
  if (policy === 'none') return 'Healthy';
  const precedence: Health[] = policy === 'any' ? ['Healthy', 'Unhealthy'] : ['NotFound', 'Unhealthy', 'Healthy'];
  const checked = backends.filter(({ unchecked }) => !unchecked);
  const counted = checked.length > 0 ? checked : backends;
  return precedence.find((health) => counted.some((backend) => backend.health === health)) ?? 'NotFound';
}
