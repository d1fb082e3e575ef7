// Whether a controller that was reached by its address is the one of the cluster that a command is about to write to.
// Namespaces, Services and routes have the same names in every cluster, and two fleets may even share tags.
import type { Cluster, Host, Page } from '../../http/admin/api.ts';
import { type ApiClient, hasStatus, ignoreNotFound } from '../../kube/api/client.ts';
import { sameJson } from '../../model/collections.ts';
import { CONFIG_MAP, DRAIN_CONFIG_MAP } from '../../model/kinds/drain.ts';
import { kindId } from '../../model/object.ts';
import { readStatus } from '../../publish/records/status.ts';
import { systemClock } from '../../runtime/clock.ts';
import { sleep } from '../../runtime/waits.ts';
import type { AdminClient } from '../admin-client.ts';
import { createConfigMap, readConfigMap } from '../orders/shelf.ts';
import { fetchRoute, type RouteName, readRouteName } from './route-name.ts';

/** Undefined when there is no evidence either way. */
export type Sameness = { readonly same: true } | { readonly same: false; readonly evidence: string } | undefined;

export type Pairing = {
  readonly client: ApiClient;
  readonly admin: AdminClient;
  /** What `admin` says of itself. */
  readonly cluster: Cluster;
  /** One that the user should be allowed to read. */
  readonly route: RouteName | undefined;
  /** Nothing may be written, not even as evidence. */
  readonly dryRun?: boolean;
  /** The controller that the API server's proxy leads to. */
  ownController(): Promise<Cluster>;
};

const SAME: Sameness = { same: true };
const SAMPLED_ROUTES = 3;
const POLL_MS = 100;
/** How long a watch may take to bring a ConfigMap that was there already, and one that we have just made. */
const PATIENCE_MS = { old: 1000, new: 5000 };

/** Takes the best evidence that the user's rights and the controller's version allow. */
export async function isSameCluster(pairing: Pairing): Promise<Sameness> {
  if (pairing.cluster.source === 'manifests') return other('it reads a folder, and no cluster');
  for (const judge of [byDrainList, byRoutes, byOwnController]) {
    const verdict = await judge(pairing).catch(() => undefined);
    if (verdict) return verdict;
  }
  return undefined;
}

/** The controller watches the very object that is to be written, and a UID is unique in the world. */
async function byDrainList(pairing: Pairing): Promise<Sameness> {
  const { client, admin, cluster } = pairing;
  const { namespace, drainList, stale, watches } = cluster;
  if (!drainList) return undefined;
  const found = await readConfigMap(client, namespace, DRAIN_CONFIG_MAP);
  if (found && found.metadata.uid === drainList.uid) return SAME;
  if (stale || !watches.some(({ kind, state }) => kind === kindId(CONFIG_MAP) && state === 'watching'))
    return undefined;

  let list = found;
  if (!list && !drainList.uid) {
    // Neither has one yet. An empty one drains nothing, but is not left in a cluster that is plainly the wrong one.
    const verdict = await byRoutes(pairing).catch(() => undefined);
    if (verdict?.same === false || pairing.dryRun) return verdict;
    list = await createConfigMap(client, namespace, DRAIN_CONFIG_MAP).catch((error) =>
      hasStatus(error, 409) ? readConfigMap(client, namespace, DRAIN_CONFIG_MAP) : ignoreNotFound(error),
    );
    if (!list) return other(`this cluster has no namespace ${namespace}`);
  }
  const { signal } = new AbortController();
  for (let waited = 0; waited < (list === found ? PATIENCE_MS.old : PATIENCE_MS.new); waited += POLL_MS) {
    await sleep(systemClock, POLL_MS, signal);
    const { uid } = (await admin.get<Cluster>('cluster')).drainList ?? {};
    if (uid === list?.metadata.uid) return list && SAME;
  }
  return other(`the ConfigMap ${namespace}/${DRAIN_CONFIG_MAP} that it watches is not this cluster's`);
}

/** A cluster's controller signs the status of its routes with its tag, beside the addresses that it answers. */
async function byRoutes({ client, admin, cluster, route }: Pairing): Promise<Sameness> {
  const sample = async (search: string) =>
    (await admin.get<Page<Host>>('hosts', { search, limit: SAMPLED_ROUTES })).items;
  // Every route's key has a slash, so the second search leaves out the hosts that only peers have.
  const hosts = [...(route ? await sample(route.key) : []), ...(await sample('/'))];
  const judge = async ({ host, routes, answer, clusters }: Host): Promise<Sameness> => {
    const name = readRouteName(routes.find((key) => key === route?.key) ?? routes[0] ?? '', '');
    if (!name?.kind) return undefined;
    const object = await fetchRoute(client, name);
    if (!object) return other(`this cluster does not have its route ${name.key}`);
    const { geoTag, healthyRecords } = readStatus(object);
    if (geoTag === undefined) return undefined;
    if (geoTag !== cluster.tag) return other(`the status of ${name.key} here was written by ${geoTag}`);
    const written = healthyRecords?.[host];
    const known = [answer.cname, ...answer.addresses, ...clusters.flatMap(({ addresses }) => addresses)];
    if (written?.some((address) => known.includes(address))) return SAME;
    const differs = written ? written.length > 0 : Object.keys(healthyRecords ?? {}).length > 0;
    return differs ? other(`the status of ${name.key} here has other hosts or addresses`) : undefined;
  };
  const verdicts = await Promise.all(hosts.map((host) => judge(host).catch(() => undefined)));
  // One route may have just been deleted or restored from a backup, so one that agrees outweighs it.
  return verdicts.find((verdict) => verdict?.same) ?? verdicts.find(Boolean);
}

async function byOwnController({ cluster, ownController }: Pairing): Promise<Sameness> {
  const own = await ownController();
  const traits = ({ tag, zones, nameServerIps, parentServers }: Cluster) => [
    tag,
    zones.map(({ name }) => name),
    nameServerIps,
    parentServers,
  ];
  return sameJson(traits(own), traits(cluster))
    ? SAME
    : other(`this cluster's own controller is another, of ${own.tag}`);
}

function other(evidence: string): Sameness {
  return { same: false, evidence };
}
