// What the commands that give orders share: their options, finding the controller and the shelf, and reporting.
import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { Cluster } from '../../http/admin/api.ts';
import type { OrderPage, OrderPreview } from '../../http/admin/orders-api.ts';
import type { ApiClient } from '../../kube/api/client.ts';
import { DEFAULT_NAMESPACE } from '../../kube/manifests/reasons.ts';
import { messageOf } from '../../model/log.ts';
import type { Order } from '../../model/order.ts';
import { type AdminClient, addAdminOptions, adminAt } from '../admin-client.ts';
import { checkNamespaces, findTarget, type TargetOptions } from '../drain/target.ts';
import { untilInterrupted } from '../interrupt.ts';
import { withClient } from '../kube-options.ts';
import { type OutputFormat, outputOption, printJson, printLine, printToStderr, UsageError } from '../output.ts';
import { type NamedSubject, readMember, readReason, readSpan, readSubject } from './arguments.ts';
import { FolderShelf } from './folder.ts';
import { listOrders, unlistedWarnings } from './listing.ts';
import { clusterShelf, type Shelf } from './shelf.ts';
import { printPreview } from './text.ts';
import { waitForEffect } from './wait.ts';

type OrderOptions = TargetOptions & {
  output: OutputFormat;
  manifests?: string;
  cluster?: string;
  reason?: string;
  for?: string;
  force?: boolean;
  wait?: boolean;
};

type OrderSite = {
  readonly shelf: Shelf;
  /** The controller's. */
  readonly namespace: string;
  /** The cluster, for people. */
  readonly where: string;
  /** Absent for a site on manifests. */
  readonly client?: ApiClient;
  /** Both are absent when the controller cannot be reached. */
  readonly admin?: AdminClient;
  readonly cluster?: Cluster;
};

export type OrderRequest = OrderSite &
  NamedSubject & {
    /** What `--server` gave. */
    readonly server: string | undefined;
    /** What `--cluster` gave, or else the controller's tag. */
    readonly member: string | undefined;
    readonly reason: string | undefined;
    readonly forMs: number | undefined;
    readonly force: boolean;
    readonly dryRun: boolean;
    /** All that the controller knows, ended orders too. Absent when it cannot say. */
    readonly known: OrderPage | undefined;
    /** Why only local drains can be given here. */
    readonly withoutOrders: string | undefined;
    readonly signal: AbortSignal;
    /** By the controller's clock. */
    now(): number;
    warn(message: string): void;
  };

/** What a command did, or with `--dry-run` would do. */
export type OrderResult = {
  readonly lines: readonly string[];
  /** What a dry run says in their place. */
  readonly findings?: readonly string[];
  /** The orders written. A local drain that was lifted counts as withdrawn. */
  readonly orders: readonly Order[];
  readonly preview: OrderPreview | undefined;
  /** What the drain ConfigMap holds afterwards. */
  readonly drained?: readonly string[];
  /** What `-o json` adds. */
  readonly json?: object;
};

export function addOrderOptions(command: Command): Command {
  return addAdminOptions(command)
    .argument('[subject]', 'a hostname, KIND/NAME with -n, KIND/NAMESPACE/NAME, namespace/NAME, or group/NAME with -n')
    .option('--all', 'every host')
    .option('-n, --namespace <name>', "the route's namespace (default: the context's)")
    .option('--reason <text>', 'why, for whoever finds the order later')
    .option('--dry-run', 'show which hosts would move, and change nothing')
    .option('--wait', 'until every linked cluster has the order and the longest TTL has passed')
    .option('--manifests <folder>', 'write to the folder of the site at --server, and not to a cluster')
    .addOption(outputOption());
}

