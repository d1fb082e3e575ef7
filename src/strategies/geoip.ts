import * as z from 'zod/mini';
import { dependsOnPlace } from '../model/decision.ts';
import type { Strategies } from '../model/policy.ts';
import type { StrategyDescriptor } from './descriptor.ts';

export const geoip: StrategyDescriptor<Strategies['geoip']> = {
  name: 'geoip',
  types: ['geoip'],
  annotations: [],
  read: () => ({ type: 'geoip' }),
  schema: z.object({ type: z.literal('geoip') }),

  rank: () => ({ by: 'place' }),
  reason: () => 'GeoIp',
  placesClients: true,

  explain: (_own, { answer }) =>
    dependsOnPlace(answer)
      ? 'A client gets the eligible clusters that match its location, or all of them when none does.'
      : 'GEOIP_DATABASE is not set, so every client gets every eligible cluster, as with roundRobin.',
  k8sCrd: 'geoip',
};
