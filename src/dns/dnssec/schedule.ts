// What a zone's keys do at a moment. It follows from the files and the time alone, so every cluster rolls at once.
import { dnskeyData, dsData, isKsk, isRevoked, KEY_FLAGS, keyTag, type ZoneKey } from './key.ts';
import type { SigningKey, SigningState } from './signing.ts';

export const DEFAULT_KEY_TTL = 300;
/** A signature that is served has at least about this long left. */
export const MAX_KEY_TTL = 86_400;

export type KeyStage = 'unpublished' | 'published' | 'active' | 'inactive' | 'revoked' | 'deleted';

export type KeyDuty = {
  /** With the REVOKE flag, and so another tag, from its Revoke time. */
  readonly key: ZoneKey;
  readonly stage: KeyStage;
  readonly published: boolean;
  readonly signsKeys: boolean;
  readonly signsZone: boolean;
  /** Whether CDS and CDNSKEY ask the parent for its DS. */
  readonly inCds: boolean;
};

type StagedKey = Pick<KeyDuty, 'key' | 'stage'>;

/**
 * Each algorithm signs everything (RFC 4035, section 2.2), and a KSK or a ZSK that is alone does both jobs. An inactive
 * key with no successor signs on until it is deleted: to stop would take the zone down in every cluster at once.
 */
export function dutiesAt(keys: readonly ZoneKey[], now: number): KeyDuty[] {
  const staged = keys.map((key) => stagedAt(key, now));
  const duties = staged.map((one) => {
    const { key, stage } = one;
    const alike = staged.filter((other) => other.key.algorithm === key.algorithm);
    const those = (ksk: boolean, wanted: KeyStage) =>
      alike.filter((other) => isKsk(other.key) === ksk && other.stage === wanted);
    const inFirstOf = (...choices: StagedKey[][]) => choices.find((some) => some.length > 0)?.includes(one) ?? false;
    const [ksks, oldKsks] = [those(true, 'active'), those(true, 'inactive')];
    const [zsks, oldZsks] = [those(false, 'active'), those(false, 'inactive')];
    // The parent's DS names a KSK, so an inactive one comes before any ZSK.
    const anchors = inFirstOf(ksks, oldKsks, zsks, oldZsks);
    const published = stage !== 'unpublished' && stage !== 'deleted';
    // Without SyncPublish, the parent should know a KSK before it is needed, and for as long as it is.
    const { activate, syncPublish, syncDelete = Infinity } = key.times;
    const isNext = stage === 'published' && isKsk(key) && activate !== undefined;
    const isNeeded = anchors && (isKsk(key) || !keys.some(isKsk));
    const wanted = syncPublish === undefined ? isNeeded || isNext : syncPublish <= now;
    return {
      ...one,
      published,
      // A revocation counts only if the key signs it (RFC 5011, section 2.1).
      signsKeys: anchors || stage === 'revoked',
      signsZone: inFirstOf(zsks, ksks, oldZsks, oldKsks),
      inCds: published && stage !== 'revoked' && wanted && now < syncDelete,
    };
  });
  // A parent that followed the CDS must not break the chain (RFC 7344, section 4.1).
  const isSafe = duties.some(({ inCds, signsKeys }) => inCds && signsKeys);
  return isSafe ? duties : duties.map((duty) => ({ ...duty, inCds: false }));
}

export function signingOf(duties: readonly KeyDuty[]): SigningState {
  const those = (duty: Exclude<keyof KeyDuty, keyof StagedKey>) =>
    duties.filter((one) => one[duty]).map(({ key }) => key);
  if (those('signsZone').length === 0) return 'unusable';
  const ttls = those('published').flatMap(({ ttl }) => ttl ?? []);
  // Sorted as RFC 4034, section 6.3 asks.
  const dataOf = (keys: ZoneKey[], form: typeof dsData) => keys.map((key) => form(key).toString('latin1')).sort();
  const signer = (key: ZoneKey): SigningKey => ({
    algorithm: key.algorithm,
    tag: keyTag(key),
    privateKey: key.privateKey,
  });
  return {
    ttl: ttls.length > 0 ? Math.min(...ttls, MAX_KEY_TTL) : DEFAULT_KEY_TTL,
    dnskeys: dataOf(those('published'), dnskeyData),
    cds: dataOf(those('inCds'), dsData),
    cdnskeys: dataOf(those('inCds'), dnskeyData),
    keySigners: those('signsKeys').map(signer),
    zoneSigners: those('signsZone').map(signer),
  };
}

/** Infinity when nothing more is planned. */
export function nextChange(keys: readonly ZoneKey[], now: number): number {
  return momentsOf(keys).find((time) => time > now) ?? Infinity;
}

/** When its own times first tell a key to stop signing. Infinity for never. */
export function endOf({ times }: ZoneKey): number {
  return Math.min(times.inactive ?? Infinity, times.revoke ?? Infinity, times.delete ?? Infinity);
}

/** When the zone is, or was, left with no active key, or with no active KSK after it had one. Infinity for never. */
export function signingEnd(keys: readonly ZoneKey[], now: number): number {
  const hasLapsed = (time: number) => {
    const ended = keys.filter((key) => endOf(key) <= time);
    const active = keys.filter((key) => stagedAt(key, time).stage === 'active');
    return ended.some(isKsk) ? !active.some(isKsk) : ended.length > 0 && active.length === 0;
  };
  if (!hasLapsed(now)) return momentsOf(keys).find((time) => time > now && hasLapsed(time)) ?? Infinity;
  const past = momentsOf(keys).filter((time) => time <= now);
  return past[past.findLastIndex((time) => !hasLapsed(time)) + 1] ?? now;
}

function momentsOf(keys: readonly ZoneKey[]): number[] {
  return keys.flatMap(({ times }) => Object.values(times)).sort((a, b) => a - b);
}

function stagedAt(key: ZoneKey, now: number): StagedKey {
  const { times } = key;
  // As in BIND: a file from before there were times is always active, and Activate alone publishes at once.
  const { activate = (times.created ?? times.publish) === undefined ? -Infinity : Infinity } = times;
  const { publish = activate === Infinity ? Infinity : -Infinity, inactive = Infinity, revoke = Infinity } = times;
  if (now >= (times.delete ?? Infinity)) return { key, stage: 'deleted' };
  if (now < publish) return { key, stage: 'unpublished' };
  if (now >= revoke || isRevoked(key))
    return { key: { ...key, flags: key.flags | KEY_FLAGS.revoked }, stage: 'revoked' };
  if (now < activate) return { key, stage: 'published' };
  return { key, stage: now < inactive ? 'active' : 'inactive' };
}
