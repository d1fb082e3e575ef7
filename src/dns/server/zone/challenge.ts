// ACME_CHALLENGE_ZONE: the alias at `_acme-challenge.<host>` is made for each query, so it takes no memory for a host.
import { TYPE } from '../../wire/constants.ts';
import { MAX_NAME_SIZE, type NameBuffer } from '../../wire/name-buffer.ts';
import type { Bytes, WireName } from '../../wire/names.ts';
import type { RecordSet } from './records.ts';

/** RFC 8555 section 8.4. */
const CHALLENGE_LABEL: Bytes = '\x0f_acme-challenge';
const CHALLENGE_TTL = 30;

export function isChallenge(name: NameBuffer): boolean {
  return name.holds(0, CHALLENGE_LABEL, 0);
}

/** Undefined when the target would be longer than a name can be. */
export function challengeAlias(host: WireName, challengeZone: WireName): RecordSet | undefined {
  const target = host.slice(0, -1) + challengeZone;
  return target.length > MAX_NAME_SIZE ? undefined : { type: TYPE.CNAME, ttl: CHALLENGE_TTL, data: [target] };
}
