import { describe, expect, it } from 'vitest';
import { k8gbAnnotations } from '../../local-playground/lab/objects.ts';
import { plainAnswer } from '../../src/core/health/plain-answer.ts';
import { parseAnnotations } from '../../src/core/policy/parse.ts';
import { steerClient } from '../../src/dns/server/steering/explain.ts';
import { addressesOf, clustersOf } from '../../src/model/decision.ts';
import { decide, ruleOf } from '../../src/strategies/decide.ts';
import { Random } from '../simulation/random.ts';

const TAGS = ['dc', 'de', 'eu', 'us'];
const STATES = {
  up: { eligible: true, reason: 'Healthy', heard: 'link' },
  down: { eligible: false, reason: 'BackendUnhealthy', heard: 'link' },
  drained: { eligible: false, reason: 'Drained', heard: 'link' },
  expired: { eligible: true, reason: 'Healthy', heard: 'expired' },
  pending: { eligible: false, reason: 'NotHeard', heard: 'pending' },
};

/** `states` are those of the external dc, and of de, eu and us. `-` is no member, `up6` has only IPv6, and `up:3` has 3 ready. */
function decided(annotations, states) {
  const members = states.split(' ').flatMap((word, index) => {
    if (word === '-') return [];
    const [, state, six, ready] = /^([a-z]+)(6)?(?::(\d+))?$/.exec(word);
    const { heard, ...standing } = STATES[state];
    const addresses = [six ? `2001:db8::${index + 1}` : `127.0.${index}.1`];
    return {
      tag: TAGS[index],
      heard: index === 0 && heard === 'link' ? 'external' : heard,
      standing: { ...standing, addresses, ...(ready && { ready: Number(ready) }) },
    };
  });
  const all = { strategy: 'roundRobin', external: 'dc=127.0.0.1', ...annotations };
  const { policy } = parseAnnotations(k8gbAnnotations(all), []).config;
  const decision = decide(policy, members);
  return { ...decision, rule: ruleOf(policy, members, decision) };
}

function summary(annotations, states) {
  const { reason, answer } = decided(annotations, states);
  const members = clustersOf(answer).map(({ tag, weight = 1 }) => (weight === 1 ? tag : `${tag}:${weight}`));
  const last = answer.lastKnown?.map(({ tag }) => `last:${tag}`) ?? [];
  return [reason, answer.type, ...members, ...last, ...(answer.fallback ? ['fallback'] : [])].join(' ');
}

const failover = (tiers, more?) => ({ strategy: 'failover', 'primary-geotag': tiers, ...more });
const table = (name, rows) =>
  describe(name, () =>
    it.each(rows)('%j with %s: %s', (annotations, states, expected) => {
      expect(summary(annotations, states)).toBe(expected);
    }),
  );

table('tiers', [
  [failover('eu+de,us'), 'up up up up', 'Primary clusters de eu'],
  [failover('eu+de,us'), 'up up down up', 'Primary clusters de'],
  [failover('eu+de,us'), 'up down down up', 'Failover clusters us'],
  [failover('eu+de,us'), 'up down up6 up', 'Primary clusters eu'],
  [failover('eu+de,us'), 'up pending up up', 'Primary clusters eu'],
  [failover('eu+de,us'), 'up pending down up', 'AwaitingPeers unknown'],
  [failover('eu+de', { weights: 'eu:3,de:2,us:9' }), 'up up up up', 'Primary weighted de:2 eu:3'],
  [failover('eu+de', { weights: 'eu:3,us:9' }), 'up up down up', 'Primary clusters de'],
  [failover('eu+de', { weights: 'eu:3' }), 'up up pending up', 'AwaitingPeers unknown'],
]);

table('externals', [
  [failover('eu'), 'up down down up', 'Failover clusters us'],
  [failover('eu'), 'pending down down up', 'Failover clusters us'],
  [failover('eu'), 'up down down down', 'Failover clusters dc'],
  [failover('dc'), 'pending up up up', 'AwaitingPeers unknown'],
  [{ weights: 'dc:10,eu:90' }, 'up up up up', 'Weighted weighted dc:10 eu:90'],
]);

