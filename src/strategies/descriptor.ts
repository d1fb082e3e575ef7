import type * as z from 'zod/mini';
import type { Decision, DecisionReason } from '../model/decision.ts';
import type { Annotations } from '../model/forms.ts';
import type { Strategy } from '../model/policy.ts';
import type { Ranking, Share } from '../model/steering.ts';

/** How the tiers came out, when some client gets a member. */
export type Served = {
  /** Every client gets its first tier. */
  readonly first: boolean;
  /** `standby` when there are weights, and no member that is answered has one. */
  readonly share: 'none' | 'weighted' | 'standby';
};

export type Chosen = Omit<Decision, 'ttl'>;

/** All that the product knows of one strategy. */
export type StrategyDescriptor<Own extends Strategy = Strategy> = {
  /** As `k8gb.io/strategy` spells it. */
  readonly name: string;
  /** The `type` of each Strategy that `read` gives. */
  readonly types: readonly Own['type'][];
  /** The keys that it reads. Beside another strategy they get a warning, but for those of the share. */
  readonly annotations: readonly string[];
  read(annotations: Annotations): Own | undefined;
  /** The tags that an annotation names, so that a mistyped one is reported. */
  tagsOf?(strategy: Own): { readonly key: string; readonly tags: readonly string[] } | undefined;
  /** Checks what a peer sends. `nearest` also takes a newer peer's variant, as the nearest that we can follow. */
  readonly schema: z.ZodMiniType<Own>;
  readonly nearest?: z.ZodMiniType<Own>;

  /** `members` are the clusters by tag, then the externals, eligible or not. One that is in no tier is never answered. */
  rank(strategy: Own, members: readonly string[]): Ranking;
  reason(served: Served): DecisionReason;
  /** The tier is chosen before the address family. */
  readonly oneSite?: true;
  /** No tier has several members, so there is nothing to share. */
  oneAtATime?(strategy: Own): boolean;
  /** For a share that link version 1 carries inside the Strategy: that Strategy, and the way back. */
  holding?(share: Share): Own | undefined;
  held?(strategy: Own): Share | undefined;
  /** It needs a GeoIP database. */
  readonly placesClients?: true;

  /** The rule behind one of its choices, as a sentence. Those on the map and the share are added to it. */
  explain(strategy: Own, choice: Chosen): string;
  /** Its fields of the API's `policy`. */
  details?(strategy: Own): object;
  /** What the cluster is to it, as a suffix in k8gb's metrics. */
  role?(strategy: Own, tag: string): string;
  /** The strategy under which CoreDNS's k8s_crd plugin serves its records. */
  readonly k8sCrd: 'failover' | 'roundRobin' | 'geoip';
};
