import { formatHostPort, type HostPort } from '../../model/addresses.ts';
import { backoffMs, type Cancel } from '../../model/time.ts';
import type { PeerError, PeerErrorReason } from '../status.ts';
import type { FactTable } from './facts.ts';
import { Inbox, type InboxOptions } from './inbox.ts';
import { OrderReader } from './order-stream.ts';
import type { Channel, Dial, FleetPorts } from './ports.ts';
import {
  decodeNotice,
  encode,
  type Notice,
  PROTOCOL_VERSIONS,
  ProtocolError,
  type Refusal,
  type Request,
  type Sighting,
} from './protocol.ts';
import { RecordReader } from './record-stream.ts';
import { TIMING } from './timing.ts';

const REFUSALS: readonly PeerErrorReason[] = [
  'LinkNotListed',
  'LinkWrongKey',
  'LinkWrongPeer',
  'LinkWrongVersion',
  'LinkBadFrame',
];

interface LinkOptions
  extends InboxOptions,
    Pick<FleetPorts, 'ownTag' | 'clock' | 'random' | 'addressesOf' | 'orders' | 'records'> {
  readonly tag: string;
  readonly dial: Dial;
  /** A frame arrived while the peer's own table is whole. */
  onHeard(): void;
  /** Something that this class reports may have changed. */
  onUpdate(tag: string): void;
}

type LinkConnection = {
  readonly address: HostPort;
  readonly channel: Channel;
  readonly inbox: Inbox;
  readonly relays: Set<string>;
  readonly dialledAt: number;
  heartbeat?: { readonly hears: readonly Sighting[]; readonly at: number };
  orders?: OrderReader;
  records?: RecordReader;
  welcomed: boolean;
  frameAt: number;
  snapshotFrameAt: number;
  pingedAt: number;
};

/** The dialling side of the link to one peer. It keeps one connection up, trying each address in turn. */
export class Link {
  /** Why the last connection ended, until another has delivered its snapshot. */
  error: PeerError | undefined;
  /** When a replica last said that it is starting. */
  startingAt = Number.NEGATIVE_INFINITY;
  /** When something last answered at the peer's address, and would not link with us. */
  refusedAt = Number.NEGATIVE_INFINITY;
  /** That of the last connection to be welcomed. */
  version: number | undefined;
  readonly #options: LinkOptions;
  #connection: LinkConnection | undefined;
  #cancelRedial: Cancel | undefined;
  #failures = 0;
  #addressIndex = 0;
  #opinionsSought = 0;
  #failedAt = Number.NEGATIVE_INFINITY;
  #frameAt = Number.NEGATIVE_INFINITY;

  constructor(options: LinkOptions) {
    this.#options = options;
  }

  /** Whether a replica has just said that it is starting. */
  get starting(): boolean {
    return this.#options.clock.now() - this.startingAt < TIMING.startingMs;
  }

  /** Whether a connection is being made. */
  get dialling(): boolean {
    return this.#connection?.welcomed === false;
  }

  /** Whether a snapshot is arriving, or ended too recently for a heartbeat to have followed. */
  get inSnapshot(): boolean {
    const connection = this.#connection;
    return connection !== undefined && this.#options.clock.now() - connection.snapshotFrameAt < TIMING.quietMs;
  }

  /** How long ago the peer last sent a frame, on any connection, if only to say that it is starting. */
  get quietMs(): number {
    return this.#options.clock.now() - Math.max(this.#frameAt, this.startingAt);
  }

  /** Whether an attempt has ended since then, for a reason that will not pass in a moment. */
  failedSince(time: number): boolean {
    const error = this.error;
    if (!error || error.ours) return false;
    return this.#failedAt >= time && error.reason !== 'LinkNotReady' && error.reason !== 'LinkLost';
  }

  /** The peer's own table or one that it relays, while frames keep coming. */
  tableOf(tag: string): FactTable | undefined {
    const connection = this.#connection;
    const live = connection && this.#options.clock.now() - connection.frameAt < TIMING.quietMs;
    return live ? connection.inbox.tableOf(tag) : undefined;
  }

  /** When the peer last heard that cluster first-hand, by our clock. */
  sighted(tag: string): { readonly at: number; readonly linked: boolean } | undefined {
    const heartbeat = this.#connection?.heartbeat;
    const sighting = heartbeat?.hears.find((heard) => heard.tag === tag);
    return heartbeat && sighting && { at: heartbeat.at - sighting.agoMs, linked: sighting.linked };
  }

  /** Safe to repeat. A new connection relays nothing until it is asked again. */
  relay(tag: string, wanted: boolean): void {
    const connection = this.#connection;
    if (!connection?.welcomed || connection.relays.has(tag) === wanted) return;
    if (wanted) connection.relays.add(tag);
    else connection.relays.delete(tag);
    connection.inbox.forget(tag);
    this.#send({ type: 'relay', tag, wanted });
  }

