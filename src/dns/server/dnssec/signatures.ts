// Where a set's signatures come from: one of two caches, or else the budget that goes with it.
import { TYPE } from '../../wire/constants.ts';
import { NameBuffer } from '../../wire/name-buffer.ts';
import type { Transport } from '../../wire/reply.ts';
import type { Counters } from '../counters.ts';
import { isChallenge } from '../zone/challenge.ts';
import type { NameTable } from '../zone/table.ts';
import { type BudgetName, createBudgetTable, spend } from './budget.ts';
import { SignatureCache } from './cache.ts';
import { type CanonicalSet, OWNER_START } from './canonical.ts';
import type { Signers } from './rrsig.ts';

export type SignatureOptions = {
  /** Milliseconds that never step. */
  readonly now: () => number;
  /** Milliseconds since 1970. */
  readonly wallClock?: () => number;
  /** Shared with the other threads. */
  readonly budgetTable?: Int32Array;
};

const HOUR = 3600;
const BACKDATING = HOUR;
const SHORTEST_LIFETIME = 44 * HOUR;
const LIFETIME_SPREAD = 8 * HOUR;
/** A signature is made anew half way. While the budget is spent, it serves on until this much is left. */
const LEAST_LEFT = 12 * HOUR;
/** The clock may be put back by this much before signatures are made anew. */
const CLOCK_SLACK = 60;
/** Reading a clock allocates, so a reading serves for this long. */
const WALL_CLOCK_MS = 10;
const KNOWN_CACHE_SIZE = 2 ** 24;
const OTHER_CACHE_SIZE = 2 ** 21;

export class Signatures {
  readonly #known = new SignatureCache(KNOWN_CACHE_SIZE);
  readonly #other = new SignatureCache(OTHER_CACHE_SIZE);
  /** The cache and the budget of the last set. The budget is set only if it was asked. */
  cache = this.#known;
  budget: BudgetName = 'known';
  readonly #table: NameTable;
  readonly #counters: Counters;
  readonly #now: () => number;
  readonly #wallClock: () => number;
  readonly #budgets: Int32Array;
  readonly #owner = new NameBuffer();
  /** In 32 bits, as in an RRSIG. */
  #second = 0;
  #nameHash = 0;
  #isClockFresh = false;
  readonly #forgetClock = () => {
    this.#isClockFresh = false;
  };

  constructor(table: NameTable, counters: Counters, { now, wallClock, budgetTable }: SignatureOptions) {
    this.#table = table;
    this.#counters = counters;
    this.#now = now;
    this.#wallClock = wallClock ?? Date.now;
    this.#budgets = budgetTable ?? createBudgetTable();
  }

  /** Call it for each reply, with the hash of the question's name. */
  begin(nameHash: number): void {
    this.#nameHash = nameHash;
    if (this.#isClockFresh) return;
    this.#isClockFresh = true;
    setTimeout(this.#forgetClock, WALL_CLOCK_MS).unref();
    this.#second = (this.#wallClock() / 1000) | 0;
  }

  touch(nameHash: number): number {
    return this.#known.touch(nameHash);
  }

  /** The set's entry in `cache`, or -1 when it needs new signatures and the budget is spent. */
  entryFor(set: CanonicalSet, signers: Signers, transport: Transport): number {
    set.seal(signers.id);
    let entry = this.#findIn(this.#known, set);
    if (entry < 0) entry = this.#findIn(this.#other, set);
    if (entry >= 0 && this.cache.ageOf(entry, this.#second) * 2 < this.cache.lifetimeOf(entry)) return entry;
    this.budget = this.#isKnown(set) ? 'known' : 'other';
    // A name that has come to exist, or ceased to, may have a newer entry in the cache that was not searched.
    const cache = this.budget === 'known' ? this.#known : this.#other;
    const own = entry >= 0 && cache !== this.cache ? this.#findIn(cache, set) : -1;
    if (own >= 0) return own;
    if (spend(this.#budgets, this.budget, signers.cost, transport, this.#now)) return this.#make(cache, set, signers);
    return entry;
  }

  /** Only an entry that may still be sent, and then `cache` is set. */
  #findIn(cache: SignatureCache, set: CanonicalSet): number {
    const entry = cache.find(set, this.#nameHash);
    if (entry < 0) return -1;
    const age = cache.ageOf(entry, this.#second);
    if (age < -CLOCK_SLACK || age > cache.lifetimeOf(entry) - LEAST_LEFT) return -1;
    this.cache = cache;
    return entry;
  }

  #make(cache: SignatureCache, set: CanonicalSet, signers: Signers): number {
    const now = this.#second;
    const lifetime = SHORTEST_LIFETIME + ((set.hash >>> 1) % LIFETIME_SPREAD);
    const signatures = signers.sign(set, now - BACKDATING, now + lifetime);
    this.#counters.signed(this.budget, 'made', signers.count);
    this.cache = cache;
    return cache.add(set, signatures, now, lifetime);
  }

  /** A name of our own, or the alias that is made up for the ACME challenge of one. */
  #isKnown({ bytes, ownerEnd, type }: CanonicalSet): boolean {
    const owner = this.#owner;
    owner.read(bytes, OWNER_START, ownerEnd);
    if (this.#table.has(owner, 0)) return true;
    return type === TYPE.CNAME && isChallenge(owner) && this.#table.has(owner, 1);
  }
}
