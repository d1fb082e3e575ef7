// A small database of cities, and steered answers to try on it.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import type { SteeredAnswer } from '../../../src/model/decision.ts';
import type { GeoRule } from '../../../src/model/steering.ts';
import { buildMmdb, type Value } from './mmdb.ts';

export const FIELDS = ['country.iso_code', 'continent.code'];

export function city(continent: string, country: string, at?: readonly [number, number], ...subdivisions: string[]) {
  return {
    continent: { code: continent },
    country: { iso_code: country },
    subdivisions: subdivisions.map((iso_code) => ({ iso_code })),
    ...(at && { location: { latitude: at[0], longitude: at[1] } }),
  };
}

/** A file that lasts until the suite ends. */
export function databaseFile(networks: Readonly<Record<string, Value>>): string {
  const folder = mkdtempSync(join(tmpdir(), 'world-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'world.mmdb'), buildMmdb(networks));
  return join(folder, 'world.mmdb');
}

export const TAGS = ['de', 'eu', 'jp', 'us', 'za'];
export const ipv4Of = (tag: string) => `127.0.${TAGS.indexOf(tag) + 1}.1`;
export const ipv6Of = (tag: string) => `2001:db8:f::${TAGS.indexOf(tag) + 1}`;
/** The members behind some addresses, as `de+eu`. */
export const tagsOf = (values: readonly string[]) =>
  TAGS.filter((tag) => values.includes(ipv4Of(tag)) || values.includes(ipv6Of(tag))).join('+');

export const tiers = (text: string) => text.split(',').map((tier) => tier.split('+'));

/** As in an annotation: `10.0.0.0/8,country:DE=de,eu+us,stop`. */
export function rule(text: string): GeoRule {
  const [clients, right] = text.split('=');
  return {
    clients: clients.split(','),
    tiers: tiers(right.replace(',stop', '')),
    ...(/stop/.test(right) && { stop: true }),
  };
}

/** Members with these weights and an address in each family. Unless `more` says otherwise, they are one tier. */
export function steered(weights: Readonly<Record<string, number>>, more: Partial<SteeredAnswer> = {}): SteeredAnswer {
  return {
    type: 'steered',
    clusters: Object.entries(weights).map(([tag, weight]) => ({ tag, weight, addresses: [ipv4Of(tag), ipv6Of(tag)] })),
    ranking: { by: 'tiers', tiers: [Object.keys(weights)] },
    mode: 'all',
    ...more,
  };
}
