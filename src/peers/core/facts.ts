import { sameJson, sameList } from '../../model/collections.ts';
import type { Hold } from '../../model/hold.ts';
import type { Policy } from '../../model/policy.ts';
import type { ClusterStanding, Standing } from '../../model/standing.ts';

/** A Report, or as much of one as a relay knows: polling does not tell the Policy. No Standing means silence. */
export type Fact = { readonly policy?: Policy; readonly standing?: Standing; readonly holds?: readonly Hold[] };

/** One cluster's Facts by host. It is live: it changes as they do. */
export type FactTable = {
  /** Whether a host that is missing is one that the cluster does not hold. Otherwise nothing is known of it. */
  readonly complete: boolean;
  readonly facts: Pick<ReadonlyMap<string, Fact>, 'get' | 'size'> & { keys(): Iterable<string> };
};

export type FeedOrigin = { readonly heard: 'link' | 'poll' | 'relay'; readonly via?: string };
export type Feed = {
  readonly origin: FeedOrigin;
  readonly table: FactTable;
  /** Its Policies may have lost on the way what link version 1 cannot carry. */
  readonly reduces?: boolean;
};

export const NOT_ADVERTISED: Standing = { eligible: false, reason: 'NotAdvertised', addresses: [] };
export const NOT_HEARD: Standing = { eligible: false, reason: 'NotHeard', addresses: [] };

export function sameStanding(a: Standing | undefined, b: Standing | undefined): boolean {
  if (a === b || !a || !b) return a === b;
  return (
    a.eligible === b.eligible &&
    a.reason === b.reason &&
    a.detail === b.detail &&
    a.stale === b.stale &&
    a.ready === b.ready &&
    sameJson(a.follows, b.follows) &&
    sameJson(a.subjects, b.subjects) &&
    sameJson(a.order, b.order) &&
    sameList(a.addresses, b.addresses)
  );
}

export function samePolicy(a: Policy | undefined, b: Policy | undefined): boolean {
  return a === b || (a !== undefined && b !== undefined && policyText(a) === policyText(b));
}

export function sameClusterStanding(a: ClusterStanding, b: ClusterStanding): boolean {
  if (a === b) return true;
  const sameWay = a.heard === b.heard && a.via === b.via && sameJson(a.holds, b.holds);
  return sameWay && sameStanding(a.standing, b.standing) && samePolicy(a.policy, b.policy);
}

const policyTexts = new WeakMap<Policy, string>();

/** The Policy as JSON, worked out once for each object. */
export function policyText(policy: Policy): string {
  let text = policyTexts.get(policy);
  if (text === undefined) {
    text = JSON.stringify(policy);
    policyTexts.set(policy, text);
  }
  return text;
}