export async function runOrderCommand(
  command: Command,
  typed: string | undefined,
  act: (request: OrderRequest) => Promise<OrderResult>,
): Promise<void> {
  const options = command.opts<OrderOptions>();
  if ((typed === undefined) === !options.all) {
    throw new UsageError('name one route, or give --all. A hostname or namespace/NAME may stand for the route');
  }
  const { server, manifests, force = false, dryRun = false } = options;
  const chosen = options.cluster === undefined ? undefined : readMember(options.cluster);
  const forMs = options.for === undefined ? undefined : readSpan('--for', options.for);
  const reason = readReason(options.reason ?? '');
  const warnings: string[] = [];
  const warn = (message: string): void => {
    warnings.push(message);
    printToStderr(`warning: ${message}`);
  };

  const runAt = async (site: OrderSite, named: NamedSubject, signal: AbortSignal): Promise<void> => {
    const { now, known, withoutOrders } = await consult(site, warn);
    if (options.wait && !known) throw new Error(`--wait cannot work: ${withoutOrders}. Nothing was changed`);
    const asked = { server, member: chosen ?? site.cluster?.tag, reason, forMs, force, dryRun };
    const request = { ...site, ...named, ...asked, known, withoutOrders, signal, now, warn };
    const { lines, findings = [], orders, preview, drained, json } = await act(request);
    if (options.output !== 'json') {
      for (const line of dryRun ? ['Dry run: nothing was changed.', ...findings] : lines) printLine(line);
      if (preview && dryRun) printPreview(preview);
    }
    if (options.wait && !dryRun) await waitForEffect(request, orders, preview?.longestTtl);
    if (options.output !== 'json') return;
    const versions = orders.filter(({ version }) => version > 0).map(({ version }) => version);
    const more = dryRun ? { dryRun, preview } : { version: versions[0] };
    printJson({
      subject: named.subject,
      namespace: site.namespace,
      cluster: chosen,
      drained,
      ...json,
      ...more,
      warnings,
    });
  };

  if (manifests !== undefined) {
    const named = readSubject(typed, options.namespace ?? DEFAULT_NAMESPACE);
    const signal = untilInterrupted();
    return runAt(await findFolder(resolve(manifests), options, warn), named, signal);
  }
  await withClient(command, async (client) => {
    const named = readSubject(typed, options.namespace ?? client.namespace);
    const target = await findTarget(client, options, named.route, warn);
    await runAt({ ...target, client, shelf: clusterShelf(client, target.namespace) }, named, untilInterrupted());
  });
}

async function consult({ admin, cluster }: OrderSite, warn: OrderRequest['warn']) {
  if (!admin || !cluster) return { now: Date.now, withoutOrders: 'the controller cannot be reached' };
  // Asked afresh, since finding the site may have taken seconds.
  const offset = Date.parse((await admin.get<Cluster>('cluster').catch(() => cluster)).now) - performance.now();
  const now = () => Math.round(performance.now() + offset);
  try {
    const known = await listOrders(admin, { ended: 'true' });
    for (const warning of unlistedWarnings(known)) warn(warning);
    return {
      now,
      known,
      withoutOrders: known.disabled && `${cluster.tag} runs without orders: ${known.disabled.message}`,
    };
  } catch (error) {
    if (!cluster.orders) return { now, withoutOrders: `the controller of ${cluster.tag} has no orders: upgrade it` };
    const withoutOrders = `the controller does not list its orders: ${messageOf(error)}`;
    warn(withoutOrders);
    return { now, withoutOrders };
  }
}

async function findFolder(folder: string, options: OrderOptions, warn: OrderRequest['warn']): Promise<OrderSite> {
  if (options.server === undefined) throw new UsageError('--manifests needs --server, the controller that reads it');
  const admin = adminAt(options.server);
  const cluster = await admin.get<Cluster>('cluster');
  const { tag, namespace, source, orders } = cluster;
  checkNamespaces(options, namespace);
  const shelf = new FolderShelf(folder, namespace);
  const asked = `the controller at --server, of ${tag},`;
  if (source !== 'manifests') throw new Error(`${asked} reads a cluster: leave out --manifests. Nothing was changed`);
  if (!orders) warn(`cannot check whether ${asked} reads ${folder}`);
  else if (!options.dryRun && !(await shelf.isReadBy(admin, cluster))) {
    throw new Error(`${asked} does not read ${folder}. Nothing was changed`);
  }
  return { shelf, namespace, admin, cluster, where: `${tag} (${folder})` };
}
