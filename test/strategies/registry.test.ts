// A strategy that exists only here: one descriptor, and one entry in the list.
import { afterAll, beforeAll, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { application } from '../../local-playground/lab/objects.ts';
import { policyFacts } from '../../src/http/admin/page/words.ts';
import { count } from '../../src/model/forms.ts';
import type { Strategies } from '../../src/model/policy.ts';
import { readPolicy } from '../../src/peers/core/fact-schemas.ts';
import { renderDnsEndpoint } from '../../src/publish/records/render.ts';
import type { StrategyDescriptor } from '../../src/strategies/descriptor.ts';
import { STRATEGIES } from '../../src/strategies/registry.ts';
import { HOST, up, World } from '../core/reconciler/world.ts';
import { Site } from '../http/admin/site.ts';

declare module '../../src/model/policy.ts' {
  interface Strategies {
    lastFew: { readonly type: 'lastFew'; readonly howMany: number };
  }
}

const lastFew: StrategyDescriptor<Strategies['lastFew']> = {
  name: 'lastFew',
  types: ['lastFew'],
  annotations: ['k8gb.io/how-many'],
  read: (annotations) => ({ type: 'lastFew', howMany: annotations.optional('k8gb.io/how-many', count(1, 9)) ?? 1 }),
  schema: z.object({ type: z.literal('lastFew'), howMany: z.int() }),
  rank: ({ howMany }, members) => ({ by: 'tiers', tiers: [members.slice(-howMany)] }),
  reason: () => 'RoundRobin',
  explain: ({ howMany }) => `The last ${howMany} by name are answered.`,
  details: ({ howMany }) => ({ howMany }),
  k8sCrd: 'roundRobin',
};

beforeAll(() => void STRATEGIES.push(lastFew));
afterAll(() => void STRATEGIES.pop());

const app = (annotations) => application({ name: 'app', addresses: ['127.0.1.1'], annotations });
const worldOf = (annotations) =>
  new World().put(app(annotations)).hear('us', up('127.0.2.1')).hear('za', up('127.0.3.1')).start();
const TWO = { strategy: 'last-few', 'how-many': '2' };

it('decides the answer, with its own annotation', () => {
  const world = worldOf(TWO);
  expect([world.answer(), world.reasons()]).toEqual([['127.0.2.1', '127.0.3.1'], []]);
});

it('has its annotation checked, suggested, and warned of beside another strategy', () => {
  const messages = (annotations) =>
    worldOf(annotations)
      .problems()
      .map(({ message }) => message);
  expect(messages({ ...TWO, 'how-many': 'lots' })).toEqual([expect.stringContaining('a whole number from 1 to 9')]);
  expect(messages({ ...TWO, 'how-mayn': '2' })).toEqual([expect.stringContaining('did you mean k8gb.io/how-many?')]);
  expect(messages({ ...TWO, strategy: 'roundRobin' })).toEqual([expect.stringContaining('how-many has no effect')]);
  expect(messages({ strategy: 'nonsense' })).toEqual([expect.stringContaining('nearest or lastFew')]);
});

it('crosses the link, and is rendered for k8s_crd', () => {
  const { reconciler, reports } = worldOf(TWO);
  const { policy } = reports.get(HOST);
  expect(readPolicy(JSON.parse(JSON.stringify(policy)))).toEqual({ policy, exact: true });
  const { spec } = renderDnsEndpoint(reconciler.routes.get('Ingress/default/app'), reconciler);
  expect(spec.endpoints.at(-1)).toMatchObject({
    targets: ['127.0.2.1', '127.0.3.1'],
    labels: { strategy: 'roundRobin' },
  });
});

it('is listed and explained by the API', async () => {
  const site = await new Site().start(app(TWO));
  try {
    expect((await site.get('hosts?strategy=lastFew')).items).toMatchObject([{ host: HOST, strategy: 'lastFew' }]);
    expect(await site.get(`hosts/${HOST}`)).toMatchObject({
      rule: 'The last 2 by name are answered.',
      policy: { howMany: 2 },
    });
    expect(policyFacts(await site.get(`hosts/${HOST}`))).toContainEqual(['howMany', '2']);
  } finally {
    await site.close();
  }
});
