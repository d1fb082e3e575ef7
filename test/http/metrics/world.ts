import { application } from '../../../local-playground/lab/objects.ts';
import { OrderBook } from '../../../src/core/orders/book.ts';
import { Reconciler } from '../../../src/core/reconciler/reconciler.ts';
import { createMetrics } from '../../../src/http/metrics/metrics.ts';
import { ObjectStore } from '../../../src/kube/store/store.ts';
import { MAPPERS } from '../../../src/mappers/registry.ts';
import { readSettings } from '../../../src/runtime/settings/read.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { kindOf } from '../../support/kinds.ts';

const nothing = () => {};

/** The metrics of the cluster `eu`, over a real reconciler. Its peer `us` is eligible for the hosts in `peerHosts`. */
export function createWorld(overrides = {}, env = {}) {
  const settings = readSettings({
    CLUSTER_GEO_TAG: 'eu',
    EXT_GSLB_CLUSTERS_GEO_TAGS: 'us',
    DNS_ZONES: 'example.com:cloud.example.com:5',
    EDGE_DNS_SERVERS: '127.0.0.1:9',
    ...env,
  });
  const store = new ObjectStore();
  const clock = new FakeClock();
  const orders = new OrderBook({ tag: 'eu', clock });
  const peerHosts = new Map();
  const standings = (host) => {
    const standing = peerHosts.has(host)
      ? { eligible: true, reason: 'Healthy', addresses: ['127.0.2.1'] }
      : { eligible: false, reason: 'NotAdvertised', addresses: [] };
    return [{ tag: 'us', heard: 'link', standing, ...peerHosts.get(host) }];
  };
  const peers = {
    standings,
    settled: () => true,
    subscribe: nothing,
    announce: nothing,
    follow: nothing,
    open: nothing,
  };
  const view = new Reconciler({ store, mappers: MAPPERS, scope: settings, clock, peers });
  const metrics = createMetrics({
    droppedLogLines: () => 7,
    settings,
    view,
    clock,
    orders,
    source: { staleMs: () => 1500, kinds: () => [{ kind: 'Service', state: 'watching' }] },
    peers: () => [{ tag: 'us', transport: 'link', state: 'up', hosts: 1, lastHeardAt: clock.now() - 250 }],
    dnsStats: async () => ({
      queries: [{ type: 'A', rcode: 'NOERROR', count: 9 }],
      answers: [{ cluster: 'eu', count: 8 }],
      rateLimited: { dropped: 2, slipped: 1 },
      threads: [7, 5],
      signatures: [{ budget: 'known', outcome: 'made', count: 3 }],
    }),
    answersOf: async (hosts) => hosts.map((host) => ({ host, member: 'eu', total: 8, lastMinute: 2 })),
    queueDepth: () => 4,
    isLeader: () => true,
    delegation: () => [{ zone: 'cloud.example.com', lastSuccessAt: 1_700_000_000_000 }],
    probes: () => ({ passing: 3, failing: 1, pending: 0, refused: 0, sent: 40, late: 2 }),
    ...overrides,
  });
  view.start();
  view.flush();

  const apply = (...objects) => {
    for (const object of objects) store.put(kindOf(object), kindOf(object).trim(object));
    view.flush();
  };
  return {
    metrics,
    orders,
    clock,
    peerHosts,
    view,
    apply,
    /** An application with two addresses, in the namespace `default`. */
    deploy: (name, annotations, options = {}) =>
      apply(...application({ name, annotations, addresses: ['127.0.1.1', '127.0.1.2'], ...options })),
    remove(object) {
      store.remove(kindOf(object), object.metadata.namespace, object.metadata.name);
      view.flush();
    },
    /** Each series, as it is written, with its value. */
    async scrape(): Promise<Record<string, number>> {
      const lines = (await metrics.render()).split('\n').filter((line) => /^\w/.test(line));
      return Object.fromEntries(lines.map((line) => [line.replace(/ \S+$/, ''), Number(line.split(' ').at(-1))]));
    },
  };
}