const BY = { 'weight-by': 'ready-endpoints' };
table('the share', [
  [BY, 'up up:10 up:30 down:1000', 'Weighted weighted dc:20 de:10 eu:30'],
  [{ ...BY, weights: 'de:2,eu:1' }, 'up up:10 up:30 up:5', 'Weighted weighted de:20 eu:30'],
  [BY, '- up:0 up:30 -', 'Weighted weighted de eu:30'],
  [BY, '- up up -', 'Weighted weighted de eu'],
  [{ 'weight-mode': 'sticky' }, '- up up down', 'Weighted steered de eu'],
  [{ 'weight-mode': 'sticky' }, '- up up pending', 'AwaitingPeers unknown'],
  [{ 'weight-mode': 'sticky', weights: 'us:1' }, '- up up down', 'Standby clusters de eu'],
  [{ strategy: 'geoip', weights: 'eu:3' }, '- up up down', 'GeoIp steered de:0 eu:3'],
  [{ strategy: 'nearest' }, 'up pending up down', 'Nearest steered dc eu'],
]);

const map = (text, more?) => failover('us', { 'geo-map': text, ...more });
table('a geo-map', [
  [map('country:DE=de,eu'), 'up up up up', 'Primary steered de us'],
  [map('country:DE=de,eu'), 'up down up up', 'Failover steered eu us'],
  [map('country:DE=de; *=eu'), 'up up up up', 'Primary steered de eu'],
  [map('country:DE=de; *=eu'), 'up down up up', 'Failover steered eu us'],
  [{ 'geo-map': '*=de,eu,us' }, '- up up up6', 'RoundRobin steered de us'],
  [map('*=de,eu,us'), '- up up up6', 'Primary steered de'],
  [map('country:DE=de,eu'), 'up pending up up', 'AwaitingPeers unknown'],
  [map('country:DE=de,eu'), 'up up pending up', 'Primary steered de us'],
  [map('country:DE=de'), 'down down down down', 'AllDown empty'],
]);

const STOP = 'country:DE=de,eu,stop';
const [ALL, FALLBACK] = [{ 'when-all-down': 'all' }, { fallback: '127.0.9.1' }];
table('a rule that ends in stop', [
  [map(STOP), 'up up down up', 'Primary steered de us'],
  [map(STOP), 'up down down up', 'Failover steered us last:de last:eu'],
  [map(STOP), 'up drained down up', 'Failover steered us last:eu'],
  [map(STOP), 'up drained drained up', 'Failover steered us last:de last:eu'],
  [map(STOP), 'up down pending up', 'AwaitingPeers unknown'],
  [map(STOP, FALLBACK), 'up down down up', 'Failover steered us fallback'],
  [map(STOP), 'down down down down', 'AllDown steered last:de last:eu'],
  [map(STOP), 'down - - down', 'AllDown steered'],
  [map(STOP, ALL), 'down drained drained down', 'AllDownLastKnown steered dc us last:de last:eu'],
  [map(STOP, FALLBACK), 'down down down down', 'AllDownFallback addresses'],
  [map('*=de,stop'), 'up down up up', 'AllDownLastKnown steered last:de'],
  [map('*=de,stop', ALL), 'up down up up', 'AllDownLastKnown steered de'],
  [map('*=de,stop', FALLBACK), 'up down up up', 'AllDownFallback addresses'],
  [map('*=de,stop', FALLBACK), 'up expired up up', 'Primary steered de'],
]);

it('answers a drained member only for the stop rule that has no other', () => {
  const { answer } = decided(map('127.1.0.1=de,stop; *=de,eu,stop; 127.3.0.1=us'), 'up drained down up');
  const gets = (client) => steerClient({ host: 'app.example.com', answer, client }).members.map(({ tag }) => tag);
  expect(['127.1.0.1', '127.2.0.1'].map(gets)).toEqual([['de'], ['eu']]);
  expect(plainAnswer(answer)).toEqual({ type: 'addresses', addresses: ['127.0.2.1'] });
});

