import type { ZoneKeyStatus } from '../../dns/dnssec/keeper.ts';
import { isKsk, keyTag } from '../../dns/dnssec/key.ts';
import { type Labelled, series } from './exposition.ts';

/** An end that is not planned has no sample. */
export function keySeries(zones: readonly ZoneKeyStatus[]): string[] {
  const end = (labels: Labelled[0], ms: number): Labelled[] => (Number.isFinite(ms) ? [[labels, ms / 1000]] : []);
  return [
    series(
      'gslb_lite_dnssec_signing',
      '1 while the zone has a usable key.',
      zones.map(({ zone, signing }) => [{ zone }, signing]),
    ),
    series(
      'gslb_lite_dnssec_key_problems',
      "Problems with the zone's keys.",
      zones.map(({ zone, problems }) => [{ zone }, problems.length]),
    ),
    series(
      'gslb_lite_dnssec_signing_end_timestamp_seconds',
      'When the zone is left with no active key, or no active KSK.',
      zones.flatMap(({ zone, endsAt }) => end({ zone }, endsAt)),
    ),
    series(
      'gslb_lite_dnssec_key_end_timestamp_seconds',
      "The first of the key's Inactive, Revoke and Delete times.",
      zones.flatMap(({ zone, keys }) => {
        // Two keys can have one tag, and Prometheus refuses a repeated series.
        const byTag = new Map(keys.toSorted((a, b) => b.endsAt - a.endsAt).map((key) => [keyTag(key), key]));
        return [...byTag].flatMap(([tag, key]) =>
          end({ zone, key_tag: String(tag), role: isKsk(key) ? 'KSK' : 'ZSK' }, key.endsAt),
        );
      }),
    ),
  ];
}
