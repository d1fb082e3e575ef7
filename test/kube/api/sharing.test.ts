import { expect, it } from 'vitest';
import { watchRequests } from '../../../src/controller/objects.ts';
import { withBuiltInMappers } from '../../../src/mappers/registry.ts';
import { SERVICE } from '../../../src/model/kinds/service.ts';
import { settingsWith } from '../../publish/records/fixtures.ts';
import { watchStandIn } from './stand-in.ts';

const SITE = { group: 'example.com', kind: 'Site', plural: 'sites', versions: ['v1'], namespaced: true };

/** Two neighbours in a list, as they are stored while a program's Mapper is in use. */
async function stored(kind, mapper) {
  const items = ['a', 'b'].map((name, at) => ({
    metadata: { name, namespace: 'shop', labels: { app: 'shop' } },
    spec: { address: `192.0.2.${at}` },
  }));
  const list = (path) =>
    path.includes(`/${kind.plural}?`) ? { items, metadata: { resourceVersion: '100' } } : undefined;
  const mappers = withBuiltInMappers([{ kind: SITE, reads: [], map: () => ({ hosts: [] }), ...mapper }]);
  const { run, store } = watchStandIn(watchRequests(settingsWith(), mappers), { list });
  await run(1);
  return store.list(kind);
}

it('holds the equal parts of neighbours once', async () => {
  const [a, b] = await stored(SERVICE, {});
  expect(b.metadata.labels).toEqual({ app: 'shop' });
  expect(b.metadata.labels).toBe(a.metadata.labels);
});

it.each([
  ['a Set', ({ address }) => new Set([address])],
  ['a frozen object', ({ address }) => Object.freeze({ address, port: 443 })],
  ['a cycle', (spec) => Object.assign(spec, { self: spec })],
])("keeps %s as a program's own trim gives it", async (_, keep) => {
  const kind = { ...SITE, trim: (site) => ({ ...site, spec: keep(site.spec) }) };
  const expected = ['192.0.2.0', '192.0.2.1'].map((address) => keep({ address }));
  for (const mapper of [{ kind }, { kind: { ...SITE, kind: 'Other', plural: 'others' }, reads: [kind] }]) {
    expect((await stored(kind, mapper)).map(({ spec }) => spec)).toEqual(expected);
  }
});
