import { setMaxListeners } from 'node:events';
import { isIP } from 'node:net';
import { encode, RECURSION_DESIRED } from 'dns-packet';
import { formatHostPort, type HostPort, isShortage } from '../../model/addresses.ts';
import { messageOf } from '../../model/log.ts';
import { isHost, normalizeName } from '../../model/names.ts';
import { DNSSEC_OK, MAX_UDP_SIZE } from '../wire/constants.ts';
import { type DnsReply, type RecordType, readReply } from './reply.ts';
import { type DnsExchange, readWaitingReplies, sendOverTcp, UdpChannel } from './transport.ts';

export type { DnsRecord, DnsReply, RecordType, ReplyCode } from './reply.ts';

export type DnsQuery = {
  /** An IP address. */
  readonly server: HostPort;
  readonly name: string;
  readonly type: RecordType;
  /** Off unless set. */
  readonly recursion?: boolean;
  readonly tcp?: boolean;
  /** Sets DO, which asks for signatures (RFC 3225). They are not verified. */
  readonly dnssec?: boolean;
  /** For each exchange, so a truncated reply may take twice as long. 2 s unless set. */
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
};

const DEFAULT_TIMEOUT_MS = 2000;

/** Asks one named server one question. Retries and the choice of server are the caller's. */
export class DnsClient {
  readonly #channels = new Map<string, UdpChannel>();
  readonly #aborts = new Set<() => void>();
  #closed = false;

  /** Resolves with any reply, whatever its response code. Rejects only with a DnsError. */
  async query(asked: DnsQuery): Promise<DnsReply> {
    const query = { ...asked, name: normalizeName(asked.name) };
    if (!isHost(query.name)) throw new DnsError('BadName', `${JSON.stringify(asked.name)} is not a DNS name`);
    if (!isIP(query.server.host)) throw new DnsError('BadName', `the server ${query.server.host} is not an IP address`);

    let edns = true;
    let reply = await this.#exchange(query, edns);
    // A server from before EDNS (RFC 6891, section 7).
    if (reply.rcode === 'FORMERR') {
      edns = false;
      reply = await this.#exchange(query, edns);
    }
    if (reply.truncated && !query.tcp) reply = await this.#exchange({ ...query, tcp: true }, edns).catch(cutShort);
    if (reply.truncated) throw new DnsError('BadReply', `${formatHostPort(query.server)} truncated a reply over TCP`);
    return reply;
  }

  /** Queries in hand, and later ones, fail as `Aborted`. */
  close(): void {
    this.#closed = true;
    for (const abort of [...this.#aborts]) abort();
    for (const channel of [...this.#channels.values()]) channel.retire();
  }

  #exchange(query: DnsQuery, edns: boolean): Promise<DnsReply> {
    const { server, name, type, signal, timeoutMs = DEFAULT_TIMEOUT_MS } = query;
    const where = formatHostPort(server);
    return new Promise((resolve, reject) => {
      const aborted = () => new DnsError('Aborted', `the query to ${where} was cancelled`);
      if (this.#closed || signal?.aborted) return reject(aborted());

      const finish = (outcome: DnsReply | DnsError) => {
        if (!this.#aborts.delete(abort)) return;
        clearTimeout(timer);
        signal?.removeEventListener('abort', abort);
        end();
        if (outcome instanceof DnsError) reject(outcome);
        else resolve(outcome);
      };
      const abort = () => finish(aborted());

      let id = 0;
      const exchange: DnsExchange = {
        encode(chosen) {
          id = chosen;
          return encodeQuery(id, query, edns);
        },
        onPacket(packet) {
          try {
            const reply = readReply(packet, { id, name, type });
            if (reply) finish(reply);
          } catch (error) {
            finish(new DnsError('BadReply', `${where} sent a malformed reply: ${messageOf(error)}`));
          }
        },
        onError({ code, message }) {
          if (isShortage(code, server.host)) finish(new DnsError('NoSocket', `no socket to ask ${where}: ${message}`));
          else finish(new DnsError('Unreachable', `${where} is unreachable: ${message}`));
        },
      };
      const end = query.tcp ? sendOverTcp(server, exchange) : this.#channel(where, server).send(exchange);
      // Timers run before sockets are read. After a stall of our own, the reply may already be waiting.
      const expire = () => finish(new DnsError('Timeout', `${where} did not reply within ${timeoutMs} ms`));
      const timer = setTimeout(() => readWaitingReplies().then(expire), timeoutMs);
      this.#aborts.add(abort);
      if (signal) setMaxListeners(0, signal);
      signal?.addEventListener('abort', abort);
    });
  }

  #channel(key: string, server: HostPort): UdpChannel {
    const channel = this.#channels.get(key) ?? new UdpChannel(server, () => this.#channels.delete(key));
    this.#channels.set(key, channel);
    return channel;
  }
}

function cutShort(error: DnsError): never {
  if (error.reason !== 'Timeout' && error.reason !== 'Unreachable') throw error;
  throw new DnsError('BadReply', `the reply was truncated, and over TCP ${error.message}`);
}

function encodeQuery(id: number, { name, type, recursion, dnssec = false }: DnsQuery, edns: boolean): Buffer {
  const opt = {
    udpPayloadSize: MAX_UDP_SIZE,
    extendedRcode: 0,
    ednsVersion: 0,
    flags: dnssec ? DNSSEC_OK : 0,
    flag_do: dnssec,
  };
  return encode({
    id,
    type: 'query',
    flags: recursion ? RECURSION_DESIRED : 0,
    questions: [{ name, type }],
    additionals: edns ? [{ type: 'OPT', name: '.', options: [], ...opt }] : [],
  });
}

/**
 * `Unreachable` covers a closed port and a missing route, and `NoSocket` a shortage of our own. `BadReply` covers a
 * truncated reply that TCP did not complete. `Aborted` also covers a closed client.
 */
type DnsFailure = 'Timeout' | 'Unreachable' | 'NoSocket' | 'BadReply' | 'BadName' | 'Aborted';

/** No usable reply came. A reply with any response code, even SERVFAIL, is not an error. */
export class DnsError extends Error {
  readonly reason: DnsFailure;

  constructor(reason: DnsFailure, message: string) {
    super(message);
    this.reason = reason;
  }
}
