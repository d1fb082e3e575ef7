import { afterEach, describe, expect, it } from 'vitest';
import { application, endpointSlice, ingress, ZONE } from '../../../local-playground/lab/objects.ts';
import type { Change } from '../../../src/http/admin/api.ts';
import { FAILOVER, Site } from './site.ts';

const HOST = `app.${ZONE}`;
const options = { name: 'app', addresses: ['127.0.1.1'], annotations: FAILOVER };
let site: Site;
afterEach(() => site.close());

describe('the history of answers', () => {
  it('records a failover with its time and cause, and nothing for a start', async () => {
    site = await new Site().start(application(options));
    site.clock.advance(60_000);
    site.apply(endpointSlice({ name: 'app', ready: false }));
    const at = '2030-01-01T00:01:00.000Z';
    const change = {
      at,
      from: ['eu'],
      to: ['us'],
      reason: 'Failover',
      state: 'FailedOver',
      causes: [{ tag: 'eu', reason: 'BackendUnhealthy' }],
    };
    expect(await site.get('changes')).toEqual({
      items: [{ ...change, id: expect.any(String), count: 1, hosts: [HOST] }],
    });
    const { changes, clusters } = await site.get(`hosts/${HOST}`);
    expect(changes).toEqual([{ ...change, detail: expect.stringContaining('Service/default/app') }]);
    expect(clusters.map(({ since }: { since?: string }) => since)).toEqual([at, undefined, undefined]);
  });

  it("dates a standby's failure without calling it a change of answer", async () => {
    site = await new Site().start(application(options));
    site.hear('za', HOST, 'ProbeFailed');
    expect(await site.get(`hosts/${HOST}`)).toMatchObject({
      changes: [],
      clusters: [{}, {}, { since: expect.any(String) }],
    });
  });

  it('records a new address as a change with no cause', async () => {
    site = await new Site().start(application(options));
    site.apply(ingress({ ...options, addresses: ['127.0.1.2'] }));
    expect((await site.get('changes')).items).toMatchObject([{ from: ['eu'], to: ['eu'], causes: [] }]);
  });

  it('makes one entry of many hosts that fail together', async () => {
    const hosts = Array.from({ length: 300 }, (_, index) => `h${index}.${ZONE}`);
    site = await new Site().start(application({ ...options, hosts }));
    site.apply(endpointSlice({ name: 'app', ready: false }));
    const { items } = await site.get('changes');
    expect(items.map(({ count, hosts }: Change) => [count, hosts.length])).toEqual([[300, 10]]);
    expect((await site.get(`hosts/h299.${ZONE}`)).changes).toHaveLength(1);
    site.hear('us', `h0.${ZONE}`, 'ProbeFailed');
    const [second, first] = (await site.get('changes')).items;
    const totals = [first, second].map(async ({ id }) => (await site.get(`hosts?change=${id}`)).total);
    expect(await Promise.all(totals)).toEqual([300, 1]);
    expect(await site.get('hosts?change=1-1')).toMatchObject({ code: 404, reason: 'NoSuchChange' });
  });

  it('keeps the newest changes of a flapping host, in order, and no more', async () => {
    site = await new Site().start(application(options));
    for (let flap = 0; flap < 301; flap++) site.apply(endpointSlice({ name: 'app', ready: flap % 2 === 1 }));
    const targets = (changes: Change[]) => changes.map(({ to }) => to.join());
    expect(targets((await site.get(`hosts/${HOST}`)).changes)).toEqual(['us', 'eu', 'us', 'eu', 'us']);
    const { items } = await site.get('changes');
    expect([items.length, ...targets(items.slice(0, 3))]).toEqual([200, 'us', 'eu', 'us']);
  });

  it('forgets a host that is gone', async () => {
    site = await new Site().start(application(options));
    for (const tag of ['us', 'za'] as const) site.hear(tag, HOST, 'NotAdvertised');
    for (const ready of [false, true]) site.apply(endpointSlice({ name: 'app', ready }));
    site.remove(ingress(options));
    site.apply(ingress(options));
    expect((await site.get(`hosts/${HOST}`)).changes).toEqual([]);
  });
});
