// The one special case for speed in the core. When a region is lost, logging, counting and writing each change costs
// more than deciding it, so they wait until the answers have changed. The `fleet` benchmark's mass failure and the
// `scale` benchmark's drain need it.
import type { ReconcilerEvent, ReconcilerView } from '../../model/state.ts';
import type { Cancel, Clock } from '../../model/time.ts';

/** A peer's changes come frame by frame, and a busy node makes us wait, so a gap this short does not end a burst. */
const GAP_MS = 400;
const LONGEST_BURST_MS = 4000;
/** Whoever waits out a burst looks this often for its end. */
export const BURST_POLL_MS = 50;

/** Tells a run of full slices, such as the loss of a region brings, from everyday work. */
export class Burst {
  #since = Number.NEGATIVE_INFINITY;
  #last = Number.NEGATIVE_INFINITY;

  /** A full slice was done. A slow one is no gap. */
  note(startedAt: number, now: number): void {
    if (startedAt - this.#last > GAP_MS) this.#since = startedAt;
    this.#last = now;
  }

  isOn(now: number): boolean {
    return now - this.#last <= GAP_MS && now - this.#since < LONGEST_BURST_MS;
  }
}

/** On top of those that have just come, so that the listeners catch up with a burst that goes on. */
const EVENTS_PER_TURN = 200;

/**
 * The same view for those who only record or write what has happened. In a burst
 * their events wait, in order, until the answers have changed.
 */
export function afterBursts(
  view: ReconcilerView,
  { clock, defer }: { readonly clock: Clock; defer(close: () => void): void },
): ReconcilerView {
  const listeners: ((event: ReconcilerEvent) => void)[] = [];
  const waiting = new Set<ReconcilerEvent>();
  let waitingSince = 0;
  let leftLastTurn = 0;
  let cancel: Cancel | undefined;

  function deliver(event: ReconcilerEvent): void {
    waiting.delete(event);
    for (const listener of listeners) listener(event);
  }

  function catchUp(): void {
    const held = view.inBurst && clock.now() - waitingSince < LONGEST_BURST_MS;
    let room = held ? 0 : waiting.size - leftLastTurn + EVENTS_PER_TURN;
    for (const event of waiting) {
      if (room-- === 0) break;
      deliver(event);
    }
    leftLastTurn = waiting.size;
    cancel = waiting.size > 0 ? clock.after(held ? BURST_POLL_MS : 0, catchUp) : undefined;
  }

  view.subscribe((event) => {
    // Listeners tell the start's events from later ones by the phase, so those cannot wait.
    if (view.phase !== 'ready' || event.type === 'phase' || (!cancel && !view.inBurst)) return deliver(event);
    if (!cancel) waitingSince = clock.now();
    waiting.add(event);
    cancel ??= clock.after(0, catchUp);
  });
  defer(() => {
    cancel?.();
    for (const event of waiting) deliver(event);
  });

  return {
    get phase() {
      return view.phase;
    },
    get inBurst() {
      return view.inBurst;
    },
    routes: view.routes,
    hosts: view.hosts,
    problemsOf: (route, host) => view.problemsOf(route, host),
    dependentsOf: (kind, object) => view.dependentsOf(kind, object),
    subscribe: (listener) => void listeners.push(listener),
  };
}