it('leaves the rules, the open tiers and the mode to the responder', () => {
  const { answer } = decided(map('10.0.0.0/8=de+eu', { 'weight-mode': 'sticky' }), 'up up down up');
  expect(answer).toMatchObject({
    rules: [{ clients: ['10.0.0.0/8'], tiers: [['de', 'eu']] }],
    ranking: { by: 'tiers', tiers: [['us'], ['de']] },
    oneSite: true,
    mode: 'sticky',
  });
  expect(addressesOf(answer)).toEqual(['127.0.1.1', '127.0.3.1']);
});

it.each([
  [failover('eu+de,us'), 'up up up up', 'de, eu are first in the failover order, and are eligible.'],
  [failover('eu+de,us'), 'up down down up', 'de, eu are not eligible, and us is next in the failover order.'],
  [{ strategy: 'nearest' }, 'up up up up', 'the nearest eligible member'],
  [
    { ...BY, 'weight-mode': 'sticky' },
    'up up up up',
    'keeps to one member of the tier, chosen by weight times ready endpoints.',
  ],
  [map(STOP), 'up up up up', 'has an eligible member. With no rule: us is first in the failover order'],
  [map(STOP, FALLBACK), 'up down down up', 'so its clients get the fallback.'],
  [map(STOP), 'down down down down', 'any other client gets SERVFAIL.'],
  [map('*=de,stop'), 'up down up up', 'No member that the geo-map allows is eligible, so the last known'],
])('explains %j with %s', (annotations, states, words) => expect(decided(annotations, states).rule).toContain(words));

it('gives each client of a random map its first tier, a stop rule no other member, and holds no member in vain', () => {
  const clients = ['127.1.0.1', '127.2.0.1', '127.3.0.1', '127.4.0.1'];
  const outcomes = new Set();
  for (let seed = 1; seed <= 1500; seed++) {
    const random = new Random(seed);
    const tiers = () =>
      random
        .shuffled(TAGS)
        .slice(random.between(1, 3))
        .reduce((text, tag) => text + random.pick('+,') + tag);
    const rules = clients.slice(1).map(() => ({ tiers: tiers(), stop: random.chance(0.4) }));
    const [order, whenAllDown] = [tiers(), random.pick([{}, ALL, FALLBACK])];
    const states = TAGS.map(() => random.pick(['up', 'down', 'drained']));
    const text = rules.map((rule, at) => `${clients[at + 1]}=${rule.tiers}${rule.stop ? ',stop' : ''}`).join(';');
    const { answer } = decided(failover(order, { 'geo-map': text, ...whenAllDown }), states.join(' '));
    const answered = clients.flatMap((client, at) => {
      const rule = rules[at - 1];
      const own = rule?.tiers.split(',') ?? [];
      const isUp = (tag) => states[TAGS.indexOf(tag)] === 'up';
      const first = (rule?.stop ? own : [...own, ...order.split(','), 'de', 'eu', 'us', 'dc'])
        .map((tier) => tier.split('+').filter(isUp).sort())
        .find((tier) => tier.length > 0);
      const { outcome, members } = steerClient({ host: 'app.example.com', answer, client });
      const tags = members.map(({ tag }) => tag);
      outcomes.add(outcome);
      if (first) expect(tags, `seed ${seed}`).toEqual(first);
      else if (whenAllDown === FALLBACK) expect(outcome, `seed ${seed}`).toBe('fallback');
      else if (rule?.stop) {
        expect([tags.length > 0, tags.filter((tag) => !rule.tiers.includes(tag))], `seed ${seed}`).toEqual([true, []]);
      }
      return outcome === 'members' ? tags : [];
    });
    expect(new Set(clustersOf(answer).map(({ tag }) => tag)), `seed ${seed}`).toEqual(new Set(answered));
  }
  expect([...outcomes]).toEqual(expect.arrayContaining(['members', 'fallback', 'lastKnown', 'servfail']));
});
