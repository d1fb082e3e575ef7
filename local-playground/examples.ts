// The objects that each of the playground's clusters holds. They are the same in all three, but for the address.
import type { Manifest } from './lab/kube-client.ts';
import { endpointSlice, gateway, httpRoute, ingress, service, ZONE } from './lab/objects.ts';

export const FAILOVER_HOST = `failover.${ZONE}`;
export const WEIGHTED_HOST = `weighted.${ZONE}`;
export const TIERED_HOST = `tiered.${ZONE}`;
export const NEAREST_HOST = `nearest.${ZONE}`;

const APPLICATION = 'hello';

/** The routes are probed on `probePort`, when there is one. */
export function exampleObjects(address: string, probePort: number | undefined): Manifest[] {
  const common = {
    'dns-ttl-seconds': '5',
    ...(probePort && { probe: `http:${probePort}/healthz`, 'probe-interval-seconds': '1', 'probe-rise': '1' }),
  };
  return [
    service({ name: APPLICATION }),
    applicationPods(true),
    ingress({
      name: 'failover',
      service: APPLICATION,
      addresses: [address],
      annotations: { strategy: 'failover', 'primary-geotag': 'eu,us,za', ...common },
    }),
    ingress({
      name: 'tiered',
      service: APPLICATION,
      addresses: [address],
      annotations: { strategy: 'failover', 'primary-geotag': 'eu+us,za', ...common },
    }),
    ingress({
      name: 'nearest',
      service: APPLICATION,
      addresses: [address],
      annotations: { strategy: 'nearest', ...common },
    }),
    gateway({ name: 'public', addresses: [address] }),
    httpRoute({
      name: 'weighted',
      service: APPLICATION,
      gateway: { name: 'public' },
      annotations: { strategy: 'roundRobin', weights: 'eu:50,us:30,za:20', ...common },
    }),
  ];
}

export function applicationPods(ready: boolean): Manifest {
  return endpointSlice({ name: APPLICATION, ready });
}
