// A ramp moves in steps, which follow from the order alone and so are the same in every cluster.
import { sortedUnique } from '../../model/collections.ts';
import type { ShiftOrder } from '../../model/order.ts';
import type { Weight } from '../../model/steering.ts';

/** Each step rewrites the DNSEndpoint of every covered host, and 10,000 of those take about `ms`. */
const STEPS = { ms: 30_000, least: 5, most: 20 };
/** What the weights add up to on the way. k8s_crd takes whole numbers. */
const WHOLE = 1000;

/** `done` is at least 0 and below 1. */
export type RampStep = { readonly done: number; readonly endsAt: number };

/** Undefined once the shift has arrived. */
export function stepOf({ ramp, at }: ShiftOrder, now: number): RampStep | undefined {
  if (!ramp || at === undefined || now >= at + ramp.ms) return undefined;
  const steps = Math.min(STEPS.most, Math.max(STEPS.least, Math.floor(ramp.ms / STEPS.ms)));
  const taken = now <= at ? 0 : Math.floor(((now - at) * steps) / ramp.ms);
  return { done: taken / steps, endsAt: at + Math.ceil(((taken + 1) * ramp.ms) / steps) };
}

/** The two ends need not add up to the same. */
export function sharesBetween(from: readonly Weight[], to: readonly Weight[], done: number): Weight[] {
  return sortedUnique([...from, ...to].map(({ tag }) => tag)).map((tag) => {
    const part = partOf(from, tag) * (1 - done) + partOf(to, tag) * done;
    return { tag, weight: part > 0 ? Math.max(1, Math.round(part * WHOLE)) : 0 };
  });
}

function partOf(shares: readonly Weight[], tag: string): number {
  const whole = shares.reduce((sum, { weight }) => sum + weight, 0);
  return (shares.find((share) => share.tag === tag)?.weight ?? 0) / (whole || 1);
}
