import { type Command, Option } from 'commander';
import { readKeyFolder } from '../../dns/dnssec/folder.ts';
import { ALGORITHM_NAMES, ALGORITHMS, dsText, isKsk, KEY_FLAGS, keyTag } from '../../dns/dnssec/key.ts';
import { algorithmNumber } from '../../dns/dnssec/key-file.ts';
import { DEFAULT_KEY_TTL, dutiesAt, MAX_KEY_TTL, signingEnd } from '../../dns/dnssec/schedule.ts';
import { isDnsName, normalizeName } from '../../model/names.ts';
import { quote, readInteger, readSeconds } from '../../model/text.ts';
import { printLine, printNote, UsageError } from '../output.ts';
import { rewriteTimes, timeLines, writeNewKey } from './files.ts';
import { checkOrder, givenTimes, type TimeFlags, withTimeOptions } from './times.ts';

type FolderFlags = { zone: string; dir: string };
type KeygenFlags = FolderFlags &
  TimeFlags & { algorithm: string; ksk?: true; zsk?: true; ttl?: string; secretNames?: true };

export function define(command: Command): void {
  command.description("Make and time DNSSEC keys in BIND's format, and print the DS for the parent zone.");
  const subcommand = (name: string, description: string) =>
    command
      .command(name)
      .description(description)
      .requiredOption('--zone <zone>', 'the zone, such as cloud.example.com')
      .addOption(new Option('--dir <dir>', 'the folder of key files').env('DNSSEC_KEY_DIR').makeOptionMandatory());

  withTimeOptions(
    subcommand('keygen', 'Make a key and print its path. By default it is one KSK that signs everything, from now on.')
      .option('--ksk', 'make a KSK: once there is a ZSK, it signs only the keys')
      .option('--zsk', 'make a ZSK, which needs no DS; with --ksk, make one of each')
      .option('--algorithm <algorithm>', ALGORITHM_NAMES, '13')
      .option('--ttl <seconds>', `the TTL of the DNSKEY set: the least that a key gives, or ${DEFAULT_KEY_TTL}`)
      .option('--secret-names', "write _ for + in the files' names, as a Kubernetes Secret needs"),
  ).action(keygen);
  withTimeOptions(
    subcommand('settime', "Change a key's times, and print them.").requiredOption('--tag <tag>', "the key's tag"),
  ).action(settime);
  subcommand('ds', 'Print the DS records for the parent: one for each KSK that signs or is going to.').action(ds);
}

async function keygen(flags: KeygenFlags): Promise<void> {
  const zone = readZone(flags);
  const algorithm = algorithmNumber(flags.algorithm.trim());
  if (!ALGORITHMS.has(algorithm))
    throw new UsageError(`--algorithm takes one of ${ALGORITHM_NAMES}, and not ${quote(flags.algorithm)}`);
  const ttl = flags.ttl === undefined ? undefined : (readSeconds(flags.ttl) ?? 0);
  if (ttl !== undefined && (ttl < 1 || ttl > MAX_KEY_TTL))
    throw new UsageError(`--ttl takes 1 to ${MAX_KEY_TTL} seconds, and not ${quote(flags.ttl ?? '')}`);
  const now = wholeSecond();
  const given = givenTimes(flags, now);
  const publish = Math.min(now, given.activate ?? now);
  const times = { created: now, publish, activate: given.publish ?? now, ...given };
  checkOrder(times);

  const taken = (await readKeyFolder(flags.dir)).keys.filter((key) => key.zone === zone).map(keyTag);
  const roles = [...(flags.ksk || !flags.zsk ? [KEY_FLAGS.entryPoint] : []), ...(flags.zsk ? [0] : [])];
  const order = { zone, algorithm, ttl, times, separator: flags.secretNames ? '_' : '+' };
  for (const role of roles) {
    const { key, stem } = await writeNewKey(flags.dir, { ...order, flags: KEY_FLAGS.zone | role }, taken);
    taken.push(keyTag(key));
    printLine(stem);
  }
}

async function settime(flags: FolderFlags & TimeFlags & { tag: string }): Promise<void> {
  const now = wholeSecond();
  const given = givenTimes(flags, now);
  const { keys, stems } = await readZoneKeys(flags);
  const [key, twin] = keys.filter((each) => keyTag(each) === readInteger(flags.tag));
  if (!key) throw new UsageError(`no key has the tag ${quote(flags.tag)}; there are ${keys.map(keyTag).join(', ')}`);
  const stem = stems.get(key);
  if (twin || !stem) throw new Error(`two keys have the tag ${keyTag(key)}`);
  const times = { ...key.times, ...given };
  checkOrder(times);
  if (Object.keys(given).length > 0) await rewriteTimes(stem, times);
  for (const line of timeLines(times)) printLine(line);
  const end = signingEnd(
    (await readKeyFolder(flags.dir)).keys.filter(({ zone }) => zone === key.zone),
    now,
  );
  if (Number.isFinite(end))
    printNote(`from ${new Date(end).toISOString()}, ${key.zone} has no active key or no active KSK: add a successor`);
}

async function ds(flags: FolderFlags): Promise<void> {
  const { keys } = await readZoneKeys(flags);
  const wanted = dutiesAt(keys, Date.now()).filter(({ key, stage, signsKeys }) =>
    stage === 'unpublished' || stage === 'published' ? isKsk(key) : signsKeys && stage !== 'revoked',
  );
  if (wanted.length === 0) throw new Error(`no key in ${flags.dir} signs ${readZone(flags)}, and no KSK is going to`);
  for (const { key, signsKeys } of wanted) {
    printLine(`${key.zone}. IN DS ${dsText(key)}`);
    if (!signsKeys) printNote(`key ${keyTag(key)} does not sign yet, so its DS must not be the parent's only one`);
  }
}

/** Throws if a file that may be the zone's is bad: a DS that is left out can break the zone. */
async function readZoneKeys(flags: FolderFlags) {
  const zone = readZone(flags);
  const folder = await readKeyFolder(flags.dir);
  const faults = folder.faults.filter((fault) => (fault.zone ?? zone) === zone);
  if (faults.length > 0) throw new Error(faults.map(({ problem }) => problem.message).join('\n'));
  const keys = folder.keys.filter((key) => key.zone === zone);
  if (keys.length === 0) throw new Error(`${flags.dir} has no key for ${zone}`);
  return { keys, stems: folder.stems };
}

function readZone({ zone }: FolderFlags): string {
  if (isDnsName(normalizeName(zone))) return normalizeName(zone);
  throw new UsageError(`--zone takes a DNS name, and not ${quote(zone)}`);
}

function wholeSecond(): number {
  return Math.floor(Date.now() / 1000) * 1000;
}
