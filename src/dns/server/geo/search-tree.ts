// The binary tree at the start of a MaxMind-format file (https://maxmind.github.io/MaxMind-DB/). The library walks it
// too, but only on the way to decoding a whole record, which costs more than all the rest of a query.
import type { GeoDatabase } from './locator.ts';

type TreeShape = { readonly nodeCount: number; readonly recordSize: number; readonly ipVersion: number };

/** IPv4 addresses stand at `::/96` of an IPv6 tree. */
const IPV4_DEPTH = 96;
/** Where a walk stands after this many bits of an IPv4 address is remembered (benchmark `dns-cpu`, geoip). */
const SHORTCUT_BITS = 16;

export function searchTree(bytes: Buffer, { nodeCount, recordSize, ipVersion }: TreeShape): GeoDatabase['find'] {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const nodeSize = recordSize >> 2;

  function child(node: number, bit: number): number {
    const at = node * nodeSize;
    if (recordSize === 32) return view.getUint32(at + bit * 4);
    if (recordSize === 24) return view.getUint32(at + bit * 3) >>> 8;
    // With 28 bits, the middle byte holds the top four of each side. A branch on the bit could not be predicted.
    const top = (view.getUint8(at + 3) >> (4 - bit * 4)) & 0x0f;
    return (top << 24) | (view.getUint16(at + bit * 4) << 8) | view.getUint8(at + bit * 4 + 2);
  }

  let ipv4Root = 0;
  for (let depth = 0; ipVersion === 6 && depth < IPV4_DEPTH && ipv4Root < nodeCount; depth++) {
    ipv4Root = child(ipv4Root, 0);
  }

  const found: { record: number | undefined; prefixLength: number } = { record: undefined, prefixLength: 0 };

  /** Gives the node that it ends at, and leaves its depth in `found`. */
  function walk(address: Uint8Array, start: number, startDepth: number, endDepth: number): number {
    let node = start;
    let depth = startDepth;
    for (; depth < endDepth && node < nodeCount; depth++) {
      node = child(node, ((address[depth >> 3] ?? 0) >> (7 - (depth & 7))) & 1);
    }
    found.prefixLength = depth;
    return node;
  }

  /** A node and its depth for each prefix. The depth is 0 until the prefix is first walked. */
  const shortcuts = new Uint32Array(2 << SHORTCUT_BITS);

  function walkIpv4(address: Uint8Array): number {
    const at = 2 * (((address[0] ?? 0) << 8) | (address[1] ?? 0));
    if (shortcuts[at + 1] === 0) {
      shortcuts[at] = walk(address, ipv4Root, 0, SHORTCUT_BITS);
      shortcuts[at + 1] = found.prefixLength;
    }
    return walk(address, shortcuts[at] ?? 0, shortcuts[at + 1] ?? 0, 32);
  }

  return (address) => {
    const node = address.length === 4 ? walkIpv4(address) : walk(address, ipVersion === 6 ? 0 : nodeCount, 0, 128);
    found.record = node > nodeCount ? node : undefined;
    return found;
  };
}
