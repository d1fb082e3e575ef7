import type { Cluster, PeerJson } from '../../http/admin/api.ts';
import { some } from '../../http/admin/page/words.ts';
import { messageOf } from '../../model/log.ts';
import type { AdminClient } from '../admin-client.ts';
import { type Check, check, type Network } from './check.ts';
import { checkZone } from './delegation.ts';
import { checkHosts } from './hosts.ts';
import { checkK8gbPeer, type K8gbPeer } from './k8gb-peers.ts';
import { checkOrders } from './orders.ts';
import { checkPeer } from './peers.ts';
import { checkPermissions } from './permissions.ts';
import { finding } from './reasons.ts';
import { checkMajority } from './witnesses.ts';

/** With three replicas, this many draws miss the leader once in 3,000 runs. */
const LEADER_DRAWS = 20;

/** Runs every check, in the order in which faults are best mended. A replica that is starting can tell only of itself. */
export async function examine(
  admin: AdminClient,
  network: Network,
  k8gbPeers: readonly K8gbPeer[] = [],
): Promise<Check[]> {
  const cluster = await readCluster(admin);
  if (cluster.phase !== 'ready') return [checkController(cluster), ...(await checkPermissions(admin, cluster))];
  const { items: peers } = await admin.get<{ items: PeerJson[] }>('peers');
  const links = [...peers.map(checkPeer), ...checkMajority(cluster, peers)];
  if (cluster.witnesses?.includes(cluster.tag)) return [checkController(cluster), ...links];
  const zones = await Promise.all(cluster.zones.map((zone) => checkZone({ admin, cluster, zone, network })));
  return [
    checkController(cluster),
    ...zones.flat(),
    ...links,
    ...k8gbPeers.flatMap((peer) => checkK8gbPeer(cluster, peer)),
    ...(await checkPermissions(admin, cluster)),
    ...(await checkOrders(admin, cluster)),
    ...(await checkHosts(admin, cluster)),
  ];
}

/** The leader's view where it can be had, since no other replica knows how writing the delegation goes. */
async function readCluster(admin: AdminClient): Promise<Cluster> {
  const first = await admin.get<Cluster>('cluster');
  if (first.leader || first.delegationProvider === 'none') return first;
  for (let draw = 1; draw < LEADER_DRAWS; draw++) {
    const drawn = await admin.get<Cluster>('cluster');
    if (drawn.leader) return drawn;
  }
  return first;
}

export function unreachable(error: unknown): Check {
  const remedy = 'See that its pods run and are ready, and that --context or --server names the right cluster.';
  return check('controller', 'the controller answers', [
    finding('ControllerUnreachable', { error: messageOf(error) }, remedy),
  ]);
}

function checkController({ tag, version, ready, phase, stale, watches, source }: Cluster): Check {
  const failing = watches.filter(({ state }) => state === 'failing');
  const kinds = failing.map(({ kind }) => kind);
  const mendSource =
    source === 'cluster'
      ? 'See that the API server is up, and that no NetworkPolicy keeps the pod from it.'
      : 'Mend the file that the message names.';
  return check('controller', `gslb-lite ${version} in ${tag} is ready and follows its objects`, [
    !ready &&
      finding(
        'ControllerNotReady',
        { phase: phase === 'ready' ? 'stopping' : phase },
        'Wait a few seconds. If it stays so, mend the other findings; its log says what it is waiting for.',
      ),
    stale && finding('ViewStale', {}, mendSource),
    failing[0] &&
      finding('WatchFailing', { kinds: some(kinds, 3), error: failing[0].detail ?? 'no reply' }, mendSource),
  ]);
}
