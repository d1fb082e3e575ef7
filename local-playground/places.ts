// Where the playground's clusters and its made-up clients are.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildMmdb } from '../test/dns/support/mmdb.ts';

/** Frankfurt, Virginia and Johannesburg. */
const CLUSTER_LOCATIONS = 'eu=50.11/8.68,us=38.9/-77.4,za=-26.2/28.05';

/** A query names one of these networks as its client subnet. Nothing is sent to them. */
export const CLIENTS = {
  Paris: { network: '192.0.2.0/24', country: 'FR', continent: 'EU', latitude: 48.86, longitude: 2.35 },
  Chicago: { network: '198.51.100.0/24', country: 'US', continent: 'NA', latitude: 41.88, longitude: -87.63 },
  Nairobi: { network: '203.0.113.0/24', country: 'KE', continent: 'AF', latitude: -1.29, longitude: 36.82 },
} as const;
export type City = keyof typeof CLIENTS;

/** Writes a GeoIP database of the clients, and gives the settings with which a controller places them. */
export function writePlaces(directory: string): Record<string, string> {
  const records = Object.values(CLIENTS).map(({ network, country, continent, latitude, longitude }) => [
    network,
    { country: { iso_code: country }, continent: { code: continent }, location: { latitude, longitude } },
  ]);
  const file = join(directory, 'clients.mmdb');
  writeFileSync(file, buildMmdb(Object.fromEntries(records)));
  return { GEOIP_DATABASE: file, CLUSTER_LOCATIONS };
}
