// The binary tree at the start of a MaxMind-format file (https://maxmind.github.io/MaxMind-DB/). The library walks it
// too, but only on the way to decoding a whole record, which costs more than all the rest of a query.
import type { GeoDatabase } from './locator.ts';

type TreeShape = { readonly nodeCount: number; readonly recordSize: number; readonly ipVersion: number };

/** IPv4 addresses stand at `::/96` of an IPv6 tree. */
const IPV4_DEPTH = 96;

export function searchTree(bytes: Buffer, { nodeCount, recordSize, ipVersion }: TreeShape): GeoDatabase['find'] {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

  function child(node: number, bit: number): number {
    const at = node * (recordSize / 4);
    if (recordSize === 32) return view.getUint32(at + bit * 4);
    if (recordSize === 24) return view.getUint32(at + bit * 3) >>> 8;
    // With 28 bits, the middle byte holds the top four of each side.
    if (bit === 1) return view.getUint32(at + 3) & 0x0fff_ffff;
    const word = view.getUint32(at);
    return ((word & 0xf0) << 20) | (word >>> 8);
  }

  let ipv4Root = 0;
  for (let depth = 0; ipVersion === 6 && depth < IPV4_DEPTH && ipv4Root < nodeCount; depth++) {
    ipv4Root = child(ipv4Root, 0);
  }

  const found: { record: number | undefined; prefixLength: number } = { record: undefined, prefixLength: 0 };
  return (address) => {
    let node = address.length === 4 ? ipv4Root : ipVersion === 6 ? 0 : nodeCount;
    let depth = 0;
    for (; depth < address.length * 8 && node < nodeCount; depth++) {
      node = child(node, ((address[depth >> 3] ?? 0) >> (7 - (depth & 7))) & 1);
    }
    found.record = node > nodeCount ? node : undefined;
    found.prefixLength = depth;
    return found;
  };
}
