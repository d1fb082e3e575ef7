import { RCODE, type Rcode, TYPE } from '../wire/constants.ts';
import type { BudgetName } from './dnssec/budget.ts';
import { type MemberTally, Tallies } from './tallies.ts';

type SigningOutcome = 'made' | 'refused';

export type HostTally = MemberTally & { readonly host: string };

/** Totals since the start. No query can add a label value: types that have no name here count as `other`. */
export type DnsStats = {
  readonly queries: readonly { readonly type: string; readonly rcode: string; readonly count: number }[];
  /** Replies to clients that held a cluster's addresses. Peers' polls are left out. */
  readonly answers: readonly { readonly cluster: string; readonly count: number }[];
  /** The same, for the hosts that a report asked about. */
  readonly hosts?: readonly HostTally[];
  readonly rateLimited: { readonly dropped: number; readonly slipped: number };
  /** Only once a zone is signed. A reply that is refused counts once, however many signatures it lacks. */
  readonly signatures?: readonly { readonly budget: string; readonly outcome: string; readonly count: number }[];
};

const TYPE_NAMES = [...Object.keys(TYPE), 'other'];
const TYPES: readonly number[] = Object.values(TYPE);
const TYPE_ROWS = Uint8Array.from({ length: Math.max(...TYPES) + 1 }, (_, type) =>
  TYPES.includes(type) ? TYPES.indexOf(type) : TYPES.length,
);
const ROW_SIZE = RCODE.BADVERS + 1;

export class Counters {
  dropped = 0;
  slipped = 0;
  isSigning = false;
  readonly answers = new Tallies();
  readonly #signatures = { known: { made: 0, refused: 0 }, other: { made: 0, refused: 0 } };
  readonly #queries = new Float64Array(TYPE_NAMES.length * ROW_SIZE);

  replied(type: number, rcode: Rcode): void {
    const cell = (TYPE_ROWS[type] ?? TYPES.length) * ROW_SIZE + rcode;
    this.#queries[cell] = (this.#queries[cell] ?? 0) + 1;
  }

  signed(budget: BudgetName, outcome: SigningOutcome, count: number): void {
    this.#signatures[budget][outcome] += count;
  }

  snapshot(): DnsStats {
    const queries = TYPE_NAMES.flatMap((type, row) =>
      Object.entries(RCODE).map(([rcode, column]) => ({
        type,
        rcode,
        count: this.#queries[row * ROW_SIZE + column] ?? 0,
      })),
    );
    const signatures = Object.entries(this.#signatures).flatMap(([budget, counts]) =>
      Object.entries(counts).map(([outcome, count]) => ({ budget, outcome, count })),
    );
    return {
      ...(this.isSigning && { signatures }),
      queries: queries.filter(({ count }) => count > 0),
      answers: this.answers.totals(),
      rateLimited: { dropped: this.dropped, slipped: this.slipped },
    };
  }
}
