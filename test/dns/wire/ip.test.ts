import fc from 'fast-check';
import ipaddr from 'ipaddr.js';
import { expect, it } from 'vitest';
import { ipBytes } from '../../../src/dns/wire/ip.ts';

it('reads any address as ipaddr.js does', () => {
  const sparseByte = fc.oneof(fc.constant(0), fc.constant(0), fc.nat(255));
  const bytes = fc.oneof(...[4, 16].map((length) => fc.array(sparseByte, { minLength: length, maxLength: length })));
  const property = fc.property(bytes, (address) => {
    expect(ipBytes(ipaddr.fromByteArray(address).toString())).toEqual(address);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

it.each(['::', '::1', '1::', 'FE80::A%eth0', '::ffff:127.1.2.3', '64:ff9b:0:0:0:0:127.1.2.3'])('reads %s', (text) => {
  expect(ipBytes(text)).toEqual(ipaddr.parse(text).toByteArray());
});
