import type { Command } from 'commander';
import type { Cluster, Host } from '../../http/admin/api.ts';
import type { OrderPreview } from '../../http/admin/orders-api.ts';
import { messageOf } from '../../model/log.ts';
import type { DrainOrder } from '../../model/order.ts';
import { tallyOf } from '../../model/some-hosts.ts';
import { type AdminClient, getAll } from '../admin-client.ts';
import { checkMembers, coversNothing, isLocal, needOrders, object, previewOf } from '../orders/checks.ts';
import { give, localDrains, signed } from '../orders/give.ts';
import { addOrderOptions, type OrderRequest, type OrderResult, runOrderCommand } from '../orders/request.ts';
import { drainedText, hostsText, subjectText, untilText } from '../orders/text.ts';
import { drainQuery, FORCE_DRAINS, giveAnnounced, newAnnouncementId, strandedText } from './announce.ts';
import { fetchRoute } from './route-name.ts';

export function define(command: Command): void {
  addOrderOptions(command)
    .description('Take a member out of the answers, for some hosts or for all, until `undrain`.')
    .option('--cluster <tag>', 'the member: a cluster or an external (default: this cluster)')
    .option('--for <time>', 'end by itself, such as 2h')
    .option('--force', 'also when it is the last eligible member, the subject is unknown, or --server does not answer')
    .action((typed: string | undefined) => runOrderCommand(command, typed, drain));
}

async function drain(request: OrderRequest): Promise<OrderResult> {
  const { subject, member = '', cluster, force, dryRun, warn } = request;
  const local = isLocal(request) || undefined;
  if (!local) needOrders(request);
  if (request.forMs && !request.known) {
    object(request, `--for may have no effect: ${request.withoutOrders}`, FORCE_DRAINS);
  }
  const draft: DrainOrder = { ...(await signed(request)), kind: 'drain', cluster: member, local };
  const id = newAnnouncementId();
  const preview =
    request.known &&
    (await previewOf(request, { ...drainQuery(draft), announcement: id }).catch((error) => {
      if (!local) throw error;
      warn(`cannot check for other drains: ${messageOf(error)}`);
      return undefined;
    }));
  if (local) object(request, await objectionTo(request, preview), FORCE_DRAINS);
  if (preview) {
    const empty = await coversNothing(request, preview);
    // A cluster, or a route that exists, may be drained before it has hosts.
    if (empty && local && (request.client || !request.route)) warn(empty);
    else object(request, empty, FORCE_DRAINS);
    checkMembers(request, [member], preview);
    object(request, strandedText(draft, preview), FORCE_DRAINS);
  }

  // A controller whose watches are stuck would never see an announcement.
  const announced = preview && !force && !dryRun && !cluster?.stale;
  if (cluster?.stale) warn('the controller has lost sight of its cluster, and may not see this drain');
  const order = announced ? await giveAnnounced(request, draft, id) : await give(request, draft);
  const drained = await localDrains(request);
  const line = local ? drainedText(request.where, drained) : `Drained ${member} for ${subjectText(subject)}`;
  const lines = order.until ? [line, `This drain lasts${untilText(order.until)}`] : [line];
  return { lines, orders: [order], preview, drained };
}

/** A drain is often wanted when things are broken, so most checks that cannot be made only warn. */
export async function objectionTo(request: OrderRequest, preview?: OrderPreview): Promise<string | undefined> {
  const unchecked = (what: string) => (error: unknown) => {
    request.warn(`cannot check whether ${what}: ${messageOf(error)}`);
    return undefined;
  };
  return (
    silentServer(request) ??
    (await missingRoute(request).catch(unchecked('the route exists'))) ??
    (preview ? undefined : await lastEligible(request).catch(unchecked('this is the last eligible cluster')))
  );
}

// The cluster that is being drained is often the one that is broken, while the kubeconfig points at the one that works.
function silentServer({ server, admin, where }: OrderRequest): string | undefined {
  if (server === undefined || admin) return undefined;
  return (
    `the controller at --server does not answer, so it may not be that of ${where}, where the drain goes. ` +
    'Choose the cluster with --context, and leave out --server'
  );
}

// A mistyped name would otherwise look like a drain that worked.
async function missingRoute({ client, route }: OrderRequest): Promise<string | undefined> {
  if (!route || !client) return undefined;
  if (!route.kind) return `${route.key} is of no built-in kind, so it cannot be checked`;
  return (await fetchRoute(client, route)) ? undefined : `${route.key} does not exist`;
}

// For a controller that gives no preview.
async function lastEligible({ admin, route }: OrderRequest): Promise<string | undefined> {
  const alone = admin ? await hostsOnlyHere(admin) : [];
  const hosts = alone.filter(({ routes }) => !route || routes.includes(route.key)).map(({ host }) => host);
  if (hosts.length === 0) return undefined;
  return `this is the last eligible cluster for ${hostsText(tallyOf(hosts))}`;
}

/** The hosts for which the controller's own cluster is the last eligible one. */
export async function hostsOnlyHere(admin: AdminClient): Promise<Host[]> {
  const { tag } = await admin.get<Cluster>('cluster');
  return getAll<Host>(admin, 'hosts', { only: tag });
}
