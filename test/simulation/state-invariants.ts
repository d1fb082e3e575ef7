// What must hold for applications with state. Who is held is worked out from the faults and the answers, not asked.
import { isEligible } from '../../src/strategies/decide.ts';
import { DELAY_MS } from './state-plan.ts';

export const STATE_INVARIANTS = {
  staysAway: 'traffic stays away from a lost manual primary until a failback',
  heldUnused: 'a held cluster is not used even when the others fail',
  laterHold: 'a failback ends no later hold',
  delayFollows: 'the failback delay follows a lost or rebuilt site',
  together: 'a group does not split while some cluster has all of it',
  oneCluster: 'no two name servers name different clusters for a quorum host',
  comesBack: 'the answer comes back',
};

/** The time that a change may take to reach a connected replica, with the slowest network that is drawn. */
const SPREAD_MS = 400;

export class StateInvariants {
  violations;
  failed = false;
  /** What really happened in this history. */
  checks;
  #world;
  #plan;
  #hosts;
  #primary;
  #servers;
  /** The site that all name servers give for all hosts, and since when. */
  #agreed = { site: undefined, since: 0 };
  /** The last that they agreed on for a while, unless it has been both in and out since. */
  #serving;
  #wentOut = false;
  /** By site: `{ afterFailback, upSince, downSince, doubtedAt }`. */
  #held = new Map();
  #failbacks = 0;
  #splitSince = new Map();
  #answered = new Set();

