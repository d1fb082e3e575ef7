/** Bytes held in a string, one to a character. It is a tenth the size of a Buffer, and can be the key of a Map. */
export type Bytes = string;

/**
 * A name as it stands in a packet, uncompressed and in lower case: each label after its length, then a zero.
 * A label that holds a dot is therefore never mistaken for two.
 */
export type WireName = Bytes;

export const WILDCARD_LABEL: Bytes = '\x01*';

/** For a valid name. */
export function toWireName(name: string): WireName {
  return [...name.split('.').map((label) => String.fromCharCode(label.length) + label), '\0'].join('');
}

/** Where the label after the one at `offset` starts. */
export function nextLabel(name: WireName, offset: number): number {
  return offset + name.charCodeAt(offset) + 1;
}

/** Whether `name` equals or lies under `other`, label by label. Only what follows `from` in `other` counts. */
export function endsWithName(name: WireName, other: WireName, from = 0): boolean {
  const start = name.length - other.length + from;
  let offset = 0;
  while (offset < start) offset = nextLabel(name, offset);
  if (offset !== start) return false;
  for (let at = from; at < other.length; at++) if (name.charCodeAt(offset++) !== other.charCodeAt(at)) return false;
  return true;
}
