import type { Cancel, Clock } from '../../model/time.ts';

const tickMs = 250;
const heartbeatMs = 2 * tickMs;

/** The times that depend on each other. PEER_TIMEOUT_SECONDS and the Policy's threshold complete the table. */
export const TIMING = {
  tickMs,
  heartbeatMs,
  /** When a cluster vanishes, its last heartbeats reach its peers up to this far apart. */
  sameMomentMs: heartbeatMs + tickMs,
  /** Probes start, so that `fall` of them are over soon after `silentMs`. Until then their results move nothing. */
  probeMs: 1000,
  /** Two heartbeats are overdue: polling and a relay are tried, so that one is in place before the peer is silent. */
  quietMs: 1250,
  /** From here on the rules for a silent peer apply. */
  silentMs: 2000,
  /** Nothing expires on fewer. */
  missedAttempts: 3,
  /** Fewer lost polls of one host in a row are chance, however short the Policy's threshold. */
  lostPolls: 20,

  /** A peer is polled at least this often, so that one lost packet does not add up to `silentMs`. */
  pollEveryMs: 500,
  pollTimeoutMs: 1000,
  /** A poll is repeated after this long, so that `missedAttempts` rejections fit into `silentMs`. */
  retryMs: 500,
  /** A rejected host is asked again this long before its timeout: time for a retry, so it expires on a fresh rejection. */
  lastCallMs: 1000,

  /** Past `silentMs` with no frame, the connection is given up, and the next may reach another replica. */
  deadMs: 2500,
  /** The listener waits no longer for a hello: the dialler has given up by `deadMs`. */
  helloMs: 5000,
  pingMs: 5000,
  /** The listener gives up on a dialler that has missed several pings. */
  abandonedMs: 30_000,
  /** A stale replica may have a current sibling. This many others are tried, one a second, well within the timeout. */
  secondOpinions: 5,
  secondOpinionMs: 1000,
  redial: { firstMs: 100, maxMs: 2000 },
  /** A polled peer may still be refusing us, or starting, for several redials: attempts at its other addresses may come between. */
  refusalMs: 10_000,
  /** A peer that is heard in another way has several redials to link, before its release counts as unknown. */
  firstLinkMs: 10_000,
  /** The longest that a peer which refuses us, or has never been heard, keeps us from saying NXDOMAIN. */
  unsureMs: 300_000,
  /** A peer that is starting will want to be heard the moment it is ready. */
  redialStarting: { firstMs: 100, maxMs: 400 },
  /** Its word that it is starting stands for several of those redials, as a refusal does. */
  startingMs: 2000,
  /** A peer that keeps saying so is believed for this many timeouts in all. */
  startingTimeouts: 3,

  /** A link that has been quiet for less than two `deadMs` is likely to be back in a moment. */
  linkDueMs: 5000,
  /** The most that a burst of polls waits for such a link, once polls are answered: more than the longest redial. */
  linkGraceMs: 3000,
  /** Polls no longer give way to a link that has been quiet for this long. */
  linkGoneMs: 20_000,
} as const;

/**
 * With PEER_FAST_FAILOVER these times apply as well, counted from the last sign of a site, a reply to a knock included.
 * A probe with a timeout of 1 s and a `fall` of 1 has then failed after 300 + 50 + 1000 ms at most.
 *
 * False failovers, when 5% of packets are lost each way, independently. A round trip fails with q = 1 - 0.95^2 = 0.0975.
 * A probe fails with about 0.1, since a lost SYN or SYN-ACK costs its whole second.
 * - By these times: 24 knocks in a row must be lost, which happens 20 * q^24 = 1e-23 times a second.
 * - By TIMING, which still applies: a heartbeat must be 1.5 s late. TCP sends it again after 0.2, 0.6 and 1.4 s, so
 *   that takes 4 losses, or 3 on a long path. The A and the AAAA of a poll must be lost too, and the probe:
 *   2 * 0.05^4 * q^2 * 0.1 = 1e-8 a second for each link, or once in 3 years. With 3 losses it is once in 7 weeks.
 *   That is for one host. Further hosts add polls that must be lost as well.
 * Probes start in vain after 5 lost knocks: at most 20 * q^5 = 2e-4 times a second.
 *
 * Loss in bursts is another matter. A path that carries nothing for 1.3 s cannot be told from a site that has vanished.
 */
export const FAST_TIMING = {
  knockMs: 50,
  probeMs: 300,
  /** No sooner: a relay must have had its say, and a link that returns must be read anew. */
  silentMs: TIMING.quietMs,
} as const;

/** The most that one gap between two ticks can count for. */
const LONGEST_GAP_MS = 2 * TIMING.tickMs;

/**
 * Time during which this process was running, and so could have heard a peer. It stands still while we are stopped or
 * busy, so our own pause is never taken for a peer's silence. It starts at 0.
 */
export class AwakeClock implements Clock {
  readonly #clock: Clock;
  #counted = 0;
  #tickedAt: number;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#tickedAt = clock.now();
  }

  now(): number {
    return this.#counted + Math.min(this.#clock.now() - this.#tickedAt, LONGEST_GAP_MS);
  }

  after(ms: number, callback: () => void): Cancel {
    return this.#clock.after(ms, callback);
  }

  /** To be called at every tick. */
  tick(): void {
    this.#counted = this.now();
    this.#tickedAt = this.#clock.now();
  }
}
