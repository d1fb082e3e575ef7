import { type ChildProcess, spawn } from 'node:child_process';
import { createWriteStream } from 'node:fs';
import { findProgram } from './programs.ts';
import { waitUntil } from './wait.ts';

export type ProcessOptions = {
  readonly name: string;
  readonly command: string;
  readonly args: readonly string[];
  /** The whole environment, but for INHERITED: the user's KUBECONFIG or proxy must not leak in. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** `start` returns once this is true. */
  readonly isReady?: () => Promise<boolean>;
  readonly logFile?: string;
};

export type Exit = { readonly code: number | null; readonly signal: NodeJS.Signals | null };

/** The tests set all but PATH, to save CPU. */
const INHERITED = ['PATH', 'GOGC', 'GOMAXPROCS', 'LAB_NODE_FLAG'];
const KEPT_OUTPUT_CHARACTERS = 1_000_000;
const START_TIMEOUT_MS = 110_000;
const STOP_TIMEOUT_MS = 20_000;

/** A real process that can be stopped, killed, frozen and started again. It never outlives this one. */
export class LabProcess {
  readonly #options: ProcessOptions;
  #child: ChildProcess | undefined;
  #exit: Promise<Exit> = Promise.resolve({ code: null, signal: null });
  #output = '';

  constructor(options: ProcessOptions) {
    this.#options = options;
  }

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  get running(): boolean {
    return this.#child !== undefined;
  }

  /** The latest of stdout and stderr, across restarts. */
  get output(): string {
    return this.#output;
  }

  /** Resolves when the current run ends. */
  get exited(): Promise<Exit> {
    return this.#exit;
  }

  /** Starts the process unless it runs, and waits until it is ready. */
  async start(): Promise<this> {
    this.spawn();
    const { name, isReady = async () => true } = this.#options;
    try {
      await waitUntil('it to be ready', async () => !this.running || (await isReady()), {
        timeoutMs: START_TIMEOUT_MS,
      });
      if (!this.running) throw new Error('it exited');
    } catch (error) {
      await this.kill();
      const tail = this.#output.trimEnd().split('\n').slice(-15).join('\n');
      throw new Error(`${name} did not start: ${(error as Error).message}\n${tail}`);
    }
    return this;
  }

  /** Starts the process without waiting for it to be ready. */
  spawn(): void {
    if (this.running) return;
    const { command, env, logFile } = this.#options;
    const flag = command === process.execPath && process.env.LAB_NODE_FLAG;
    const args = flag ? [flag, ...this.#options.args] : this.#options.args;
    // Where setpriv exists, the kernel ends the child even when we are killed outright.
    const setpriv = findProgram('setpriv');
    const commandLine = setpriv === undefined ? args : ['--pdeathsig', 'KILL', command, ...args];
    // Detached, so that Ctrl-C reaches us alone and we choose the order of stopping.
    const child = spawn(setpriv ?? command, commandLine, {
      env: { ...Object.fromEntries(INHERITED.map((name) => [name, process.env[name]])), ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
      detached: true,
    });
    const killChild = () => child.kill('SIGKILL');
    process.setMaxListeners(process.getMaxListeners() + 1).once('exit', killChild);
    // A slow disk must not hold up this thread, which also runs the relays and the web servers.
    const log = logFile === undefined ? undefined : createWriteStream(logFile, { flags: 'a' });
    const record = (text: string) => {
      this.#keep(text);
      log?.write(text);
    };
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => record(String(chunk)));
    child.on('error', (error) => record(`${error.message}\n`));
    this.#child = child;
    this.#exit = new Promise((resolve) => {
      child.once('close', (code, signal) => {
        process.off('exit', killChild).setMaxListeners(process.getMaxListeners() - 1);
        this.#child = undefined;
        if (log) log.end(() => resolve({ code, signal }));
        else resolve({ code, signal });
      });
    });
  }

  /** SIGTERM, then SIGKILL if that is not heeded. */
  async stop(): Promise<Exit> {
    const child = this.#child;
    child?.kill('SIGTERM');
    child?.kill('SIGCONT');
    const timer = setTimeout(() => child?.kill('SIGKILL'), STOP_TIMEOUT_MS);
    return this.#exit.finally(() => clearTimeout(timer));
  }

  kill(): Promise<Exit> {
    this.#child?.kill('SIGKILL');
    return this.#exit;
  }

  /** Freezes the process: its connections stay open and silent. */
  pause(): void {
    this.#child?.kill('SIGSTOP');
  }

  resume(): void {
    this.#child?.kill('SIGCONT');
  }

  async restart(): Promise<this> {
    await this.stop();
    return this.start();
  }

  #keep(text: string): void {
    this.#output += text;
    if (this.#output.length > 2 * KEPT_OUTPUT_CHARACTERS) this.#output = this.#output.slice(-KEPT_OUTPUT_CHARACTERS);
  }
}
