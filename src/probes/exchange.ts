import type { Socket } from 'node:net';
import type { Probe } from '../model/probe.ts';

/** One request on a probe's socket. The first verdict counts, and the socket is closed at the timeout. */
export type ProbeExchange = {
  readonly socket: Socket;
  readonly probe: Probe;
  /** For the Host header. */
  readonly authority: string;
  readonly headers: Readonly<Record<string, string>>;
  pass(): void;
  fail(detail: string): void;
  onError(error: NodeJS.ErrnoException): void;
  /** From now on a closed socket is no verdict. If none comes in time, `onTimeout` gives the detail. */
  takeOver(onTimeout: (seconds: number) => string): void;
};
