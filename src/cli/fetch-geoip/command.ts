import { existsSync } from 'node:fs';
import { readFile, stat, utimes, writeFile } from 'node:fs/promises';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { messageOf } from '../../model/log.ts';
import { childController, pause } from '../../runtime/waits.ts';
import { untilInterrupted } from '../interrupt.ts';
import { printLine, printNote, UsageError } from '../output.ts';
import { downloadDatabase } from './download.ts';

type FetchGeoipFlags = {
  url?: string;
  urlFile?: string;
  everyHours?: number;
  timeoutSeconds: number;
  maxMegabytes: number;
  optional?: boolean;
  fallback?: string;
};

const HOUR_MS = 3_600_000;
const FIRST_RETRY_MS = 10_000;
/** Sources limit the downloads of a day, and a broken file counts. */
const LAST_RETRY_MS = HOUR_MS;

const upTo = (most: number) => (text: string) => {
  if (Number(text) > 0 && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`Expected a number above 0, up to ${most}.`);
};

export function define(command: Command): void {
  command
    .description('Download a MaxMind-format database: plain, gzip or tar.gz. Only one that opens replaces the file.')
    .argument('<file>', 'where to keep it')
    .addOption(new Option('--url <url>', 'where to get it').conflicts('urlFile'))
    .option('--url-file <file>', 'read the URL from this file before each download, for one that holds a key')
    .option('--every-hours <hours>', 'keep running, and download whenever the file is this old', upTo(168))
    .option('--timeout-seconds <seconds>', 'give a download up after this long', upTo(3600), 600)
    .option('--max-megabytes <MiB>', 'refuse a larger download or database', upTo(1024), 256)
    .option('--optional', 'exit with 0 even if the download fails')
    .option('--fallback <file>', 'start from a copy of this database if there is none yet')
    .action(run);
}

async function run(file: string, flags: FetchGeoipFlags): Promise<void> {
  if (!flags.url && !flags.urlFile) throw new UsageError('give --url or --url-file');
  const signal = untilInterrupted();
  if (flags.fallback && !existsSync(file)) await startFrom(flags.fallback, file);
  if (flags.everyHours) await refresh(file, flags, flags.everyHours * HOUR_MS, signal);
  else if (!(await attempt(file, flags, signal)) && !flags.optional) process.exitCode = 1;
}

/** A failure is only told, so that a full or read-only volume does not keep the pod from starting. */
async function startFrom(fallback: string, file: string): Promise<void> {
  try {
    await writeFile(file, await readFile(fallback));
    // Dated so that a download is due.
    await utimes(file, 0, 0);
  } catch (error) {
    printNote(`${fallback} is not copied to ${file}: ${messageOf(error)}`);
  }
}

/** No failure ends it: a container that exits makes its pod unready, and so takes DNS away. */
async function refresh(file: string, flags: FetchGeoipFlags, everyMs: number, signal: AbortSignal): Promise<void> {
  const age = await stat(file).then(
    ({ mtimeMs }) => Math.max(0, Date.now() - mtimeMs),
    () => everyMs,
  );
  await pause(Math.max(0, everyMs - age), signal);
  for (let failures = 0; !signal.aborted; ) {
    failures = (await attempt(file, flags, signal)) ? 0 : failures + 1;
    const retryMs = Math.min(FIRST_RETRY_MS * 2 ** (failures - 1), LAST_RETRY_MS, everyMs);
    await pause(failures > 0 ? retryMs : everyMs, signal);
  }
}

async function attempt(file: string, flags: FetchGeoipFlags, interrupt: AbortSignal): Promise<boolean> {
  const limit = childController(interrupt);
  const timer = setTimeout(() => limit.abort(), flags.timeoutSeconds * 1000);
  try {
    const url = (flags.urlFile ? await readFile(flags.urlFile, 'utf8') : (flags.url ?? '')).trim();
    await downloadDatabase({ url, file, maxMegabytes: flags.maxMegabytes, signal: limit.signal });
    printLine(`Updated ${file}.`);
    return true;
  } catch (error) {
    const cause = limit.signal.aborted ? `the download took over ${flags.timeoutSeconds} s` : messageOf(error);
    if (!interrupt.aborted) printNote(`${file} is not updated: ${cause}`);
    return false;
  } finally {
    clearTimeout(timer);
    limit.abort();
  }
}
