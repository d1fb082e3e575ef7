// The two annotations that are lists of `left=right`: geo-map and external.
import { compareText } from '../../model/collections.ts';
import { EXPOSED_HOSTNAMES, type Form, MAX_EXPOSED_HOSTNAMES, TIERS } from '../../model/forms.ts';
import { isGeoTag } from '../../model/names.ts';
import type { External, GeoRule } from '../../model/steering.ts';
import { quote, readList, tidy } from '../../model/text.ts';
import { CONTINENTS, isCountry, isPlace, readNetwork } from '../../strategies/clients.ts';
import { STEERING_LIMITS as LIMITS } from '../../strategies/schemas.ts';

const STOP = 'stop';
const PLACE_KIND = /^(continent|country|subdivision):(.*)$/i;

/** What is wrong with the text, for the user. */
class Mistake extends Error {}

export const GEO_MAP: Form<GeoRule[]> = explaining(
  'rules apart by ";" or lines, such as "country:DE,AT=de,eu; subdivision:US-WA=us; continent:NA=us+ca; 10.0.0.0/8=dc1,stop; *=eu"',
  (text) => {
    const namedIn = new Map<string, number>();
    return readEntries(text, 'rule', LIMITS.rules, (left, right, number) => {
      const clients = readClients(left);
      for (const client of clients) {
        if (namedIn.has(client)) throw new Mistake(`${client} is already in rule ${namedIn.get(client)}`);
        namedIn.set(client, number);
      }
      if (namedIn.size > LIMITS.clients) throw new Mistake(`a map may name ${LIMITS.clients} networks and places`);
      return { clients, ...readMembers(right) };
    });
  },
);

export function externalsBeside(clusterTags: readonly string[]): Form<External[]> {
  return explaining(
    'members apart by ";" or lines, such as "legacy=198.51.100.7,198.51.100.8; old=lb.example.net"',
    (text) => {
      const named = new Set<string>();
      const externals = readEntries(text, 'member', LIMITS.externals, (left, right) => {
        const tag = tidy(left).toLowerCase();
        if (!isGeoTag(tag) || tag === STOP)
          throw new Mistake(`a name has letters, digits and dashes, and is not "${STOP}"`);
        if (clusterTags.includes(tag)) throw new Mistake(`${tag} is a cluster's tag, so choose another name`);
        if (named.has(tag)) throw new Mistake(`${tag} is named twice`);
        named.add(tag);
        const targets = EXPOSED_HOSTNAMES.read(right);
        if (!targets)
          throw new Mistake(
            `after "=" come 1 to ${MAX_EXPOSED_HOSTNAMES} IP addresses or hostnames, with no scheme, port or prefix length`,
          );
        return { tag, targets };
      });
      return externals.sort((a, b) => compareText(a.tag, b.tag));
    },
  );
}

function explaining<Value>(expected: string, parse: (text: string) => Value): Form<Value> {
  function attempt(text: string): { value?: Value; fault?: string } {
    try {
      return { value: parse(text) };
    } catch (error) {
      if (error instanceof Mistake) return { fault: error.message };
      throw error;
    }
  }
  return { expected, read: (text) => attempt(text).value, fault: (text) => attempt(text).fault };
}

function readEntries<Entry>(
  text: string,
  noun: string,
  max: number,
  read: (left: string, right: string, number: number) => Entry,
): Entry[] {
  if (text.length > LIMITS.characters)
    throw new Mistake(`it has ${text.length} characters, and may have ${LIMITS.characters}`);
  const entries = tidy(text.replace(/#.*/g, ''))
    .split(/[;\r\n]/)
    .map(tidy)
    .filter((entry) => entry !== '');
  if (entries.length === 0 || entries.length > max)
    throw new Mistake(`it has ${entries.length} ${noun}s, and may have 1 to ${max}`);
  return entries.map((entry, index) => {
    try {
      const [left = '', right, ...more] = entry.split('=');
      if (right === undefined) throw new Mistake('it has no "="');
      if (more.length > 0) throw new Mistake(`it has more than one "=", so a ";" may be missing`);
      return read(left, right, index + 1);
    } catch (error) {
      throw error instanceof Mistake
        ? new Mistake(`in ${noun} ${index + 1}, ${quote(entry, 60)}, ${error.message}`)
        : error;
    }
  });
}

/** A kind of place holds for the codes after it: `country:DE,AT`. */
function readClients(text: string): string[] {
  let kind: string | undefined;
  const spaced = text.replace(/\s+/g, ' ').replace(/(continent|country|subdivision) ?: ?/gi, '$1:');
  const clients = readList(spaced).map((item) => {
    const [, named, code = item] = PLACE_KIND.exec(item) ?? [];
    kind = named?.toLowerCase() ?? kind;
    if (item === '*') return item;
    return kind && (named || !/[.:/]/.test(item)) ? placeOf(kind, code.toUpperCase()) : networkOf(item);
  });
  if (clients.length === 0) throw new Mistake('no client stands before "="');
  return [...new Set(clients)];
}

function placeOf(kind: string, code: string): string {
  const place = `${kind}:${code}`;
  if (kind === 'continent') {
    if (CONTINENTS.includes(code)) return place;
    throw new Mistake(`${quote(code)} is no continent: there are ${CONTINENTS.join(', ')}`);
  }
  if (isPlace(place) && isCountry(code.slice(0, 2))) return place;
  if (/^UK\b/.test(code)) throw new Mistake('the code of the United Kingdom is GB');
  throw new Mistake(`${quote(code)} is no ISO 3166 code of a ${kind}, such as ${kind === 'country' ? 'DE' : 'US-WA'}`);
}

function networkOf(text: string): string {
  const { network, hasHostBits } = readNetwork(text) ?? {};
  if (!network)
    throw new Mistake(`${quote(text)} is no network, and has no "country:", "subdivision:" or "continent:" before it`);
  if (hasHostBits) throw new Mistake(`${text} has bits set past its prefix: the network is ${network}`);
  return network;
}

function readMembers(text: string): Omit<GeoRule, 'clients'> {
  const named = TIERS.read(text);
  if (!named) throw new Mistake('after "=" come tags in order of preference, with "+" between those used together');
  const stop = named.at(-1)?.join() === STOP;
  const tiers = stop ? named.slice(0, -1) : named;
  if (tiers.length === 0 || tiers.flat().includes(STOP))
    throw new Mistake(`"${STOP}" comes last, after a tag and a comma`);
  return { tiers, ...(stop && { stop }) };
}
