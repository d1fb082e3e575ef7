import { afterAll, expect, it } from 'vitest';
import { dig } from '../../local-playground/lab/dns.ts';
import { Fleet } from '../../local-playground/lab/fleet.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import { application } from '../../local-playground/lab/objects.ts';
import { RELEASED_CLI } from '../../local-playground/lab/release.ts';
import { folderSites } from '../../local-playground/lab/site.ts';
import { entry, staticEndpoint } from '../dns/static/sharing-site.ts';
import { describeWith } from '../support/requires.ts';
import { eventually } from '../support/wait.ts';
import { expectAnswer, hostOf } from './fleet-checks.ts';

const NAME = '_acme-challenge.app';
const challenge = (token: string, shared = true) => staticEndpoint('acme', [entry(NAME, 'TXT', token)], shared);

async function textAt({ ports }) {
  const { rcode, packet } = await dig(ports.dns, hostOf(NAME), { type: 'TXT' });
  return rcode === 'NOERROR'
    ? packet.answers
        .flatMap(({ data }) => data)
        .sort()
        .join()
    : rcode;
}

const labs = [new Lab(), new Lab()];
afterAll(() => Promise.all(labs.map((lab) => lab.close())));

it('has a challenge that is put in one cluster answered by all, through restarts, and then by none', async () => {
  const sites = folderSites(labs[0], ['eu', 'us', 'za']);
  const [eu, us] = sites;
  const fleet = await Fleet.start(labs[0], sites, { linked: true });
  const everywhere = (text) => eventually(() => Promise.all(fleet.controllers.map(textAt))).toEqual([text, text, text]);

  await eu.objects.apply(challenge('one'));
  await everywhere('one');
  await us.objects.apply(challenge('two'));
  await everywhere('one,two');

  expect(await textAt(await fleet.controller('za').restart())).toBe('one,two');

  const seen = new Set();
  let restarting = true;
  const restarted = fleet
    .controller('eu')
    .restart()
    .finally(() => {
      restarting = false;
    });
  await eventually(async () => seen.add(await textAt(fleet.controller('za'))) && restarting).toBe(false);
  expect([[...seen], await textAt(await restarted)]).toEqual([['one,two'], 'one,two']);

  await us.objects.apply(challenge('two', false));
  await eventually(() => Promise.all(fleet.controllers.map(textAt))).toEqual(['one', 'one,two', 'one']);
  await us.objects.delete(challenge('two'));
  await eu.objects.delete(challenge('one'));
  await everywhere('NXDOMAIN');
  await fleet.stop();
});

describeWith(['release'], 'with the release as a peer', () => {
  it('names it as lacking the records, and keeps its link', async () => {
    const sites = folderSites(labs[1], ['eu', 'us']);
    const [, us] = sites;
    const options = { linked: true, cli: { eu: RELEASED_CLI }, env: () => ({ PEER_LINK: 'required' }) };
    const fleet = await Fleet.start(labs[1], sites, options);
    const [released, today] = fleet.controllers;

    await us.objects.apply(challenge('one'));
    await eventually(() => today.output).toMatch(/the name servers of eu do not get the shared static records/);
    await us.objects.apply(
      ...application({ name: 'later', addresses: [us.address], annotations: { strategy: 'roundRobin' } }),
    );
    await expectAnswer(fleet, 'later', ['us']);
    expect([await textAt(released), await textAt(today)]).toEqual(['NXDOMAIN', 'one']);
    expect((await released.json('/api/v1/peers')).items).toMatchObject([{ tag: 'us', transport: 'link' }]);
    expect(released.output).not.toMatch(/LinkBadFrame|LinkLost/);
  });
});
