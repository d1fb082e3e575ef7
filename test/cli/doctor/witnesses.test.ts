import { expect, it } from 'vitest';
import { checkMajority } from '../../../src/cli/doctor/witnesses.ts';

const peer = (tag, more = {}) => ({ tag, state: 'up', transport: 'link', linkVersion: 2, ...more });

it.each([
  ['a cluster and a witness', [peer('w')], ['TooFewMembers']],
  ['three members', [peer('us'), peer('w')], []],
  ['three members, one of them down', [peer('us', { state: 'down' }), peer('w')], []],
  [
    'a relayed peer and an older one',
    [peer('us', { transport: 'relay' }), peer('w', { linkVersion: 1 })],
    ['MajorityNotLinked'],
  ],
])('judges the majority of %s', (_, peers, reasons) => {
  const [{ findings }] = checkMajority({ tag: 'eu', witnesses: ['w'] }, peers);
  expect(findings.map(({ reason }) => reason)).toEqual(reasons);
});
