import { sameJson } from '../../model/collections.ts';
import type { Policy } from '../../model/policy.ts';
import type { Problem } from '../../model/problem.ts';
import type { ClusterStanding } from '../../model/standing.ts';
import type { HostState } from '../../model/state.ts';
import type { FailbackFacts } from '../health/failback.ts';
import {
  type GroupHost,
  type GroupVerdict,
  groupKey,
  judgeGroup,
  MAX_GROUP_HOSTS,
  steersAlike,
} from '../health/group.ts';
import { problem } from './reasons.ts';

type OwnHealth = Pick<FailbackFacts, 'serving' | 'excused'>;

type Group = {
  readonly key: string;
  readonly hosts: Map<string, GroupHost>;
  /** The hosts that have failed in this cluster, and those that it could serve, each by its own health alone. */
  readonly failed: Set<string>;
  readonly serving: Set<string>;
  verdict?: GroupVerdict | undefined;
  /** All that its hosts' answers and failback delays take from it. */
  gist?: unknown;
};

/** Which hosts are in which group, and what follows for them. A host without a group has no entry. */
export class Groups {
  /** Hosts to be decided again before anything is answered, so that a group moves in one step. */
  readonly outdated = new Set<string>();
  readonly #tag: string;
  readonly #wake: (host: string) => void;
  readonly #byKey = new Map<string, Group>();
  readonly #byHost = new Map<string, Group>();

  constructor(tag: string, wake: (host: string) => void) {
    this.#tag = tag;
    this.#wake = wake;
  }

  /**
   * Takes note of a host's health here, and gives what the group changes in its failback. The failure of another host
   * is this one's too, once the group has somewhere else to go. A delay is no failure, or each would restart the next.
   */
  failbackOf(host: string, policy: Policy, own: OwnHealth): { readonly failed: boolean; readonly needed: boolean } {
    const group = this.#join(host, policy);
    if (!group) return UNGROUPED;
    setIn(group.failed, host, own.serving === false && !own.excused);
    setIn(group.serving, host, own.serving === true);
    return this.#failbackIn(group);
  }

  /** Takes note of a host's members. Undefined when it has no group, or one that is too large. */
  judge(host: string, policy: Policy, members: readonly ClusterStanding[]): GroupVerdict | undefined {
    const group = this.#join(host, policy);
    if (!group) return undefined;
    if (!members.some(({ heard }) => heard === 'local')) forgetHealth(group, host);
    group.hosts.set(host, { host, policy, members });
    this.#review(group);
    return group.verdict;
  }

  /** The member as each host of the Policy's group has it. */
  standingsOf(policy: Policy, tag: string): { host: string; member: ClusterStanding }[] {
    const hosts = this.#byKey.get(groupKey(policy) ?? '')?.hosts.values() ?? [];
    return [...hosts].flatMap(({ host, members }) =>
      members.filter((member) => member.tag === tag).map((member) => ({ host, member })),
    );
  }

  /** To be given each host once it is decided, or gone. It adds what is wrong with its group. */
  settle(host: string, state: HostState | undefined): HostState | undefined {
    if (!state?.policy.group) this.#forget(host);
    const group = this.#byHost.get(host);
    const fault = state && group && faultOf(state, group.verdict);
    return fault ? { ...state, problems: [...(state.problems ?? []), fault] } : state;
  }

  #forget(host: string): void {
    const group = this.#byHost.get(host);
    if (!group) return;
    this.#byHost.delete(host);
    group.hosts.delete(host);
    forgetHealth(group, host);
    if (group.hosts.size === 0) this.#byKey.delete(group.key);
    else this.#review(group);
  }

  #join(host: string, policy: Policy): Group | undefined {
    const [key, current] = [groupKey(policy), this.#byHost.get(host)];
    if (current?.key === key) return current;
    this.#forget(host);
    if (!key) return undefined;
    const group = this.#byKey.get(key) ?? { key, hosts: new Map(), failed: new Set(), serving: new Set() };
    this.#byKey.set(key, group);
    this.#byHost.set(host, group);
    return group;
  }

  #failbackIn({ verdict, hosts, failed, serving }: Group): { failed: boolean; needed: boolean } {
    if (!verdict) return UNGROUPED;
    const elsewhere = verdict.whole.some((tag) => tag !== this.#tag);
    return { failed: elsewhere && failed.size > 0, needed: !elsewhere && serving.size >= hosts.size };
  }

  #review(group: Group): void {
    const { hosts, verdict: before } = group;
    const verdict = hosts.size > MAX_GROUP_HOSTS ? undefined : judgeGroup([...hosts.values()]);
    group.verdict = verdict;
    const gist = verdict && [verdict.whole, verdict.leader, this.#failbackIn(group)];
    if (!sameJson(gist, group.gist)) for (const host of hosts.keys()) this.outdated.add(host);
    // Other words for a cause can wait their turn, and so hosts that fail one after another do not each cost the group.
    else if (verdict?.whole.length && !sameJson([...verdict.causes], [...(before?.causes ?? [])])) {
      for (const host of hosts.keys()) this.#wake(host);
    }
    group.gist = gist;
  }
}

const UNGROUPED = { failed: false, needed: false };

function faultOf({ host, policy }: HostState, verdict: GroupVerdict | undefined): Problem | undefined {
  const group = policy.group ?? '';
  if (!verdict) return problem('GroupTooLarge', { group, limit: MAX_GROUP_HOSTS });
  const { leader } = verdict;
  return steersAlike(policy, leader.policy) ? undefined : problem('GroupDiffers', { host, group, leader: leader.host });
}

function setIn(set: Set<string>, host: string, present: boolean): void {
  if (present) set.add(host);
  else set.delete(host);
}

function forgetHealth({ failed, serving }: Group, host: string): void {
  failed.delete(host);
  serving.delete(host);
}
