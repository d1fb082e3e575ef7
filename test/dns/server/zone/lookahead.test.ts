import { expect, it } from 'vitest';
import { authorityWith, fullName, serving } from '../../support/authority.ts';
import { query } from '../../support/packets.ts';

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
