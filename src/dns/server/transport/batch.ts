// The memory that recvmmsg and sendmmsg work on. It is laid out once, so a query allocates nothing.
import { MAX_UDP_SIZE } from '../../wire/constants.ts';
import { type Linux, MMSGHDR_SIZE } from './linux.ts';

/** A batch shares the cost of its three calls into C. Measure a change with benchmark `dns-cpu`. */
export const BATCH_SIZE = 64;

/** Holds any datagram whole; pages that none has reached cost nothing. The extra keeps slots off one cache set. */
const PACKET_SIZE = 65_536 + 128;
/** Places in `struct mmsghdr`, in words of 32 bits. */
const HEADER = {
  words: MMSGHDR_SIZE / 4,
  name: 0,
  nameSize: 2,
  iov: 4,
  iovs: 6,
  control: 8,
  controlSize: 10,
  size: 14,
};
const IOVEC = { words: 4, base: 0, size: 2 };
/** A `sockaddr_in6`, and one control message with an `in6_pktinfo`. Those of IPv4 are smaller. */
const NAME_SIZE = 32;
const CONTROL_SIZE = 40;
/** Where the data of a control message begins. */
const PKTINFO = 16;
const SLOT_SIZE = 2 * (MMSGHDR_SIZE + 4 * IOVEC.words) + NAME_SIZE + CONTROL_SIZE + PACKET_SIZE;

/** Room for one received datagram, and then for its reply. The views are fixed, and the kernel fills them. */
class QuerySlot {
  readonly packet: Buffer;
  readonly source: Uint8Array;
  readonly header: Uint32Array;
  readonly iovec: Uint32Array;
  readonly #name: Buffer;
  readonly #control: Buffer;

  constructor(block: PinnedBlock, header: Uint32Array, ipv6: boolean) {
    this.header = header;
    this.#name = block.bytes(NAME_SIZE);
    this.#control = block.bytes(CONTROL_SIZE);
    this.source = new Uint8Array(this.#name.buffer, this.#name.byteOffset + (ipv6 ? 8 : 4), ipv6 ? 16 : 4);
    this.packet = block.bytes(PACKET_SIZE);
    this.iovec = block.attach(header);
    this.iovec[IOVEC.size] = PACKET_SIZE;
    block.point(this.iovec, IOVEC.base, this.packet);
    block.point(header, HEADER.name, this.#name);
    block.point(header, HEADER.control, this.#control);
    this.reset();
  }

  get size(): number {
    return this.header[HEADER.size] ?? 0;
  }

  get port(): number {
    return ((this.#name[2] ?? 0) << 8) | (this.#name[3] ?? 0);
  }

  /** Restores the lengths that the kernel overwrites. */
  reset(): void {
    this.header[HEADER.nameSize] = NAME_SIZE;
    this.header[HEADER.controlSize] = CONTROL_SIZE;
  }

  /** Routing picks the way back, which may not be the way in. Only a link-local address is tied to its interface. */
  forgetInterface(): void {
    const control = this.#control;
    const ipv6 = this.source.length === 16;
    if (ipv6 && control[PKTINFO] === 0xfe && ((control[PKTINFO + 1] ?? 0) & 0xc0) === 0x80) return;
    const index = ipv6 ? PKTINFO + 16 : PKTINFO;
    for (let at = index; at < index + 4; at++) control[at] = 0;
  }
}

class ReplySlot {
  /** Its own header and those after it, so that sending can resume here. */
  readonly headers: Uint32Array;
  readonly #iovec: Uint32Array;

  constructor(block: PinnedBlock, headers: Uint32Array) {
    this.headers = headers;
    this.#iovec = block.attach(headers);
  }

  /** Addresses the first `size` bytes in a query's slot to its sender, from the address that it asked. */
  address(size: number, query: QuerySlot): void {
    if (!(size > 0 && size <= MAX_UDP_SIZE)) throw new RangeError(`a UDP reply cannot have ${size} bytes`);
    this.#iovec[IOVEC.base] = query.iovec[IOVEC.base] ?? 0;
    this.#iovec[IOVEC.base + 1] = query.iovec[IOVEC.base + 1] ?? 0;
    this.#iovec[IOVEC.size] = size;
    // Each is a pointer of two words, and its length.
    for (let word = 0; word < 3; word++) {
      this.headers[HEADER.name + word] = query.header[HEADER.name + word] ?? 0;
      this.headers[HEADER.control + word] = query.header[HEADER.control + word] ?? 0;
    }
    query.forgetInterface();
  }
}

/** Everything is cut from one buffer, so any view keeps alive all that the headers point to. */
class PinnedBlock {
  readonly #memory = new ArrayBuffer(BATCH_SIZE * SLOT_SIZE);
  readonly #linux: Linux;
  #used = 0;

  constructor(linux: Linux) {
    this.#linux = linux;
  }

  bytes(size: number): Buffer {
    this.#used += size;
    return Buffer.from(this.#memory, this.#used - size, size);
  }

  words(count: number): Uint32Array {
    return new Uint32Array(this.#memory, this.bytes(4 * count).byteOffset, count);
  }

  point(from: Uint32Array, word: number, to: ArrayBufferView): void {
    new DataView(this.#memory, from.byteOffset, from.byteLength).setBigUint64(
      4 * word,
      this.#linux.addressOf(to),
      true,
    );
  }

  /** Gives a header its one `struct iovec`. */
  attach(header: Uint32Array): Uint32Array {
    const iovec = this.words(IOVEC.words);
    this.point(header, HEADER.iov, iovec);
    header[HEADER.iovs] = 1;
    return iovec;
  }
}

export class DatagramBatch {
  readonly queryHeaders: Uint32Array;
  readonly #queries: readonly QuerySlot[];
  readonly #replies: readonly ReplySlot[];

  constructor(linux: Linux, ipv6: boolean) {
    const block = new PinnedBlock(linux);
    const starts = Array.from({ length: BATCH_SIZE }, (_, slot) => slot * HEADER.words);
    const replyHeaders = block.words(BATCH_SIZE * HEADER.words);
    this.queryHeaders = block.words(BATCH_SIZE * HEADER.words);
    this.#replies = starts.map((start) => new ReplySlot(block, replyHeaders.subarray(start)));
    this.#queries = starts.map((start) => new QuerySlot(block, this.queryHeaders.subarray(start), ipv6));
  }

  /** The index is below `BATCH_SIZE`. */
  query(index: number): QuerySlot {
    return this.#queries[index] as QuerySlot;
  }

  reply(index: number): ReplySlot {
    return this.#replies[index] as ReplySlot;
  }
}
