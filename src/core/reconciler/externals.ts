// The members that run no controller. Each cluster looks them up and probes them itself, and tells no peer.

import { sameJson, sameList } from '../../model/collections.ts';
import type { HostMemory } from '../../model/memory.ts';
import type { StoreChange } from '../../model/object.ts';
import type { Policy } from '../../model/policy.ts';
import { hasLostHeaders } from '../../model/probe.ts';
import type { Problem } from '../../model/problem.ts';
import type { ClusterStanding, Standing } from '../../model/standing.ts';
import type { External } from '../../model/steering.ts';
import { ineligible, judge } from '../health/standing.ts';
import { readSources, type SourceReader } from './addresses.ts';
import { Dependencies, questionsAbout, recordingLookup } from './dependencies.ts';
import { probeProblems } from './evaluate-host.ts';
import type { Previous } from './evaluation.ts';
import type { ReconcilerOptions } from './options.ts';
import { problem } from './reasons.ts';
import { RouteWatches } from './route-watches.ts';

export type ExternalMembers = {
  readonly members: readonly ClusterStanding[];
  readonly problems: readonly Problem[];
};

type Wanted = Pick<Policy, 'externals' | 'probe'> & {
  /** Whose share of the probes they use. */
  readonly owner: string;
  /** An external cannot have a cluster's tag. */
  readonly taken: readonly string[];
};

type Watched = ExternalMembers & {
  readonly wanted: Wanted;
  readonly watches: RouteWatches;
  readonly previous: ReadonlyMap<string, Previous>;
};

const NO_EXTERNALS: ExternalMembers = { members: [], problems: [] };

export class Externals {
  readonly #options: ReconcilerOptions;
  readonly #wake: (host: string) => void;
  readonly #hosts = new Map<string, Watched>();
  readonly #outdated = new Set<string>();
  /** On static records, which decide whether a hostname in our zones may be looked up. */
  readonly #dependencies = new Dependencies();

  constructor(options: ReconcilerOptions, wake: (host: string) => void) {
    this.#options = options;
    this.#wake = wake;
  }

  /** Follows the Policy's externals, and no others of the host. `memory` is from before a restart. */
  of(
    host: string,
    { externals, probe }: Policy,
    owner: string,
    peers: readonly ClusterStanding[],
    memory?: HostMemory,
  ): ExternalMembers {
    if (!externals) {
      this.forget(host);
      return NO_EXTERNALS;
    }
    const wanted = { externals, probe, owner, taken: [this.#options.scope.tag, ...peers.map(({ tag }) => tag)] };
    const before = this.#hosts.get(host);
    if (!this.#outdated.delete(host) && !memory && before && sameJson(before.wanted, wanted)) return before;
    const recalled = Object.entries({ ...memory?.lastKnown, ...memory?.externals }).map(
      ([tag, addresses]) =>
        [tag, { addresses, answered: Object.hasOwn(memory?.externals ?? {}, tag) ? addresses : [] }] as const,
    );
    const after = this.#watch(host, wanted, new Map([...recalled, ...(before?.previous ?? [])]));
    before?.watches.stop();
    this.#hosts.set(host, after);
    return after;
  }

  forget(host: string): void {
    const watched = this.#hosts.get(host);
    if (!watched) return;
    watched.watches.stop();
    this.#hosts.delete(host);
    this.#outdated.delete(host);
    this.#dependencies.set(host, []);
  }

  note({ kind, before, after }: StoreChange): void {
    if (this.#hosts.size === 0) return;
    const versions = [before, after].filter((object) => object !== undefined);
    for (const host of this.#dependencies.whoAsked(questionsAbout(kind, versions))) this.#outdate(host);
  }

  /** Whether any first probe or first lookup is still out. */
  waiting(): boolean {
    for (const { watches } of this.#hosts.values()) if (watches.isWaiting) return true;
    return false;
  }

  stop(): void {
    for (const host of this.#hosts.keys()) this.forget(host);
  }

  #outdate(host: string): void {
    this.#outdated.add(host);
    this.#wake(host);
  }

  #watch(host: string, wanted: Wanted, earlier: ReadonlyMap<string, Previous>): Watched {
    const { externals = [], probe, owner, taken } = wanted;
    const { scope, store } = this.#options;
    const watches = new RouteWatches(this.#options, this.#outdate.bind(this, host));
    const asked = new Set<string>();
    const reader: SourceReader = {
      scope,
      lookup: recordingLookup(store, asked),
      hosts: [{ host }],
      resolve: (hostname) => watches.resolve(hostname),
    };
    const members: ClusterStanding[] = [];
    const problems: Problem[] = [];
    const previous = new Map<string, Previous>();
    for (const external of externals) {
      const { tag } = external;
      if (taken.includes(tag)) {
        problems.push(problem('ExternalIsCluster', { host, tag }));
        continue;
      }
      const { sources, addresses, pending, faults } = locate(external, earlier.get(tag), reader);
      const answered = earlier.get(tag)?.answered ?? [];
      const failing = probe && hasLostHeaders(probe) ? leftOut(addresses, answered) : [];
      const probes = probe
        ? addresses.map((address) => ({
            address,
            result: failing.includes(address)
              ? watches.stillFailing()
              : watches.probe({ probe, host, address, trusted: false, owner }),
          }))
        : [];
      const standing = judgeExternal(addresses, probes, answered);
      const awaited = standing.reason === 'ProbePending' || (standing.reason === 'NoAddress' && pending);
      members.push({ tag, standing, heard: awaited ? 'pending' : 'external' });
      previous.set(tag, { sources, addresses, answered: standing.eligible ? standing.addresses : [] });
      problems.push(...faults.map((fault) => ({ ...fault, host })), ...probeProblems({ host, probes }));
      if (!probe) problems.push(problem('NothingChecked.external', { host, tag }));
    }
    this.#dependencies.set(host, [...asked]);
    return { wanted, watches, members, problems, previous };
  }
}

/** Unknown is not down. But once a new hostname has failed to resolve, the old one's addresses say nothing about it. */
function locate({ targets }: External, previous: Previous | undefined, reader: SourceReader) {
  const { addresses, missing, problems: faults } = readSources(targets, [], reader);
  const pending = missing.has('pending');
  const unchanged = missing.has('failed') && sameList(previous?.sources ?? targets, targets);
  return addresses.length === 0 && previous && (pending || unchanged)
    ? { sources: previous.sources ?? targets, addresses: previous.addresses, pending, faults }
    : { sources: targets, addresses, pending, faults };
}

/** The addresses that were not eligible. None, if a hostname has changed all those that were. */
function leftOut(addresses: readonly string[], answered: readonly string[]): string[] {
  const others = addresses.filter((address) => !answered.includes(address));
  return answered.length > 0 && others.length === addresses.length ? [] : others;
}

function judgeExternal(
  addresses: readonly string[],
  probes: NonNullable<Previous['probes']>,
  answered: readonly string[],
): Standing {
  if (addresses.length === 0) return ineligible('NoAddress', addresses, 'no lookup has given an address');
  const standing = judge({ health: 'Healthy', backends: [], addresses, probes }, answered);
  // A cloud load balancer's name may change all its addresses at once. The old ones serve until a new one has passed.
  const replaced = answered.filter((address) => !addresses.includes(address));
  return standing.reason === 'ProbePending' && replaced.length > 0
    ? { eligible: true, reason: 'Healthy', addresses: replaced }
    : standing;
}
