import { expect, it } from 'vitest';
import { ipBytes } from '../../../src/dns/wire/ip.ts';
import { authorityWith, serving } from '../support/authority.ts';
import { header, query } from '../support/packets.ts';

function limited(options = {}) {
  const clock = { now: 0 };
  const content = { hosts: { app: serving('127.0.1.1'), 'localtargets-app': serving('127.0.1.1') } };
  const served = authorityWith(content, { rateLimit: 10, now: () => clock.now, ...options });
  function burst(count: number, source: string, { name = 'app', tcp = false } = {}) {
    const outcome = { answered: 0, slipped: 0, dropped: 0 };
    for (let sent = 0; sent < count; sent++) {
      const reply = served.ask(name, 'A', { source, tcp });
      outcome[reply ? (reply.flags.includes('tc') ? 'slipped' : 'answered') : 'dropped']++;
    }
    return outcome;
  }
  return { ...served, clock, burst };
}

it('answers up to the limit, then sends every other query to TCP and drops the rest', () => {
  const { burst, authority } = limited();
  expect(burst(50, '198.51.100.1')).toEqual({ answered: 10, slipped: 20, dropped: 20 });
  expect(authority.counters.snapshot().rateLimited).toEqual({ slipped: 20, dropped: 20 });
});

it('slips a reply that is no larger than the query, and keeps its OPT', () => {
  const { burst, send } = limited();
  burst(10, '198.51.100.1');
  const packet = query('app.cloud.example.com', 'A', { edns: {} });
  expect(send(packet, '198.51.100.1')).toMatchObject({ size: packet.length, answers: [], edns: { type: 'OPT' } });
});

it('gives the budget back as time passes, up to one second’s worth', () => {
  const { burst, clock } = limited();
  burst(1000, '198.51.100.1');
  clock.now += 300;
  expect(burst(50, '198.51.100.1').answered).toBe(3);
  clock.now += 60_000;
  expect(burst(50, '198.51.100.1').answered).toBe(10);
});

it.each([
  ['198.51.100.1', '198.51.100.200', 0],
  ['198.51.100.1', '198.51.101.1', 10],
  ['2001:db8:0:100::1', '2001:db8:0:1ff::2', 0],
  ['2001:db8:0:100::1', '2001:db8:0:200::1', 10],
])('after a flood from %s, %s gets %i answers', (flooder, other, answered) => {
  const { burst } = limited();
  burst(20, flooder);
  expect(burst(20, other).answered).toBe(answered);
});

it.each([
  ['127.9.9.9', 50],
  ['::1', 50],
  ['10.16.0.0', 50],
  ['10.31.255.255', 50],
  ['10.32.0.0', 10],
  ['192.0.2.7', 50],
  ['192.0.2.8', 10],
  ['2001:db8:1::5', 50],
  ['2001:db9::5', 10],
])('with exempt networks, %s gets %i of 50', (source, answered) => {
  const { burst } = limited({ rateLimitExempt: ['10.16.0.0/12', '192.0.2.7', '2001:db8::/32'] });
  expect(burst(50, source).answered).toBe(answered);
});

it('does not limit TCP, or anything when the limit is 0', () => {
  expect(limited().burst(50, '198.51.100.1', { tcp: true }).answered).toBe(50);
  expect(limited({ rateLimit: 0 }).burst(50, '198.51.100.1').answered).toBe(50);
});

it('answers every poll of a known peer, even while its address is forged for a flood', () => {
  const { burst, authority } = limited();
  authority.limiter.setPeerAddresses(['198.51.100.1']);
  expect(burst(50, '198.51.100.1').answered).toBe(10);
  expect(burst(50, '198.51.100.1', { name: 'localtargets-app' }).answered).toBe(50);
});

it('never drops a poll from an address that it does not know', () => {
  const outcome = limited().burst(50, '198.51.100.1', { name: 'localtargets-app' });
  expect(outcome).toEqual({ answered: 10, slipped: 40, dropped: 0 });
});

it('counts errors against the limit too', () => {
  const { burst, send } = limited();
  for (let sent = 0; sent < 10; sent++) send(header([1]), '198.51.100.1');
  expect(burst(10, '198.51.100.1').answered).toBe(0);
});

it('does not forget a flooded prefix when 200,000 others come, and answers nearly all of those', () => {
  const { burst, authority } = limited();
  burst(10, '198.51.100.1');
  let answered = 0;
  for (let prefix = 0; prefix < 200_000; prefix++) {
    const source = `${1 + (prefix >> 16)}.${(prefix >> 8) & 0xff}.${prefix & 0xff}.1`;
    if (authority.limiter.admit(Uint8Array.from(ipBytes(source)), false) === 'answer') answered++;
  }
  expect(answered).toBeGreaterThan(199_500);
  expect(burst(10, '198.51.100.1').answered).toBe(0);
});

it('keeps its accounts while its 32-bit ticks wrap', () => {
  const { burst, clock } = limited();
  for (const tick of [2 ** 31 - 5, 2 ** 31 + 20, 2 ** 32 - 5, 2 ** 33 - 1000]) {
    clock.now = tick * 100;
    expect(burst(30, '198.51.100.1').answered).toBe(10);
  }
});
