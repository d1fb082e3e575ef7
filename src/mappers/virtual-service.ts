import type { Problem } from '../model/problem.ts';
import { SERVICE } from '../objects/service.ts';
import { hostsThrough } from './entrances.ts';
import { chooseHosts } from './hosts.ts';
import { backendsOf } from './istio/destinations.ts';
import { entrancesOf } from './istio/gateways.ts';
import { ISTIO_GATEWAY, VIRTUAL_SERVICE, type VirtualService } from './istio/kinds.ts';
import { limitBackends } from './limits.ts';
import type { Mapper } from './mapper.ts';

/** Istio's VirtualService. Its addresses are those of the load balancer in front of its Gateway's pods. */
export const virtualServiceMapper: Mapper<VirtualService> = {
  kind: VIRTUAL_SERVICE,
  reads: [ISTIO_GATEWAY, SERVICE],
  map(route, lookup, hostnames) {
    const problems: Problem[] = [];
    const own = (route.spec?.hosts ?? []).filter(isOutsideHost);
    const served = hostsThrough(entrancesOf(route, lookup, problems), chooseHosts(own, hostnames, problems), problems);
    const backends = limitBackends(backendsOf(route, lookup, problems), served.size, problems);
    return { hosts: [...served].map(([host, addresses]) => ({ host, addresses, backends })), problems };
  },
};

// A VirtualService that also serves the mesh lists its Service's names beside the public ones.
function isOutsideHost(host: string): boolean {
  return host.includes('.') && !host.endsWith('.svc.cluster.local');
}
