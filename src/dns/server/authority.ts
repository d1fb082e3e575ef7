import type { Zone } from '../../model/names.ts';
import type { Phase } from '../../model/state.ts';
import type { SigningState } from '../dnssec/signing.ts';
import { CLASS, FLAG, MAX_TCP_SIZE, MAX_UDP_SIZE, RCODE, type Rcode, TYPE } from '../wire/constants.ts';
import { ipBytes } from '../wire/ip.ts';
import { Query } from '../wire/query.ts';
import { ReplyWriter, type Transport } from '../wire/reply.ts';
import { Counters } from './counters.ts';
import type { SignatureOptions } from './dnssec/signatures.ts';
import { ReplySigner } from './dnssec/signer.ts';
import type { GeoLocator } from './geo/locator.ts';
import { RateLimiter, type RateTable } from './rate-limit.ts';
import { Whereabouts } from './steering/client.ts';
import { Lookahead } from './zone/lookahead.ts';
import { ZoneLookup } from './zone/lookup.ts';
import { NameTable } from './zone/table.ts';

export type AuthorityOptions = SignatureOptions & {
  readonly zones: readonly Zone[];
  readonly rateLimit: number;
  readonly rateLimitExempt: readonly string[];
  readonly acmeChallengeZone?: string | undefined;
  /** Shared with the other threads. */
  readonly rateTable?: RateTable;
  readonly random: () => number;
};

/**
 * Answers the first `size` bytes of `packet`, which came from an address of 4 or 16 bytes. The reply is written at the
 * start of `reply`, which has room for the transport's largest. Gives its length, or 0 for none, and keeps no buffer.
 * A caller that `mayWait` can get LATER, and then asks again in a moment. Any other may give `packet` as `reply`.
 */
export type Respond = (
  packet: Buffer,
  size: number,
  source: Uint8Array,
  transport: Transport,
  reply: Buffer,
  mayWait?: boolean,
) => number;

export const LATER = -1;

/** RFC 6895 section 3.1: types from here up to ANY name no data. */
const FIRST_META_TYPE = 128;

/** The whole name server but for its sockets: packet in, packet out, with no I/O. */
export class Authority {
  phase: Phase = 'syncing';
  /** The reconciler stands still. Clients keep the last answers, but peers must not take them for news. */
  frozen = false;
  readonly names: NameTable;
  readonly limiter: RateLimiter;
  readonly lookahead: Lookahead;
  readonly counters = new Counters();
  readonly #query = new Query();
  readonly #client = new Whereabouts();
  readonly #reply = new ReplyWriter();
  readonly #lookup: ZoneLookup;
  readonly #options: SignatureOptions;
  /** Only once some zone is signed. */
  #signer: ReplySigner | undefined;

  constructor(options: AuthorityOptions) {
    const { zones, rateLimit, rateLimitExempt, acmeChallengeZone, rateTable, now, random } = options;
    this.#options = options;
    this.names = new NameTable(zones, now, acmeChallengeZone, this.counters.answers);
    this.lookahead = new Lookahead(this.names);
    this.limiter = new RateLimiter({ perSecond: rateLimit, exempt: rateLimitExempt, table: rateTable, now, random });
    this.#lookup = new ZoneLookup(this.names, this.#reply, this.counters, this.#client, random);
  }

  /** Until it is given, `geoip` hosts get every cluster. */
  useGeo(locator: GeoLocator): void {
    this.#client.geo = locator;
  }

  setUnsure(unsure: boolean): void {
    this.#lookup.unsure = unsure;
  }

  /** If a key cannot be loaded it throws, and the zone's queries with DO get SERVFAIL. */
  setSigning(zone: string, signing: SigningState): void {
    this.#signer ??= new ReplySigner(this.names, this.#lookup, this.#reply, this.counters, this.#options);
    this.lookahead.signer = this.#signer;
    this.counters.isSigning = true;
    this.#signer.setSigning(zone, signing);
  }

  /** It allocates only to make a signature: every other object on its way is made once and used again. */
  readonly answer: Respond = (packet, size, source, transport, reply, mayWait) => {
    const query = this.#query;
    if (!query.read(packet, size)) return 0;
    const isPoll = query.question?.name.isLocalTargets() === true;
    // The handshake has proved a TCP client's address.
    const verdict = transport === 'udp' ? this.limiter.admit(source, isPoll) : 'answer';
    if (verdict === 'drop') {
      this.counters.dropped++;
      return 0;
    }
    this.#reply.start(query, transport, reply);
    if (verdict === 'slip') {
      this.counters.slipped++;
      this.#reply.truncate();
      return this.#reply.finish(query, RCODE.NOERROR);
    }
    const rcode = this.#answer(query, source, isPoll, mayWait === true);
    if (rcode === LATER) return LATER;
    this.counters.replied(query.question?.type ?? 0, rcode);
    return this.#reply.finish(query, rcode);
  };

  /** As `answer`, with a reply that is the caller's to keep. */
  respond(packet: Buffer, source: string, transport: Transport): Buffer | undefined {
    const reply = Buffer.allocUnsafe(transport === 'udp' ? MAX_UDP_SIZE : MAX_TCP_SIZE);
    const size = this.answer(packet, packet.length, Uint8Array.from(ipBytes(source)), transport, reply);
    return size > 0 ? reply.subarray(0, size) : undefined;
  }

  #answer(
    { flags, question, edns, malformed }: Query,
    source: Uint8Array,
    isPoll: boolean,
    mayWait: boolean,
  ): Rcode | typeof LATER {
    if (edns && edns.version !== 0) return RCODE.BADVERS;
    if (flags & FLAG.OPCODE) return RCODE.NOTIMP;
    if (malformed || !question) return RCODE.FORMERR;
    const { name, type } = question;
    if (type === TYPE.AXFR || type === TYPE.IXFR) return RCODE.REFUSED;
    if (type === TYPE.MAILA || type === TYPE.MAILB) return RCODE.NOTIMP;
    if (type === TYPE.OPT || (type >= FIRST_META_TYPE && type < TYPE.ANY)) return RCODE.FORMERR;
    if (question.class !== CLASS.IN && question.class !== CLASS.ANY) return RCODE.REFUSED;
    const isKnown = isPoll ? this.phase !== 'syncing' && !this.frozen : this.phase === 'ready';
    if (!isKnown) return this.names.zoneOf(name) ? RCODE.SERVFAIL : RCODE.REFUSED;
    this.#client.setClient(source, edns?.subnet);
    const signer = this.#signer;
    if (!signer) return this.#lookup.answer(question);
    const rcode = signer.answer(question, edns);
    if (!signer.refused) return rcode;
    if (mayWait) return LATER;
    signer.countRefusal();
    return rcode;
  }
}
