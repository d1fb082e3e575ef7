import type { PeerState } from '../status.ts';
import { FAST_TIMING, TIMING } from './timing.ts';

/** Times leave out those in which we had no CPU or no sockets. */
export type PeerEvidence = {
  /** Only hearing of the peer takes `expired` back. */
  readonly last: PeerState;
  readonly silentMs: number;
  /** How long knocks too have gone unanswered, where that says anything. */
  readonly goneMs?: number | undefined;
  /** PEER_TIMEOUT_SECONDS, or longer for a peer that is restarting or was lost with its relay. */
  readonly timeoutMs: number;
  readonly everHeard: boolean;
  /** Whether it was last heard through another peer. */
  readonly relayed: boolean;
  /** Polls that have failed in a row. Absent where nothing is polled: the missed attempts are then the heartbeats. */
  readonly misses: number | undefined;
  /** Whether polls get any reply, if only SERVFAIL. */
  readonly replying: boolean;
  readonly starting: boolean;
};

export type Hearing = {
  /** As the API, the metrics and the log give it. */
  readonly state: PeerState;
  /** What each of its hosts is judged by. A `quiet` peer is not yet silent, but overdue. */
  readonly forHosts: PeerState | 'quiet';
  /** Set while knocks go unanswered: its hosts are then judged by FAST_TIMING. */
  readonly fast?: true;
};

/** What a peer's silence means for the whole peer. */
export function hearingOf(evidence: PeerEvidence): Hearing {
  const { silentMs, goneMs = 0, timeoutMs, misses = TIMING.missedAttempts } = evidence;
  if (silentMs < TIMING.silentMs) {
    const state = evidence.everHeard ? 'up' : 'pending';
    if (goneMs >= FAST_TIMING.silentMs) return { state: 'silent', forHosts: 'silent', fast: true };
    if (goneMs >= FAST_TIMING.probeMs) return { state, forHosts: 'quiet', fast: true };
    // A relay's word is this old in the ordinary way.
    return { state, forHosts: silentMs >= TIMING.probeMs && !evidence.relayed ? 'quiet' : state };
  }
  const expired = evidence.last === 'expired' || (silentMs >= timeoutMs && misses >= TIMING.missedAttempts);
  if (!expired) return { state: 'silent', forHosts: 'silent' };
  // A peer with a stale view refuses most hosts and vouches for a few, so each must expire on its own misses.
  // One that is starting vouches for none.
  return { state: 'expired', forHosts: evidence.replying && !evidence.starting ? 'silent' : 'expired' };
}

export function isSilent({ state }: Hearing): boolean {
  return state === 'silent' || state === 'expired';
}

/**
 * - `noticed`: what was last heard stands as it is.
 * - `held`: it is still believed, unless our probes say otherwise.
 * - `expired`: it counts only while our probes pass, or as the last resort.
 */
export type Stage = 'noticed' | 'held' | 'expired';

/** Times count from the start of the silence, and leave out those in which we had no CPU or no sockets. */
export type HostEvidence = {
  /** The last verdict's. Only hearing of the host takes a stage back. */
  readonly stage: Stage;
  readonly silentMs: number;
  readonly peer: Hearing;
  /** Whether the peer has ever had an address. */
  readonly located: boolean;
  /** Where the last Standing comes from. */
  readonly known: 'heard' | 'remembered' | 'nothing';
  /** Replies that would not speak for this host, such as SERVFAIL, and when the last came. */
  readonly rejections: number;
  readonly rejectedAtMs: number;
  /** Polls of this host that got no reply while others did. */
  readonly lost: number;
  readonly timeoutMs: number;
  /** The Policy's `splitBrainSeconds`. */
  readonly thresholdMs: number;
};

export type Verdict = {
  readonly stage: Stage;
  /** Whether the peer's last eligible addresses are to be probed. */
  readonly probe: boolean;
  /** Whether the host is to be polled ahead of its turn. */
  readonly askAgain: boolean;
  /** On the same evidence, the verdict stands until the silence is this long. */
  readonly untilMs: number;
};

/** What a peer's silence means for one host. */
export function verdictOn(evidence: HostEvidence): Verdict {
  const { silentMs, peer, known, rejections, lost, timeoutMs, thresholdMs } = evidence;
  const timing = peer.fast ? FAST_TIMING : TIMING;
  const lastCallMs = timeoutMs - TIMING.lastCallMs;
  // It is the peer that is silent: a host that waits for its turn, or whose poll was lost, moves no further.
  const missed = rejections > 0 || isSilent(peer);
  // Losses that never end are no longer chance, and a host that has no answer yet cannot wait for them.
  const cutOff = lost >= TIMING.lostPolls && silentMs >= thresholdMs;
  const overdue = known === 'nothing' && lost > 0 && silentMs >= timeoutMs;
  const rejected = rejections >= TIMING.missedAttempts;
  const stillRejected = rejected && evidence.rejectedAtMs >= lastCallMs;
  // What is remembered of a peer that we have had no way to ask is unknown, not down.
  const unasked = !evidence.located && known === 'remembered' && silentMs < thresholdMs;
  const givenUp = stillRejected || cutOff || (peer.forHosts === 'expired' && !unasked);

  let { stage } = evidence;
  if (stage === 'noticed' && silentMs >= timing.silentMs && (missed || cutOff || overdue)) stage = 'held';
  if (stage === 'held' && silentMs >= timeoutMs && givenUp) stage = 'expired';
  const early = silentMs >= timing.probeMs && (missed || peer.forHosts === 'quiet');
  const times = [timing.probeMs, timing.silentMs, lastCallMs, timeoutMs, thresholdMs];
  return {
    stage,
    probe: (stage !== 'noticed' || early) && silentMs < thresholdMs,
    askAgain: stage !== 'expired' && rejected && !stillRejected && silentMs >= lastCallMs,
    untilMs: Math.min(...times.filter((ms) => ms > silentMs)),
  };
}
