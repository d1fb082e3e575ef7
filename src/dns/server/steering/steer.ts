// The one way from an Answer and a client to members: the client's rule, then the tier, then the share of it.
import type { Tier } from '../../../model/steering.ts';
import { type GlobePoint, kilometres } from '../geo/distance.ts';
import type { GeoLocator, GeoPlace, Sites } from '../geo/locator.ts';
import type { FamilyAnswer, FamilyName, Pool, PreparedAnswer, Steering } from '../zone/answers.ts';
import { type Client, Whereabouts } from './client.ts';
import { draw, drawOrder, stick, stickyBits } from './share.ts';

/** Members at most this much farther than the nearest are used with it. */
const SAME_DISTANCE_KM = 100;
const NONE: readonly Pool[] = [];

/** What one query gets, and why. */
export class Choice {
  outcome: 'members' | 'fallback' | 'lastKnown' | 'servfail' = 'members';
  /** Holds the addresses. */
  from: FamilyAnswer | undefined;
  /** The members in use in the chosen tier that have the family. */
  tier = NONE;
  mode: FamilyAnswer['layout']['mode'] = 'all';
  /** The one of them that the client sticks to. */
  stuck: Pool | undefined;

  rule: number | undefined;
  region: string | undefined;
  tierFrom: 'rule' | 'strategy' = 'strategy';
  tierIndex: number | undefined;
  field: string | undefined;
  value: string | undefined;
  distanceKm: number | undefined;

  readonly #answer: PreparedAnswer;
  readonly #client: Client;
  readonly #geo: GeoLocator | undefined;
  #whereabouts: Whereabouts | undefined;
  /** Some tier of the client's has a member, in either family. */
  #hasMember = false;

  constructor(answer: PreparedAnswer, family: FamilyName, client: Client, geo: GeoLocator | undefined) {
    this.#answer = answer;
    this.#client = client;
    this.#geo = geo;
    const { steering } = answer;
    const from = answer[family];
    this.from = from;
    if (!from) return;
    if (steering) this.#steer(steering, from.layout.pools, family);
    else this.tier = from.layout.pools;
    if (this.tier.length > 1 && this.tier[0]?.weight !== 0) this.mode = this.from?.layout.mode ?? 'all';
    if (steering && this.mode === 'sticky') {
      const where = this.#where();
      where.dependOn(stickyBits(where.address));
      this.stuck = stick(this.tier, steering.seed, where.address);
    }
  }

  /** RFC 7871: how many leading bits of the client's subnet the choice depends on. */
  get scope(): number {
    return this.#whereabouts?.scope ?? 0;
  }

  /** The members whose addresses are answered, in order. */
  share(random: () => number): readonly Pool[] {
    if (this.mode === 'order') return drawOrder(this.tier, random);
    const one = this.mode === 'draw' ? draw(this.tier, random) : this.stuck;
    return one ? [one] : this.tier;
  }

  #where(): Whereabouts {
    this.#whereabouts ??= new Whereabouts(this.#client, this.#answer.steering?.map?.networks, this.#geo);
    return this.#whereabouts;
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
      this.from = fallback[family];
      this.outcome = 'fallback';
    } else if (rule?.stop) {
      this.from = lastKnown?.[family];
      const own = this.from?.layout.pools.filter(({ tag }) => rule.tiers.some((tier) => tier.includes(tag))) ?? NONE;
      this.tier = (own.some(isActive) ? own.filter(isActive) : own).filter(hasFamily);
      this.tierFrom = 'rule';
      this.outcome = own.length > 0 ? 'lastKnown' : 'servfail';
    } else {
      // An empty answer would be cached for the clients of `stop` rules too (RFC 7871 section 7.4).
      this.outcome = 'servfail';
    }
  }

  /** The most specific: the longest network, then subdivision, country, continent and `*`. */
  #ruleOf({ map }: Steering): number | undefined {
    if (!map) return undefined;
    const byNetwork = map.networks && this.#where().networkRule;
    if (byNetwork !== undefined) return byNetwork;
    const entry = map.regions.size > 0 && this.#geo && this.#where().entry();
    if (entry && this.#geo) {
      for (const region of this.#geo.regionsOf(entry)) {
        const rule = map.regions.get(region);
        if (rule === undefined) continue;
        this.region = region;
        return rule;
      }
    }
    return map.others;
  }

  /** False when the next tier must be tried. A tier's standby members are used only when it has no other. */
  #take(members: readonly Pool[]): boolean {
    if (members.length === 0) return false;
    this.#hasMember = true;
    const inUse = members.every(isActive) || !members.some(isActive) ? members : members.filter(isActive);
    this.tier = inUse.every(hasFamily) ? inUse : inUse.filter(hasFamily);
    return this.tier.length > 0 || this.#answer.steering?.oneSite === true;
  }

  #takeFirst(tiers: readonly Tier[], pools: readonly Pool[], from: Choice['tierFrom']): boolean {
    for (let index = 0; index < tiers.length; index++) {
      if (!this.#take(pools.filter(({ tag }) => tiers[index]?.includes(tag)))) continue;
      this.tierFrom = from;
      this.tierIndex = index;
      return true;
    }
    return false;
  }

  #takeNear(steering: Steering, pools: readonly Pool[]): void {
    const geo = this.#geo;
    const entry = geo && hasChoice(pools) ? this.#where().entry() : undefined;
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
    this.#take(pools);
  }

  /** Members with no location are infinitely far, and so the last tier. */
  #takeClosest(client: GlobePoint, sites: Sites<GlobePoint>, pools: readonly Pool[]): void {
    const distances = sites.each.map((points) => kilometres(client, points));
    for (let passed = -1; passed < Number.POSITIVE_INFINITY; ) {
      let least = Number.POSITIVE_INFINITY;
      for (const distance of distances) if (distance > passed && distance < least) least = distance;
      const isInTier = (distance = 0) => distance >= least && distance <= least + SAME_DISTANCE_KM;
      if (this.#take(pools.filter(({ member }) => isInTier(distances[member])))) {
        if (Number.isFinite(least)) this.distanceKm = least;
        return;
      }
      passed = least + SAME_DISTANCE_KM;
    }
  }

  #takeMatching(client: GeoPlace, { each }: Sites<GeoPlace>, pools: readonly Pool[]): boolean {
    for (let index = 0; index < client.length; index++) {
      const value = client[index];
      if (value === undefined) continue;
      if (!this.#take(pools.filter(({ member }) => each[member]?.some((own) => own[index] === value)))) continue;
      this.field = this.#geo?.fields[index];
      this.value = value;
      return true;
    }
    return false;
  }
}

const hasFamily = ({ start, end }: Pool) => end > start;
const isActive = ({ weight }: Pool) => weight > 0;

/** With one member that has the family, every client comes to it, unless it is standby to another. */
function hasChoice(pools: readonly Pool[]): boolean {
  let choices = 0;
  for (const pool of pools) if (hasFamily(pool)) choices += isActive(pool) ? 1 : pools.length;
  return choices > 1;
}
