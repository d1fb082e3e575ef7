// `policy-revision`: whose Policy a host follows while a change rolls out, and when it is safe to start.
import { compareText } from '../../model/collections.ts';
import { clustersOf } from '../../model/decision.ts';
import type { RouteMemory } from '../../model/memory.ts';
import type { Policy } from '../../model/policy.ts';
import type { Problem } from '../../model/problem.ts';
import { type ClusterStanding, NEVER_LINKED, type Standing } from '../../model/standing.ts';
import { type HostState, namespaceOf, type RouteState } from '../../model/state.ts';
import type { Cancel } from '../../model/time.ts';
import { decide } from '../../strategies/decide.ts';
import { exactPolicy } from '../../strategies/policy-schema.ts';
import { holderOf } from './older-peers.ts';
import type { ReconcilerOptions, Scope } from './options.ts';
import { problem } from './reasons.ts';
import { differences } from './route-problems.ts';

/** How long a linked member has to follow a revision. One whose ORDERS_FROM or namespace rules it out never will. */
export const HANDOVER_MS = 5000;

export type PolicyOffer = { readonly tag: string; readonly policy: Policy };

/** The Policy in effect, and the cluster that gave it. */
export type Revised = PolicyOffer & {
  /** What peers are told. It is never an adopted one, which would outlive the route that gave it. */
  readonly own: Policy;
  readonly follows?: Standing['follows'];
  readonly problems?: readonly Problem[];
};

type Handover = { readonly revision: number; readonly cancel: Cancel; overdue: boolean };

export class Revisions {
  readonly #options: ReconcilerOptions;
  readonly #wake: (host: string) => void;
  /** Hosts of which a linked member follows another revision than the highest that counts here. */
  readonly #handovers = new Map<string, Handover>();
  /** What hosts followed before a restart, until its holder speaks for itself. */
  readonly #recalled = new Map<string, PolicyOffer>();

  constructor(options: ReconcilerOptions, wake: (host: string) => void) {
    this.#options = options;
    this.#wake = wake;
  }

  /** For a host that these routes serve here, oldest first. */
  of(
    host: string,
    routes: readonly RouteState[],
    peers: readonly ClusterStanding[],
    before: HostState | undefined,
    recalled = this.#recalled.get(host),
  ): Revised | undefined {
    const { scope } = this.#options;
    const own = highestOf(routes);
    if (!own) return undefined;
    if (!own.revision && !recalled && !before?.policy.revision && !peers.some(speaksOfRevision)) {
      this.forget(host);
      return { tag: scope.tag, policy: own, own };
    }
    const namespace = namespaceOf(routes[0]?.key) ?? '';
    const holders = recalled ? peers.map((peer) => withRecalled(peer, recalled)) : peers;
    const wanted = highest({ tag: scope.tag, policy: own }, holders, namespace, scope);
    if (wanted.policy === recalled?.policy) this.#recalled.set(host, recalled);
    else this.#recalled.delete(host);
    const revision = revisionOf(wanted.policy);
    const behind = peers.filter((peer) => isLinked(peer) && followedBy(peer) !== revision);
    const overdue = this.#isOverdue(host, revision, behind);
    const waits = before && !overdue && mustWait(wanted.policy, behind, peers, before);
    const { tag, policy } = waits ? { tag: before.policyFrom, policy: before.policy } : wanted;
    const inSight = own.revision || policy.revision || peers.some((peer) => peer.policy?.revision);
    return {
      tag,
      policy,
      own,
      follows: inSight ? { revision: revisionOf(policy), namespace } : undefined,
      problems: overdue ? behind.flatMap((peer) => driftOf(host, policy, peer)) : undefined,
    };
  }

  forget(host: string): void {
    this.#recalled.delete(host);
    this.#endHandover(host);
  }

  stop(): void {
    for (const host of this.#handovers.keys()) this.forget(host);
  }

  #endHandover(host: string): void {
    this.#handovers.get(host)?.cancel();
    this.#handovers.delete(host);
  }

  #isOverdue(host: string, revision: number, behind: readonly ClusterStanding[]): boolean {
    const running = this.#handovers.get(host);
    if (behind.length > 0 && running?.revision === revision) return running.overdue;
    this.#endHandover(host);
    if (behind.length === 0) return false;
    const cancel = this.#options.clock.after(HANDOVER_MS, () => {
      handover.overdue = true;
      this.#wake(host);
    });
    const handover: Handover = { revision, cancel, overdue: false };
    this.#handovers.set(host, handover);
    return false;
  }
}

