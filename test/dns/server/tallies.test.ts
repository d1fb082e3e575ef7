import { expect, it, onTestFinished } from 'vitest';
import { application } from '../../../local-playground/lab/objects.ts';
import { freePort } from '../../../local-playground/lab/ports.ts';
import { Tallies } from '../../../src/dns/server/tallies.ts';
import type { Answer } from '../../../src/model/decision.ts';
import { gslb, Site } from '../../http/admin/site.ts';
import { authorityWith, clusters, fullName, manyAddresses, serving } from '../support/authority.ts';
import { query } from '../support/packets.ts';
import { responderWith, udpClient } from '../support/sockets.ts';

const APP = fullName('app');
const weighted: Answer = {
  type: 'weighted',
  mode: 'draw',
  clusters: clusters({ eu: ['127.0.1.1'], us: ['127.0.2.1'] }).map((each, at) => ({ ...each, weight: at ? 1 : 3 })),
};

it("counts each host's answers as its clients saw them, and no poll or truncated reply", () => {
  const one = serving('127.0.1.1');
  const hosts = { app: weighted, '*.team': one, 'localtargets-app': one, big: serving(...manyAddresses(99)) };
  const { authority, ask } = authorityWith({ hosts });
  const totals = (name: string) =>
    Object.fromEntries(authority.names.answersOf(fullName(name)).map(({ member, total }) => [member, total]));
  const eu = Array.from({ length: 200 }, () => ask('app').values[0]).filter((ip) => ip === '127.0.1.1').length;
  for (const name of ['a.team', 'b.team', 'localtargets-app', 'big']) ask(name);
  expect(['app', '*.team', 'localtargets-app', 'big', 'nobody'].map(totals)).toEqual([
    { eu, us: 200 - eu },
    { eu: 2 },
    {},
    {},
    {},
  ]);

  authority.names.set(APP, { ttl: 30, answer: one });
  ask('app');
  expect(totals('app')).toEqual({ eu: eu + 1, us: 200 - eu });
  authority.names.set(APP, undefined);
  authority.names.set(APP, { ttl: 30, answer: one });
  ask('app');
  expect(totals('app')).toEqual({ eu: 1 });
});

it('lets an answer leave the last minute after twelve marks, even past 2^32', () => {
  const [tallies, name] = [new Tallies(), { tally: 0 }];
  tallies.add(name, tallies.numberOf('eu'), 2 ** 32 - 1);
  for (let marks = 0; marks < 11; marks++) tallies.mark();
  expect(tallies.of(name)[0].lastMinute).toBe(2 ** 32 - 1);
  tallies.add(name, tallies.numberOf('eu'), 5);
  tallies.mark();
  expect(tallies.of(name)).toEqual([{ member: 'eu', total: 2 ** 32 + 4, lastMinute: 5 }]);
  for (let marks = 0; marks < 11; marks++) tallies.mark();
  expect(tallies.of(name)[0].lastMinute).toBe(0);
});

it("keeps the members' totals when it is full, and gives a removed host's room to the next", () => {
  const [tallies, first, second] = [new Tallies(1), { tally: 0 }, { tally: 0 }];
  for (const name of [first, first, second]) tallies.add(name, tallies.numberOf('eu'), 1);
  expect([tallies.of(second), tallies.totals()]).toEqual([[], [{ cluster: 'eu', count: 3 }]]);
  for (let marks = 0; marks < 12; marks++) tallies.mark();
  tallies.forget(first);
  tallies.add(second, tallies.numberOf('us'), 1);
  expect([tallies.of(first), tallies.of(second)]).toEqual([[], [{ member: 'us', total: 1, lastMinute: 1 }]]);
});

it('counts together the members past a thousand', () => {
  const [tallies, name] = [new Tallies(), { tally: 0 }];
  for (let index = 0; index < 1003; index++) tallies.add(name, tallies.numberOf(`external-${index}`), 1);
  expect([tallies.of(name).length, tallies.of(name)[0]]).toEqual([1001, { member: '_other', total: 3, lastMinute: 3 }]);
});

it('is summed over the threads, and explain shows it beside the intended shares', async () => {
  const addresses = [{ host: '127.0.0.1', port: await freePort() }];
  const { responder } = await responderWith({ addresses, threads: 2 });
  onTestFinished(() => responder.close());
  responder.set(APP, { ttl: 30, answer: serving('127.0.1.1') });
  await responder.setPhase('ready');
  // The kernel hashes each client to a thread.
  const clients = await Promise.all(Array.from({ length: 40 }, () => udpClient(addresses[0])));
  await Promise.all(clients.map(({ ask }) => ask(query(APP))));

  const annotations = { strategy: 'roundRobin', weights: 'eu:3,us:1' };
  const objects = application({ name: 'app', addresses: ['127.0.1.1'], annotations });
  const site = await new Site().start(objects, { answersOf: responder.answersOf });
  onTestFinished(() => site.close());
  const none = { total: 0, lastMinute: 0 };
  expect((await site.get(`hosts/${APP}`)).answers).toEqual({ eu: { total: 40, lastMinute: 40 }, us: none, za: none });
  const { stdout } = await gslb('explain', APP, '--server', site.url);
  expect(stdout).toMatch(/^eu +75% +40 \(100%\) +40\nus +25% +0 \(0%\) +0$/m);
  expect(stdout).toMatch(/^Drain eu +gslb-lite drain app\.cloud\.example\.com --cluster eu$/m);
});
