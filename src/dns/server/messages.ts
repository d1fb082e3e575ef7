// What the controller's thread and the responder's thread say to each other.
import type { HostPort } from '../../model/addresses.ts';
import type { Zone } from '../../model/names.ts';
import type { Phase } from '../../model/state.ts';
import type { GeoRule } from '../../model/steering.ts';
import type { DnsSettings } from '../../runtime/settings/settings.ts';
import type { DnsStats } from './counters.ts';
import type { Pulse } from './pulse.ts';
import type { ServedAnswer, StaticRecord } from './zone/records.ts';

export type WorkerData = {
  readonly settings: DnsSettings;
  readonly zones: readonly Zone[];
  readonly pulse: Pulse;
  readonly ownsProcess: boolean;
};

export type ThreadCommand =
  /** The answer's rules are left out, and `map` is their number. */
  | { readonly type: 'set'; readonly name: string; readonly entry: ServedAnswer | undefined; readonly map?: number }
  /** The same entry as the last that was set. */
  | { readonly type: 'again'; readonly name: string }
  /** A geo-map is sent once, however many hosts use it. With no rules: no later command will name it. */
  | { readonly type: 'map'; readonly map: number; readonly rules?: readonly GeoRule[] }
  | { readonly type: 'static'; readonly name: string; readonly records: readonly StaticRecord[] | undefined }
  | { readonly type: 'nameServers'; readonly zone: string; readonly names: readonly string[]; readonly ttl: number }
  | { readonly type: 'peers'; readonly addresses: readonly string[] }
  /** Its end is by `monotonicMs`, and 0 forgets it. */
  | { readonly type: 'lease'; readonly lease: string; readonly until: number }
  | { readonly type: 'phase'; readonly phase: Phase }
  | { readonly type: 'unsure'; readonly unsure: boolean }
  /** Answered with `stats`, once every command before it is in force. */
  | { readonly type: 'report' }
  | { readonly type: 'close' };

/** A list of commands, as JSON: a string is cheap to receive, and is parsed only when its turn comes. */
export type CommandBatch = string;

export type ThreadNotice =
  | { readonly type: 'listening'; readonly addresses: readonly HostPort[] }
  | { readonly type: 'stats'; readonly stats: DnsStats }
  | { readonly type: 'log'; readonly level: 'info' | 'warn' | 'error'; readonly message: string };
