import { gzipSync } from 'node:zlib';
import type { Manifest } from '../../../local-playground/lab/kube-client.ts';
import { PARENT_ZONE, ZONE } from '../../../local-playground/lab/objects.ts';
import { OrderBook } from '../../../src/core/orders/book.ts';
import { Reconciler } from '../../../src/core/reconciler/reconciler.ts';
import { type Admin, type AdminOptions, startAdmin } from '../../../src/http/admin/server.ts';
import { ObjectStore } from '../../../src/kube/store/store.ts';
import { MAPPERS } from '../../../src/mappers/registry.ts';
import { trimObject } from '../../../src/model/kinds/trim.ts';
import type { KubeObject } from '../../../src/model/object.ts';
import type { ProbeResult } from '../../../src/model/ports.ts';
import type { ClusterStanding, Heard, StandingReason } from '../../../src/model/standing.ts';
import type { PeerStatus } from '../../../src/peers/status.ts';
import { readSettings } from '../../../src/runtime/settings/read.ts';
import { gslbLite } from '../../support/command.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { kindOf } from '../../support/kinds.ts';
import { recordingLog } from '../../support/log.ts';

const PEER_ADDRESSES = { us: '127.0.2.1', za: '127.0.3.1' };
type PeerTag = keyof typeof PEER_ADDRESSES;

export const FAILOVER = { strategy: 'failover', 'primary-geotag': 'eu,us' };

/** The admin server over the real reconciler, as the cluster eu. What the peers us and za say is scripted. */
export class Site {
  readonly clock = new FakeClock();
  readonly logged = recordingLog();
  readonly settings;
  readonly reconciler: Reconciler;
  readonly orders = new OrderBook({ tag: 'eu', clock: this.clock });
  readonly store = new ObjectStore();
  readonly #said = new Map<string, ClusterStanding>();
  #wake = (_host: string) => {};
  #admin: Admin | undefined;
  url = '';
  peers: PeerStatus[] = Object.entries(PEER_ADDRESSES).map(([tag, address]) => ({
    tag,
    transport: 'link',
    state: 'up',
    addresses: [`${address}:53`],
    linkAddresses: [`${address}:5380`],
    lastHeardAt: this.clock.now(),
    hosts: 0,
  }));

  constructor(env: Record<string, string | undefined> = {}, probe: ProbeResult = { state: 'passing' }) {
    this.settings = readSettings({
      CLUSTER_GEO_TAG: 'eu',
      EXT_GSLB_CLUSTERS_GEO_TAGS: 'us,za',
      DNS_ZONE: ZONE,
      EDGE_DNS_ZONE: PARENT_ZONE,
      EDGE_DNS_SERVERS: '127.0.0.1:9',
      POD_NAMESPACE: 'k8gb',
      ...env,
    });
    const nothing = () => {};
    this.reconciler = new Reconciler({
      store: this.store,
      mappers: MAPPERS,
      scope: this.settings,
      orders: this.orders,
      clock: this.clock,
      prober: { watch: () => ({ current: () => probe, stop: nothing }) },
      resolver: { watch: () => ({ current: () => ({ state: 'pending' }), stop: nothing }) },
      peers: {
        standings: (host) => (['us', 'za'] as const).map((tag) => this.#said.get(`${tag} ${host}`) ?? standingOf(tag)),
        subscribe: (listener) => {
          this.#wake = listener;
        },
        settled: () => true,
        announce: nothing,
        follow: nothing,
        open: nothing,
      },
    });
  }

  /** Starts the server alone, as a replica does before its first sync. */
  async listen(options: Partial<AdminOptions> = {}): Promise<this> {
    this.#admin = await startAdmin({
      address: { host: '127.0.0.1', port: this.#admin?.address.port ?? 0 },
      settings: this.settings,
      view: this.reconciler,
      source: { synced: Promise.resolve(), staleMs: () => 0, kinds: () => [] },
      store: this.store,
      peers: () => this.peers,
      orders: this.orders,
      extraProblems: () => [],
      delegation: () => [],
      isLeader: () => true,
      isReady: () => this.reconciler.phase === 'ready',
      isLive: () => true,
      metrics: {
        render: async () => 'up 1\n',
        renderGzipped: async () => gzipSync('up 1\n'),
        contentType: 'text/plain; version=0.0.4',
      },
      clock: this.clock,
      log: this.logged.log,
      ...options,
    });
    this.url = `http://127.0.0.1:${this.#admin.address.port}`;
    return this;
  }

  async start(objects: readonly Manifest[] = [], options: Partial<AdminOptions> = {}): Promise<this> {
    await this.listen(options);
    this.#put(objects);
    this.reconciler.start();
    this.reconciler.flush();
    return this;
  }

  apply(...objects: readonly Manifest[]): void {
    this.#put(objects);
    this.reconciler.flush();
  }

  remove(object: Manifest): void {
    this.store.remove(kindOf(object), object.metadata.namespace ?? '', object.metadata.name);
    this.reconciler.flush();
  }

  /** Until told otherwise, a peer is healthy for every host, over the link. */
  hear(tag: PeerTag, host: string, reason: StandingReason, heard: Heard = 'link', detail?: string): void {
    this.#said.set(`${tag} ${host}`, standingOf(tag, reason, heard, detail));
    this.#wake(host);
    this.reconciler.flush();
  }

  async get(path: string) {
    return (await fetch(`${this.url}/api/v1/${path}`)).json();
  }

  async close(): Promise<void> {
    await this.#admin?.close();
  }

  #put(objects: readonly Manifest[]): void {
    for (const object of objects) this.store.put(kindOf(object), trimObject(kindOf(object), object as KubeObject));
  }
}

function standingOf(
  tag: PeerTag,
  reason: StandingReason = 'Healthy',
  heard: Heard = 'link',
  detail?: string,
): ClusterStanding {
  const addresses = reason === 'NotAdvertised' ? [] : [PEER_ADDRESSES[tag]];
  return { tag, heard, standing: { eligible: reason === 'Healthy', reason, addresses, detail } };
}

/** Runs the built command, with no kubeconfig but one that the arguments name. */
export function gslb(...args: string[]): Promise<{ code: number; stdout: string; stderr: string }> {
  return gslbLite(args, { env: { PATH: process.env.PATH, KUBECONFIG: '/dev/null' } });
}
