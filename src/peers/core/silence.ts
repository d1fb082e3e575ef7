import { isIpv6 } from '../../model/addresses.ts';
import type { Policy, Probe } from '../../model/policy.ts';
import type { ProbeResult, Prober, Watch } from '../../model/ports.ts';
import { type ClusterStanding, MAX_DETAIL_LENGTH, type Standing } from '../../model/standing.ts';
import { NOT_HEARD } from './facts.ts';
import { TIMING } from './timing.ts';
import { type Hearing, type HostEvidence, type Stage, verdictOn } from './verdict.ts';

export type Circumstances = Pick<HostEvidence, 'peer' | 'located' | 'timeoutMs'> & {
  readonly now: number;
  readonly prober: Prober;
  onProbeChange(host: string): void;
  askAgain(host: string): void;
};

/** A peer's silence about one host: it gathers the evidence for `verdictOn`, and carries out the verdict. */
export class Silence {
  since: number;
  readonly #host: string;
  #rejections = 0;
  #rejectedAt = Number.NEGATIVE_INFINITY;
  #lost = 0;
  #stage: Stage = 'noticed';
  /** The last verdict stands until the silence is this long, or the peer is heard in another way. */
  #judged: { readonly untilMs: number; readonly peer: Hearing } | undefined;
  #probe: Probe | undefined;
  #watches = new Map<string, Watch<ProbeResult>>();
  /** Set while every address fails. It outlasts the probes, so a site seen dead is not the last resort later. */
  #failure: string | undefined;

  constructor(host: string, since: number) {
    this.#host = host;
    this.since = since;
  }

  /** Whether time alone can no longer change the verdict. */
  get final(): boolean {
    return this.#stage === 'expired' && this.#watches.size === 0;
  }

  /** Polls in a row that showed nothing. */
  get attempts(): number {
    return this.#rejections + this.#lost;
  }

  /** Whether nothing has come of it but early probes. */
  get groundless(): boolean {
    return this.#stage === 'noticed' && this.attempts === 0;
  }

  /** Whether what was last heard may still be passed on to others. */
  get believed(): boolean {
    return this.#stage !== 'expired' && this.#rejections === 0;
  }

  lose(): void {
    this.#lost++;
  }

  /** Returns whether to ask again soon. */
  reject(now: number, peer: Hearing): boolean {
    // The peer has come back since, so this is a new silence.
    if (this.#rejections === 0 && peer.forHosts === 'up') this.since = now;
    this.#rejectedAt = now;
    return ++this.#rejections < TIMING.missedAttempts;
  }

  /** A stream that has nothing to say of a host goes on saying so, and needs no second attempt. */
  withhold(): void {
    this.#rejections = TIMING.missedAttempts;
    this.#rejectedAt = Number.POSITIVE_INFINITY;
  }

  /** Whether time has called the last verdict into question. Cheap, since it is asked of every host at every tick. */
  isDue(now: number, peer: Hearing): boolean {
    return peer.forHosts !== this.#judged?.peer.forHosts || now - this.since >= this.#judged.untilMs;
  }

  /** `told` is the last that was heard, and `policy` the one that we answer under. */
  judge(told: ClusterStanding, policy: Policy | undefined, circumstances: Circumstances): ClusterStanding {
    const { now, peer, located, timeoutMs } = circumstances;
    const { stage, probe, askAgain, untilMs } = verdictOn({
      stage: this.#stage,
      silentMs: now - this.since,
      peer,
      located,
      known: told.standing === NOT_HEARD ? 'nothing' : told.heard === 'held' ? 'remembered' : 'heard',
      rejections: this.#rejections,
      rejectedAtMs: this.#rejectedAt - this.since,
      lost: this.#lost,
      timeoutMs,
      thresholdMs: (policy?.splitBrainSeconds ?? 0) * 1000,
    });
    this.#stage = stage;
    this.#judged = { untilMs, peer };
    if (askAgain) circumstances.askAgain(this.#host);
    this.#watch(probe && told.standing.eligible ? policy?.probe : undefined, told.standing.addresses, circumstances);
    if (stage === 'noticed') return told;

    const probed = this.#probed(told.standing);
    const known = { tag: told.tag, policy: told.policy, ...(told.holds && { holds: told.holds }) };
    if (probed) return { ...known, standing: probed, heard: 'probe' };
    const standing = this.#failure === undefined ? told.standing : failed('PeerSilent', told.standing, this.#failure);
    const polled = told.heard === 'poll' && standing.reason === 'NotAdvertised';
    return { ...known, standing, heard: stage, ...(polled && { polled }) };
  }

  end(): void {
    for (const watch of this.#watches.values()) watch.stop();
    this.#watches.clear();
  }

  #watch(probe: Probe | undefined, addresses: readonly string[], { prober, onProbeChange }: Circumstances): void {
    if (probe === this.#probe) return;
    const host = this.#host;
    const watches = new Map<string, Watch<ProbeResult>>();
    const onChange = () => onProbeChange(host);
    for (const address of addresses) {
      if (probe)
        watches.set(address, prober.watch({ probe, host, address, trusted: false, presumedUp: true }, onChange));
    }
    this.end();
    this.#probe = probe;
    this.#watches = watches;
  }

  /** Undefined when the probes say nothing: there are none, or they are pending or refused. */
  #probed(last: Standing): Standing | undefined {
    if (this.#watches.size === 0) return undefined;
    const results = [...this.#watches].map(([address, watch]) => ({ address, ...watch.current() }));
    const failing = results.filter((result) => result.state === 'failing');
    const passing = results.filter(({ state }) => state === 'passing');
    const [first] = failing;
    this.#failure = first && failing.length === results.length ? `${first.address}: ${first.detail}` : undefined;
    if (this.#failure !== undefined) return failed('ProbeFailed', last, this.#failure);
    if (passing.length === 0) return undefined;
    // When a whole family fails while the other passes, it is more likely that we have no route to it.
    const dead = failing.filter(({ address }) => passing.some((other) => isIpv6(other.address) === isIpv6(address)));
    return { ...last, addresses: last.addresses.filter((ip) => !dead.some(({ address }) => address === ip)) };
  }
}

function failed(reason: 'ProbeFailed' | 'PeerSilent', { addresses }: Standing, failure: string): Standing {
  const detail = `the peer is silent, and our probe failed at ${failure}`.slice(0, MAX_DETAIL_LENGTH);
  return { eligible: false, reason, addresses, detail };
}
