import { expect, it } from 'vitest';
import { createWorld } from './world.ts';

const drain = (subject, more = {}) => ({ kind: 'drain', subject, cluster: 'us', origin: 'eu', version: 1, ...more });

it('gives the age of the oldest drain, with or without a time, and what a peer lacks', async () => {
  const { orders, clock, scrape } = createWorld();
  const given = [
    drain('namespace/a', { at: clock.now() - 5000 }),
    drain('namespace/b', { at: clock.now() - 9000 }),
    drain('all', { cluster: 'cdn' }),
  ];
  orders.setStored({ given });
  orders.setPeer('us', { lines: new Map([...orders.lines()].slice(1)), faults: [] });
  await scrape();
  await clock.advance(60_000);
  expect(await scrape()).toMatchObject({
    'gslb_lite_orders{kind="drain"}': 3,
    'gslb_lite_drain_age_seconds{geotag="us"}': 69,
    'gslb_lite_drain_age_seconds{geotag="_other"}': 60,
    'gslb_lite_peer_orders_lacking{peer="us"}': 1,
  });
  orders.setStored({ given: given.map((order) => ({ ...order, version: 2, withdrawn: true })) });
  expect(Object.keys(await scrape()).filter((name) => name.includes('drain_age'))).toEqual([]);
});

it('counts a host that is on its last member, but not one that only ever had one', async () => {
  const { deploy, peerHosts, scrape } = createWorld();
  const failover = { strategy: 'failover', 'primary-geotag': 'eu' };
  deploy('alone', failover);
  for (const name of ['both', 'moved']) peerHosts.set(`${name}.cloud.example.com`, {});
  deploy('both', failover);
  expect(await scrape()).toMatchObject({ gslb_lite_hosts_on_last_member: 0, gslb_lite_hosts_failed_over: 0 });
  deploy('moved', failover, { ready: false });
  deploy('down', failover, { ready: false });
  expect(await scrape()).toMatchObject({ gslb_lite_hosts_on_last_member: 1, gslb_lite_hosts_failed_over: 1 });
});
