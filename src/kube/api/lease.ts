import { type Log, messageOf } from '../../model/log.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Cancel, Clock } from '../../model/time.ts';
import { Alarm, childController } from '../../runtime/waits.ts';
import { type ApiClient, hasStatus, ignoreNotFound } from './client.ts';
import { resourcePath } from './paths.ts';

type ElectionOptions = LeaseOptions & {
  readonly log: Log;
  readonly signal: AbortSignal;
  /** Called for each term. It must stop writing when `term` aborts, and settle once it has. */
  lead(term: AbortSignal): Promise<void>;
  /** Told when the term ends unless it is renewed, and 0 once it has ended. Unlike `term`, a pause cannot delay that. */
  onTerm?(until: number): void;
};

// client-go's proportions: with a Lease of 15 s, a try every 2 s, and a term that ends 10 s after the last renewal.
const RETRY_SHARE = 2 / 15;
const DEADLINE_SHARE = 2 / 3;

/** Stands for leader until the signal aborts. Resolves once the last term has ended and the Lease is released. */
export async function runElection(options: ElectionOptions): Promise<void> {
  const { clock, log, signal, leaseSeconds, name } = options;
  const lock = new LeaseLock(options);
  const alarm = new Alarm(clock, signal);
  let lastNews: string | undefined;
  let mayHold = false;
  while (!signal.aborted) {
    const sentAt = clock.now();
    try {
      mayHold = true;
      if (await lock.claim(signal)) {
        lastNews = undefined;
        await serveTerm(lock, sentAt, options);
      } else {
        mayHold = false;
        if (lock.holder && lock.holder !== lastNews) log.info({ lease: name, leader: lock.holder }, 'following');
        lastNews = lock.holder;
      }
    } catch (error) {
      const failure = messageOf(error);
      if (!signal.aborted && failure !== lastNews) log.warn({ lease: name, error: failure }, 'cannot take the Lease');
      lastNews = failure;
    }
    await alarm.wait(leaseSeconds * 1000 * RETRY_SHARE * (1 - Math.random() / 5));
  }
  if (!mayHold) return;
  await lock.release().catch((error) => log.warn({ lease: name, error: messageOf(error) }, 'cannot release the Lease'));
}

async function serveTerm(lock: LeaseLock, claimedAt: number, options: ElectionOptions): Promise<void> {
  const { clock, log, signal, leaseSeconds, name, identity, lead } = options;
  const term = childController(signal);
  const alarm = new Alarm(clock, term.signal);
  let failure: string | undefined;
  const end = (cause: string) => {
    if (!term.signal.aborted) log.warn({ lease: name, error: failure }, `no longer leading: ${cause}`);
    term.abort();
  };

  // Timed from when a renewal was sent, for no other replica can have seen it earlier.
  const remainingMs = (sentAt: number) => sentAt + leaseSeconds * 1000 * DEADLINE_SHARE - clock.now();
  const endAfter = (sentAt: number): Cancel => {
    if (!term.signal.aborted) options.onTerm?.(sentAt + leaseSeconds * 1000 * DEADLINE_SHARE);
    return clock.after(remainingMs(sentAt), () => end('the Lease was not renewed'));
  };
  term.signal.addEventListener('abort', () => options.onTerm?.(0));
  if (signal.aborted || remainingMs(claimedAt) <= 0) return term.abort();
  let cancelDeadline = endAfter(claimedAt);

  log.info({ lease: name, identity }, 'leading');
  const leading = (async () => lead(term.signal))().catch((error) => {
    failure = messageOf(error);
    end("the leader's work failed");
  });
  while (!term.signal.aborted) {
    await alarm.wait(leaseSeconds * 1000 * RETRY_SHARE);
    const sentAt = clock.now();
    try {
      if (await lock.claim(term.signal)) {
        cancelDeadline();
        cancelDeadline = endAfter(sentAt);
        failure = undefined;
      } else end(`${lock.holder} holds the Lease`);
    } catch (error) {
      failure = messageOf(error);
    }
  }
  cancelDeadline();
  await leading;
}

export type LeaseSpec = {
  readonly holderIdentity?: string;
  readonly leaseDurationSeconds?: number;
  readonly acquireTime?: string;
  readonly renewTime?: string;
  readonly leaseTransitions?: number;
};
export type Lease = KubeObject & { readonly spec?: LeaseSpec };

