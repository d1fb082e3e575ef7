import { groupsIn, type Proposal, previewOrder } from '../../core/orders/preview.ts';
import { compareText, sameJson, sortedUnique } from '../../model/collections.ts';
import type { FailbackOrder } from '../../model/order.ts';
import { orderSchema } from '../../model/order-schema.ts';
import { tallyOf } from '../../model/some-hosts.ts';
import { slicesOf } from '../../runtime/slices.ts';
import { previewFailback } from './failback-preview.ts';
import { ORDER_KINDS } from './order-list.ts';
import type { OrderPreview, SomeHosts } from './orders-api.ts';
import { badParameter, Parameters } from './request.ts';
import type { Sources } from './sources.ts';

const TAKES = {
  kind: ORDER_KINDS.join(' or '),
  subject: 'all, host/NAME, namespace/NAME, group/NAMESPACE/NAME or a route, as Kind/NAMESPACE/NAME',
  cluster: "a member's tag, which is this cluster's when the drain is local",
  shares: 'each member once and a weight above 0 for some, as in eu:90,us:10',
};
const NAMES = ['kind', 'subject', 'cluster', 'shares', 'ramp', 'local', 'withdraw', 'announcement'] as const;

/** The hosts, orders and announcements are taken at one moment, and judged a slice at a time. */
export async function previewJson(sources: Sources, query: URLSearchParams): Promise<OrderPreview> {
  const { view, orders, settings } = sources;
  const parameters = new Parameters(query, NAMES);
  const proposal = readProposal(parameters, settings.tag);
  if (proposal.kind === 'failback') return previewFailback(sources, proposal);
  const id = parameters.text('announcement');
  const inForce = orders?.inForce() ?? [];
  const announced = orders?.announcements() ?? [];
  const own = announced.find(({ announcement }) => announcement.id === id);
  const rivals = announced.filter((each) => each !== own).map(({ announcement }) => announcement);
  const groups = groupsIn(view.hosts.values());
  const judge = (hosts: typeof view.hosts) =>
    previewOrder({ hosts, routes: view.routes }, inForce, proposal, rivals, groups);

  let preview: OrderPreview = judge(new Map());
  for await (const slice of slicesOf([...view.hosts])) preview = joined(preview, judge(new Map(slice)));
  if (id === undefined) return preview;
  const named = rivals.map(({ id, cluster, author }) => ({ id, cluster, author }));
  return { ...preview, announcement: { known: own !== undefined, unseenBy: own?.unseenBy ?? [], rivals: named } };
}

/** It is checked as the order itself would be. */
function readProposal(parameters: Parameters<(typeof NAMES)[number]>, origin: string): Proposal | FailbackOrder {
  const flag = (name: 'local' | 'ramp' | 'withdraw') =>
    parameters.choice(name, ['true', 'false']) === 'true' || undefined;
  const shares = parameters.list('shares').map((pair) => {
    const [, tag = '', weight] = /^(.+):(.+)$/.exec(pair) ?? [];
    return { tag, weight: Number(weight) };
  });
  const { data, error } = orderSchema.safeParse({
    kind: parameters.choice('kind', ORDER_KINDS),
    subject: parameters.text('subject'),
    cluster: parameters.text('cluster')?.toLowerCase(),
    shares: shares.sort((a, b) => compareText(a.tag, b.tag)),
    ramp: flag('ramp') && { ms: 1000 },
    at: 0,
    local: flag('local'),
    withdrawn: flag('withdraw'),
    through: [],
    origin,
    version: 0,
  });
  if (data) return data.kind === 'failback' ? data : { ...data, withdraw: data.withdrawn };
  const [name, takes] = Object.entries(TAKES).find(([field]) => field === error.issues[0]?.path[0]) ?? [
    'kind',
    TAKES.kind,
  ];
  throw badParameter(`${name} takes ${takes}`);
}

function joined(a: OrderPreview, b: OrderPreview): OrderPreview {
  // A host that is not covered may move with its group.
  const moves = sumBy([...a.moves, ...b.moves], ({ from, to }) => `${from} ${to}`);
  if (a.covered.count === 0 || b.covered.count === 0) return { ...(a.covered.count === 0 ? b : a), moves };
  return {
    covered: sum(a.covered, b.covered),
    longestTtl: Math.max(a.longestTtl, b.longestTtl),
    members: sortedUnique([...a.members, ...b.members]),
    moves,
    stranded: sum(a.stranded, b.stranded),
    refused: sumBy([...a.refused, ...b.refused], ({ reason }) => reason),
    shares: sameJson(a.shares, b.shares) ? a.shares : undefined,
  };
}

function sum<Some extends SomeHosts>(a: Some, b: Some): Some {
  return { ...a, ...tallyOf([...a.hosts, ...b.hosts]), count: a.count + b.count };
}

/** Largest first. */
function sumBy<Some extends SomeHosts>(all: readonly Some[], keyOf: (some: Some) => string): Some[] {
  return [...new Set(all.map(keyOf))]
    .map((key) => all.filter((some) => keyOf(some) === key).reduce(sum))
    .sort((a, b) => b.count - a.count);
}
