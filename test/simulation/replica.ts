import { readSettings } from '../../src/runtime/settings/read.ts';
import { simulatedCheck } from './check.ts';
import { standForLease } from './election.ts';
import { Process } from './process.ts';
import { Responder } from './responder.ts';

export const ZONES = [{ name: 'cloud.example.com', parent: 'example.com', negativeTtl: 5 }];
export const SERVFAIL = { type: 'rejected', detail: 'SERVFAIL' };
const NO_LOG = { debug() {}, info() {}, warn() {}, error() {} };
const DEFAULTS = readSettings(
  { CLUSTER_GEO_TAG: 'eu', DNS_ZONES: 'example.com:cloud.example.com:5' },
  { offline: true },
);

/** The older version's DNS client reports a poll that it could not send as unanswered. */
export const blamingPeers = (ask) => (server, name, type, done) =>
  ask(server, name, type, (reply) => done(reply.type === 'unsent' ? { ...reply, type: 'unanswered' } : reply));

/** One run of one controller: the real Reconciler, Fleet and ProbeScheduler, wired as the product wires them. */
export class Replica {
  /** It sees no change in its cluster. */
  stale = false;
  /** Since when it has seen each application's route. */
  holdsSince = new Map();
  #world;
  #store;
  #names;
  /** The objects in its cache. */
  #seen = new Map();

  constructor(world, site, slot) {
    const { clock, network, plan, random, sabotage } = world;
    const { tag, keyed, peerTags } = site;
    const { witnessTags } = plan;
    const { name, older } = slot;
    const core = older ? world.older : world.current;
    const process = new Process(clock);
    Object.assign(this, { site, name, older, core, process, startedAt: clock.now() });
    this.#world = world;
    this.#names = new Responder(world);
    this.#store = new core.ObjectStore();

    this.book = site.orders?.openBook(
      sabotage.timers === false ? { now: () => process.now(), after: () => () => {} } : process,
    );
    if (this.book) {
      sabotage.book?.(this.book);
      world.invariants.watch(this);
      this.book.onChange(() => site.memory.changed(this));
    }

    const shared = { clock: process, random: () => random.next() };
    const prober = new core.ProbeScheduler({
      ...shared,
      check: simulatedCheck(world, tag, process),
      allowCidrs: ['127.0.0.0/8'],
      concurrency: 64,
      signal: new AbortController().signal,
    });
    const ask = network.asker(tag, process);
    const options = {
      ...shared,
      ownTag: tag,
      witnessTags,
      voters: core.votersOf?.({ tag, peerTags, witnessTags }),
      zones: ZONES,
      settings: { ...plan.settings, link: keyed ? { required: plan.linkRequired } : undefined },
      prober,
      ask: older ? blamingPeers(ask) : ask,
      dial: keyed ? network.dialler(tag, process) : undefined,
      log: NO_LOG,
      orders: this.book,
      addressesOf: (peer) => world.site(peer).addresses,
    };
    this.fleet = new core.Fleet({ ...options, ...sabotage.options?.(options) });
    this.fleet.setTags(peerTags);
    sabotage.fleet?.(this.fleet);
    this.reconciler = new core.Reconciler({
      store: this.#store,
      mappers: core.MAPPERS.filter(({ kind }) => kind === core.INGRESS),
      scope: { tag, peerTags, witnessTags, zones: ZONES, namespace: 'k8gb', exposedIps: [], routes: DEFAULTS.routes },
      clock: process,
      prober,
      peers: this.fleet,
      isLeader: () => site.memory.isLedBy(this),
      orders: sabotage.view ?? this.book,
    });
    const responder = {
      set: (host, entry) => this.#names.set(host, entry && { ...entry, text: core.addressesOf(entry.answer).join() }),
      setLease: (lease, until) => this.#names.setLease(lease, until),
      inForce: (done) => this.#names.inForce(() => process.deliver(done)),
    };
    core.serveAnswers(this.reconciler, responder, this.fleet.quorum);
    this.reconciler.subscribe((event) => world.onEvent(this, event));
    this.node = {
      process,
      accept: keyed ? (channel) => this.fleet.accept(channel) : undefined,
      answer: (host, type) => this.#poll(host, type),
    };
  }

  get running() {
    return this.process.state === 'running';
  }

  get ready() {
    return this.reconciler.phase === 'ready';
  }

  start(stored) {
    this.#world.network.nodes.set(this.name, this.node);
    for (const object of stored) this.#store.put(this.core.DNS_ENDPOINT, object);
    this.sync();
    this.reconciler.start();
    if (this.#world.plan.quorum) standForLease(this);
  }

  /** What a client gets: addresses, NXDOMAIN, or undefined when it has to ask another name server. */
  answer(host) {
    if (!this.running || !this.ready) return undefined;
    const entry = this.#names.get(host);
    if (!entry) return this.fleet.unsure?.() ? undefined : 'NXDOMAIN';
    return entry.answer.type === 'unknown' ? undefined : entry.text;
  }

  /** The addresses that its responder gives, even while the rest is stalled. */
  served(host) {
    const entry = this.ready ? this.#names.get(host) : undefined;
    return entry?.text || undefined;
  }

  /** A running replica reads only the holds of what the leader has written. */
  see(endpoint) {
    this.process.deliver(() => this.stale || this.#store.put(this.core.DNS_ENDPOINT, endpoint));
  }

  /** Lets it see what has changed. */
  sync() {
    this.process.deliver(() => {
      const { core, site } = this;
      this.fleet.setTags(site.peerTags);
      this.reconciler.setStale(this.stale);
      if (this.stale) return;
      this.book?.setStored(site.orders.read());
      const objects = site.objects();
      for (const [key, { kind, object }] of this.#seen) {
        if (!objects.has(key)) this.#store.remove(core[kind], object.metadata.namespace, object.metadata.name);
      }
      for (const [key, { kind, object, version }] of objects) {
        if (this.#seen.get(key)?.version !== version) this.#store.put(core[kind], core.trimObject(core[kind], object));
      }
      this.#seen = objects;
      const now = this.process.now();
      this.holdsSince = new Map([...site.routes.keys()].map((name) => [name, this.holdsSince.get(name) ?? now]));
    });
  }

  #poll(host, type) {
    const answer = this.#names.get(host)?.answer;
    if (this.reconciler.phase === 'syncing' || answer?.type === 'unknown') return SERVFAIL;
    return { type: 'answer', addresses: answer && type === 'A' ? answer.addresses : [] };
  }
}
