// The real Reconciler among scripted surroundings: a clock, peers, probes and lookups that the test sets by hand.

import { OrderBook } from '../../../src/core/orders/book.ts';
import { Reconciler } from '../../../src/core/reconciler/reconciler.ts';
import { ObjectStore } from '../../../src/kube/store/store.ts';
import { MAPPERS } from '../../../src/mappers/registry.ts';
import { addressesOf } from '../../../src/model/decision.ts';
import { DNS_ENDPOINT, dnsEndpointName } from '../../../src/model/kinds/dns-endpoint.ts';
import { trimObject } from '../../../src/model/kinds/trim.ts';
import { renderDnsEndpoint } from '../../../src/publish/records/render.ts';
import { readSettings } from '../../../src/runtime/settings/read.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { KINDS, kindOf } from '../../support/kinds.ts';

export const HOST = 'app.cloud.example.com';

const NOT_ADVERTISED = { eligible: false, reason: 'NotAdvertised', addresses: [] };

export const up = (...addresses) => ({ eligible: true, reason: 'Healthy', addresses });
export const down = (...addresses) => ({ eligible: false, reason: 'BackendUnhealthy', addresses });

/** Values by key that can be watched, `pending` until set. */
class Watched {
  values = new Map();
  watchers = new Set();

  watch(key, onChange) {
    const watcher = { key, onChange };
    this.watchers.add(watcher);
    return { current: () => this.values.get(key) ?? { state: 'pending' }, stop: () => this.watchers.delete(watcher) };
  }

  set(key, value) {
    this.values.set(key, value);
    for (const watcher of this.watchers) if (watcher.key === key) watcher.onChange();
  }
}

export class World {
  clock = new FakeClock();
  store = new ObjectStore();
  probes = new Watched();
  names = new Watched();
  reports = new Map();
  followed = new Map();
  remembered = new Map();
  events = [];
  targets = [];
  settled = true;
  leads = true;
  #heard = new Map();
  #peerChanged;
  #version = 0;

  constructor({ env = {}, mappers = [], linked = false } = {}) {
    const defaults = { CLUSTER_GEO_TAG: 'eu', EXT_GSLB_CLUSTERS_GEO_TAGS: 'us,za', DNS_ZONE: 'cloud.example.com' };
    this.options = { env, mappers, linked };
    const scope = readSettings({ ...defaults, ...env }, { offline: true });
    const standings = (host) =>
      scope.peerTags.map((tag) => ({ tag, heard: 'poll', standing: NOT_ADVERTISED, ...this.#heard.get(tag + host) }));
    this.orders = new OrderBook({ tag: scope.tag, clock: this.clock, ordersFrom: scope.ordersFrom });
    const keep = (map) => (host, value) => (value ? map.set(host, value) : map.delete(host));
    this.reconciler = new Reconciler({
      store: this.store,
      mappers: [...MAPPERS, ...mappers],
      scope,
      clock: this.clock,
      prober: {
        watch: (target, onChange) => {
          this.targets.push(target);
          return this.probes.watch(target.address, onChange);
        },
      },
      resolver: this.names,
      orders: this.orders,
      isLeader: () => this.leads,
      peers: {
        standings: (host) => {
          this.onAsk?.(host);
          return standings(host);
        },
        subscribe: (listener) => {
          this.#peerChanged = listener;
        },
        settled: () => this.settled,
        linked,
        majoritySince: () => this.majoritySince,
        announce: keep(this.reports),
        follow: (host, policy, remembered) => {
          keep(this.followed)(host, policy);
          if (remembered) this.remembered.set(host, remembered);
        },
        open() {},
      },
    });
    this.reconciler.subscribe((event) => this.events.push(event));
  }

  start() {
    this.reconciler.start();
    return this.wait(50);
  }

  wait(ms = 0) {
    this.clock.advance(ms);
    return this;
  }

  /** `metadata` is laid over each object's own. */
  put(objects, metadata = {}) {
    for (const object of [objects].flat()) {
      const kind = this.#kindOf(object);
      const { namespace, name } = object.metadata;
      const whole = { ...object, metadata: { uid: `${namespace}-${name}`, ...object.metadata, ...metadata } };
      this.store.put(kind, trimObject(kind, whole));
    }
    return this;
  }

  apply(objects, metadata) {
    return this.put(objects, metadata).wait();
  }

  remove(object) {
    this.store.remove(this.#kindOf(object), object.metadata.namespace, object.metadata.name);
    return this;
  }

  hear(tag, standing, { host = HOST, ...rest } = {}) {
    this.#heard.set(tag + host, { standing, ...rest });
    this.#peerChanged(host);
    return this.wait();
  }

  /** Gives orders here, each a drain of all hosts unless it says otherwise. */
  order(...orders) {
    const usual = { kind: 'drain', subject: 'all', origin: 'eu', at: this.clock.now() };
    this.orders.setStored({ given: orders.map((order) => ({ ...usual, version: ++this.#version, ...order })) });
    return this.wait();
  }

  /** Undefined when the name is not answered for. */
  answer(host = HOST) {
    const state = this.reconciler.hosts.get(host);
    return state && addressesOf(state.decision.answer);
  }

  local(host = HOST) {
    return this.reconciler.hosts.get(host)?.local;
  }

  problems(key = 'Ingress/default/app') {
    return this.reconciler.problemsOf(this.reconciler.routes.get(key));
  }

  reasons(key) {
    return this.problems(key).map(({ reason }) => reason);
  }

  /** A new process at the same time, with the same objects and the DNSEndpoints that this one would have written. */
  successor() {
    const next = new World(this.options);
    next.clock.advance(this.clock.now() - next.clock.now());
    for (const kind of KINDS) for (const object of this.store.list(kind)) next.store.put(kind, object);
    for (const route of this.reconciler.routes.values()) {
      const { namespace, name } = route.object.metadata;
      const published = this.store.get(DNS_ENDPOINT, namespace, dnsEndpointName(route.kind.kind, name));
      const stored = renderDnsEndpoint(route, this.reconciler, published);
      if (stored) next.store.put(DNS_ENDPOINT, stored);
    }
    return next;
  }

  #kindOf(object) {
    return kindOf(object, [...KINDS, ...this.options.mappers.map(({ kind }) => kind)]);
  }
}
