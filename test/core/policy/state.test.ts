import { expect, it } from 'vitest';
import { parseAnnotations, parseRemembered } from '../../../src/core/policy/parse.ts';
import { olderPeerProblems } from '../../../src/core/reconciler/older-peers.ts';
import { readPolicy, readStanding } from '../../../src/peers/core/fact-schemas.ts';
import { PolicyWording } from '../../../src/peers/core/wording.ts';

const keyed = (more) =>
  Object.fromEntries(
    Object.entries({ strategy: 'failover', 'primary-geotag': 'eu', ...more }).map(([k, v]) => [`k8gb.io/${k}`, v]),
  );
const parse = (more) => parseAnnotations(keyed(more), []);
const plain = parse({}).config.policy;
const { policy } = parse({ failback: ' Manual', group: '"Orders-DB"', quorum: 'True' }).config;

it('reads the three as they are typed, and adds nothing for their defaults', () => {
  expect(policy).toEqual({ ...plain, manualFailback: true, group: 'orders-db', quorum: true });
  expect(parse({ failback: 'auto', group: '', quorum: 'false' }).config.policy).toStrictEqual(plain);
});

it.each([
  [{ failback: 'never' }, 'expected auto or manual'],
  [{ group: 'a,b' }, 'expected one name'],
  [{ group: 'a'.repeat(64) }, 'up to 63'],
  [{ quorum: '2' }, 'expected true or false'],
  [{ strategy: 'roundRobin', failback: 'manual' }, 'needs k8gb.io/strategy: failover'],
  [{ strategy: 'geoip', quorum: 'true' }, 'needs k8gb.io/strategy: failover'],
  [{ 'primary-geotag': 'eu+de', quorum: 'true' }, 'several clusters at once'],
  [{ 'geo-map': '10.0.0.0/8=us', quorum: 'true' }, 'geo-map'],
  [{ external: 'old=192.0.2.1', quorum: 'true' }, 'external'],
  [{ 'when-all-down': 'all', quorum: 'true' }, 'when-all-down'],
])('refuses %j, though not in what the first release stored', (more, words) => {
  const { type, problems } = parse(more);
  expect([type, problems.find(({ severity }) => severity === 'error').message]).toEqual([
    'invalid',
    expect.stringContaining(words),
  ]);
  expect(parseRemembered(keyed(more)).type).toBe('valid');
});

it('tells link 2 all of it, and link 1 what it knows', () => {
  const over = (version) => {
    const wording = new PolicyWording(version, () => {});
    const told = (reason) => readStanding(wording.carriedStanding({ eligible: false, reason, addresses: [] })).reason;
    return [readPolicy(wording.carried(policy)).policy, told('Held'), told('GroupMemberDown')];
  };
  expect(over(2)).toEqual([policy, 'Held', 'GroupMemberDown']);
  expect(over(1)).toEqual([plain, 'Drained', 'BackendUnhealthy']);
});

it('warns of each promise that an older peer ignores', () => {
  const problems = olderPeerProblems({ host: 'db', policy, clusters: [{ tag: 'us', linkVersion: 1 }] });
  expect(problems.map(({ message }) => /ignores (.*): up/.exec(message)[1])).toEqual([
    'failback: manual',
    'group',
    'quorum',
  ]);
});
