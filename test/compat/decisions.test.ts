// Annotations that use nothing new give the release's Policy and Decision, byte for byte.
import { expect, it } from 'vitest';
import { k8gbAnnotations } from '../../local-playground/lab/objects.ts';
import { importReleased } from '../../local-playground/lab/release.ts';
import { parseAnnotations, parseRemembered } from '../../src/core/policy/parse.ts';
import { DECISION_REASONS } from '../../src/model/decision.ts';
import { decide } from '../../src/strategies/decide.ts';
import { Random } from '../simulation/random.ts';
import { describeWith } from '../support/requires.ts';

const TAGS = ['ap', 'eu', 'sa', 'us', 'za'];

function annotationsFrom(random) {
  const tags = () => Array.from({ length: random.between(1, 4) }, () => random.pick([...TAGS, 'EU', 'elsewhere']));
  const list = (items) => items.join(random.pick([',', ', ', ';', ' ']));
  const strategy = random.pick(['failover', 'roundRobin', 'Round-Robin', 'geoip']);
  const weights = list([...new Set(tags())].map((tag) => `${tag}:${random.pick([0, 0, 1, 20, 1000, 1001])}`));
  const optional = {
    'primary-geotag': list(tags()),
    // Beside geoip they were ignored, and now count.
    weights: strategy === 'geoip' ? '' : weights,
    'weight-mode': random.pick(['draw', 'order', 'Order', 'nonsense']),
    'dns-ttl-seconds': random.pick(['1', '5 min']),
    'when-all-down': random.pick(['empty', 'all', 'all', 'fallback']),
    fallback: random.pick(['127.0.9.1,::2', 'sorry.example.net']),
    probe: random.pick(['tcp:5432', 'https:443/healthz']),
    'failback-delay-seconds': '60',
  };
  return k8gbAnnotations({
    strategy,
    ...Object.fromEntries(Object.entries(optional).filter(() => random.chance(0.6))),
  });
}

function standingsFrom(random) {
  return TAGS.filter(() => random.chance(0.7)).map((tag, index) => {
    const heard = random.pick(['local', 'link', 'link', 'poll', 'relay', 'probe', 'held', 'expired', 'pending']);
    const eligible = random.chance(0.5);
    const reason = eligible ? 'Healthy' : random.pick(['BackendUnhealthy', 'Drained', 'NotHeard']);
    const [ipv4, ipv6] = [`127.0.${index}.1`, `2001:db8::${index + 1}`];
    const addresses = random.pick([[ipv4], [ipv6], [ipv4, ipv6], eligible ? [ipv4] : []]);
    return { tag, heard, standing: { eligible, reason, addresses } };
  });
}

describeWith(['release'], 'beside the release', () => {
  it('random annotations and Standings give the same Policy, reason codes and Decision', async () => {
    const released = {
      ...(await importReleased('policy/parse.js')),
      ...(await importReleased('strategies/decide.js')),
    };
    const said = ({ type, config, problems }) =>
      JSON.stringify([type, config?.policy, problems.map(({ reason }) => reason).sort()]);
    const seen = new Set();
    for (let seed = 1; seed <= 3000; seed++) {
      const random = new Random(seed);
      const annotations = annotationsFrom(random);
      const [then, now] = [released.parseAnnotations(annotations, TAGS), parseAnnotations(annotations, TAGS)];
      if (then.type === 'invalid') {
        expect(now.type, `seed ${seed}`).toBe('invalid');
        continue;
      }
      expect(said(now), `seed ${seed}`).toBe(said(then));
      const fleets = Array.from({ length: 10 }, () => standingsFrom(random));
      const decisions = fleets.map((clusters) => decide(now.config.policy, clusters));
      expect(JSON.stringify(decisions), `seed ${seed}`).toBe(
        JSON.stringify(fleets.map((clusters) => released.decide(then.config.policy, clusters))),
      );
      for (const { reason } of decisions) seen.add(reason);
    }
    expect(DECISION_REASONS.filter((reason) => !seen.has(reason))).toEqual(['Nearest', 'Shifted', 'FromSnapshot']);
  });

  it('what it stored as valid still opens, with a mistake in a key that it never read', async () => {
    const released = await importReleased('policy/parse.js');
    const stored = k8gbAnnotations({ strategy: 'geoip', weights: 'eu:0.8', 'geo-map': 'todo', external: 'true' });
    expect(parseAnnotations(stored, TAGS).type).toBe('invalid');
    expect(parseRemembered(stored).config.policy).toEqual(released.parseAnnotations(stored, TAGS).config.policy);
  });
});
