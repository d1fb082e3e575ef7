// The form in which Answers are kept. With many hosts a query's cost is its cache misses, so a host owns one string of
// addresses for each family, and shares the description of that string with every host of the same shape.
import { isIpv6 } from '../../../model/addresses.ts';
import { type Answer, type ClusterAddresses, clustersOf, type SteeredAnswer } from '../../../model/decision.ts';
import type { GeoRule, Ranking } from '../../../model/steering.ts';
import { packIp } from '../../wire/ip.ts';
import { type Bytes, toWireName, type WireName } from '../../wire/names.ts';
import type { GlobePoint } from '../geo/distance.ts';
import type { GeoPlace, Sites } from '../geo/locator.ts';
import { Interner } from '../interner.ts';
import { type ClientMap, indexRules } from '../steering/client.ts';
import { seedOf } from '../steering/share.ts';
import { sameAnswer } from './records.ts';

/** One member's part of a FamilyAnswer's data. */
export type Pool = {
  readonly tag: string;
  /** Its place among the Answer's clusters. */
  readonly member: number;
  readonly weight: number;
  /** Of the tag, for `sticky`. */
  readonly seed: number;
  readonly start: number;
  readonly end: number;
  /** The tag's number in `Tallies`, or -1 until it is first answered. */
  tallied: number;
};

type Layout = {
  readonly mode: SteeredAnswer['mode'];
  /** Of one address, in bytes. */
  readonly size: number;
  /** Members with no address in the family are kept only where there is steering. */
  readonly pools: readonly Pool[];
  /** Only if some address belongs to several clusters: for each address, the index of the first that equals it. */
  readonly firsts: readonly number[] | undefined;
};

export type FamilyName = 'ipv4' | 'ipv6';

/** What there is to choose from in one family. */
export type FamilyAnswer = { readonly layout: Layout; readonly data: Bytes };

/** What is left to settle for each client. */
export type Steering = {
  readonly map: ClientMap | undefined;
  readonly ranking: Ranking;
  readonly oneSite: boolean;
  /** Of the host, for `sticky`. */
  readonly seed: number;
  readonly fallback: PreparedAnswer | undefined;
  /** Its drained members are standby. */
  readonly lastKnown: PreparedAnswer | undefined;
  /** For a ranking by the client's place: the members, and where they were last found to be. */
  readonly members: readonly ClusterAddresses[];
  places: Sites<GeoPlace> | undefined;
  points: Sites<GlobePoint> | undefined;
};

export type PreparedAnswer = {
  readonly ipv4: FamilyAnswer | undefined;
  readonly ipv6: FamilyAnswer | undefined;
  readonly alias: WireName | undefined;
  readonly unknown: boolean;
  /** Without it, all the members are one tier. */
  readonly steering: Steering | undefined;
};

const NO_MEMBERS: readonly ClusterAddresses[] = [];
/** A map is indexed once, and lives as long as its rules or a host that uses it. */
const maps = new WeakMap<readonly GeoRule[], ClientMap>();

export class AnswerPreparer {
  readonly #layouts = new Interner<Layout>();
  readonly #rankings = new Interner<Ranking>();
  readonly #last = new Map<Answer['type'], { readonly answer: Answer; readonly prepared: PreparedAnswer }>();

  /** Hosts behind one ingress have equal answers, and change together, in turn with their `localtargets-` names. */
  prepare(answer: Answer, host: WireName): PreparedAnswer {
    let last = this.#last.get(answer.type);
    if (!last || !sameAnswer(answer, last.answer)) {
      last = { answer, prepared: this.#prepare(answer) };
      this.#last.set(answer.type, last);
    }
    const { prepared } = last;
    if (!prepared.steering || modeOf(answer) !== 'sticky') return prepared;
    const { ipv4, ipv6, alias, unknown, steering } = prepared;
    return { ipv4, ipv6, alias, unknown, steering: { ...steering, seed: seedOf(host) } };
  }

  #prepare(answer: Answer, isSteered = answer.type === 'steered' || answer.type === 'geo'): PreparedAnswer {
    return {
      ipv4: this.#familyOf(answer, 4, isSteered),
      ipv6: this.#familyOf(answer, 16, isSteered),
      alias: answer.type === 'alias' ? toWireName(answer.hostname) : undefined,
      unknown: answer.type === 'unknown',
      steering: answer.type === 'steered' || answer.type === 'geo' ? this.#steeringOf(answer) : undefined,
    };
  }

  #steeringOf(answer: Extract<Answer, { type: 'steered' | 'geo' }>): Steering {
    const steered: Partial<SteeredAnswer> = answer.type === 'steered' ? answer : {};
    const { rules, ranking = { by: 'place' }, oneSite = false, fallback, lastKnown } = steered;
    if (rules && !maps.has(rules)) maps.set(rules, indexRules(rules));
    const known = lastKnown?.map(({ tag, addresses, drained }) => ({ tag, addresses, weight: drained ? 0 : 1 }));
    return {
      map: rules && maps.get(rules),
      ranking: this.#rankings.intern(ranking),
      oneSite,
      seed: 0,
      fallback: fallback && this.#prepare(fallback),
      lastKnown: known && this.#prepare({ type: 'clusters', clusters: known }, true),
      members: ranking.by === 'tiers' ? NO_MEMBERS : answer.clusters,
      places: undefined,
      points: undefined,
    };
  }

  #familyOf(answer: Answer, size: 4 | 16, isSteered: boolean): FamilyAnswer | undefined {
    const inFamily = (address: string) => isIpv6(address) === (size === 16);
    const addresses = answer.type === 'addresses' ? answer.addresses.filter(inFamily) : [];
    const pools: Pool[] = [];
    clustersOf(answer).forEach((cluster, member) => {
      const { tag } = cluster;
      const start = addresses.length * size;
      const end = addresses.push(...cluster.addresses.filter(inFamily)) * size;
      const weight = 'weight' in cluster ? Number(cluster.weight) : 1;
      if (isSteered || end > start) pools.push({ tag, member, weight, seed: seedOf(tag), start, end, tallied: -1 });
    });
    if (addresses.length === 0 && !isSteered) return undefined;
    const overlaps = new Set(addresses).size < addresses.length;
    const firsts = overlaps ? addresses.map((address) => addresses.indexOf(address)) : undefined;
    return {
      layout: this.#layouts.intern({ mode: modeOf(answer), size, pools, firsts }),
      data: addresses.map(packIp).join(''),
    };
  }
}

function modeOf(answer: Answer): Layout['mode'] {
  return 'mode' in answer ? answer.mode : 'all';
}
