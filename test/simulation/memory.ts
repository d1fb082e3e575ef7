import { HOLDS_ANNOTATION } from '../../src/model/hold.ts';

const holdsOn = (endpoint) => endpoint?.metadata.annotations?.[HOLDS_ANNOTATION];

/** The DNSEndpoints of one cluster. Only the leader writes them, and late; what it had yet to write dies with it. */
export class Memory {
  /** Whether what is stored is what the leader would write. */
  current = false;
  #world;
  #site;
  #stored = new Map();
  #leader;
  #leaseEndsAt = 0;
  #writing = false;

  constructor(world, site) {
    this.#world = world;
    this.#site = site;
  }

  stored() {
    return this.#stored.values();
  }

  isLedBy(replica) {
    return replica === this.#leader;
  }

  forget() {
    this.#stored = new Map();
  }

  /** A replica's state has changed. */
  changed(replica) {
    if (this.#leader && replica !== this.#leader) return;
    this.current = false;
    this.#writeLater();
  }

  /** A replica has died. */
  lost(replica) {
    if (replica === this.#leader) this.#depose();
  }

  #depose() {
    this.#leader = undefined;
    this.#leaseEndsAt = this.#world.clock.now() + this.#world.plan.leaseMs;
    this.#writeLater();
  }

  #writeLater() {
    if (this.#writing) return;
    this.#writing = true;
    this.#world.clock.after(this.#world.plan.writeLagMs, () => {
      this.#writing = false;
      this.#write();
    });
  }

  #write() {
    const able = (replica) => replica.running && replica.ready && !replica.stale;
    if (this.#leader && !able(this.#leader)) this.#depose();
    if (this.#world.clock.now() >= this.#leaseEndsAt) this.#leader ??= this.#site.replicas.find(able);
    if (!this.#leader) return this.#writeLater();
    const { core, reconciler } = this.#leader;
    const before = this.#stored;
    this.#stored = new Map();
    for (const route of reconciler.routes.values()) {
      const object = core.renderDnsEndpoint(route, reconciler, before.get(route.key));
      if (!object) continue;
      this.#stored.set(route.key, object);
      if (holdsOn(object) !== holdsOn(before.get(route.key)))
        for (const replica of this.#site.replicas) replica.see(object);
    }
    this.#site.orders?.keep(this.#leader);
    this.current = true;
  }
}
