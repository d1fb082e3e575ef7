// The one way from an Answer and a client to members: the client's rule, then the tier, then the share of it.
import type { Tier } from '../../../model/steering.ts';
import { kilometres } from '../geo/distance.ts';
import type { GeoEntry, GeoLocator } from '../geo/locator.ts';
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
    let isOpen = rule !== undefined && this.#firstTier(rule.tiers, pools, 'rule');
    if (this.tier.length > 0 || (isOpen && steering.oneSite)) return;
    if (!rule?.stop) {
      if (ranking.by === 'tiers') isOpen = this.#firstTier(ranking.tiers, pools, 'strategy') || isOpen;
      else {
        this.#rank(steering, pools.filter(hasFamily));
        isOpen = pools.length > 0;
      }
    }
    // A client with a member that lacks the family is told so, as it is by any host.
    if (isOpen) return;
    this.from = (fallback ?? lastKnown)?.[family];
    if (fallback) this.outcome = 'fallback';
    else if (rule?.stop && this.#firstTier(rule.tiers, this.from?.layout.pools ?? NONE, 'rule')) {
      this.outcome = 'lastKnown';
    } else this.outcome = 'servfail';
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

  /** Takes the first tier that will do. False when none has any member, in either family. */
  #firstTier(tiers: readonly Tier[], pools: readonly Pool[], from: Choice['tierFrom']): boolean {
    let isOpen = false;
    for (let index = 0; index < tiers.length; index++) {
      const members = pools.filter(({ tag }) => tiers[index]?.includes(tag));
      if (members.length === 0) continue;
      isOpen = true;
      const usable = members.every(hasFamily) ? inUse(members) : inUse(members).filter(hasFamily);
      if (usable.length === 0 && !this.#answer.steering?.oneSite) continue;
      this.tier = usable;
      this.tierFrom = from;
      this.tierIndex = index;
      break;
    }
    return isOpen;
  }

  #rank(steering: Steering, pools: readonly Pool[]): void {
    const geo = this.#geo;
    const entry = geo && pools.length > 1 ? this.#where().entry() : undefined;
    const near =
      geo && entry && (this.#byDistance(steering, pools, geo, entry) ?? this.#byPlace(steering, pools, geo, entry));
    this.tier = inUse(near ?? pools);
  }

  #byDistance(steering: Steering, pools: readonly Pool[], geo: GeoLocator, entry: GeoEntry): Pool[] | undefined {
    const point = steering.ranking.by === 'distance' ? geo.pointOf(entry) : undefined;
    if (!point) return undefined;
    steering.points = geo.pointsOf(steering.members, steering.points);
    const distances = steering.points.each.map((points) => kilometres(point, points));
    let least = Number.POSITIVE_INFINITY;
    for (const { member } of pools) least = Math.min(least, distances[member] ?? least);
    if (Number.isFinite(least)) this.distanceKm = least;
    return pools.filter(({ member }) => (distances[member] ?? least) <= least + SAME_DISTANCE_KM);
  }

  /** The members that match the client on the first field on which any does. */
  #byPlace(steering: Steering, pools: readonly Pool[], geo: GeoLocator, entry: GeoEntry): Pool[] | undefined {
    const place = geo.placeOf(entry);
    steering.places = geo.placesOf(steering.members, steering.places);
    const { each } = steering.places;
    for (let index = 0; index < place.length; index++) {
      const value = place[index];
      if (value === undefined) continue;
      const matches = pools.filter(({ member }) => each[member]?.some((own) => own[index] === value));
      if (matches.length === 0) continue;
      this.field = geo.fields[index];
      this.value = value;
      return matches;
    }
    return undefined;
  }
}

const hasFamily = ({ start, end }: Pool) => end > start;
const isActive = ({ weight }: Pool) => weight > 0;

/** A tier's standby members are used only when it has no other. */
function inUse(pools: readonly Pool[]): readonly Pool[] {
  return pools.every(isActive) || !pools.some(isActive) ? pools : pools.filter(isActive);
}
