// Compares the parent's DS records with each name server's keys. Signatures are read for their keys, and not verified.

import { createHash } from 'node:crypto';
import type { DnsReply, RecordType } from '../../dns/client/client.ts';
import type { ServerList } from '../../dns/client/servers.ts';
import { tagOfData } from '../../dns/dnssec/key.ts';
import { TYPE } from '../../dns/wire/constants.ts';
import { toWireName } from '../../dns/wire/names.ts';
import type { ZoneJson } from '../../http/admin/api.ts';
import { sameJson, sortedUnique } from '../../model/collections.ts';
import type { ZoneExam } from './agreement.ts';
import { type Check, check, type Network } from './check.ts';
import { ask, labelOf, type NameServer } from './name-server.ts';
import { type Finding, finding } from './reasons.ts';

/** By a DS record's digest type. */
const DIGESTS: Readonly<Record<number, string>> = { 1: 'sha1', 2: 'sha256', 4: 'sha384' };
const SAME_KEYS = 'Give every cluster the same key files, and see that their clocks agree.';
const CANNOT_SIGN = 'k8gb cannot sign, nor can a gslb-lite that lacks DNSSEC_KEY_DIR: upgrade it';

/** Keys are the data of DNSKEY records, in hex and sorted. */
type ServedKeys = {
  readonly server: string;
  readonly published: readonly string[];
  readonly keySigners: readonly string[];
  /** Those that sign the SOA. */
  readonly zoneSigners: readonly string[];
};

/** A DS tells validating resolvers to refuse every answer that its key does not vouch for (RFC 4035, section 5). */
export async function checkSigning(
  { zone, network }: Pick<ZoneExam, 'zone' | 'network'>,
  parent: ServerList,
  servers: readonly NameServer[],
): Promise<Check[]> {
  const readDs = (reply: DnsReply) => (reply.rcode === 'NOERROR' ? dataOf(reply, zone.name, 'DS') : undefined);
  const [ds, replies] = await Promise.all([
    parent.ask({ name: zone.name, type: 'DS', recursion: true }, readDs).catch(() => undefined),
    Promise.all(servers.map((server) => readServedKeys(network, server, zone.name))),
  ]);
  if (ds === undefined) return [];
  const served = replies.filter((keys) => keys !== undefined);
  const signing = served.filter(({ keySigners, zoneSigners }) => keySigners.length > 0 && zoneSigners.length > 0);
  const unsigned = served.filter((keys) => !signing.includes(keys)).map(({ server }) => server);
  if (ds.length === 0 && signing.length === 0) {
    return [check('delegation', `${zone.parent} has no DS record for ${zone.name}`, [])];
  }

  const claim = `the name servers of ${zone.name} sign with the same keys, and the DS record in ${zone.parent} matches`;
  const findings = ds.length > 0 ? underDs(zone, ds, signing, unsigned) : beforeDs(zone, signing, unsigned);
  return [check('delegation', claim, findings)];
}

function beforeDs({ name: zone, parent }: ZoneJson, signing: readonly ServedKeys[], unsigned: readonly string[]) {
  const remedy = `Add no DS record until it does. ${CANNOT_SIGN}, and give it the same keys.`;
  const obstacles = [
    ...unsigned.map((server) => finding('NameServerNotSigning', { server, zone }, remedy)),
    ...differences(zone, signing),
  ];
  if (obstacles.length > 0) return obstacles;
  return [finding('DsMissing', { zone, parent }, `Add to ${parent} what ${dsCommand(zone)} prints.`)];
}