  constructor(world) {
    this.#world = world;
    this.#plan = world.plan;
    this.#hosts = world.plan.applications.flatMap(({ hosts }) => hosts);
    this.#servers = world.plan.order.map((tag) => world.site(tag));
    [this.#primary] = this.#servers;
  }

  begin() {
    this.violations = {};
    this.checks = { moved: false, hold: false, lostLease: false, movedGroup: false };
    this.#failbacks = 0;
    this.#answered.clear();
  }

  /** The conditions that steps wait for. */
  reached(condition) {
    if (condition === 'moved') return this.checks.moved;
    if (condition === 'held') return this.#held.has(this.#primary);
    if (condition === 'home') return this.#agreed.site === this.#primary && this.#serving === this.#primary;
    if (condition === 'rest' && !this.reached('home')) return false;
    // A cluster that a failback lets in while the primary's probe has yet to pass takes over, and holds the primary anew.
    if (condition === 'mended' && !this.#everyView((members) => !members.some(isProbing))) return false;
    const linked = ({ fleet }) => fleet.status().every(isLinked);
    return this.#world.sites.every((site) => isWhole(site) && site.memory.current && site.replicas.every(linked));
  }

  beforeFailback() {
    this.#failbacks++;
    this.#held.clear();
    this.#serving = undefined;
    this.#agreed.since = this.#now;
  }

  /** What a site that is built anew had stored of others is lost with it. */
  beforeStep({ rebuilt, tag }) {
    if (rebuilt) for (const site of this.#held.keys()) if (site.tag !== tag) this.#held.delete(site);
  }

  watch() {}
  beforeEvent() {}
  afterEvent = () => this.check();
  observeHost = () => this.check();
  afterPhase = () => this.check();

  checkRest() {
    if (!this.reached('rest')) this.#fail('comesBack', `not all are linked and name ${this.#primary.tag}`);
  }

  check() {
    const { quorum, manual, delay, group } = this.#plan;
    if (manual || delay) this.#followHolds();
    let common;
    let agreed = true;
    for (const host of this.#hosts) {
      let named;
      for (const { replicas } of this.#servers) {
        for (const replica of replicas) {
          const answer = replica.served(host);
          common ??= answer;
          if (!answer || answer !== common) agreed = false;
          if (quorum) this.#countLease(replica, answer);
          if (!answer) continue;
          if (answer !== this.#primary.address) this.#countMove(replica, answer);
          named ??= answer;
          if (quorum && answer !== named) this.#fail('oneCluster', host);
          for (const [site, hold] of this.#held) if (answer.includes(site.address)) this.#used(site, hold, replica);
        }
      }
    }
    if (group) for (const { replicas } of this.#servers) for (const replica of replicas) this.#checkGroup(replica);
    this.#followAgreement(agreed ? this.#servers.find(({ address }) => address === common) : undefined);
  }

  get #now() {
    return this.#world.clock.now();
  }

  #isUp(site) {
    return site.replicas.length > 0 && site.down.size === 0;
  }

  #countLease(replica, answer) {
    if (answer) this.#answered.add(replica);
    else if (this.#answered.has(replica)) this.checks.lostLease = true;
  }

  #countMove(replica, answer) {
    this.checks.moved = true;
    this.checks.movedGroup ||= this.#plan.group && this.#hosts.every((host) => replica.served(host) === answer);
  }

  /** A site is held once the others have taken its traffic while it was out, and have had time to store that. */
  #followAgreement(site) {
    const from = this.#serving;
    if (from && !this.#isUp(from)) this.#wentOut = true;
    else if (this.#wentOut) this.#serving = undefined;
    if (!this.#serving) this.#wentOut = false;
    if (site !== this.#agreed.site) this.#agreed = { site, since: this.#now };
    const living = this.#world.sites.filter((each) => each !== from || each.replicas.length > 0);
    if (!site || site === this.#serving) return;
    if (!this.#connected(living) || !living.every(isWhole)) this.#agreed.since = this.#now;
    if (this.#now - this.#agreed.since < SPREAD_MS || !living.every(({ memory }) => memory.current)) return;
    if (this.#wentOut && (this.#plan.manual || this.#plan.delay)) {
      this.#held.set(from, { afterFailback: this.#failbacks > 0, doubtedAt: Number.NEGATIVE_INFINITY });
      this.checks.hold = true;
    }
    this.#serving = this.#isUp(site) ? site : undefined;
    this.#wentOut = false;
  }

  /** A delay is owed until the site has been up for that long, or might rightly think that no other is eligible. */
  #followHolds() {
    if (!this.#plan.delay) return;
    for (const [site, hold] of this.#held) {
      const others = this.#servers.filter((other) => other !== site);
      // A restart of its controller is no failure of the site, so a delay runs on through it.
      // A failure begins it again once the site has seen it and stored that.
      const failing = !site.ingressUp || site.down.size > 0;
      hold.downSince = failing && isWhole(site) ? (hold.downSince ?? this.#now) : undefined;
      if (this.#now - hold.downSince > SPREAD_MS && site.memory.current) hold.upSince = undefined;
      else if (!failing && this.#isUp(site)) hold.upSince ??= this.#now;
      const connected = this.#connected(this.#world.sites);
      const sound = others.every((other) => isWhole(other) && this.#isUp(other));
      // News of a recovery takes time, and so does a probe. A replica that starts later has no old view.
      if (!sound || (!connected && site.replicas.length > 0)) hold.doubtedAt = this.#now;
      else if (this.#now - hold.doubtedAt > SPREAD_MS && this.#seeOtherThan(site)) hold.doubtedAt = undefined;
      if (hold.upSince === undefined) continue;
      if (!connected || hold.doubtedAt !== undefined || this.#now - hold.upSince >= DELAY_MS) this.#held.delete(site);
    }
  }

  #seeOtherThan({ tag }) {
    return this.#everyView((members) => members.some((member) => member.tag !== tag && isEligible(member)));
  }

  /** Tests the members of each host, as each replica has them. */
  #everyView(test) {
    const replicas = this.#world.sites.flatMap((site) => site.replicas);
    return replicas.every(({ reconciler }) => [...reconciler.hosts.values()].every(({ clusters }) => test(clusters)));
  }

  #used(site, { afterFailback, upSince }, { name }) {
    const detail = `${name} names ${site.tag}`;
    if (this.#plan.delay) return upSince === undefined || this.#fail('delayFollows', detail);
    const alone = !this.#servers.some((other) => other !== site && this.#isUp(other));
    this.#fail(alone ? 'heldUnused' : afterFailback ? 'laterHold' : 'staysAway', detail);
  }

  #checkGroup(replica) {
    const [one, other] = this.#hosts.map((host) => replica.answer(host));
    const split = one && other && one !== other && this.#servers.some((site) => this.#offersAll(site, replica));
    if (!split) return this.#splitSince.delete(replica);
    if (!this.#splitSince.has(replica)) this.#splitSince.set(replica, this.#now);
    if (this.#now - this.#splitSince.get(replica) > SPREAD_MS) this.#fail('together', replica.name);
  }

  /** Whether the site has the whole group, is not held, and is within the replica's hearing. */
  #offersAll(site, { site: own, fleet, reconciler }) {
    const held = this.#hosts.some((host) =>
      reconciler.hosts.get(host)?.holds?.some((hold) => hold.cluster === site.tag),
    );
    if (held || !this.#isUp(site) || !isWhole(site)) return false;
    // A host is not offered until its site's own probe has passed, and its site has heard the holds.
    const isRising = ({ local, awaitsHolds }) => awaitsHolds || (local !== undefined && isProbing({ standing: local }));
    if (site.replicas.some((each) => [...each.reconciler.hosts.values()].some(isRising))) return false;
    const linked = () => fleet.status().some((peer) => peer.tag === site.tag && isLinked(peer));
    return site === own || (this.#connected([site, own]) && linked());
  }

  #connected(sites) {
    return sites.every((from) => sites.every((to) => !this.#world.network.route(from.tag, to.tag).cut));
  }

  #fail(invariant, detail) {
    if (this.violations[invariant]) return;
    this.failed = true;
    const told = (replica) => `${replica.name}: ${this.#hosts.map((host) => replica.served(host) || 'none').join(' ')}`;
    const answers = this.#servers.flatMap(({ replicas }) => replicas.map(told));
    this.violations[invariant] = `${this.#now} ms: ${detail} (${answers.join('; ')})`;
  }
}

/** A link that waits to be dialled again shows its error, and its transport too until the peer counts as silent. */
function isLinked({ transport, error }) {
  return transport === 'link' && !error;
}

function isWhole({ slots }) {
  return slots.every(({ replica }) => replica?.running && replica.ready);
}

function isProbing({ standing: { reason } }) {
  return reason === 'ProbeFailed' || reason === 'ProbePending';
}
