const MAX_RECENT = 1000;

/**
 * Keys that wait, each once. Turns alternate between the newest and the oldest, so that one application's change goes
 * ahead of ten thousand others while those still get half of all writes.
 */
export class Backlog {
  readonly #waiting = new Set<string>();
  /** Newest last. It may name keys that no longer wait. */
  #recent: string[] = [];
  #newestNext = true;

  get size(): number {
    return this.#waiting.size;
  }

  has(key: string): boolean {
    return this.#waiting.has(key);
  }

  /** A key that already waits becomes the newest, and also keeps its place in line. */
  add(key: string): void {
    this.#waiting.add(key);
    if (this.#recent.push(key) > 2 * MAX_RECENT) this.#recent = this.#recent.slice(-MAX_RECENT);
  }

  take(): string | undefined {
    while (this.#newestNext && this.#recent.length > 0) {
      const key = this.#recent.pop();
      if (key !== undefined && this.#waiting.delete(key)) return key;
    }
    const [oldest] = this.#waiting;
    if (oldest !== undefined) this.#waiting.delete(oldest);
    return oldest;
  }

  /** Called when a key needed a write. The others, such as the echoes of our own writes, use up no turn. */
  nextTurn(): void {
    this.#newestNext = !this.#newestNext;
  }
}