  tick(): void {
    const connection = this.#connection;
    const now = this.#options.clock.now();
    if (!connection) {
      if (!this.#cancelRedial) this.#dial();
    } else if (now - connection.frameAt >= TIMING.deadMs) {
      this.#fail({ reason: 'LinkUnreachable', message: `nothing received for ${TIMING.deadMs / 1000} s` });
    } else if (this.#wantsSecondOpinion(connection, now)) {
      this.#opinionsSought++;
      this.#addressIndex++;
      this.close();
      this.#dial();
    } else if (connection.welcomed && now - connection.pingedAt >= TIMING.pingMs) {
      connection.pingedAt = now;
      this.#send({ type: 'ping' });
    }
  }

  close(): void {
    this.#cancelRedial?.();
    const connection = this.#connection;
    this.#connection = undefined;
    connection?.channel.close();
    connection?.orders?.close();
  }

  #wantsSecondOpinion({ inbox, dialledAt }: LinkConnection, now: number): boolean {
    const allowed = this.#opinionsSought < TIMING.secondOpinions && now - dialledAt >= TIMING.secondOpinionMs;
    return allowed && inbox.withholds(this.#options.tag);
  }

  #dial(): void {
    const { ownTag, tag, clock, dial, addressesOf } = this.#options;
    this.#cancelRedial = undefined;
    const choices = addressesOf(tag).link;
    const address = choices[this.#addressIndex % choices.length];
    if (!address) return;
    const connection: LinkConnection = {
      address,
      channel: dial(address, {
        opened: () => this.#send({ type: 'hello', versions: PROTOCOL_VERSIONS, from: ownTag, to: tag }),
        receive: (frame) => this.#receive(connection, frame),
        closed: (error) => this.#fail(error),
      }),
      inbox: new Inbox(this.#options),
      relays: new Set(),
      dialledAt: clock.now(),
      welcomed: false,
      frameAt: clock.now(),
      snapshotFrameAt: Number.NEGATIVE_INFINITY,
      pingedAt: clock.now(),
    };
    this.#connection = connection;
  }

  #receive(connection: LinkConnection, frame: string): void {
    const { tag, clock, onHeard, onUpdate } = this.#options;
    let notice: Notice | undefined;
    try {
      notice = decodeNotice(frame);
      if (!notice) return;
      this.#handle(connection, notice, frame.length);
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
      this.#fail({ reason: 'LinkBadFrame', message: error.message });
      return;
    }
    if (connection !== this.#connection) return;
    connection.frameAt = this.#frameAt = clock.now();
    if (connection.inbox.tableOf(tag)) {
      this.error = undefined;
      if (notice.type === 'heartbeat') this.#failures = 0;
      if (!connection.inbox.withholds(tag)) this.#opinionsSought = 0;
      onHeard();
    }
    if (notice.type === 'synced' || notice.type === 'dropped') onUpdate(notice.tag);
  }

  #handle(connection: LinkConnection, notice: Notice, length: number): void {
    const { tag, ownTag, clock, orders, records } = this.#options;
    const greeting = notice.type === 'welcome' || notice.type === 'refuse';
    if (greeting === connection.welcomed) throw new ProtocolError(`"${notice.type}" came out of turn`);
    switch (notice.type) {
      case 'refuse':
        this.#fail(explain(notice, tag, ownTag));
        break;
      case 'welcome':
        if (PROTOCOL_VERSIONS.includes(notice.version) && notice.tag === tag) {
          connection.welcomed = true;
          this.version = notice.version;
          if (orders && notice.version > 1) connection.orders = new OrderReader(tag, orders);
          // Under version 1 too: a peer that was rolled back shares nothing, and could never say so.
          if (records) connection.records = new RecordReader(tag, records);
        } else {
          const reason = notice.tag === tag ? 'WrongVersion' : 'WrongPeer';
          this.#fail(explain({ reason, tag: notice.tag, versions: [notice.version] }, tag, ownTag));
        }
        break;
      case 'heartbeat':
        connection.heartbeat = { hears: notice.hears, at: clock.now() };
        break;
      case 'votes':
        throw new ProtocolError('"votes" came unasked');
      case 'policy':
        connection.inbox.define(notice, length);
        break;
      case 'orders':
      case 'records':
        connection[notice.type]?.take(notice);
        break;
      default:
        if (notice.type === 'synced' && notice.tag === tag) {
          connection.orders?.synced();
          connection.records?.synced();
        }
        if (connection.inbox.isArriving(notice.tag)) connection.snapshotFrameAt = clock.now();
        if (notice.tag === tag || connection.relays.has(notice.tag)) connection.inbox.take(notice);
    }
  }

  #fail(error: PeerError): void {
    const { reason } = error;
    const { tag, clock, random, addressesOf, onUpdate } = this.#options;
    const connection = this.#connection;
    if (!connection) return;
    this.close();
    const lost = reason === 'LinkUnreachable' && connection.inbox.tableOf(tag) !== undefined;
    const message = `${formatHostPort(connection.address)}: ${error.message}`;
    this.error = { ...error, reason: lost ? 'LinkLost' : reason, message };
    this.#failedAt = clock.now();
    if (REFUSALS.includes(reason)) this.refusedAt = this.#failedAt;
    if (reason === 'LinkNotReady') this.startingAt = this.#failedAt;
    this.#addressIndex++;
    const rounds = Math.ceil(++this.#failures / Math.max(1, addressesOf(tag).link.length));
    const waitMs = backoffMs(this.starting ? TIMING.redialStarting : TIMING.redial, rounds, random());
    this.#cancelRedial = clock.after(waitMs, () => this.#dial());
    onUpdate(tag);
  }

  #send(request: Request): void {
    this.#connection?.channel.send(encode(request));
  }
}

function explain({ reason, tag, versions }: Omit<Refusal, 'type'>, expected: string, ownTag: string): PeerError {
  const messages = {
    WrongVersion: `it speaks protocol version ${versions.join(', ')} and we speak ${PROTOCOL_VERSIONS.join(', ')}`,
    WrongPeer: `this is cluster "${tag}", not "${expected}"`,
    NotListed: `"${ownTag}" is not in its EXT_GSLB_CLUSTERS_GEO_TAGS`,
    NotReady: 'it is still starting',
  };
  return { reason: `Link${reason}`, message: messages[reason] };
}
