// What the core is handed. The network never makes a callback from within one of these calls.
import type { HostPort } from '../../model/addresses.ts';
import type { Log } from '../../model/log.ts';
import type { Zone } from '../../model/names.ts';
import type { OrderExchange } from '../../model/order.ts';
import type { Prober } from '../../model/ports.ts';
import type { RecordExchange } from '../../model/shared-records.ts';
import type { Clock } from '../../model/time.ts';
import type { PeerSettings } from '../../runtime/settings/settings.ts';
import type { PeerError } from '../status.ts';

/** An authenticated, ordered stream of frames. */
export interface Channel {
  /** False when the frame had to be buffered: the sender should then wait for `drained`. */
  send(frame: string): boolean;
  /** The handler hears nothing more, not even `closed`. */
  close(): void;
}

export interface ChannelHandler {
  receive(frame: string): void;
  drained?(): void;
  closed(error: PeerError): void;
}

/** The channel may be sent on once `opened` has been called. */
export type Dial = (address: HostPort, handler: ChannelHandler & { opened(): void }) => Channel;

export type PollReply =
  /** No address for NXDOMAIN and for an empty answer. */
  | { readonly type: 'answer'; readonly addresses: readonly string[] }
  /** `unsent` is our own fault, and says nothing of the peer. */
  | { readonly type: 'rejected' | 'unanswered' | 'unsent'; readonly detail: string };

/** Calls back exactly once, within about `TIMING.pollTimeoutMs`. */
export type Ask = (server: HostPort, name: string, type: 'A' | 'AAAA', done: (reply: PollReply) => void) => void;

export type PeerAddresses = {
  readonly dns: readonly HostPort[];
  readonly link: readonly HostPort[];
  /** Why a list is empty. */
  readonly problem?: string;
};

export type FleetPorts = {
  readonly ownTag: string;
  /** Each but our own is a peer, whatever `setTags` is given. */
  readonly witnessTags?: readonly string[];
  /** The clusters of which a `quorum` host needs a majority, this one included. */
  readonly voters?: readonly string[];
  readonly zones: readonly Zone[];
  readonly settings: PeerSettings;
  readonly clock: Clock;
  readonly prober: Prober;
  readonly ask: Ask;
  readonly dial: Dial | undefined;
  readonly log: Log;
  readonly orders?: OrderExchange;
  readonly records?: RecordExchange;
  random(): number;
  addressesOf(tag: string): PeerAddresses;
};
