// Which orders cover a host. It costs a look-up for each name of the host, however many orders there are.
import { compareText, sortedUnique } from '../../model/collections.ts';
import { type DrainOrder, EVERYTHING, type Order, type ShiftOrder, type Subject } from '../../model/order.ts';
import type { Policy } from '../../model/policy.ts';
import type { ClusterStanding } from '../../model/standing.ts';
import { namespaceOf } from '../../model/state.ts';
import { groupKey } from '../health/group.ts';

export const HOST_PREFIX = 'host/';
const GROUP_PREFIX = 'group/';
const NAMESPACE_PREFIX = 'namespace/';

/** What is known of a host that a subject can go by. */
export type Coverable = {
  readonly host: string;
  readonly policy?: Policy;
  readonly routes: readonly string[];
  readonly clusters: readonly ClusterStanding[];
};

/** The orders for one subject. Drains go by the member's tag. */
export type SubjectOrders = {
  readonly subject: Subject;
  readonly drains: Map<string, DrainOrder>;
  readonly localDrains: Map<string, DrainOrder>;
  shift?: ShiftOrder;
};

export type OrderIndex = ReadonlyMap<Subject, SubjectOrders>;

export function indexOrders(orders: readonly Order[]): OrderIndex {
  const index = new Map<Subject, SubjectOrders>();
  for (const order of orders) {
    const { subject } = order;
    const entry: SubjectOrders = index.get(subject) ?? { subject, drains: new Map(), localDrains: new Map() };
    index.set(subject, entry);
    if (order.kind === 'shift') entry.shift = order;
    else if (order.kind === 'drain') (order.local ? entry.localDrains : entry.drains).set(order.cluster, order);
  }
  return index;
}

/** Those that cover a host by its routes here. */
function routeSubjects(routes: readonly string[]): readonly Subject[] {
  return routes.length === 0 ? routes : [...routes, NAMESPACE_PREFIX + namespaceOf(routes[0])];
}

/** Every subject that is known to cover the host, perhaps more than once. */
export function subjectsOf({ host, policy, routes, clusters }: Coverable): Subject[] {
  const subjects = [HOST_PREFIX + host, ...routeSubjects(routes), EVERYTHING];
  const own = groupKey(policy);
  if (own) subjects.push(own);
  for (const { standing, heard, policy: theirs } of clusters) {
    const group = groupKey(theirs);
    if (group) subjects.push(group);
    if (standing.subjects && heard !== 'local') subjects.push(...standing.subjects.filter(goesByRoutes));
  }
  return subjects;
}

/** The most specific first, in the same order in every cluster. */
export function covering(index: OrderIndex, host: Coverable): SubjectOrders[] {
  const found: SubjectOrders[] = [];
  for (const subject of subjectsOf(host)) {
    const entry = index.get(subject);
    if (entry && !found.includes(entry)) found.push(entry);
  }
  return found.sort(
    (a, b) =>
      breadthOf(a.subject) - breadthOf(b.subject) ||
      (b.shift?.version ?? 0) - (a.shift?.version ?? 0) ||
      compareText(a.subject, b.subject),
  );
}

/** For our Standing. A local drain acts on no other cluster, so peers need not know what it covers. */
export function subjectsToTell(index: OrderIndex, routes: readonly string[]): Subject[] {
  return sortedUnique(
    routeSubjects(routes).filter((subject) => {
      const entry = index.get(subject);
      return entry && (entry.shift || entry.drains.size > 0);
    }),
  );
}

/** Whether it takes a cluster's routes to tell which hosts are meant. */
export function goesByRoutes(subject: Subject): boolean {
  return subject !== EVERYTHING && !subject.startsWith(HOST_PREFIX) && !subject.startsWith(GROUP_PREFIX);
}

/** Whether a subject that covers one host of a group is sure to cover them all. */
export function coversGroups(subject: Subject): boolean {
  return breadthOf(subject) > 1;
}

export function coversAny(subject: Subject, routes: ReadonlyMap<string, unknown>): boolean {
  if (!subject.startsWith(NAMESPACE_PREFIX)) return routes.has(subject);
  const part = `/${subject.slice(NAMESPACE_PREFIX.length)}/`;
  for (const key of routes.keys()) if (key.includes(part)) return true;
  return false;
}

function breadthOf(subject: Subject): number {
  if (subject.startsWith(HOST_PREFIX)) return 0;
  if (subject === EVERYTHING) return 4;
  if (subject.startsWith(GROUP_PREFIX)) return 2;
  return subject.startsWith(NAMESPACE_PREFIX) ? 3 : 1;
}
