import { endpointSlice, ingress, service } from '../../local-playground/lab/objects.ts';
import { DRAIN_ALL_KEY, DRAIN_CONFIG_MAP } from '../../src/model/kinds/drain.ts';
import { Memory } from './memory.ts';
import { OrderStore } from './order-store.ts';
import { Replica } from './replica.ts';

export { SERVFAIL, ZONES } from './replica.ts';

/** One cluster: what is true there, and the replicas that run there. */
export class Site {
  /** Names of the applications with no ready pod. */
  down = new Set();
  /** The uid of each application's route, by name. */
  routes = new Map();
  /** Clusters that it does not have as peers yet. */
  unlisted = new Set();
  ingressUp = true;
  drained = false;
  /** Those that are alive. */
  replicas = [];
  #world;
  #uids = 0;
  #objects = new Map();

  constructor(world, { tag, address, keyed, replicas, balanced, older, skewMs }) {
    Object.assign(this, { tag, address, keyed, balanced });
    this.#world = world;
    if (world.plan.orders) this.orders = new OrderStore(this, skewMs);
    this.memory = new Memory(world, this);
    /** A place for a replica: its address, its version, and the replica that is in it. */
    this.slots = Array.from({ length: replicas }, (_, index) => ({ name: `${tag}/${index}`, older }));
    for (const { name, holders } of world.plan.applications) if (holders.includes(tag)) this.deploy(name);

    // Peers reach the replicas through a Service, which hides those that are starting, or each at its own address.
    const backends = () => this.replicas.filter(({ ready }) => ready).map(({ node }) => node);
    if (balanced) world.network.nodes.set(tag, { backends });
    const hosts = balanced ? [tag] : this.slots.map(({ name }) => name);
    const at = (port) => hosts.map((host) => ({ host, port }));
    this.addresses = { dns: at(53), link: at(5380) };
  }

  get peerTags() {
    const { sites, witnessTags = [] } = this.#world.plan;
    const isPeer = (tag) => tag !== this.tag && !this.unlisted.has(tag) && !witnessTags.includes(tag);
    return sites.map(({ tag }) => tag).filter(isPeer);
  }

  deploy(name) {
    this.routes.set(name, `${name}-${this.#uids++}`);
  }

  passesProbe(host) {
    const { name } = this.#world.applicationOf(host);
    return this.ingressUp && this.routes.has(name) && !this.down.has(name);
  }

  /** Starts those that are not alive. */
  start(slots = this.slots) {
    for (const slot of slots.filter(({ replica }) => !replica)) {
      slot.replica = new Replica(this.#world, this, slot);
      slot.replica.remembers = this.memory.current;
      this.replicas = [...this.replicas, slot.replica];
      slot.replica.start(this.memory.stored());
    }
  }

  kill(slots = this.slots) {
    for (const slot of slots.filter(({ replica }) => replica)) {
      this.#world.network.remove(slot.name);
      this.replicas = this.replicas.filter((replica) => replica !== slot.replica);
      this.memory.lost(slot.replica);
      slot.replica = undefined;
    }
  }

  /** It is built anew, with nothing stored. */
  forget() {
    this.memory.forget();
    if (this.orders) this.orders.contents = { given: [], kept: [], ended: [] };
  }

  /** What its API server holds. An object is unchanged while its `version` is. */
  objects() {
    const objects = new Map();
    const add = (kind, name, version, make) => {
      const key = `${kind} ${name}`;
      objects.set(
        key,
        this.#objects.get(key)?.version === version ? this.#objects.get(key) : { kind, version, object: make() },
      );
    };
    for (const { name, hosts, annotations } of this.#world.plan.applications) {
      const uid = this.routes.get(name);
      if (!uid) continue;
      add('INGRESS', name, uid, () => {
        const route = ingress({ name, hosts, annotations, addresses: [this.address] });
        return { ...route, metadata: { ...route.metadata, uid } };
      });
      add('SERVICE', name, uid, () => service({ name }));
      add('ENDPOINT_SLICE', name, this.down.has(name), () => endpointSlice({ name, ready: !this.down.has(name) }));
    }
    add('CONFIG_MAP', DRAIN_CONFIG_MAP, this.drained, () => ({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: DRAIN_CONFIG_MAP, namespace: 'k8gb' },
      data: this.drained ? { [DRAIN_ALL_KEY]: '' } : {},
    }));
    this.#objects = objects;
    return objects;
  }
}
