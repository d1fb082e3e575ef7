import { expect, it } from 'vitest';
import { DNS_ENDPOINT, isShared } from '../../src/model/kinds/dns-endpoint.ts';
import { readSettings } from '../../src/runtime/settings/read.ts';
import { Contents } from '../../src/snapshot/contents.ts';
import { World } from '../core/reconciler/world.ts';
import { entry, staticEndpoint } from '../dns/static/sharing-site.ts';

it.each([true, false])('remembers whether static records are shared: %s', (shared) => {
  const { store, reconciler: view, orders: book } = new World().start();
  const env = { CLUSTER_GEO_TAG: 'eu', DNS_ZONE: 'cloud.example.com', STATIC_NAMESPACES: 'k8gb' };
  const scope = readSettings(env, { offline: true });
  store.put(DNS_ENDPOINT, staticEndpoint('acme', [entry('x', 'TXT', 'token')], shared));
  const contents = new Contents({ store, view, book, scope, restored: new Map() }, [], () => {});
  contents.render(contents.waiting);
  const objects = contents
    .lines()
    .flatMap((part) => part.split('\n'))
    .map((line) => JSON.parse(line));
  expect(objects.filter(({ kind }) => kind === 'DNSEndpoint').map(isShared)).toEqual([shared]);
});
