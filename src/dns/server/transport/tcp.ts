// DNS over TCP, by RFC 7766.
import type { Socket } from 'node:net';
import { HEADER_SIZE, MAX_TCP_SIZE } from '../../wire/constants.ts';
import { ipBytes } from '../../wire/ip.ts';
import { LATER, type Respond } from '../authority.ts';

export type TcpOptions = { readonly respond: Respond; readonly maxConnections: number; readonly idleMs: number };

/** The longest question with every option in use, padded, is well under 1,000 bytes. */
const MAX_TCP_QUERY_SIZE = 4096;
/** After this many, a connection gives way to the others and to UDP. */
const QUERIES_PER_TURN = 32;
/** A query that cannot be signed yet is tried once more, after this long. Those behind it are answered meanwhile. */
const PUT_OFF_MS = 100;
const MAX_PUT_OFF = 32;
const CLOSING_MS = 1000;
const NOTHING: Buffer = Buffer.alloc(0);
const REPLY = Buffer.alloc(MAX_TCP_SIZE);

/** The open connections of every listener, under one limit. */
export class TcpConnections {
  readonly #options: TcpOptions;
  /** The one that has gone longest without a query comes first. */
  readonly #open = new Set<ClientConnection>();

  constructor(options: TcpOptions) {
    this.#options = options;
  }

  /** At the limit the idlest connection makes room. Refusing new ones would let a few idle sockets shut everyone out. */
  accept(socket: Socket): void {
    const [idlest] = this.#open;
    if (idlest && this.#open.size >= this.#options.maxConnections) {
      this.#open.delete(idlest);
      idlest.socket.destroy();
    }
    const connection = new ClientConnection(socket, this.#options, () => {
      if (this.#open.delete(connection)) this.#open.add(connection);
    });
    this.#open.add(connection);
    socket.on('close', () => this.#open.delete(connection));
  }

  /** Answers the queries in hand, and waits a moment for clients to take the replies. */
  async close(): Promise<void> {
    const closing = [...this.#open].map((connection) => {
      connection.finish();
      return new Promise((resolve) => connection.socket.once('close', resolve));
    });
    const deadline = setTimeout(() => {
      for (const { socket } of this.#open) socket.destroy();
    }, CLOSING_MS);
    await Promise.all(closing);
    clearTimeout(deadline);
  }
}

class ClientConnection {
  readonly socket: Socket;
  readonly #source: Uint8Array;
  readonly #respond: Respond;
  readonly #onQuery: () => void;
  /** Only a whole query puts it off, so trickled bytes keep nothing open (RFC 7766 section 6.2.3). */
  readonly #idle: NodeJS.Timeout;
  #unread = NOTHING;
  #waiting = false;
  #finishing = false;
  #putOff = 0;

  constructor(socket: Socket, { respond, idleMs }: TcpOptions, onQuery: () => void) {
    this.socket = socket;
    this.#source = Uint8Array.from(ipBytes(socket.remoteAddress ?? '0.0.0.0'));
    this.#respond = respond;
    this.#onQuery = onQuery;
    this.#idle = setTimeout(() => socket.destroy(), idleMs);
    socket.on('data', (chunk: Buffer) => {
      if (socket.writableEnded) return;
      this.#unread = this.#unread.length === 0 ? chunk : Buffer.concat([this.#unread, chunk]);
      this.#serve();
    });
    socket.on('end', () => this.finish());
    socket.on('error', () => socket.destroy());
    socket.on('close', () => clearTimeout(this.#idle));
  }

  /** Ends the connection once every whole query received has its reply. */
  finish(): void {
    this.#finishing = true;
    this.#serve();
  }

  #serve(): void {
    const { socket } = this;
    if (this.#waiting || !socket.writable) return;
    let served = 0;
    socket.cork();
    while (served < QUERIES_PER_TURN && !socket.writableNeedDrain && this.#serveOne()) served++;
    socket.uncork();
    if (served > 0) {
      this.#idle.refresh();
      this.#onQuery();
    }
    if (served === QUERIES_PER_TURN || socket.writableNeedDrain) this.#wait();
    else if (!this.#finishing) socket.resume();
    else if (this.#putOff === 0) socket.end();
  }

  /** Reads nothing more until the client has taken its replies and others have had their turn. */
  #wait(): void {
    const { socket } = this;
    const proceed = () =>
      setImmediate(() => {
        this.#waiting = false;
        this.#serve();
      });
    this.#waiting = true;
    socket.pause();
    if (socket.writableNeedDrain) socket.once('drain', proceed);
    else proceed();
  }

  #serveOne(): boolean {
    if (this.#unread.length < 2) return false;
    const size = this.#unread.readUInt16BE(0);
    if (size < HEADER_SIZE || size > MAX_TCP_QUERY_SIZE) return this.#giveUp();
    if (this.#unread.length < 2 + size) return false;
    const query = this.#unread.subarray(2, 2 + size);
    const replySize = this.#respond(query, size, this.#source, 'tcp', REPLY, this.#putOff < MAX_PUT_OFF);
    if (replySize === 0) return this.#giveUp();
    this.#unread = this.#unread.length === 2 + size ? NOTHING : this.#unread.subarray(2 + size);
    if (replySize === LATER) this.#answerLater(Buffer.from(query));
    else this.#send(replySize);
    return true;
  }

  #answerLater(query: Buffer): void {
    this.#putOff++;
    setTimeout(() => {
      this.#putOff--;
      if (!this.socket.writable) return;
      const size = this.#respond(query, query.length, this.#source, 'tcp', REPLY, false);
      if (size > 0) this.#send(size);
      else this.#giveUp();
      this.#serve();
    }, PUT_OFF_MS);
  }

  #send(size: number): void {
    const framed = Buffer.allocUnsafe(2 + size);
    framed.writeUInt16BE(size);
    REPLY.copy(framed, 2, 0, size);
    this.socket.write(framed);
  }

  /** The stream holds something other than queries. Replies already written still go out. */
  #giveUp(): false {
    this.#unread = NOTHING;
    this.socket.destroySoon();
    return false;
  }
}
