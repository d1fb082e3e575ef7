// When a peer's word is believed. Its replicas may disagree: any withdraws a host at once, but a return may have to wait.
import { isIpv6, MAX_ADDRESSES } from '../../model/addresses.ts';
import { sortedUnique } from '../../model/collections.ts';
import type { Probe } from '../../model/policy.ts';
import type { Standing, StandingReason } from '../../model/standing.ts';
import type { PollReply } from './ports.ts';
import { TIMING } from './timing.ts';

export type PollResult = { readonly A: PollReply; readonly AAAA: PollReply };

/**
 * The Standing that a poll shows, or undefined when it shows nothing. `misses` counts the polls in a row before it
 * that showed nothing. A family that did not answer keeps its addresses.
 */
export function standingFromPoll({ A, AAAA }: PollResult, last: Standing, misses: number): Standing | undefined {
  const answers = [A, AAAA].filter((reply) => reply.type === 'answer');
  if (answers.length === 0) return undefined;
  const found = answers.flatMap((reply) => reply.addresses);
  const kept = last.eligible ? last.addresses.filter((ip) => (isIpv6(ip) ? AAAA : A).type !== 'answer') : [];
  if (found.length > 0) {
    return { eligible: true, reason: 'Healthy', addresses: sortedUnique([...found, ...kept]).slice(0, MAX_ADDRESSES) };
  }
  if (kept.length > 0 || A.type === 'unanswered') return undefined;
  // Half an answer withdraws nothing, unless that is all we ever get: some servers and firewalls never answer AAAA.
  const knownDown = !last.eligible && last.reason !== 'NotHeard';
  if (answers.length === 1 && !knownDown && misses + 1 < TIMING.missedAttempts) return undefined;
  // DNS gives no reason, but a drain that the link told of must still keep the cluster out of `when-all-down: all`.
  return last.reason === 'Drained' ? last : { eligible: false, reason: 'NotAdvertised', addresses: last.addresses };
}

/** What a replica learns from its API server, and a stale one may have missed. */
const WATCHED: readonly StandingReason[] = ['BackendUnhealthy', 'BackendNotFound', 'NoAddress'];

/** Behind a Service each poll may reach another replica, and their probes are up to one interval apart. */
export function pollWaitMs(last: Standing, next: Standing, probe: Probe | undefined): number {
  const returns = next.eligible && !last.eligible && last.reason !== 'NotHeard';
  return returns && probe ? probe.intervalSeconds * 1000 : 0;
}

/** The timeout leaves time to find a current replica. After it a passing probe is the best evidence, except of a drain. */
export function staleWaitMs(last: Standing, next: Standing, timeoutMs: number): number {
  // Orders come by the link, so a stale replica knows when one has ended.
  const reason = last.order?.over ?? last.reason;
  if (reason === 'Drained') return Number.POSITIVE_INFINITY;
  return next.eligible && WATCHED.includes(reason) ? timeoutMs : 0;
}
