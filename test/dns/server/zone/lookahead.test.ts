import { expect, it } from 'vitest';
import { authorityWith, fullName, serving, ZONE } from '../../support/authority.ts';
import { query } from '../../support/packets.ts';
import { DO, newKey, signingWith } from '../../support/signed.ts';

it('reaches the names that exist, among any number of other packets, and changes no reply', () => {
  const world = { hosts: { shop: serving('127.0.1.1', '127.0.1.2') } };
  const { authority, ask } = authorityWith(world);
  const { lookahead } = authority;
  function checksumOf(packets: Buffer[]): number {
    for (const packet of packets) lookahead.note(packet, packet.length);
    lookahead.fetch();
    return lookahead.checksum;
  }
  const others = [Buffer.alloc(0), Buffer.alloc(40, 0xff), ...Array(200).fill(query(fullName('missing')))];
  expect(checksumOf([query(fullName('ShOp')), ...others])).not.toBe(0);
  expect(checksumOf(others)).toBe(0);
  expect(ask('shop')).toEqual(authorityWith(world).ask('shop'));
});

it('leaves a signed reply the same, also when that is written over its query', () => {
  const { authority } = authorityWith({ hosts: { shop: serving('127.0.1.1') } });
  authority.setSigning(ZONE.name, signingWith([newKey()]));
  for (const name of ['ShOp', 'missing']) {
    const asked = query(fullName(name), 'A', DO);
    const first = authority.respond(asked, '127.0.0.1', 'udp');
    const slot = Buffer.alloc(1232, 0xff);
    authority.lookahead.note(slot, asked.copy(slot));
    authority.lookahead.fetch();
    expect(slot.subarray(0, authority.answer(slot, asked.length, Uint8Array.of(127, 0, 0, 1), 'udp', slot))).toEqual(
      first,
    );
  }
});
