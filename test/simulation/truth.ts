/** A path that has just opened may first have to see a dial time out, and wait out a backoff. */
const PATH_SETTLES_MS = 6000;
/** Probes rise, and then a failback delay runs. */
const HEALTH_SETTLES_MS = 9000;
/** By then no peer passes on what a dead cluster said. */
const ECHO_MS = 3000;
/** The world starts within this time. */
const COLD_START_MS = 300;

/** Since when something has been so without a break. */
class Fact {
  since = Number.POSITIVE_INFINITY;

  note(holds, now) {
    if (!holds) this.since = Number.POSITIVE_INFINITY;
    else this.since = Math.min(this.since, now);
  }
}

const factsFor = (keys, names) =>
  Object.fromEntries(keys.map((key) => [key, Object.fromEntries(names.map((name) => [name, new Fact()]))]));

/** What is really so, and since when. It knows the faults, and nothing of what the controllers believe. */
export class Truth {
  #world;
  /** By tag. */
  #sites;
  #routes = {};
  #paths = {};
  #running = new Set();
  #pauses = new Map();

  constructor(world) {
    this.#world = world;
    const tags = world.sites.map(({ tag }) => tag);
    const names = world.plan.applications.map(({ name }) => name);
    this.#sites = factsFor(tags, ['speaks', 'dead']);
    for (const tag of tags) {
      this.#routes[tag] = factsFor(names, ['holds', 'serves']);
      this.#paths[tag] = factsFor(tags, ['links', 'reaches', 'refused']);
    }
  }

  /** To be called after each event, and when a replica becomes ready. */
  update() {
    const { sites, network, plan, clock } = this.#world;
    // What holds from the cold start needs no time to settle.
    const now = clock.now() <= COLD_START_MS ? Number.NEGATIVE_INFINITY : clock.now();
    const ranBefore = this.#running;
    this.#running = new Set(sites.flatMap(({ replicas }) => replicas.filter(({ running }) => running)));
    for (const site of sites) {
      const { tag, replicas } = site;
      const { speaks, dead } = this.#sites[tag];
      // Peers may be listening to any replica, so one that starts or wakes has to catch up first.
      if (replicas.some((replica) => replica.running && !ranBefore.has(replica))) speaks.note(false);
      const reachable = replicas.some(({ running, ready }) => running && (ready || !site.balanced));
      speaks.note(reachable && !replicas.some(({ stale }) => stale), now);
      dead.note(replicas.length === 0, now);
      for (const application of plan.applications) {
        const facts = this.#routes[tag][application.name];
        facts.holds.note(site.routes.has(application.name), now);
        facts.serves.note(serves(site, application), now);
      }
      const hasSockets = !replicas.some(({ process }) => process.outOfSockets);
      for (const to of sites) {
        const { cut, loss, refusing } = network.route(tag, to.tag);
        const clear = hasSockets && !loss && !refusing && !site.unlisted.has(to.tag);
        const dials = clear && site.keyed && to.keyed && !cut;
        const links = dials && !to.unlisted.has(tag);
        const facts = this.#paths[tag][to.tag];
        facts.links.note(links, now);
        facts.reaches.note(links || (clear && !plan.linkRequired && cut !== 'all'), now);
        facts.refused.note(dials && !links, now);
      }
      for (const replica of replicas) this.#notePause(replica);
    }
  }

  /** Whether the observer has had time to learn that the application is healthy there. */
  healthy(observer, tag, { name }) {
    const ms = HEALTH_SETTLES_MS + this.#world.plan.roundMs;
    return this.#settled(observer, this.#routes[tag][name].serves, ms) && this.#speaks(observer, tag, ms);
  }

  /** Whether a link has had time to tell the observer of that cluster's route. */
  toldOf(observer, tag, { name }) {
    return this.#settled(observer, this.#routes[tag][name].holds) && this.#linked(observer, tag);
  }

  /** Directly, or through one linked peer. */
  hears(observer, tag) {
    const ms = PATH_SETTLES_MS + this.#world.plan.roundMs;
    const reaches = (from) => this.#settled(observer, this.#paths[from][tag].reaches, ms);
    const own = observer.site;
    if (own.tag === tag || reaches(own.tag)) return true;
    if (own.unlisted.has(tag)) return false;
    return this.#world.sites.some((via) => via !== own && this.#linked(observer, via.tag) && reaches(via.tag));
  }

  /** Whether that cluster has been dead, or has refused the observer's link, for all of the observer's life. */
  neverMet({ site, startedAt }, tag) {
    if (!site.keyed || site.unlisted.has(tag)) return false;
    const { dead, speaks } = this.#sites[tag];
    if (dead.since <= startedAt - ECHO_MS) return true;
    return Math.max(this.#paths[site.tag][tag].refused.since, speaks.since) <= startedAt;
  }

  /** What everyone should give once all is quiet. */
  rightAnswer(application) {
    const { sites } = this.#world;
    if (!sites.some(({ routes }) => routes.has(application.name))) return 'NXDOMAIN';
    const serving = sites.filter((site) => serves(site, application));
    const tiers = application.tiers ?? application.order?.map((tag) => [tag]);
    const first = tiers?.find((tier) => serving.some(({ tag }) => tier.includes(tag)));
    const chosen = tiers ? serving.filter(({ tag }) => first?.includes(tag)) : serving;
    return chosen.map(({ address }) => address).join();
  }

  #linked(observer, tag) {
    return this.#settled(observer, this.#paths[observer.site.tag][tag].links) && this.#speaks(observer, tag);
  }

  #speaks(observer, tag, ms) {
    return this.#settled(observer, this.#sites[tag].speaks, ms);
  }

  #settled(observer, { since }, ms = PATH_SETTLES_MS) {
    return since <= this.#caughtUpTo(observer) - ms;
  }

  #notePause(replica) {
    const pause = this.#pauses.get(replica);
    const open = pause?.end === Number.POSITIVE_INFINITY;
    if (!replica.running && !open) {
      this.#pauses.set(replica, { start: this.#caughtUpTo(replica), end: Number.POSITIVE_INFINITY });
    } else if (replica.running && open) pause.end = this.#world.clock.now();
  }

  // A process that has just been resumed knows only what it knew when it was stopped.
  #caughtUpTo(replica) {
    const pause = this.#pauses.get(replica);
    const now = this.#world.clock.now();
    return pause && now < pause.end + HEALTH_SETTLES_MS + this.#world.plan.roundMs ? pause.start : now;
  }
}

function serves(site, { name, probed }) {
  return site.routes.has(name) && !site.down.has(name) && !site.drained && (site.ingressUp || !probed);
}
