import { expect, it } from 'vitest';
import { MAX_ANSWER_HOSTS } from '../../../src/http/metrics/answer-series.ts';
import { createWorld } from './world.ts';

const ZONE = 'cloud.example.com';
const ROUND_ROBIN = { strategy: 'roundRobin' };
const answersIn = (scraped: object) => Object.entries(scraped).filter(([name]) => name.includes('host_answers'));

it('counts as down a host that is answered only from a silent peer', async () => {
  const { deploy, peerHosts, scrape } = createWorld();
  peerHosts.set(`app.${ZONE}`, { heard: 'expired' });
  deploy('app', { strategy: 'failover', 'primary-geotag': 'eu' }, { ready: false });
  expect(await scrape()).toMatchObject({
    'gslb_lite_hosts{reason="Failover"}': 1,
    [`gslb_lite_host_all_down{host="app.${ZONE}"}`]: 1,
    gslb_lite_hosts_down: 1,
    gslb_lite_hosts_failed_over: 0,
  });
});

it('has no series for answers by host until asked', async () => {
  const { deploy, scrape } = createWorld();
  deploy('app', ROUND_ROBIN);
  expect(answersIn(await scrape())).toEqual([]);
});

it('has them for the named hosts, from 0 for a member that has had no answer', async () => {
  const { deploy, peerHosts, scrape } = createWorld({}, { METRICS_ANSWER_HOSTS: `App.${ZONE}., *.team.${ZONE}` });
  peerHosts.set(`app.${ZONE}`, {});
  deploy('app', ROUND_ROBIN, { hosts: [`app.${ZONE}`, `other-app.${ZONE}`, `*.team.${ZONE}`] });
  expect(answersIn(await scrape())).toEqual([
    ['gslb_lite_host_answers_left_out', 0],
    [`gslb_lite_host_answers_total{host="*.team.${ZONE}",geotag="eu"}`, 8],
    [`gslb_lite_host_answers_total{host="app.${ZONE}",geotag="eu"}`, 8],
    [`gslb_lite_host_answers_total{host="app.${ZONE}",geotag="us"}`, 0],
  ]);
});

it('stops at the limit, and says how many hosts it left out', async () => {
  const { deploy, scrape } = createWorld({}, { METRICS_ANSWER_HOSTS: ZONE });
  for (const name of ['a', 'b', 'c', 'd'])
    deploy(name, ROUND_ROBIN, { hosts: Array.from({ length: 251 }, (_, index) => `${name}${index}.${ZONE}`) });
  const [leftOut, ...series] = answersIn(await scrape());
  expect([leftOut[1], series.length]).toEqual([4, MAX_ANSWER_HOSTS]);
});
