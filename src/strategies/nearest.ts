import * as z from 'zod/mini';
import { dependsOnPlace } from '../model/decision.ts';
import type { Strategies } from '../model/policy.ts';
import type { StrategyDescriptor } from './descriptor.ts';

export const nearest: StrategyDescriptor<Strategies['nearest']> = {
  name: 'nearest',
  types: ['nearest'],
  annotations: [],
  read: () => ({ type: 'nearest' }),
  schema: z.object({ type: z.literal('nearest') }),

  rank: () => ({ by: 'distance' }),
  reason: () => 'Nearest',
  placesClients: true,

  explain: (_own, { answer }) =>
    dependsOnPlace(answer)
      ? 'A client gets the nearest eligible member, and those within 100 km of being as near.'
      : 'GEOIP_DATABASE is not set, so every client gets every eligible cluster, as with roundRobin.',
  k8sCrd: 'geoip',
};
