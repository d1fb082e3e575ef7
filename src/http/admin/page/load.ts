// One round of requests: all that the page shows for what the reader has chosen.
import type { Change, Cluster, HostDetail, HostPage, Impact, Page, PeerJson, RouteProblem } from '../api.ts';
import type { OrderPage } from '../orders-api.ts';
import { PAGE_SIZE } from './hosts.ts';
import { caseOf } from './impact.ts';
import { type Choices, choices, chosenHost, chosenPage } from './place.ts';
import { get, orRefusal } from './requests.ts';

/** The choices that are too slight for the URL. */
export type Asked = {
  readonly lost: Set<string>;
  readonly drained: Set<string>;
  client: string;
  /** By list, how many items are shown. */
  readonly limits: Record<string, number>;
};

export type Replies = Awaited<ReturnType<typeof load>>;

export async function load({ lost, drained, client, limits }: Asked) {
  const [chosen, host] = [choices(), chosenHost()];
  const supposed = { without: [...lost].join(), drained: [...drained].join() };
  const explained = (query = {}) =>
    orRefusal(get<HostDetail>(`hosts/${encodeURIComponent(host)}`, { ...supposed, ...query }));
  // First and alone, so that a replica that is starting or gone is asked no more.
  const cluster = await get<Cluster>('cluster');
  const [hosts, peers, changes, problems, orders, impact, detail, located] = await Promise.all([
    orRefusal(get<HostPage>('hosts', hostsQuery(chosen))),
    get<{ items: PeerJson[] }>('peers'),
    get<{ items: Change[] }>('changes'),
    get<Page<RouteProblem>>('problems', { limit: String(limits.problems) }),
    get<OrderPage>('orders', { limit: String(limits.orders) }),
    chosen.cluster ? orRefusal(get<Impact>('impact', { cluster: chosen.cluster })) : undefined,
    host ? explained() : undefined,
    // Apart, so that a mistyped address does not take the explanation away.
    host && client ? explained({ client }) : undefined,
  ]);
  return { cluster, hosts, peers: peers.items, changes: changes.items, problems, orders, impact, detail, located };
}

/** Pages go by position and not by token: an outage reorders the hosts, and a token would then skip most of them. */
function hostsQuery(chosen: Choices): Record<string, string> {
  const { search, state, change, held, cluster, effect } = chosen;
  const supposed = cluster && effect && { effect, [caseOf(chosen) === 'drain' ? 'drained' : 'without']: cluster };
  const paging = { sort: 'severity', limit: String(PAGE_SIZE), offset: String((chosenPage() - 1) * PAGE_SIZE) };
  return { search, state, change, held, ...supposed, ...paging };
}
