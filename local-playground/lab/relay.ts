import { createSocket, type RemoteInfo, type Socket as UdpSocket } from 'node:dgram';
import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { freePort } from './ports.ts';

const REPLY_WAIT_MS = 3000;

/** What the side that dials sends, or what it gets back. */
export type Direction = 'requests' | 'replies';

/**
 * Passes TCP and UDP from one loopback port to another, and can be cut without root.
 * A cut is silent, as a partition is: packets vanish and no connection is closed.
 */
export class Relay {
  readonly port: number;
  /** TCP payload passed on so far, both ways. */
  bytes = 0;
  readonly #target: number;
  readonly #tcp = createServer({ noDelay: true }, (socket) => this.#connect(socket));
  readonly #udp = createSocket('udp4', (packet, client) => this.#forward(packet, client));
  readonly #sockets = new Set<Socket>();
  readonly #exchanges = new Set<UdpSocket>();
  readonly #cut = new Set<Direction>();

  private constructor(port: number, target: number) {
    this.port = port;
    this.#target = target;
  }

  static async start(target: number): Promise<Relay> {
    const relay = new Relay(await freePort(), target);
    await once(relay.#tcp.listen(relay.port, '127.0.0.1'), 'listening');
    await once(relay.#udp.bind(relay.port, '127.0.0.1'), 'listening');
    return relay;
  }

  /** Both directions, unless one is given. */
  cut(direction?: Direction): void {
    for (const each of direction ? [direction] : (['requests', 'replies'] as const)) this.#cut.add(each);
  }

  /** Streams have lost bytes meanwhile, so they are reset. */
  heal(): void {
    if (this.#cut.size > 0) for (const socket of this.#sockets) socket.destroy();
    this.#cut.clear();
  }

  close(): void {
    this.#tcp.close();
    this.#udp.close();
    for (const socket of this.#sockets) socket.destroy();
    for (const exchange of this.#exchanges) this.#end(exchange);
  }

  #connect(client: Socket): void {
    // TCP's handshake needs both directions.
    if (this.#cut.size > 0) {
      this.#pass(client, undefined, 'requests');
      return;
    }
    const server = connect({ host: '127.0.0.1', port: this.#target, noDelay: true });
    this.#pass(client, server, 'requests');
    this.#pass(server, client, 'replies');
  }

  #pass(from: Socket, to: Socket | undefined, direction: Direction): void {
    this.#sockets.add(from);
    from.on('data', (chunk) => {
      if (this.#cut.has(direction)) return;
      this.bytes += chunk.length;
      to?.write(chunk);
    });
    from.on('error', () => from.destroy());
    from.on('close', () => {
      this.#sockets.delete(from);
      if (!this.#cut.has(direction)) to?.end();
    });
  }

  #forward(packet: Buffer, client: RemoteInfo): void {
    if (this.#cut.has('requests')) return;
    const exchange = createSocket('udp4');
    const timer = setTimeout(() => this.#end(exchange), REPLY_WAIT_MS);
    this.#exchanges.add(exchange);
    exchange.on('close', () => clearTimeout(timer));
    exchange.on('error', () => this.#end(exchange));
    exchange.on('message', (reply) => {
      if (!this.#cut.has('replies')) this.#udp.send(reply, client.port, client.address);
      this.#end(exchange);
    });
    exchange.bind(0, '127.0.0.1', () => exchange.send(packet, this.#target, '127.0.0.1'));
  }

  #end(exchange: UdpSocket): void {
    if (this.#exchanges.delete(exchange)) exchange.close();
  }
}
