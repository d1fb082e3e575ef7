// How a responder's thread takes its commands, in step with the other threads.
import { type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import type { CommandBatch, Delivery, ThreadCommand } from './messages.ts';

/**
 * Every thread gets the same batches, and obeys one at each turn of its event loop, so that queries are answered in
 * between. `newest`, which they share, counts the batches of the one that is furthest ahead. Counts wrap at 32 bits.
 */
export class CommandQueue {
  readonly #port: MessagePort;
  readonly #newest: Int32Array;
  readonly #obey: (command: ThreadCommand) => void;
  readonly #waiting: CommandBatch[] = [];
  #obeyed = 0;
  /** Every thread has been sent this many. To go further could leave another with no way to catch up. */
  #released = 0;
  #turn: NodeJS.Immediate | undefined;

  constructor(port: MessagePort, newest: Int32Array, obey: (command: ThreadCommand) => void) {
    this.#port = port;
    this.#newest = newest;
    this.#obey = obey;
    port.on('message', (delivery: Delivery) => {
      this.#take(delivery);
      if (!this.#turn) this.#work();
    });
  }

  /** Obeys at once whatever another thread has, however long this one was flooded or stalled. Call before answering. */
  catchUp(): void {
    const newest = Atomics.load(this.#newest, 0);
    if (newest === this.#obeyed) return;
    for (let next = receiveMessageOnPort(this.#port); next; next = receiveMessageOnPort(this.#port)) {
      this.#take(next.message);
    }
    while (this.#obeyed !== newest) this.#obeyNext();
    this.#turn ??= setImmediate(this.#work);
  }

  #take({ batches, released }: Delivery): void {
    this.#waiting.push(...batches);
    this.#released = released;
  }

  readonly #work = (): void => {
    this.#turn = undefined;
    if (((this.#released - this.#obeyed) | 0) <= 0) return;
    this.#obeyNext();
    this.#turn = setImmediate(this.#work);
  };

  #obeyNext(): void {
    const batch = this.#waiting.shift();
    if (batch === undefined) throw new Error('another thread has commands that this one was never sent');
    const commands: ThreadCommand[] = JSON.parse(batch);
    for (const command of commands) this.#obey(command);
    const before = this.#obeyed;
    this.#obeyed = (before + 1) | 0;
    Atomics.compareExchange(this.#newest, 0, before, this.#obeyed);
  }
}