function underDs(
  { name: zone, parent }: ZoneJson,
  ds: readonly string[],
  signing: readonly ServedKeys[],
  unsigned: readonly string[],
): Finding[] {
  const sign = `Delete the DS record of ${zone} in ${parent}, or give that server the zone's keys. ${CANNOT_SIGN}.`;
  const replace = `Put back the key of the DS record, or replace the record with what ${dsCommand(zone)} prints.`;
  const tagsInDs = sortedUnique(ds.map((record) => String(Number.parseInt(record.slice(0, 4), 16))));
  const unmatched = signing.filter(({ keySigners }) => !keySigners.some((key) => ds.some(isDsOf(zone, key))));
  // A resolver checks one server's answers with the keys that it has cached from another.
  const unpublished = signing.flatMap(({ server, zoneSigners }) => {
    const other = signing.find(({ published }) => !zoneSigners.some((key) => published.includes(key)))?.server;
    return other ? finding('KeyNotPublished', { server, zone, keys: tagsOf(zoneSigners), other }, SAME_KEYS) : [];
  });
  return [
    ...unsigned.map((server) => finding('ZoneNotSigned', { parent, zone, server }, sign)),
    ...unmatched.map(({ server, keySigners }) =>
      finding('DsMatchesNoKey', { zone, ds: tagsInDs, server, keys: tagsOf(keySigners) }, replace),
    ),
    ...(unpublished.length > 0 ? unpublished : differences(zone, signing)),
  ];
}

function differences(zone: string, [first, ...rest]: readonly ServedKeys[]): Finding[] {
  if (!first) return [];
  const words = ({ published, keySigners, zoneSigners }: ServedKeys) =>
    `publishes ${tagsOf(published)} and signs with ${tagsOf(sortedUnique([...keySigners, ...zoneSigners]))}`;
  const common = { zone, other: first.server, otherKeys: words(first) };
  return rest
    .filter((keys) => !sameJson({ ...keys, server: first.server }, first))
    .map((keys) => finding('KeysDiffer', { ...common, server: keys.server, keys: words(keys) }, SAME_KEYS));
}

/** Undefined when the server is silent. */
async function readServedKeys(network: Network, server: NameServer, zone: string): Promise<ServedKeys | undefined> {
  const query = { server: server.address, name: zone, dnssec: true };
  const [keys, soa] = await Promise.all([
    ask(network, { ...query, type: 'DNSKEY' }),
    ask(network, { ...query, type: 'SOA' }),
  ]);
  if (typeof keys === 'string' || typeof soa === 'string') return undefined;
  const published = sortedUnique(dataOf(keys, zone, 'DNSKEY'));
  const signersOf = (reply: DnsReply, type: number) =>
    published.filter((key) => dataOf(reply, zone, 'RRSIG').some(isSignatureBy(key, type)));
  return {
    server: labelOf(server),
    published,
    keySigners: signersOf(keys, TYPE.DNSKEY),
    zoneSigners: signersOf(soa, TYPE.SOA),
  };
}

function dataOf({ answers }: DnsReply, name: string, type: RecordType): string[] {
  return answers.filter((record) => record.name === name && record.type === type).map(({ data }) => data);
}

/** RFC 4034, section 3.1: the type covered, the algorithm, 13 bytes, and the key's tag. */
function isSignatureBy(key: string, type: number): (rrsig: string) => boolean {
  return (rrsig) => rrsig.startsWith(hex16(type) + algorithmOf(key)) && rrsig.startsWith(hex16(tagOf(key)), 32);
}

/** RFC 4034, section 5.1: the key's tag, its algorithm, the digest's type, and the digest. */
function isDsOf(zone: string, key: string): (ds: string) => boolean {
  return (ds) => {
    const digest = DIGESTS[Number.parseInt(ds.slice(6, 8), 16)];
    if (!digest || !ds.startsWith(hex16(tagOf(key)) + algorithmOf(key))) return false;
    return ds.slice(8) === createHash(digest).update(toWireName(zone), 'latin1').update(key, 'hex').digest('hex');
  };
}

const algorithmOf = (key: string) => key.slice(6, 8);
const tagOf = (key: string) => tagOfData(Buffer.from(key, 'hex'));
const tagsOf = (keys: readonly string[]) => keys.map(tagOf).join(', ');
const hex16 = (value: number) => value.toString(16).padStart(4, '0');
const dsCommand = (zone: string) => `\`gslb-lite dnssec ds --zone ${zone} --dir DIR\``;
