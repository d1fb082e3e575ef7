import { expect, it } from 'vitest';
import { NameBuffer } from '../../../src/dns/wire/name-buffer.ts';
import { wireName } from '../support/packets.ts';

it('lowers A to Z and no other byte, wherever it stands, and hashes the name as if it were stored', () => {
  const [asked, stored] = [new NameBuffer(), new NameBuffer()];
  for (let byte = 0; byte < 256; byte++) {
    const label = String.fromCharCode(byte).repeat(9);
    const packet = wireName([label, 'Com']);
    const lowered = wireName([label.replace(/[A-Z]/g, (letter) => letter.toLowerCase()), 'com']).toString('latin1');
    asked.read(packet, 0, packet.length);
    expect([asked.slice(), asked.hashOf(0)]).toEqual([lowered, stored.load(lowered).hashOf(0)]);
  }
});