/** Whose Policy answers a host that has no route here. The usual holder's namespace is the one that counts. */
export function revisedHolderOf(peers: readonly ClusterStanding[], scope: Scope): PolicyOffer | undefined {
  const usual = holderOf(peers);
  if (!usual?.policy) return undefined;
  const offer = { tag: usual.tag, policy: usual.policy };
  const revised = peers.find((peer) => counts(peer, scope));
  if (!revised) return offer;
  // At revision 0 a linked holder says its namespace as soon as it hears of a revision. Any other cannot.
  const assumed = isLinked(usual) && usual.linkVersion !== 1 ? undefined : revised.policy?.namespace;
  const namespace = usual.policy.namespace ?? usual.standing.follows?.namespace ?? assumed;
  return highest(undefined, peers, namespace, scope) ?? offer;
}

/** By host. A Policy that cannot be read is left out. */
export function adoptedIn(memory: RouteMemory | undefined): Map<string, PolicyOffer> {
  return new Map(
    memory?.adopted?.flatMap(({ from, policy: json, hosts }) => {
      const policy = exactPolicy.safeParse(json).data;
      return policy ? hosts.map((host) => [host, { tag: from, policy }] as const) : [];
    }),
  );
}

/** Only the link can tell that a peer has no Policy. */
function withRecalled(peer: ClusterStanding, { tag, policy }: PolicyOffer): ClusterStanding {
  return peer.tag === tag && !peer.policy && peer.heard !== 'link' ? { ...peer, policy } : peer;
}

/** Of equals, the first. */
function highest<First extends PolicyOffer | undefined>(
  first: First,
  peers: readonly ClusterStanding[],
  namespace: string | undefined,
  scope: Scope,
): First | PolicyOffer {
  let best: First | PolicyOffer = first;
  for (const peer of peers) {
    const { tag, policy } = peer;
    if (!policy || policy.namespace !== namespace || !counts(peer, scope)) continue;
    if (revisionOf(policy) > revisionOf(best?.policy)) best = { tag, policy };
  }
  return best;
}

/** A peer that has gone back to link version 1 could never withdraw the revision that it had. */
function counts({ tag, policy, linkVersion = NEVER_LINKED }: ClusterStanding, { ordersFrom }: Scope): boolean {
  return revisionOf(policy) > 0 && linkVersion === NEVER_LINKED && (ordersFrom?.includes(tag) ?? true);
}

/**
 * A member that is behind may still be naming us, so it is not named yet. A cluster that the new Policy names waits for
 * nobody, and so the others' wait ends.
 */
function mustWait(
  wanted: Policy,
  behind: readonly ClusterStanding[],
  peers: readonly ClusterStanding[],
  before: HostState,
): boolean {
  if (behind.length === 0 || revisionOf(wanted) === revisionOf(before.policy)) return false;
  const ours = before.clusters.filter(({ heard }) => heard === 'local');
  const members = [...peers, ...ours].sort((a, b) => compareText(a.tag, b.tag));
  const named = clustersOf(decide(wanted, members).answer);
  const isNamed = ({ tag }: ClusterStanding) => named.some((member) => member.tag === tag);
  return !ours.some(isNamed) && behind.some((peer) => isNamed(peer) && peer.linkVersion === undefined);
}

function driftOf(host: string, ours: Policy, peer: ClusterStanding): Problem[] {
  const theirs = followedBy(peer);
  if (peer.policy && revisionOf(peer.policy) === theirs && !differences(ours, peer.policy)) return [];
  return [problem('PolicyDrift.revision', { host, tag: peer.tag, theirs, ours: revisionOf(ours) })];
}

/** Hosts that shared a Policy object still do, within a namespace. */
const placed = new WeakMap<Policy, Map<string, Policy>>();

function highestOf(routes: readonly RouteState[]): Policy | undefined {
  let policy = routes[0]?.config?.policy;
  for (const { config } of routes) if (revisionOf(config?.policy) > revisionOf(policy)) policy = config?.policy;
  if (!policy?.revision && !policy?.group) return policy;
  const namespace = namespaceOf(routes[0]?.key) ?? '';
  const byNamespace = placed.get(policy) ?? new Map<string, Policy>();
  const result = byNamespace.get(namespace) ?? { ...policy, namespace };
  placed.set(policy, byNamespace.set(namespace, result));
  return result;
}

function speaksOfRevision({ policy, standing }: ClusterStanding): boolean {
  return policy?.revision !== undefined || standing.follows !== undefined;
}

/** It holds the host, and its Standing would show what it follows. */
function isLinked({ policy, heard }: ClusterStanding): boolean {
  return policy !== undefined && (heard === 'link' || heard === 'relay');
}

function followedBy({ standing }: ClusterStanding): number {
  return standing.follows?.revision ?? 0;
}

function revisionOf(policy: Policy | undefined): number {
  return policy?.revision ?? 0;
}
