import { backoffMs } from '../../model/time.ts';
import type { Channel, FleetPorts } from './ports.ts';
import { decodeNotice, encode, ProtocolError, type VoteRequest, type Votes } from './protocol.ts';
import { TIMING } from './timing.ts';

/** Short, since behind a load balancer it takes a few tries to reach the replica that votes. */
const REDIAL = { firstMs: 50, maxMs: 1000 };

type VotesLinkOptions = Pick<FleetPorts, 'clock' | 'random' | 'addressesOf' | 'dial'> & {
  readonly tag: string;
  onVotes(votes: Votes): void;
};

/** A connection to the replica that votes for a peer. The others hang up. No snapshot is ever in a renewal's way here. */
export class VotesLink {
  readonly #options: VotesLinkOptions;
  #channel: Channel | undefined;
  #open = false;
  #heardAt = 0;
  #dialAt = 0;
  #failures = 0;
  #attempts = 0;

  constructor(options: VotesLinkOptions) {
    this.#options = options;
  }

  /** Keeps the connection up, for as long as it is called. */
  tick(onOpen: () => void): void {
    const { tag, clock, dial, addressesOf } = this.#options;
    if (this.#channel && clock.now() - this.#heardAt >= TIMING.deadMs) this.#fail();
    if (this.#channel || clock.now() < this.#dialAt) return;
    const { link } = addressesOf(tag);
    const address = link[this.#attempts++ % link.length];
    if (!address) return;
    this.#heardAt = clock.now();
    this.#channel = dial?.(address, {
      opened: () => {
        this.#open = true;
        onOpen();
      },
      receive: (frame) => this.#receive(frame),
      closed: () => this.#fail(),
    });
  }

  send(request: VoteRequest): void {
    if (this.#open) this.#channel?.send(encode(request));
  }

  close(): void {
    this.#channel?.close();
    this.#channel = undefined;
    this.#open = false;
  }

  #receive(frame: string): void {
    try {
      const notice = decodeNotice(frame);
      if (notice?.type !== 'votes') return;
      this.#heardAt = this.#options.clock.now();
      this.#failures = 0;
      this.#options.onVotes(notice);
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
      this.#fail();
    }
  }

  #fail(): void {
    const { clock, random } = this.#options;
    this.close();
    this.#dialAt = clock.now() + backoffMs(REDIAL, ++this.#failures, random());
  }
}
