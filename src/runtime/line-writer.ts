import { closeSync, constants, fstatSync, openSync, write, writeSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import { pause } from './waits.ts';

/** Room for a line about each of 20,000 hosts. */
const MAX_WAITING_CHARACTERS = 8 * 2 ** 20;
const MAX_RETRY_MS = 250;
const CLOSING_MS = 1000;
const NEWLINE = 0x0a;
const STDOUT = 1;

const writeSome = promisify(write);

/**
 * Writes lines to stdout, and never keeps its caller waiting. Node's own stream blocks on a file or a terminal, and
 * pino's tries for ever, at exit, to write what is left.
 */
export class LineWriter {
  /** Lines that found no room, or that stdout refused. */
  dropped = 0;
  readonly #fd = openWithoutBlocking();
  readonly #waiting: string[] = [];
  #characters = 0;
  #draining: Promise<void> | undefined;
  #midLine = false;
  #closed = false;

  constructor() {
    process.on('exit', this.#lastTry);
  }

  /** The line ends with a newline. */
  write(line: string): void {
    if (this.#closed || this.#characters + line.length > MAX_WAITING_CHARACTERS) {
      this.dropped++;
      return;
    }
    this.#waiting.push(line);
    this.#characters += line.length;
    this.#draining ??= this.#drain();
  }

  /** Gives the reader a moment to take the last lines. */
  async close(): Promise<void> {
    const drained = new AbortController();
    void Promise.resolve(this.#draining).then(() => drained.abort());
    await pause(CLOSING_MS, drained.signal);
    this.#closed = true;
    process.off('exit', this.#lastTry);
    void Promise.resolve(this.#draining).then(() => this.#fd !== STDOUT && closeSync(this.#fd));
  }

  async #drain(): Promise<void> {
    while (this.#waiting.length > 0) {
      const text = this.#waiting.splice(0).join('');
      // A disk may have filled up in the middle of a line, which must not spoil the next one.
      if (this.#midLine) await this.#send(Buffer.of(NEWLINE));
      const unsent = await this.#send(Buffer.from(text));
      this.dropped += String(unsent).split('\n').length - 1;
      this.#characters -= text.length;
    }
    this.#draining = undefined;
  }

  /** Gives what could not be written. */
  async #send(bytes: Buffer): Promise<Buffer> {
    let rest = bytes;
    let retryMs = 1;
    while (rest.length > 0 && !this.#closed) {
      try {
        const { bytesWritten } = await writeSome(this.#fd, rest);
        this.#midLine = rest[bytesWritten - 1] !== NEWLINE;
        rest = rest.subarray(bytesWritten);
        retryMs = 1;
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') break;
        await delay(retryMs, undefined, { ref: false });
        retryMs = Math.min(2 * retryMs, MAX_RETRY_MS);
      }
    }
    return rest;
  }

  /** The lines before a crash are the ones that explain it. */
  readonly #lastTry = (): void => {
    try {
      writeSync(this.#fd, this.#waiting.join(''));
    } catch {
      // There is nowhere left to say so.
    }
  };
}

/**
 * A write that waits in Node's thread pool keeps the process from exiting. Node leaves a terminal blocking, and any
 * program that shares a pipe may make that so, but one that is opened anew has flags of its own.
 */
function openWithoutBlocking(): number {
  // Asking for the stream is also what makes a socket non-blocking.
  const { isTTY } = process.stdout;
  try {
    const flags = constants.O_WRONLY | constants.O_NONBLOCK | constants.O_NOCTTY;
    // After a plain fstat of a pipe, Node's next import does not follow symbolic links, and fails under pnpm.
    const isPipe = fstatSync(STDOUT, { bigint: true }).isFIFO();
    return isTTY || isPipe ? openSync(`/proc/self/fd/${STDOUT}`, flags) : STDOUT;
  } catch {
    return STDOUT;
  }
}
