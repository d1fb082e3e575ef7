// With many hosts, a name's cost is its chain of cache misses. A processor follows several chains at once if they stand
// close together in the code, so a batch's names are all touched before the first is answered (benchmark `dns-names`).
import { HEADER_SIZE } from '../../wire/constants.ts';
import { NameBuffer } from '../../wire/name-buffer.ts';
import type { NameNode, NameTable } from './table.ts';

/** Names past these are not fetched. */
const MAX_NAMES = 64;

/** Only warms the cache: no reply depends on it. */
export class Lookahead {
  /** Of what was read, so that the compiler keeps the reads. */
  checksum = 0;
  /** Once a zone is signed. */
  signer: { touch(nameHash: number): number } | undefined;
  readonly #table: NameTable;
  readonly #name = new NameBuffer();
  readonly #hashes = new Int32Array(MAX_NAMES);
  readonly #nodes = new Array<NameNode | undefined>(MAX_NAMES).fill(undefined);
  #count = 0;

  constructor(table: NameTable) {
    this.#table = table;
  }

  /** Takes any packet that is about to be answered. */
  note(packet: Buffer, size: number): void {
    if (this.#count < MAX_NAMES && this.#name.read(packet, HEADER_SIZE, size))
      this.#hashes[this.#count++] = this.#name.hashOf(0);
  }

  /** Touches what the noted packets will need, and forgets them. */
  fetch(): void {
    const nodes = this.#nodes;
    const count = this.#count;
    const { tallies } = this.#table;
    const { signer } = this;
    let sum = 0;
    if (signer) for (let index = 0; index < count; index++) sum ^= signer.touch(this.#hashes[index] ?? 0);
    for (let index = 0; index < count; index++) nodes[index] = this.#table.likelyNode(this.#hashes[index] ?? 0);
    for (let index = 0; index < count; index++) {
      const node = nodes[index];
      if (node) sum ^= node.labels.length ^ node.ipv4Turn ^ (node.answer?.unknown ? 1 : 0);
    }
    for (let index = 0; index < count; index++) {
      const node = nodes[index];
      const answer = node?.answer;
      if (node && tallies) sum ^= tallies.touch(node);
      if (answer) sum ^= (answer.ipv4?.data.length ?? 0) ^ (answer.steering?.places?.each.length ?? 0);
      nodes[index] = undefined;
    }
    this.checksum = sum;
    this.#count = 0;
  }
}