export type LeaseOptions = {
  readonly client: ApiClient;
  readonly namespace: string;
  readonly name: string;
  /** No two running processes may share one. */
  readonly identity: string;
  readonly leaseSeconds: number;
  readonly clock: Clock;
};

export const LEASE = { group: 'coordination.k8s.io', plural: 'leases' };

/** One Lease, by client-go's rules: races are settled by `resourceVersion`, and no two clocks are compared. */
export class LeaseLock {
  readonly #options: LeaseOptions;
  /** The record as last seen, and since when, on our clock, it has been so. */
  #seen: { readonly lease: Lease; readonly at: number } | undefined;

  constructor(options: LeaseOptions) {
    this.#options = options;
  }

  get holder(): string | undefined {
    return this.#seen?.lease.spec?.holderIdentity || undefined;
  }

  /** Takes or renews the Lease. False when another holds it. */
  async claim(signal: AbortSignal): Promise<boolean> {
    const { identity } = this.#options;
    if (this.holder === identity && (await this.#write(this.#seen?.lease, this.#claimed(), signal))) return true;
    const lease = await this.#read(signal);
    if (this.holder !== undefined && this.holder !== identity && !this.#hasLapsed()) return false;
    if (await this.#write(lease, this.#claimed(), signal)) return true;
    if (this.holder === identity) throw new Error('the Lease keeps changing under us');
    return false;
  }

  /** Frees the Lease if it is ours, so that the next leader need not wait for it to lapse. */
  async release(): Promise<void> {
    // A renewal that was cancelled may still land in between, hence the second try.
    for (let attempt = 0; attempt < 2; attempt++) {
      const lease = await this.#read();
      if (!lease || this.holder !== this.#options.identity) return;
      if (await this.#write(lease, { ...lease.spec, holderIdentity: '', leaseDurationSeconds: 1 })) return;
    }
  }

  #hasLapsed(): boolean {
    const seconds = this.#seen?.lease.spec?.leaseDurationSeconds ?? this.#options.leaseSeconds;
    return this.#options.clock.now() - (this.#seen?.at ?? 0) >= seconds * 1000;
  }

  #claimed(): LeaseSpec {
    const { identity, leaseSeconds, clock } = this.#options;
    const before = this.#seen?.lease.spec;
    // A MicroTime has exactly six fractional digits.
    const now = new Date(clock.now()).toISOString().replace('Z', '000Z');
    const spec = { ...before, holderIdentity: identity, leaseDurationSeconds: Math.ceil(leaseSeconds), renewTime: now };
    if (this.holder === identity) return spec;
    return { ...spec, acquireTime: now, leaseTransitions: before ? (before.leaseTransitions ?? 0) + 1 : 0 };
  }

  /** A deleted Lease stays in force as last seen: its holder does not know yet. */
  async #read(signal?: AbortSignal): Promise<Lease | undefined> {
    const lease = await this.#request('GET', undefined, signal).catch(ignoreNotFound);
    const changed = lease && JSON.stringify(lease.spec) !== JSON.stringify(this.#seen?.lease.spec);
    if (lease) this.#seen = { lease, at: changed || !this.#seen ? this.#options.clock.now() : this.#seen.at };
    return lease;
  }

  /** False when another write came first. */
  async #write(base: Lease | undefined, spec: LeaseSpec, signal?: AbortSignal): Promise<boolean> {
    const { namespace, name, clock } = this.#options;
    const body = { apiVersion: `${LEASE.group}/v1`, kind: 'Lease', metadata: { namespace, name }, ...base, spec };
    try {
      this.#seen = { lease: await this.#request(base ? 'PUT' : 'POST', body, signal), at: clock.now() };
      return true;
    } catch (error) {
      if (hasStatus(error, 409) || (base && hasStatus(error, 404))) return false;
      throw error;
    }
  }

  #request(method: string, body: Lease | undefined, signal: AbortSignal | undefined): Promise<Lease> {
    const { client, namespace, name, leaseSeconds } = this.#options;
    const path = resourcePath(LEASE, 'v1', namespace, method === 'POST' ? undefined : name);
    // Short enough that one lost request does not cost the term.
    const timeoutMs = Math.max(1000, leaseSeconds * 250);
    return client.request({ method, path, body, timeoutMs, impatient: true, signal });
  }
}
