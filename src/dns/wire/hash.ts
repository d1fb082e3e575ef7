/** MurmurHash3's finalizer: each bit of the input moves every bit of the result. Sticky answers rest on it. */
export function mix(input: number): number {
  let value = Math.imul(input ^ (input >>> 16), 0x85ebca6b);
  value = Math.imul(value ^ (value >>> 13), 0xc2b2ae35);
  return value ^ (value >>> 16);
}
