// What is asked of the controller before an order is written. A mistyped name must not look like an order that worked.
import { meantWord, slipsBetweenNames } from '../../core/policy/suggest.ts';
import type { Host } from '../../http/admin/api.ts';
import type { OrderPreview } from '../../http/admin/orders-api.ts';
import { sortedUnique } from '../../model/collections.ts';
import { EVERYTHING, type Subject } from '../../model/order.ts';
import { type AdminClient, type ApiQuery, getAll } from '../admin-client.ts';
import type { OrderRequest } from './request.ts';
import { subjectText } from './text.ts';

/** Whether the drain that is meant stands in this cluster's drain ConfigMap. */
export function isLocal({ subject, route, member, cluster }: OrderRequest): boolean {
  return (subject === EVERYTHING || route !== undefined) && member === cluster?.tag;
}

/** Refuses unless the controller takes orders. */
export function needOrders({ admin, cluster, withoutOrders }: OrderRequest): { admin: AdminClient; tag: string } {
  if (admin && cluster && !withoutOrders) return { admin, tag: cluster.tag };
  throw new Error(
    `${withoutOrders}. Nothing was changed. Give the order in another cluster; ` +
      'here only `drain` and `undrain` of a route or --all work, without --cluster',
  );
}

export async function previewOf(request: OrderRequest, query: ApiQuery): Promise<OrderPreview> {
  const { admin, subject } = request;
  return (admin ?? needOrders(request).admin).get<OrderPreview>('orders/preview', { subject, ...query });
}

/** Warns instead, when forced. */
export function object({ force, warn }: OrderRequest, objection: string | undefined, ending: string): void {
  if (objection && !force) throw new Error(`${objection}. ${ending}`);
  if (objection) warn(objection);
}

export function checkMembers(
  { cluster, subject }: OrderRequest,
  named: readonly string[],
  preview: OrderPreview,
): void {
  const members = sortedUnique([...(cluster?.clusters.map(({ tag }) => tag) ?? []), ...preview.members]);
  const stranger = named.find((tag) => !members.includes(tag));
  if (stranger === undefined) return;
  const meant = meantWord(stranger, members);
  throw new Error(
    `${stranger} is no member for ${subjectText(subject)}${meant ? ` (did you mean ${meant}?)` : ''}: ` +
      `the members are ${members.join(', ')}. Nothing was changed`,
  );
}

/** The objection to a subject that covers no host. */
export async function coversNothing({ admin, subject }: OrderRequest, { covered }: OrderPreview) {
  if (covered.count > 0) return undefined;
  const hosts = admin ? await getAll<Host>(admin, 'hosts').catch(() => []) : [];
  const meant = meantSubject(subject, hosts.flatMap(subjectsOf));
  const hint = meant
    ? ` (did you mean ${subjectText(meant)}?)`
    : ' here (name a hostname, which `gslb-lite status` lists)';
  return `${subjectText(subject)} covers no host${hint}`;
}

export function subjectsOf({ host, routes, group }: Pick<Host, 'host' | 'routes' | 'group'>): Subject[] {
  return [
    `host/${host}`,
    ...routes,
    ...routes.map((key) => `namespace/${key.split('/')[1]}`),
    ...(group ? [group] : []),
  ];
}

/** One that is a slip away, or the same route in another namespace. */
export function meantSubject(typed: Subject, known: readonly Subject[]): Subject | undefined {
  const dotted = (subject: Subject) => subject.replaceAll('/', '.');
  const anywhere = (subject: Subject) => subject.replace(/\/.*\//, '/');
  return (
    known.find((subject) => slipsBetweenNames(dotted(typed), dotted(subject)) !== undefined) ??
    known.find((subject) => anywhere(subject) === anywhere(typed))
  );
}
