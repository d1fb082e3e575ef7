// What the controller's thread and the responder's threads say to each other.
import type { MessagePort } from 'node:worker_threads';
import type { HostPort } from '../../model/addresses.ts';
import type { Zone } from '../../model/names.ts';
import type { Phase } from '../../model/state.ts';
import type { GeoRule } from '../../model/steering.ts';
import type { DnsSettings } from '../../runtime/settings/settings.ts';
import type { SigningState } from '../dnssec/signing.ts';
import type { DnsStats } from './counters.ts';
import type { Pulse } from './pulse.ts';
import type { RateTable } from './rate-limit.ts';
import type { ServedAnswer, StaticRecord } from './zone/records.ts';

export type WorkerData = {
  readonly settings: DnsSettings;
  readonly zones: readonly Zone[];
  readonly pulse: Pulse;
  readonly ownsProcess: boolean;
  /** A `further` thread serves only UDP, and leaves to the `first` what must be done or said once. */
  readonly role: 'alone' | 'first' | 'further';
  /** See `CommandQueue`. */
  readonly newest: Int32Array;
  /** The second, by `monotonicMs`, in which any thread last logged a failed query. */
  readonly errorLoggedAt: Int32Array;
  readonly rateTable: RateTable;
  /** Of the budgets for signatures. */
  readonly budgetTable: Int32Array;
  /** They carry the geoip database: the first thread has one to each further thread. */
  readonly geoPorts: readonly MessagePort[];
};

export type ThreadCommand =
  /** The answer's rules are left out, and `map` is their number. */
  | { readonly type: 'set'; readonly name: string; readonly entry: ServedAnswer | undefined; readonly map?: number }
  /** The same entry as the last that was set with an answer of this type. */
  | { readonly type: 'again'; readonly name: string; readonly of: ServedAnswer['answer']['type'] }
  /** A geo-map is sent once, however many hosts use it. With no rules: no later command will name it. */
  | { readonly type: 'map'; readonly map: number; readonly rules?: readonly GeoRule[] }
  | { readonly type: 'static'; readonly name: string; readonly records: readonly StaticRecord[] | undefined }
  | { readonly type: 'nameServers'; readonly zone: string; readonly names: readonly string[]; readonly ttl: number }
  | { readonly type: 'signing'; readonly zone: string; readonly signing: SigningState }
  | { readonly type: 'peers'; readonly addresses: readonly string[] }
  /** Its end is by `monotonicMs`, and 0 forgets it. */
  | { readonly type: 'lease'; readonly lease: string; readonly until: number }
  | { readonly type: 'phase'; readonly phase: Phase }
  | { readonly type: 'unsure'; readonly unsure: boolean }
  /** Answered with `stats`, once every command before it is in force. */
  | { readonly type: 'report'; readonly hosts?: readonly string[] }
  | { readonly type: 'close' };

/** A list of commands, as JSON: a string is cheap to receive, and is parsed only when its turn comes. */
export type CommandBatch = string;

/** `released` is how many batches, since the start, every thread has been sent. */
export type Delivery = { readonly batches: readonly CommandBatch[]; readonly released: number };

export type Listening = {
  readonly addresses: readonly HostPort[];
  readonly transport: 'batched' | 'dgram';
  /** Why `auto` came to `dgram`. */
  readonly why?: string;
};

export type ThreadNotice =
  | ({ readonly type: 'listening' } & Listening)
  | { readonly type: 'stats'; readonly stats: DnsStats }
  | { readonly type: 'log'; readonly level: 'info' | 'warn' | 'error'; readonly message: string };
