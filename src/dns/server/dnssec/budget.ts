// How fast new signatures may be made, by all threads together.
import type { Transport } from '../../wire/reply.ts';

/** `known` is for what our own data bounds, and `other` for the names that a stranger can vary without end. */
export type BudgetName = 'known' | 'other';

/** In P-256 signatures, which take some tens of microseconds each. */
export const BUDGETS = {
  known: { slot: 0, perSecond: 10_000, burst: 20_000 },
  other: { slot: 1, perSecond: 1000, burst: 1000 },
} as const;

/** UDP leaves the rest of a burst alone, so that a flood from forged addresses cannot shut out those whom TC sends to TCP. */
const UDP_SHARE = 0.8;

/** For each budget, the tick at which it is whole again. A tick pays for one signature, and ticks wrap at 32 bits. */
export function createBudgetTable(): Int32Array {
  return new Int32Array(new SharedArrayBuffer(Object.keys(BUDGETS).length * Int32Array.BYTES_PER_ELEMENT));
}

/** Takes the whole cost or nothing. All who share a table need the same clock, in milliseconds. */
export function spend(table: Int32Array, name: BudgetName, cost: number, by: Transport, now: () => number): boolean {
  const { slot, perSecond, burst } = BUDGETS[name];
  for (;;) {
    // The slot is read before the clock, so no thread has written it at a later tick than ours.
    const paidOff = Atomics.load(table, slot);
    const tick = ((now() * perSecond) / 1000) | 0;
    const ahead = (paidOff - tick) | 0;
    // Nobody can owe more than a burst, so a slot that seems to is one whose ticks have wrapped.
    const debt = (ahead > 0 && ahead <= burst ? ahead : 0) + cost;
    if (debt > (by === 'udp' ? burst * UDP_SHARE : burst)) return false;
    if (Atomics.compareExchange(table, slot, paidOff, (tick + debt) | 0) === paidOff) return true;
  }
}
