// The one way from an Answer and a client to members: the client's rule, then the tier, then the share of it.
import type { Tier } from '../../../model/steering.ts';
import { type GlobePoint, measure } from '../geo/distance.ts';
import type { GeoPlace, Sites } from '../geo/locator.ts';
import type { FamilyAnswer, FamilyName, Pool, PreparedAnswer, Steering } from '../zone/answers.ts';
import type { Whereabouts } from './client.ts';
import { hasFamily, isActive, PoolList } from './pool-list.ts';
import { type Dice, stick, stickyBits } from './share.ts';

/** Members at most this much farther than the nearest are used with it. */
const SAME_DISTANCE_KM = 100;

/** What one query gets, and why. Each `make` writes over the one before. */
export class Choice {
  outcome: 'members' | 'fallback' | 'lastKnown' | 'servfail' = 'members';
  /** Holds the addresses. */
  from: FamilyAnswer | undefined;
  /** The members in use in the chosen tier that have the family. */
  readonly tier = new PoolList();
  mode: FamilyAnswer['layout']['mode'] = 'all';
  /** The one of them that the client sticks to. */
  stuck: Pool | undefined;

  rule: number | undefined;
  region: string | undefined;
  tierFrom: 'rule' | 'strategy' = 'strategy';
  tierIndex: number | undefined;
  field: string | undefined;
  value: string | undefined;
  /** Infinite unless the tier was chosen by a known distance. */
  distanceKm = Number.POSITIVE_INFINITY;

  readonly #client: Whereabouts;
  readonly #shared = new PoolList();
  /** By member. */
  #distances = new Float64Array(0);
  #oneSite = false;
  /** Some tier of the client's has a member, in either family. */
  #hasMember = false;

  constructor(client: Whereabouts) {
    this.#client = client;
  }

  make(answer: PreparedAnswer, family: FamilyName): void {
    const { tier } = this;
    const { steering } = answer;
    const from = familyOf(answer, family);
    this.#reset(steering);
    this.from = from;
    if (!from) return;
    if (steering) this.#steer(steering, from.layout.pools, family);
    else tier.fill(from.layout.pools);
    if (tier.count > 1 && tier.at(0).weight !== 0) this.mode = this.from?.layout.mode ?? 'all';
    if (steering && this.mode === 'sticky') {
      const where = this.#client.locate();
      where.dependOn(stickyBits(where.address));
      this.stuck = stick(tier, steering.seed, where.address);
    }
  }

  /** RFC 7871: how many leading bits of the client's subnet the choice depends on. */
  get scope(): number {
    return this.#client.scope;
  }

  /** The members whose addresses are answered, in order. */
  share(dice: Dice): PoolList {
    if (this.mode === 'order') dice.order(this.tier);
    const one = this.mode === 'draw' ? dice.draw(this.tier) : this.stuck;
    if (!one) return this.tier;
    this.#shared.clear();
    this.#shared.push(one);
    return this.#shared;
  }

