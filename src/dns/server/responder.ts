// The controller's handle on the name server, which runs in threads of its own so that reconciling never delays it.
import type { HostPort } from '../../model/addresses.ts';
import type { Answer } from '../../model/decision.ts';
import type { Phase } from '../../model/state.ts';
import type { GeoRule } from '../../model/steering.ts';
import { monotonicMs, systemClock } from '../../runtime/clock.ts';
import type { SigningState } from '../dnssec/signing.ts';
import type { DnsStats, HostTally } from './counters.ts';
import type { Listening, ThreadCommand } from './messages.ts';
import { ResponderThreads, type ThreadsOptions } from './threads.ts';
import type { DnsTotals } from './totals.ts';
import { rulesOf, type ServedAnswer, type StaticRecord, sameAnswer } from './zone/records.ts';

export type { DnsStats, ServedAnswer, StaticRecord };

export type ResponderOptions = ThreadsOptions & {
  /** Closes the responder. */
  readonly signal: AbortSignal;
};

export type DnsServing = Omit<Listening, 'addresses'> & { readonly threads: number };

/** Resolves once it is listening. With no address it ignores what it is told, and at most watches the pulse. */
export async function startResponder(options: ResponderOptions): Promise<Responder> {
  const responder = new Responder(options);
  if (options.settings.addresses.length > 0 || options.ownsProcess) await responder.start();
  if (options.signal.aborted) await responder.close();
  else options.signal.addEventListener('abort', responder.close, { once: true });
  return responder;
}

/** Calls take effect in the order in which they are made. */
export class Responder {
  /** Where it listens, with the port that was picked for a 0. Empty when DNS is off. */
  addresses: readonly HostPort[] = [];
  /** Undefined when DNS is off. */
  serving: DnsServing | undefined;
  readonly #threads: ResponderThreads;
  readonly #maps = new WeakMap<readonly GeoRule[], number>();
  readonly #unusedMaps = new FinalizationRegistry<number>((map) => this.#tell({ type: 'map', map }));
  #mapsSent = 0;
  /** When many hosts change at once, most share one, and their `localtargets-` names another. */
  readonly #lastEntries = new Map<Answer['type'], ServedAnswer>();

  constructor(options: ResponderOptions) {
    this.#threads = new ResponderThreads(options);
  }

  async start(): Promise<void> {
    const { addresses, transport, why, threads } = await this.#threads.start();
    this.addresses = addresses;
    if (addresses.length > 0) this.serving = { transport, threads, why };
  }

  /** For hosts, wildcards and `localtargets-` names alike. Undefined removes the name. */
  set = (name: string, entry: ServedAnswer | undefined) => {
    if (!entry) return this.#tell({ type: 'set', name, entry });
    const last = this.#lastEntries.get(entry.answer.type);
    if (entry.ttl === last?.ttl && entry.lease === last.lease && sameAnswer(entry.answer, last.answer))
      return this.#tell({ type: 'again', name, of: entry.answer.type });
    this.#lastEntries.set(entry.answer.type, entry);
    const rules = rulesOf(entry.answer);
    if (!rules || entry.answer.type !== 'steered') return this.#tell({ type: 'set', name, entry });
    const answer = { ...entry.answer, rules: undefined };
    this.#tell({ type: 'set', name, entry: { ...entry, answer }, map: this.#numberOf(rules) });
  };
  setStatic = (name: string, records: readonly StaticRecord[] | undefined) =>
    this.#tell({ type: 'static', name, records });
  setNameServers = (zone: string, names: readonly string[], ttl: number) =>
    this.#tell({ type: 'nameServers', zone, names, ttl });
  /** A zone that is never given this is not signed. */
  setSigning = (zone: string, signing: SigningState) => this.#tell({ type: 'signing', zone, signing });
  /** `until` is by the system Clock, and 0 forgets the lease. A pause between the two readings only shortens it. */
  setLease = (lease: string, until: number) =>
    this.#tell({ type: 'lease', lease, until: until && monotonicMs() + until - systemClock.now() });
  /** Calls back once every earlier call is in force in every thread. */
  inForce = (done: () => void) => void this.stats().then(done);
  /** Polls from these addresses are exempt from the rate limit. */
  setPeerAddresses = (addresses: readonly string[]) => this.#tell({ type: 'peers', addresses });
  /** While true, a name that we do not know gets SERVFAIL in place of NXDOMAIN. `localtargets-` names are exempt. */
  setUnsure = (unsure: boolean) => this.#tell({ type: 'unsure', unsure });

  /**
   * `syncing`, where it starts, answers SERVFAIL; `listening` answers only for `localtargets-` names. Resolves when
   * this and every earlier call is in force, and rejects if a thread has died.
   */
  setPhase = async (phase: Phase): Promise<void> => {
    this.#tell({ type: 'phase', phase });
    await this.stats();
    if (this.#threads.failure) throw this.#threads.failure;
  };

  /** A thread that has ended counts with the last figures that were asked of it. */
  stats = (): Promise<DnsTotals> => this.#threads.stats();

  /** Summed over the threads. They answer no query meanwhile, so ask about a few hundred hosts at most. */
  answersOf = async (hosts: readonly string[]): Promise<readonly HostTally[]> =>
    (await this.#threads.stats(hosts)).hosts ?? [];

  /** Answers the queries in hand, then frees the ports. */
  close = (): Promise<void> => this.#threads.close();

  #numberOf(rules: readonly GeoRule[]): number {
    const known = this.#maps.get(rules);
    if (known !== undefined) return known;
    const map = this.#mapsSent++;
    this.#maps.set(rules, map);
    this.#unusedMaps.register(rules, map);
    this.#tell({ type: 'map', map, rules });
    return map;
  }

  #tell(command: ThreadCommand): void {
    if (this.addresses.length > 0) this.#threads.send(command);
  }
}
