// ipaddr.js takes microseconds to parse an address, which is too long to spend on every packet.
import type { Bytes } from './names.ts';

const DOT = 0x2e;
const COLON = 0x3a;
const PERCENT = 0x25;
const ZERO = 0x30;
const NINE = 0x39;

/** The 4 or 16 bytes of an address that is known to be valid, such as one that a socket reports. */
export function ipBytes(text: string): number[] {
  return text.includes(':') ? ipv6Bytes(text) : ipv4Bytes(text, 0);
}

export function packIp(text: string): Bytes {
  return String.fromCharCode(...ipBytes(text));
}

function ipv4Bytes(text: string, start: number): number[] {
  const bytes = [0, 0, 0, 0];
  let index = 0;
  for (let at = start; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === DOT) index++;
    else bytes[index] = (bytes[index] ?? 0) * 10 + code - ZERO;
  }
  return bytes;
}

function ipv6Bytes(text: string): number[] {
  const bytes: number[] = [];
  let gap = 0;
  let group = 0;
  let groupStart = 0;
  for (let at = 0; at <= text.length; at++) {
    const code = at < text.length ? text.charCodeAt(at) : PERCENT;
    if (code === DOT) {
      bytes.push(...ipv4Bytes(text, groupStart));
      break;
    }
    if (code !== COLON && code !== PERCENT) {
      group = group * 16 + (code <= NINE ? code - ZERO : (code & 0x0f) + 9);
      continue;
    }
    if (at > groupStart) bytes.push(group >> 8, group & 0xff);
    else gap = bytes.length;
    if (code === PERCENT) break;
    group = 0;
    groupStart = at + 1;
  }
  if (bytes.length < 16) bytes.splice(gap, 0, ...new Array<number>(16 - bytes.length).fill(0));
  return bytes;
}
