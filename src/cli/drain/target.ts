// Finds the controller whose ConfigMaps a command writes, and refuses options that name two different ones.
import type { Cluster } from '../../http/admin/api.ts';
import type { ApiClient } from '../../kube/api/client.ts';
import { messageOf } from '../../model/log.ts';
import type { ObjectMeta } from '../../model/object.ts';
import { DEFINITIONS } from '../../runtime/settings/definitions.ts';
import { type AdminClient, adminAt, adminThrough, findStatusService } from '../admin-client.ts';
import { UsageError } from '../output.ts';
import type { RouteName } from './route-name.ts';
import { isSameCluster } from './same-cluster.ts';

export type TargetOptions = {
  all?: boolean;
  namespace?: string;
  server?: string;
  controllerNamespace?: string;
  dryRun?: boolean;
};

type DrainTarget = {
  /** Absent when the controller cannot be reached. */
  readonly admin?: AdminClient;
  readonly cluster?: Cluster;
  readonly namespace: string;
  /** The cluster, for people. It has a tag only when that is known to be its own. */
  readonly where: string;
};

export async function findTarget(
  client: ApiClient,
  options: TargetOptions,
  route: RouteName | undefined,
  warn: (message: string) => void,
): Promise<DrainTarget> {
  const { server, dryRun } = options;
  const { admin, cluster, namespace, error } = await reach(client, options);
  checkNamespaces(options, namespace);
  if (!admin) {
    const taken = `the controller is taken to run in namespace ${namespace} of ${client.server}`;
    warn(`nothing is checked, and ${taken}: ${messageOf(error)}`);
    return { namespace, where: client.server };
  }
  if (server !== undefined) {
    const ownController = async () =>
      adminThrough(client, await findStatusService(client, namespace)).get<Cluster>('cluster');
    const verdict = await isSameCluster({ client, admin, cluster, route, ownController, dryRun });
    const asked = `the controller at --server, of ${cluster.tag},`;
    if (!verdict) {
      warn(`cannot check whether ${asked} runs in ${client.server}, which is the cluster that is changed`);
      return { admin, cluster, namespace, where: client.server };
    }
    if (!verdict.same) {
      const advice =
        cluster.source === 'manifests'
          ? 'Name its folder with --manifests'
          : 'Choose its cluster with --context, or leave out --server';
      throw new Error(`${asked} is not that of ${client.server}: ${verdict.evidence}. Nothing was changed. ${advice}`);
    }
  }
  return { admin, cluster, namespace, where: `${cluster.tag} (${client.server})` };
}

async function reach(client: ApiClient, { server, controllerNamespace }: TargetOptions) {
  let service: ObjectMeta | undefined;
  try {
    let admin: AdminClient;
    if (server === undefined) {
      service = await findStatusService(client, controllerNamespace);
      admin = adminThrough(client, service);
    } else admin = adminAt(server);
    const cluster = await admin.get<Cluster>('cluster');
    return { admin, cluster, namespace: cluster.namespace };
  } catch (error) {
    if (error instanceof UsageError) throw error;
    // A drain is often wanted when things are broken, so it does not depend on the controller being reachable.
    // With --server the Service has not been looked for yet.
    if (server !== undefined) service = await findStatusService(client, controllerNamespace).catch(() => undefined);
    const namespace =
      service?.namespace ||
      controllerNamespace?.trim() ||
      process.env.POD_NAMESPACE ||
      DEFINITIONS.POD_NAMESPACE.fallback;
    return { namespace, error };
  }
}

export function checkNamespaces({ all, namespace, controllerNamespace }: TargetOptions, actual: string): void {
  const chosen = controllerNamespace?.trim();
  if (chosen && chosen !== actual) {
    throw new UsageError(`--controller-namespace is ${chosen}, but the controller that answers runs in ${actual}`);
  }
  if (all && namespace !== undefined && namespace.trim() !== actual) {
    throw new UsageError(
      `--all means the whole cluster, not the routes of the namespace "${namespace}": name a route or namespace/${namespace}, or leave out -n. ` +
        `If the controller runs there and not in ${actual}, use --controller-namespace`,
    );
  }
}
