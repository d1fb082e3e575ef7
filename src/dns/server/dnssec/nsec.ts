// RFC 9824: the NSEC record that is made up for one name, and covers no other.
import { TYPE } from '../../wire/constants.ts';
import { MAX_LABEL_SIZE, MAX_NAME_SIZE } from '../../wire/name-buffer.ts';
import { STATIC_TYPES } from '../zone/records.ts';
import { spellName } from './canonical.ts';

const NXNAME = 128;
const ascending = (...types: number[]) => [TYPE.RRSIG, TYPE.NSEC, ...types].sort((a, b) => a - b);
const SERVED = STATIC_TYPES.filter((type) => type !== 'CNAME').map((type) => TYPE[type]);

/**
 * The types that an NSEC claims. A resolver may deny any other from its cache (RFC 8198), so a name that exists claims
 * all that it could come to have.
 */
export const CLAIMS = {
  missing: ascending(NXNAME),
  alias: ascending(TYPE.CNAME),
  name: ascending(...SERVED),
  apex: ascending(...SERVED, TYPE.NS, TYPE.SOA, TYPE.DNSKEY, TYPE.CDS, TYPE.CDNSKEY),
} as const;

const BEFORE_CAPITALS = 0x40;
const AFTER_CAPITALS = 0x5b;

/** The data of one NSEC at a time, from `start` to `end` in `bytes`. */
export class NsecData {
  readonly bytes = new Uint8Array(2 * MAX_NAME_SIZE);
  start = 0;
  end = 0;

  /** Takes the owner from a reply of ours, and writes the name that follows it. True if the owner is the apex. */
  setOwner(reply: Uint8Array, ownerAt: number, apexSize: number): boolean {
    const { bytes } = this;
    this.end = spellName(reply, ownerAt, bytes, 2);
    const size = this.end - 2;
    bytes[0] = 1;
    bytes[1] = 0;
    this.start = size + 2 <= MAX_NAME_SIZE ? 0 : this.#nextBeside(apexSize);
    return size === apexSize;
  }

  /** RFC 4034 section 4.1.2. Call it once, after `setOwner`. */
  claim(types: readonly number[], except: number): void {
    const { bytes } = this;
    let block = -1;
    let end = this.end;
    for (let index = 0; index < types.length; index++) {
      const type = types[index] ?? 0;
      if (type === except) continue;
      if (block < 0 || bytes[block] !== type >> 8) {
        block = end;
        bytes[block] = type >> 8;
        end += 2;
      }
      const at = block + 2 + ((type & 0xff) >> 3);
      while (end <= at) bytes[end++] = 0;
      bytes[at] = (bytes[at] ?? 0) | (0x80 >> (type & 7));
      bytes[block + 1] = end - block - 2;
    }
    this.end = end;
  }

  /** RFC 4471 section 3.1.2, for a name with no room beneath it. The zone's last name is followed by its apex. */
  #nextBeside(apexSize: number): number {
    const { bytes, end } = this;
    let start = 2;
    while (end - start > apexSize) {
      const length = bytes[start] ?? 0;
      const parent = start + 1 + length;
      if (length < MAX_LABEL_SIZE && end - start < MAX_NAME_SIZE) {
        bytes.copyWithin(start, start + 1, parent);
        bytes[start - 1] = length + 1;
        bytes[parent - 1] = 0;
        return start - 1;
      }
      let kept = length;
      while (kept > 0 && bytes[start + kept] === 0xff) kept--;
      if (kept > 0) {
        const last = bytes[start + kept] ?? 0;
        bytes[start + kept] = last === BEFORE_CAPITALS ? AFTER_CAPITALS : last + 1;
        bytes.copyWithin(parent - kept, start + 1, start + 1 + kept);
        bytes[parent - kept - 1] = kept;
        return parent - kept - 1;
      }
      start = parent;
    }
    return start;
  }
}
