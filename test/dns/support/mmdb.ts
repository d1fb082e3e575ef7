// Writes small databases in MaxMind's format (https://maxmind.github.io/MaxMind-DB/), with networks of our choosing.
import ipaddr from 'ipaddr.js';

export type Value = string | number | Buffer | readonly Value[] | { readonly [key: string]: Value };
type Branch = { children: (Branch | Value | undefined)[]; index: number };

const KIND = { pointer: 1, string: 2, double: 3, uint16: 5, uint32: 6, map: 7, uint64: 9, array: 11 };

/** The networks must not overlap. A map that stands in several records is stored once, as in real databases. */
export function buildMmdb(
  networks: Readonly<Record<string, Value>>,
  ipVersion: 4 | 6 = 6,
  recordSize: 24 | 28 | 32 = 28,
): Buffer {
  const branches: Branch[] = [{ children: [], index: 0 }];
  const isBranch = new Set<unknown>(branches);
  for (const [network, record] of Object.entries(networks)) {
    const bits = bitsOf(network, ipVersion);
    let branch = branches[0];
    for (const bit of bits.slice(0, -1)) {
      if (!branch.children[bit]) {
        const child = { children: [], index: branches.length };
        branches.push(child);
        isBranch.add(child);
        branch.children[bit] = child;
      }
      branch = branch.children[bit] as Branch;
    }
    branch.children[bits.at(-1)] = record;
  }

  const data: number[] = [];
  const offsets = new Map<Value, number>();
  const tree = Buffer.alloc((branches.length * recordSize) / 4 + 16);
  for (const { children, index } of branches) {
    for (const side of [0, 1]) {
      const child = children[side];
      let target = branches.length;
      if (isBranch.has(child)) target = (child as Branch).index;
      else if (child !== undefined) {
        if (!offsets.has(child as Value)) encode(child as Value, data, offsets);
        target += 16 + offsets.get(child as Value);
      }
      // At 28 bits a byte between the two sides holds their top bits, which stay zero in a small database.
      const width = recordSize >> 3;
      tree.writeUIntBE(target, (index * recordSize) / 4 + side * (recordSize / 4 - width), width);
    }
  }

  const metadata: number[] = [];
  // libmaxminddb, which gdnsd reads with, insists on every field and on its width.
  const uint16 = (byte: number) => Buffer.from([(KIND.uint16 << 5) | 1, byte]);
  const format = {
    binary_format_major_version: uint16(2),
    binary_format_minor_version: uint16(0),
    build_epoch: Buffer.from([1, KIND.uint64 - 7, 1]),
    record_size: uint16(recordSize),
    ip_version: uint16(ipVersion),
    languages: ['en'],
    description: { en: 'Test' },
  };
  encode({ ...format, database_type: 'Test', node_count: branches.length }, metadata, new Map());
  return Buffer.concat([
    tree,
    Buffer.from(data),
    Buffer.from('\xab\xcd\xefMaxMind.com', 'latin1'),
    Buffer.from(metadata),
  ]);
}

function bitsOf(network: string, ipVersion: 4 | 6): number[] {
  const [address, length] = ipaddr.parseCIDR(network);
  const bits = address.toByteArray().flatMap((byte) => [7, 6, 5, 4, 3, 2, 1, 0].map((shift) => (byte >> shift) & 1));
  const padding = address.kind() === 'ipv4' && ipVersion === 6 ? 96 : 0;
  return [...new Array(padding).fill(0), ...bits.slice(0, length)];
}

/** Strings, maps and lists have fewer than 29 elements, so that their size fits the control byte. A Buffer is copied. */
function encode(value: Value, out: number[], offsets: Map<Value, number>): void {
  const uint32 = (number: number) => [24, 16, 8, 0].map((shift) => (number >>> shift) & 0xff);
  if (Buffer.isBuffer(value)) out.push(...value);
  else if (typeof value === 'number' && value !== value >>> 0) {
    out.push((KIND.double << 5) | 8, ...Buffer.from(Float64Array.of(value).buffer).reverse());
  } else if (typeof value === 'number') out.push((KIND.uint32 << 5) | 4, ...uint32(value));
  else if (typeof value === 'string') out.push((KIND.string << 5) | value.length, ...Buffer.from(value));
  else if (offsets.has(value)) out.push((KIND.pointer << 5) | 0x18, ...uint32(offsets.get(value)));
  else {
    offsets.set(value, out.length);
    if (Array.isArray(value)) out.push(value.length, KIND.array - 7);
    else out.push((KIND.map << 5) | Object.keys(value).length);
    for (const part of Array.isArray(value) ? value : Object.entries(value).flat()) encode(part, out, offsets);
  }
}
