import { conditionOf, isDown, isPending, reasonOf, servingTags } from '../../core/health/condition.ts';
import { sameJson } from '../../model/collections.ts';
import { shareParts } from '../../model/share.ts';
import type { ClusterStanding } from '../../model/standing.ts';
import type { HostState, ReconcilerView } from '../../model/state.ts';
import type { Clock } from '../../model/time.ts';
import { type Change, type HostChange, type Transition, timestamp } from './api.ts';

const CHANGES_PER_HOST = 5;
const EPISODES = 200;
const EPISODE_MS = 5000;
const HOSTS_NAMED = 10;
/** Over all episodes. Past it the oldest keep only their first few names. */
const HOSTS_REMEMBERED = 100_000;

/** Losing a region changes every answer in the same way. That is one episode, and its hosts share its Transition. */
type Episode = {
  readonly id: string;
  readonly at: number;
  readonly transition: Transition;
  hosts: Set<string>;
  count: number;
};
type PastChange = { readonly at: number; readonly transition: Transition; readonly detail: string | undefined };
type HostHistory = { readonly changes: readonly PastChange[]; readonly since: Readonly<Record<string, number>> };

/** The changes of answer, and falls to Down and returns, that this replica has seen since it became ready. Its size is bounded for each host. */
export class History {
  readonly #clock: Clock;
  readonly #hosts = new Map<string, HostHistory>();
  readonly #episodes: Episode[] = [];
  #last: HostHistory | undefined;
  #started = 0;

  constructor(view: ReconcilerView, clock: Clock) {
    this.#clock = clock;
    view.subscribe((event) => {
      if (event.type !== 'host') return;
      if (!event.after) this.#hosts.delete(event.host);
      else if (event.before && view.phase === 'ready') this.#note(event.before, event.after);
    });
  }

  /** Newest first. */
  changes(): Change[] {
    return this.#episodes.toReversed().map(({ id, at, transition, count, hosts }) => ({
      id: hosts.size === count ? id : undefined,
      at: timestamp(at),
      ...transition,
      count,
      hosts: firstOf(hosts).sort(),
    }));
  }

  /** Undefined for a change that is not, or no longer, remembered whole. */
  hostsOf(id: string): ReadonlySet<string> | undefined {
    const episode = this.#episodes.find((each) => each.id === id);
    return episode?.hosts.size === episode?.count ? episode?.hosts : undefined;
  }

  /** Newest first. */
  changesOf(host: string): HostChange[] {
    const entries = this.#hosts.get(host)?.changes ?? [];
    return entries.map(({ at, transition, detail }) => ({ at: timestamp(at), ...transition, detail }));
  }

  /** When the cluster's reason for the host last changed. */
  since(host: string, tag: string): number | undefined {
    const since = this.#hosts.get(host)?.since;
    return since && Object.hasOwn(since, tag) ? since[tag] : undefined;
  }

  #note(before: HostState, after: HostState): void {
    const moved = after.clusters.filter((cluster, at) => {
      const earlier = counterpart(before, cluster, at);
      return !earlier || reasonOf(earlier) !== reasonOf(cluster);
    });
    const changed = !sameJson(before.decision.answer, after.decision.answer) || isDown(before) !== isDown(after);
    if (moved.length === 0 && !changed) return;

    const at = Math.floor(this.#clock.now());
    const { changes = [], since } = this.#hosts.get(after.host) ?? {};
    const history = { changes, since: { ...since, ...Object.fromEntries(moved.map(({ tag }) => [tag, at])) } };
    // A new host's first answer is no change: nobody was being sent anywhere.
    if (!changed || isPending(before.decision)) {
      this.#keep(after.host, history);
      return;
    }

    const left = before.clusters.filter((cluster, at) => !counterpart(after, cluster, at));
    const transition = this.#join(after.host, at, {
      from: servingTags(before.decision.answer),
      to: servingTags(after.decision.answer),
      reason: after.decision.reason,
      state: conditionOf(after),
      causes: [
        ...moved.map((cluster) => ({ tag: cluster.tag, reason: reasonOf(cluster) })),
        ...left.map(({ tag }) => ({ tag, reason: 'NotAdvertised' })),
      ],
    });
    const entry = { at, transition, detail: moved[0]?.standing.detail };
    this.#keep(after.host, { ...history, changes: changes.slice(0, CHANGES_PER_HOST - 1).toSpliced(0, 0, entry) });
  }

  /** Hosts that change together have the same history, or most of it. */
  #keep(host: string, history: HostHistory): void {
    if (!shareParts(history, this.#last)) this.#last = history;
    this.#hosts.set(host, this.#last ?? history);
  }

  /** Counts the host into the episode of its kind, and returns that episode's Transition. */
  #join(host: string, at: number, transition: Transition): Transition {
    let episode = this.#episodes.findLast(
      (other) => at - other.at < EPISODE_MS && sameJson(other.transition, transition),
    );
    // A host that flaps starts a new episode, so that the timeline keeps the order of its changes.
    if (!episode || episode.hosts.has(host)) {
      // With the time in it, another replica or a later start does not take it for one of its own.
      episode = { id: `${Math.round(at)}-${this.#started++}`, at, transition, hosts: new Set(), count: 0 };
      this.#makeRoom();
      this.#episodes.push(episode);
    }
    episode.count++;
    episode.hosts.add(host);
    return episode.transition;
  }

  #makeRoom(): void {
    if (this.#episodes.length === EPISODES) this.#episodes.shift();
    let remembered = 0;
    for (const episode of this.#episodes.toReversed()) {
      remembered += episode.hosts.size;
      if (remembered > HOSTS_REMEMBERED && episode.hosts.size > HOSTS_NAMED)
        episode.hosts = new Set(firstOf(episode.hosts));
    }
  }
}

function firstOf(hosts: ReadonlySet<string>): string[] {
  const first: string[] = [];
  for (const host of hosts) if (first.push(host) === HOSTS_NAMED) break;
  return first;
}

/** The same cluster in another state, where it nearly always has the same place. */
function counterpart({ clusters }: HostState, { tag }: ClusterStanding, at: number): ClusterStanding | undefined {
  return clusters[at]?.tag === tag ? clusters[at] : clusters.find((cluster) => cluster.tag === tag);
}
