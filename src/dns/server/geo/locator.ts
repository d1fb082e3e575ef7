import type { ClusterAddresses } from '../../../model/decision.ts';
import type { Locations } from '../../../model/steering.ts';
import { mix } from '../../wire/hash.ts';
import { ipBytes } from '../../wire/ip.ts';
import { Interner } from '../interner.ts';
import { HashIndex } from '../zone/hash-index.ts';
import { type GlobePoint, pointAt } from './distance.ts';

/** An address is its 4 or 16 bytes. */
export interface GeoDatabase {
  /**
   * Cheap. The number of the address's record, if it has one, and the length of the prefix that shares it. The next call
   * may write over the result.
   */
  find(address: Uint8Array): { readonly record: number | undefined; readonly prefixLength: number };
  /** Costs as much as several queries. */
  read(address: Uint8Array): unknown;
  /** False when no record has a latitude, as in a database of countries. */
  readonly hasLocations: boolean;
}

export type GeoEntry = { record: number | undefined; prefixLength: number; address: Uint8Array };

/** One value for each field, in lower case. */
export type GeoPlace = readonly (string | undefined)[];

/** Where each of a list of members is. It names its locator by a symbol, so as not to keep it in memory. */
export type Sites<Where> = { readonly foundBy: symbol; readonly each: readonly (readonly Where[])[] };

const NOWHERE: readonly never[] = [];
/** About 15 MB when full. Each entry is a record of the database, so no flood can add more than it has. */
const MAX_REMEMBERED_RECORDS = 500_000;

/** Says where clients and members are, by one database, a list of dotted fields and the locations that were set. */
export class GeoLocator {
  readonly fields: readonly string[];
  readonly placeOf: (entry: GeoEntry) => GeoPlace;
  /** As a geo-map names them, the smallest first. */
  readonly regionsOf: (entry: GeoEntry) => readonly string[];
  readonly pointOf: (entry: GeoEntry) => GlobePoint | null;
  readonly #database: GeoDatabase;
  readonly #locations: Locations | undefined;
  readonly #mark = Symbol('locator');
  readonly #places = new Interner<Sites<GeoPlace>>();
  readonly #points = new Interner<Sites<GlobePoint>>();

  constructor(database: GeoDatabase, fields: readonly string[], locations?: Locations) {
    this.#database = database;
    this.#locations = locations;
    this.fields = fields;
    this.placeOf = remembering(database, (content) => placeIn(content, fields));
    this.regionsOf = remembering(database, regionsIn);
    this.pointOf = database.hasLocations ? remembering(database, pointIn) : () => null;
  }

  /** Fills in `entry`, if one is given. */
  find(address: Uint8Array, entry: GeoEntry = { record: undefined, prefixLength: 0, address }): GeoEntry {
    const { record, prefixLength } = this.#database.find(address);
    entry.record = record;
    entry.prefixLength = prefixLength;
    entry.address = address;
    return entry;
  }

  /**
   * Where the database puts each member's addresses. If it places none of them, the tag stands for every field. An
   * earlier result is given back, unless it came from another locator.
   */
  placesOf(members: readonly ClusterAddresses[], earlier?: Sites<GeoPlace>): Sites<GeoPlace> {
    if (earlier?.foundBy === this.#mark) return earlier;
    return this.#places.intern({ foundBy: this.#mark, each: members.map(this.#placesOfMember, this) });
  }

  /** Likewise on the globe, where a location that was set comes first. */
  pointsOf(members: readonly ClusterAddresses[], earlier?: Sites<GlobePoint>): Sites<GlobePoint> {
    if (earlier?.foundBy === this.#mark) return earlier;
    return this.#points.intern({ foundBy: this.#mark, each: members.map(this.#pointsOfMember, this) });
  }

  #placesOfMember({ tag, addresses }: ClusterAddresses): GeoPlace[] {
    const known = this.#distinct(addresses, this.placeOf).filter((place) => place.length > 0);
    return known.length > 0 ? known : [this.fields.map(() => tag.toLowerCase())];
  }

  #pointsOfMember({ tag, addresses }: ClusterAddresses): GlobePoint[] {
    const set = this.#locations?.get(tag);
    return set ? [pointAt(set)] : this.#distinct(addresses, this.pointOf).filter((point) => point !== null);
  }

  #distinct<Where>(addresses: readonly string[], whereIs: (entry: GeoEntry) => Where): Where[] {
    return [...new Set(addresses.map((address) => whereIs(this.find(Uint8Array.from(ipBytes(address))))))];
  }
}

/** Decodes each record once, when it is first asked for, and keeps only what `take` makes of it. */
function remembering<Value extends object | null>(database: GeoDatabase, take: (content: unknown) => Value) {
  // A Map takes more cache misses (benchmark `dns-cpu`). No two numbers mix to the same hash.
  let ofRecord = new HashIndex<Value>();
  let count = 0;
  const values = new Interner<Value>();
  const ofNothing = take(undefined);
  return ({ record, address }: GeoEntry): Value => {
    if (record === undefined) return ofNothing;
    const hash = mix(record);
    const part = ofRecord.partOf(hash);
    const slot = part.slotOf(hash);
    if (slot >= 0) return part.at(slot);
    const value = values.intern(take(database.read(address)));
    if (++count % MAX_REMEMBERED_RECORDS === 0) ofRecord = new HashIndex();
    ofRecord.partOf(hash).add(hash, value);
    return value;
  };
}

function placeIn(content: unknown, fields: readonly string[]): GeoPlace {
  const values = fields.map((field) => valueAt(content, field)?.toLowerCase());
  return values.some((value) => value !== undefined) ? values : NOWHERE;
}

/** A record has up to two subdivisions, the larger first. */
function regionsIn(content: unknown): readonly string[] {
  const code = (field: string) => valueAt(content, field)?.toUpperCase();
  const country = code('country.iso_code');
  const continent = code('continent.code');
  const subdivisions = [code('subdivisions.1.iso_code'), code('subdivisions.0.iso_code')];
  return [
    ...subdivisions.map((part) => country && part && `subdivision:${country}-${part}`),
    country && `country:${country}`,
    continent && `continent:${continent}`,
  ].filter((region) => region !== undefined);
}

function pointIn(content: unknown): GlobePoint | null {
  const latitude = Number(valueAt(content, 'location.latitude'));
  const longitude = Number(valueAt(content, 'location.longitude'));
  return Number.isFinite(latitude + longitude) ? pointAt({ latitude, longitude }) : null;
}

/** A number in the field picks from a list, as in `subdivisions.0.iso_code`. */
function valueAt(record: unknown, field: string): string | undefined {
  let value = record;
  for (const key of field.split('.')) {
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, key)) return undefined;
    value = (value as Record<string, unknown>)[key];
  }
  return typeof value === 'object' || value === undefined || value === '' ? undefined : String(value);
}
