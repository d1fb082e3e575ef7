// Keeps the responder's keys equal to what the folder and the time ask for.
import { isDeepStrictEqual } from 'node:util';
import type { Log } from '../../model/log.ts';
import type { Problem } from '../../model/problem.ts';
import type { Clock } from '../../model/time.ts';
import { sleep } from '../../runtime/waits.ts';
import { folderVersion, type KeyFolder, readKeyFolder } from './folder.ts';
import { isKsk, keyTag, type ZoneKey } from './key.ts';
import { keyProblem } from './reasons.ts';
import { dutiesAt, endOf, type KeyDuty, nextChange, signingEnd, signingOf } from './schedule.ts';
import type { SigningState } from './signing.ts';

const REREAD_MS = 1000;

/** It holds nothing private. Times that never come are Infinity. */
export type ZoneKeyStatus = {
  readonly zone: string;
  readonly signing: boolean;
  readonly keys: readonly (Omit<KeyDuty, 'key'> & Omit<ZoneKey, 'privateKey'> & { readonly endsAt: number })[];
  readonly nextChangeAt: number;
  readonly endsAt: number;
  readonly problems: readonly Problem[];
};

type KeyKeeperOptions = {
  readonly dir: string;
  readonly zones: readonly string[];
  readonly setSigning: (zone: string, signing: SigningState) => void;
  readonly clock: Clock;
  readonly log: Log;
};

type FoundKeys = Omit<KeyFolder, 'stems'>;

type ZoneInForce = { readonly keys: readonly ZoneKey[]; readonly state: SigningState; readonly status: ZoneKeyStatus };

export class KeyKeeper {
  readonly #options: KeyKeeperOptions;
  readonly #zones = new Map<string, ZoneInForce>();
  #folder: FoundKeys = { keys: [], faults: [] };
  #version: string | undefined;
  #nextChange = -Infinity;
  #reported = new Set<string>();

  constructor(options: KeyKeeperOptions) {
    this.#options = options;
  }

  status(): ZoneKeyStatus[] {
    return Array.from(this.#zones.values(), ({ status }) => status);
  }

  /** Undefined while every zone can be signed. */
  whyUnready(): string | undefined {
    const problems = this.status().find(({ signing }) => !signing)?.problems;
    return problems?.map(({ reason, message }) => `${reason}: ${message}`).join('\n');
  }

  /** After the first call, `setSigning` has been told of every zone. */
  async refresh(): Promise<void> {
    const { dir, clock } = this.#options;
    const version = await folderVersion(dir);
    // A failed read may mend with no change to the files.
    if (version !== this.#version || this.#folder.faults.length > 0) {
      const { keys, faults } = await readKeyFolder(dir);
      const folder = { keys, faults };
      // A folder that changed meanwhile may have given half of each version.
      if (version === (await folderVersion(dir))) {
        if (!isDeepStrictEqual(folder, this.#folder)) this.#nextChange = -Infinity;
        [this.#folder, this.#version] = [folder, version];
      }
    }
    if (clock.now() >= this.#nextChange) this.#apply(clock.now());
  }

  async follow(signal: AbortSignal): Promise<void> {
    const { clock } = this.#options;
    for (;;) {
      await sleep(clock, Math.min(REREAD_MS, this.#nextChange - clock.now()), signal);
      if (signal.aborted) return;
      await this.refresh();
    }
  }

  #apply(now: number): void {
    const { dir, zones, setSigning, log } = this.#options;
    for (const zone of zones) {
      const before = this.#zones.get(zone);
      const after = judge(zone, dir, this.#folder, before?.keys ?? [], now);
      this.#zones.set(zone, after);
      if (isDeepStrictEqual(before?.state, after.state)) continue;
      setSigning(zone, after.state);
      const keys = after.status.keys.map((key) => `${keyTag(key)} ${key.stage}`).join(', ');
      if (after.status.signing) log.info({ zone, keys }, 'signing');
    }
    const held = [...this.#zones.values()].flatMap(({ keys }) => keys);
    this.#nextChange = nextChange([...held, ...this.#folder.keys], now);
    const problems = new Map(this.status().flatMap((status) => status.problems.map((one) => [one.message, one])));
    for (const [message, { reason }] of problems) if (!this.#reported.has(message)) log.error({ reason }, message);
    this.#reported = new Set(problems.keys());
  }
}

/** Good files always count. A key whose files are gone is dropped only if the rest is sound and can do without it. */
function judge(zone: string, dir: string, folder: FoundKeys, held: readonly ZoneKey[], now: number): ZoneInForce {
  const problems = folder.faults.filter((fault) => (fault.zone ?? zone) === zone).map(({ problem }) => problem);
  const hasFaults = problems.length > 0;
  const found = folder.keys.filter((key) => key.zone === zone);
  const gone = held.filter((key) => !found.some(({ publicKey }) => publicKey === key.publicKey));
  const needsGone = strength(found, now) < strength([...found, ...gone], now);
  if (needsGone && !hasFaults) problems.push(keyProblem('DnssecKeysKept', { zone, dir }));
  let keys = hasFaults || needsGone ? [...found, ...gone] : found;

  // A ZSK that signed alone, in place of a KSK that could not be read, would make every answer bogus.
  if (hasFaults && held.length === 0 && keys.length > 0 && !keys.some(isKsk)) {
    problems.push(keyProblem('DnssecNoKey.ksk', { zone }));
    keys = [];
  } else if (held.length === 0 && lacksZsk(zone, folder, keys, now)) {
    problems.push(keyProblem('DnssecNoKey.zsk', { zone }));
    keys = [];
  } else if (keys.length === 0) problems.push(keyProblem('DnssecNoKey', { zone, dir }));
  const duties = dutiesAt(keys, now);
  const state = signingOf(duties);
  const signing = state !== 'unusable';
  const endsAt = signingEnd(keys, now);
  if (!signing && keys.length > 0) problems.push(keyProblem('DnssecNoKey.times', { zone }));
  if (signing && endsAt <= now)
    problems.push(keyProblem('DnssecKeyEnded', { zone, since: new Date(endsAt).toISOString() }));
  const shown = duties.map(({ key, ...duty }) => {
    const { flags, algorithm, publicKey, times } = key;
    return { ...duty, zone, flags, algorithm, publicKey, times, endsAt: endOf(key) };
  });
  return { keys, state, status: { zone, signing, keys: shown, nextChangeAt: nextChange(keys, now), endsAt, problems } };
}

/** A KSK that signed alone would publish a DNSKEY set without the ZSK, under which other replicas' answers are bogus. */
function lacksZsk(zone: string, { faults }: FoundKeys, keys: readonly ZoneKey[], now: number): boolean {
  if (!faults.some((fault) => fault.zone === zone && fault.isZsk)) return false;
  return dutiesAt(keys, now).some(({ key, signsZone }) => signsZone && isKsk(key));
}

/** 0 for keys that cannot sign, 1 for those that can, and 2 if a KSK is among the signers. */
function strength(keys: readonly ZoneKey[], now: number): number {
  const signers = dutiesAt(keys, now).filter(({ signsKeys, stage }) => signsKeys && stage !== 'revoked');
  return Math.max(0, ...signers.map(({ key }) => (isKsk(key) ? 2 : 1)));
}
