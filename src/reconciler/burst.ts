/** A peer's changes come frame by frame, so a gap this short does not end a burst. */
const GAP_MS = 150;
export const LONGEST_BURST_MS = 4000;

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