  #reset(steering: Steering | undefined): void {
    this.outcome = 'members';
    this.tier.clear();
    this.mode = 'all';
    this.stuck = undefined;
    this.rule = undefined;
    this.region = undefined;
    this.tierFrom = 'strategy';
    this.tierIndex = undefined;
    this.field = undefined;
    this.value = undefined;
    this.distanceKm = Number.POSITIVE_INFINITY;
    this.#oneSite = steering?.oneSite === true;
    this.#hasMember = false;
    this.#client.reset(steering?.map?.networks);
  }

  #steer(steering: Steering, pools: readonly Pool[], family: FamilyName): void {
    const { map, ranking, fallback, lastKnown } = steering;
    this.rule = this.#ruleOf(steering);
    const rule = this.rule === undefined ? undefined : map?.rules[this.rule];
    if (rule && this.#takeFirst(rule.tiers, pools, 'rule')) return;
    if (!rule?.stop) {
      if (ranking.by === 'tiers') this.#takeFirst(ranking.tiers, pools, 'strategy');
      else this.#takeNear(steering, pools);
    }
    // A client whose members lack the family is told so, as by any host.
    if (this.#hasMember) return;
    if (fallback) {
      this.from = familyOf(fallback, family);
      this.outcome = 'fallback';
    } else if (rule?.stop) {
      this.from = lastKnown && familyOf(lastKnown, family);
      if (this.from) for (const pool of this.from.layout.pools) if (isInAny(rule.tiers, pool)) this.tier.push(pool);
      this.outcome = this.tier.count > 0 ? 'lastKnown' : 'servfail';
      this.tier.keepUsable();
      this.tierFrom = 'rule';
    } else {
      // An empty answer would be cached for the clients of `stop` rules too (RFC 7871 section 7.4).
      this.outcome = 'servfail';
    }
  }

  /** The most specific: the longest network, then subdivision, country, continent and `*`. */
  #ruleOf({ map }: Steering): number | undefined {
    if (!map) return undefined;
    const byNetwork = map.networks && this.#client.locate().networkRule;
    if (byNetwork !== undefined) return byNetwork;
    const { geo } = this.#client;
    const entry = map.regions.size > 0 && geo && this.#client.locate().entry();
    if (entry && geo) {
      for (const region of geo.regionsOf(entry)) {
        const rule = map.regions.get(region);
        if (rule === undefined) continue;
        this.region = region;
        return rule;
      }
    }
    return map.others;
  }

  /** Narrows the members that were put in `tier`. False, with `tier` empty, when the next tier must be tried. */
  #take(): boolean {
    if (this.tier.count === 0) return false;
    this.#hasMember = true;
    this.tier.keepUsable();
    return this.tier.count > 0 || this.#oneSite;
  }

  #takeFirst(tiers: readonly Tier[], pools: readonly Pool[], from: Choice['tierFrom']): boolean {
    for (let index = 0; index < tiers.length; index++) {
      for (const pool of pools) if (tiers[index]?.includes(pool.tag)) this.tier.push(pool);
      if (!this.#take()) continue;
      this.tierFrom = from;
      this.tierIndex = index;
      return true;
    }
    return false;
  }

  #takeNear(steering: Steering, pools: readonly Pool[]): void {
    const { geo } = this.#client;
    const entry = geo && hasChoice(pools) ? this.#client.locate().entry() : undefined;
    if (geo && entry) {
      const point = steering.ranking.by === 'distance' ? geo.pointOf(entry) : null;
      if (point) {
        steering.points = geo.pointsOf(steering.members, steering.points);
        this.#takeClosest(point, steering.points, pools);
        return;
      }
      steering.places = geo.placesOf(steering.members, steering.places);
      if (this.#takeMatching(geo.placeOf(entry), steering.places, pools)) return;
    }
    this.tier.fill(pools);
    this.#take();
  }

  /** Members with no location are infinitely far, and so the last tier. */
  #takeClosest(client: GlobePoint, sites: Sites<GlobePoint>, pools: readonly Pool[]): void {
    const count = sites.each.length;
    if (this.#distances.length < count) this.#distances = new Float64Array(count);
    const distances = this.#distances;
    measure(client, sites.each, distances);
    for (let passed = -1; passed < Number.POSITIVE_INFINITY; ) {
      let least = Number.POSITIVE_INFINITY;
      for (let member = 0; member < count; member++) {
        const distance = distances[member] as number;
        if (distance > passed && distance < least) least = distance;
      }
      for (const pool of pools) {
        const distance = distances[pool.member] as number;
        if (distance >= least && distance <= least + SAME_DISTANCE_KM) this.tier.push(pool);
      }
      if (this.#take()) {
        this.distanceKm = least;
        return;
      }
      passed = least + SAME_DISTANCE_KM;
    }
  }

  #takeMatching(client: GeoPlace, { each }: Sites<GeoPlace>, pools: readonly Pool[]): boolean {
    for (let index = 0; index < client.length; index++) {
      const value = client[index];
      if (value === undefined) continue;
      for (const pool of pools) if (hasValue(each[pool.member], index, value)) this.tier.push(pool);
      if (!this.#take()) continue;
      this.field = this.#client.geo?.fields[index];
      this.value = value;
      return true;
    }
    return false;
  }
}

const familyOf = (answer: PreparedAnswer, family: FamilyName) => (family === 'ipv4' ? answer.ipv4 : answer.ipv6);

function isInAny(tiers: readonly Tier[], { tag }: Pool): boolean {
  for (const tier of tiers) if (tier.includes(tag)) return true;
  return false;
}

function hasValue(places: readonly GeoPlace[] | undefined, field: number, value: string): boolean {
  if (places) for (const place of places) if (place[field] === value) return true;
  return false;
}

/** With one member that has the family, every client comes to it, unless it is standby to another. */
function hasChoice(pools: readonly Pool[]): boolean {
  let choices = 0;
  for (const pool of pools) if (hasFamily(pool)) choices += isActive(pool) ? 1 : pools.length;
  return choices > 1;
}
