import { sameJson } from '../../model/collections.ts';
import type { Hold } from '../../model/hold.ts';
import type { ReconcilerOptions } from '../reconciler/options.ts';
import type { HoldCase } from './case.ts';
import { isSamePair } from './merge.ts';
import { tellsHolds } from './rules.ts';

/** Longer than a change of leader, and than a hold is on its way. */
const UNSHARED_MS = 30_000;

/**
 * A replica that does not lead may see a short failure that the leader misses. Its hold is then neither stored nor told,
 * so no failback names it, and it would answer differently from its whole fleet for good.
 */
export class UnsharedHolds {
  readonly #options: ReconcilerOptions;
  readonly #wake: (host: string) => void;
  readonly #waits = new Map<string, { readonly holds: readonly Hold[]; readonly cancel: () => void; over: boolean }>();

  constructor(options: ReconcilerOptions, wake: (host: string) => void) {
    this.#options = options;
    this.#wake = wake;
  }

  /**
   * `known` less the holds that have lapsed. `told` joins the leader's stored copy and the peers'. A lapse is not an end,
   * which would spread and end the leader's hold too: any copy brings the hold back.
   */
  without(known: readonly Hold[], told: readonly Hold[], given: HoldCase): readonly Hold[] {
    const { host } = given;
    const holds = known.filter((hold) => isUnshared(hold, told, given));
    const wait = this.#waits.get(host);
    if (wait && sameJson(wait.holds, holds)) {
      if (!wait.over) return known;
      if (this.#options.isLeader?.() === false) {
        this.forget(host);
        return known.filter((hold) => !holds.includes(hold));
      }
    }
    this.forget(host);
    if (holds.length > 0) this.#wait(host, holds);
    return known;
  }

  forget(host: string): void {
    this.#waits.get(host)?.cancel();
    this.#waits.delete(host);
  }

  #wait(host: string, holds: readonly Hold[]): void {
    const cancel = this.#options.clock.after(UNSHARED_MS, () => {
      wait.over = true;
      this.#wake(host);
    });
    const wait = { holds, cancel, over: false };
    this.#waits.set(host, wait);
  }
}

/** Only where we would hear of a copy: our view is current, and the held member is up and on the link. */
function isUnshared(hold: Hold, told: readonly Hold[], { members, stale }: HoldCase): boolean {
  if (hold.ended || stale || told.some((copy) => isSamePair(copy, hold) && copy.serial >= hold.serial)) return false;
  const held = members.find(({ tag }) => tag === hold.cluster);
  return held?.standing.eligible === true && (held.heard === 'local' ? members.some(tellsHolds) : tellsHolds(held));
}
