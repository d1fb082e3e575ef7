/** The responder's thread. It obeys a little late, in order, and goes on answering while the rest is stalled. */
export class Responder {
  #world;
  #names = new Map();
  #leases = new Map();
  #commands = [];

  constructor(world) {
    this.#world = world;
  }

  /** With the addresses as `text`. */
  get(name) {
    const entry = this.#names.get(name);
    return entry?.lease !== undefined && this.#hasLapsed(entry.lease) ? LAPSED : entry;
  }

  set(name, entry) {
    this.#tell(() => {
      this.#names.set(name, entry);
      if (this.#world.plan.quorum) this.#world.invariants.check();
    });
  }

  setLease(lease, until) {
    this.#tell(() => {
      const revived = this.#hasLapsed(lease);
      this.#leases.set(lease, until);
      if (revived) this.#world.invariants.check();
    });
  }

  inForce(done) {
    this.#tell(done);
  }

  #hasLapsed(lease) {
    return !this.#world.sabotage.endlessLeases && this.#world.clock.now() >= (this.#leases.get(lease) ?? 0);
  }

  #tell(command) {
    const { clock, plan } = this.#world;
    if (!plan.responderLagMs) return command();
    if (this.#commands.push(command) > 1) return;
    clock.after(plan.responderLagMs, () => {
      for (const each of this.#commands.splice(0)) each();
    });
  }
}

const LAPSED = { answer: { type: 'unknown' }, text: '' };
