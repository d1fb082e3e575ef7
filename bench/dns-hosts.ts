// The hosts that every server in the DNS benchmark serves, and the geoip database.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Answer } from '../src/model/decision.ts';
import type { GeoRule } from '../src/model/steering.ts';
import { buildMmdb, type Value } from '../test/dns/support/mmdb.ts';

export const ZONE = { name: 'cloud.example.com', parent: 'example.com', negativeTtl: 5 };
export const HOSTS = 10_000;
export type HostKind = 'failover' | 'roundRobin' | 'weighted' | 'geoip' | keyof typeof STEERED;

const WEIGHTS = { eu: 4, us: 5, za: 2 };
const CITIES = 50_000;
const COUNTRIES = ['DE', 'FR', 'US', 'CA', 'ZA', 'NG', 'JP', 'BR'];
const CONTINENTS = ['EU', 'EU', 'NA', 'NA', 'AF', 'AF', 'AS', 'SA'];

export const LOCATIONS = new Map([
  ['eu', { latitude: 50.1, longitude: 8.7 }],
  ['us', { latitude: 38.9, longitude: -77.4 }],
  ['za', { latitude: -26.2, longitude: 28 }],
]);

/** The /24 of a client. Clients are spread evenly over the database, which is the worst case for its cache. */
export const clientNetwork = (index: number) => `10.${(index % CITIES) >> 8}.${(index % CITIES) & 0xff}.0`;

const ONE_BY_ONE = { ranking: { by: 'tiers', tiers: [['eu'], ['us'], ['za']] }, mode: 'all' } as const;
/** Every client is in the first rule's network, and the others are scattered within it. */
const geoMap = (rules: number): GeoRule[] =>
  Array.from({ length: rules }, (_, at) => ({
    clients: [at === 0 ? '10.0.0.0/8' : `${clientNetwork(at * 49)}/24`],
    tiers: [[Object.keys(WEIGHTS)[at % 3]]],
  }));

/** Each reply has one address, as a failover reply does. */
const STEERED = {
  tiers: { ranking: { by: 'tiers', tiers: [['eu', 'us'], ['za']] }, mode: 'draw', oneSite: true },
  sticky: { ranking: { by: 'tiers', tiers: [['eu', 'us', 'za']] }, mode: 'sticky' },
  nearest: { ranking: { by: 'distance' }, mode: 'all' },
  'geo-map of 1 rule': { ...ONE_BY_ONE, rules: geoMap(1) },
  'geo-map of 1,000 rules': { ...ONE_BY_ONE, rules: geoMap(1000) },
} as const;

export const hostName = (index: number) => `tenant-${index}.${ZONE.name}`;

/** Every host has addresses of its own, so that no server gains by sharing answers between names. */
export function clustersOfHost(index: number) {
  return Object.entries(WEIGHTS).map(([tag, weight], cluster) => ({
    tag,
    weight,
    addresses: [`127.${cluster + 1}.${index >> 8}.${index & 0xff}`],
  }));
}

export function answerOf(kind: HostKind, index: number): Answer {
  const clusters = clustersOfHost(index);
  if (kind === 'weighted') return { type: 'weighted', mode: 'draw', clusters };
  if (kind in STEERED) return { type: 'steered', clusters, ...STEERED[kind] };
  if (kind === 'geoip') return { type: 'geo', clusters };
  return { type: 'clusters', clusters: kind === 'failover' ? clusters.slice(0, 1) : clusters };
}

let database: Buffer | undefined;

/** Gives the file's path. Building it takes seconds, so that is done once. */
export function writeGeoDatabase(directory: string): string {
  const file = join(directory, 'cities.mmdb');
  database ??= geoDatabase();
  writeFileSync(file, database);
  return file;
}

/** Shaped like a city database: each network has a record of its own, and they share countries and continents. */
function geoDatabase(): Buffer {
  const regions = COUNTRIES.map((code, at) => ({ country: { iso_code: code }, continent: { code: CONTINENTS[at] } }));
  const networks: Record<string, Value> = {
    '127.1.0.0/16': regions[0],
    '127.2.0.0/16': regions[2],
    '127.3.0.0/16': regions[4],
  };
  for (let city = 0; city < CITIES; city++) {
    networks[`${clientNetwork(city)}/24`] = {
      ...regions[city % regions.length],
      city: { geoname_id: city, names: { en: `City ${city}` } },
      location: {
        latitude: (city % 120) - 59.5,
        longitude: (city % 359) - 179.5,
        accuracy_radius: 100,
        time_zone: 'Etc/UTC',
      },
    };
  }
  return buildMmdb(networks);
}
