import type { FactTable } from './facts.ts';
import { Outbox } from './outbox.ts';
import type { Channel, ChannelHandler, FleetPorts } from './ports.ts';
import {
  decodeRequest,
  encode,
  PROTOCOL_VERSIONS,
  ProtocolError,
  type Refusal,
  type Request,
  type VoteRequest,
} from './protocol.ts';
import { TIMING } from './timing.ts';

type SubscriberOptions = Pick<FleetPorts, 'clock' | 'log' | 'orders' | 'records'> & {
  readonly tag: string;
  readonly channel: Channel;
  isPeer(tag: string): boolean;
  /** Our own Facts once they are complete, or those of a peer while we hear it first-hand. */
  tableOf(tag: string): FactTable | undefined;
  /** False to hang up. */
  onAsk?(request: VoteRequest): boolean;
  onClosed(): void;
};

/** The listening side of a link: one replica of a peer, to which we stream. */
export class Subscriber implements ChannelHandler {
  readonly outbox: Outbox;
  readonly #options: SubscriberOptions;
  readonly #relayed = new Set<string>();
  #welcomed = false;
  #heardAt: number;

  constructor(options: SubscriberOptions) {
    this.#options = options;
    this.outbox = new Outbox(options.channel, options.clock);
    this.#heardAt = options.clock.now();
  }

  receive(frame: string): void {
    try {
      const request = decodeRequest(frame);
      if (!request) return;
      this.#heardAt = this.#options.clock.now();
      this.#handle(request);
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
      this.#options.log.warn({ reason: 'LinkBadFrame' }, `Closed an incoming peer link: ${error.message}`);
      this.close();
    }
  }

  drained(): void {
    this.outbox.drained();
  }

  closed(): void {
    this.outbox.close();
    this.#options.onClosed();
  }

  close(): void {
    this.#options.channel.close();
    this.closed();
  }

  /** We now hear this peer in another way, or not at all. */
  tableReplaced(tag: string): void {
    if (!this.#relayed.has(tag)) return;
    this.outbox.restart(tag, undefined);
    this.outbox.restart(tag, this.#options.tableOf(tag));
  }

  beat(heartbeat: string): void {
    const quietMs = this.#options.clock.now() - this.#heardAt;
    if (quietMs >= (this.#welcomed ? TIMING.abandonedMs : TIMING.helloMs)) this.close();
    else if (this.#welcomed) this.outbox.sendUnlessBlocked(heartbeat);
  }

  #handle(request: Request): void {
    if (request.type === 'ask') {
      if (!this.#options.onAsk?.(request)) this.close();
      return;
    }
    if (this.#welcomed === (request.type === 'hello')) throw new ProtocolError(`"${request.type}" came out of turn`);
    if (request.type === 'hello') this.#greet(request);
    else if (request.type === 'relay' && this.#options.isPeer(request.tag)) {
      if (request.wanted) this.#relayed.add(request.tag);
      else this.#relayed.delete(request.tag);
      this.outbox.restart(request.tag, request.wanted ? this.#options.tableOf(request.tag) : undefined);
    }
  }

  #greet(hello: Extract<Request, { type: 'hello' }>): void {
    const { tag, channel, log, tableOf } = this.#options;
    const reason = this.#objection(hello);
    if (reason) {
      log.debug({ peer: hello.from, reason: `Link${reason}` }, 'Refused an incoming peer link');
      channel.send(encode({ type: 'refuse', reason, tag, versions: PROTOCOL_VERSIONS }));
      this.close();
      return;
    }
    const version = Math.max(...PROTOCOL_VERSIONS.filter((ours) => hello.versions.includes(ours)));
    this.#welcomed = true;
    this.outbox.speak(version, this.#options.orders, this.#options.records);
    this.outbox.sendUnlessBlocked(encode({ type: 'welcome', version, tag }));
    this.outbox.restart(tag, tableOf(tag));
  }

  #objection({ versions, from, to }: Extract<Request, { type: 'hello' }>): Refusal['reason'] | undefined {
    const { tag, isPeer, tableOf } = this.#options;
    if (!PROTOCOL_VERSIONS.some((ours) => versions.includes(ours))) return 'WrongVersion';
    if (to !== tag) return 'WrongPeer';
    if (!isPeer(from)) return 'NotListed';
    return tableOf(tag) ? undefined : 'NotReady';
  }
}
