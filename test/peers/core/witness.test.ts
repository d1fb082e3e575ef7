import { expect, it } from 'vitest';
import { HOST, POLICY } from '../facts.ts';
import { Stage } from './stage.ts';

const UP = { eligible: true, reason: 'Healthy', addresses: ['127.0.1.2'] };
const told = { witnessTags: ['w'] };

it('waits for no witness, polls none, and gives none a Standing', () => {
  const stage = new Stage();
  const asked = [];
  stage.network.nodes.set('w', { process: stage.start('other', []).process, answer: (name) => asked.push(name) });
  const { eu } = stage.pair(UP, told);
  expect([eu.fleet.settled(), eu.fleet.unsure()]).toEqual([true, false]);
  stage.clock.advance(30_000);
  expect(eu.fleet.standings(HOST).map(({ tag }) => tag)).toEqual(['us']);
  expect(eu.status('w')).toMatchObject({ witness: true, transport: 'none', addresses: [] });
  expect(asked).toEqual([]);
});

it('keeps a witness linked when the discovered peers change', () => {
  const stage = new Stage();
  stage.start('w', ['eu', 'us'], told);
  const { eu } = stage.pair(UP, told);
  eu.fleet.setTags([]);
  expect(eu.fleet.status()).toMatchObject([{ tag: 'w', transport: 'link' }]);
});

it('takes no host from a witness that believes itself a cluster', () => {
  const stage = new Stage();
  stage.start('w', ['eu', 'us']).announce(UP, `own.${HOST}`, POLICY);
  const { eu } = stage.pair(UP, told);
  expect(eu.status('w').transport).toBe('link');
  expect([...eu.fleet.unfollowed()]).toEqual([]);
});
