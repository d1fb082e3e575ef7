// Series that copy, at each scrape, a figure that another part of the controller keeps. Their number does not grow with
// the routes.
import { conditionOf, hasRoute, isDown, reasonOf } from '../../core/health/condition.ts';
import type { DnsTotals } from '../../dns/server/totals.ts';
import type { Source } from '../../kube/store/source.ts';
import { DECISION_REASONS } from '../../model/decision.ts';
import type { HostState, ReconcilerView } from '../../model/state.ts';
import type { PeerState, PeerStatus } from '../../peers/status.ts';
import type { ProbeStats } from '../../probes/prober.ts';
import type { ZoneStatus } from '../../publish/delegation/status.ts';
import { inSlices } from '../../runtime/slices.ts';
import { packageVersion } from '../../runtime/version.ts';
import { isEligible } from '../../strategies/decide.ts';
import { type Labelled, series } from './exposition.ts';

const PEER_STATES: readonly PeerState[] = ['pending', 'up', 'silent', 'expired'];
const PROBE_STATES = ['passing', 'failing', 'pending', 'refused'] as const;

export async function viewSeries(view: ReconcilerView, source: Source, canSign = true): Promise<string[]> {
  const answered = new Map<string, number>(DECISION_REASONS.map((reason) => [reason, 0]));
  const own = new Map<string, number>(['Healthy', 'Drained'].map((reason) => [reason, 0]));
  const hosts = { down: 0, failedOver: 0, onLastMember: 0 };
  const count = (counts: Map<string, number>, reason: string) => counts.set(reason, (counts.get(reason) ?? 0) + 1);
  const byReason = (counts: Map<string, number>) => Array.from(counts, ([reason, sum]): Labelled => [{ reason }, sum]);
  await inSlices(view.hosts.values(), (state) => {
    count(answered, state.decision.reason);
    if (state.local) count(own, state.local.reason);
    if (isDown(state)) hosts.down++;
    if (conditionOf(state) === 'FailedOver') hosts.failedOver++;
    if (isOnLastMember(state)) hosts.onLastMember++;
  });
  return [
    series('gslb_lite_ready', '1 once this replica answers clients.', view.phase === 'ready' && canSign),
    series('gslb_lite_routes', 'Routes that have opted in.', view.routes.size),
    series('gslb_lite_hosts', 'Hosts that are answered for, by the reason for their answer.', byReason(answered)),
    series('gslb_lite_hosts_down', 'Hosts with no eligible member, whatever is still answered.', hosts.down),
    series('gslb_lite_hosts_failed_over', 'Hosts that a standby member answers for.', hosts.failedOver),
    series('gslb_lite_hosts_on_last_member', 'Hosts that have lost all members but one.', hosts.onLastMember),
    series('gslb_lite_local_hosts', "This cluster's hosts, by the reason why it is or is not eligible.", byReason(own)),
    series(
      'gslb_lite_watch_stale_seconds',
      'For how long the most backward watch has made no progress.',
      Math.round(source.staleMs()) / 1000,
    ),
    series(
      'gslb_lite_watch_state',
      '1, labelled with the state of the watch on each kind.',
      source.kinds().map(({ kind, state }) => [{ kind, state }, 1]),
    ),
  ];
}

/** A member that waits to fail back would step in. One that is not known to have had the host is no loss. */
function isOnLastMember({ clusters }: HostState): boolean {
  const members = clusters.filter(
    (member) => member.heard !== 'pending' && (hasRoute(member) ?? member.standing.addresses.length > 0),
  );
  const left = members.filter((member) => isEligible(member) || reasonOf(member) === 'FailbackDelay');
  return left.length === 1 && members.length > 1;
}

/** `counts` is undefined when the responder gave none. */
export function dnsSeries(counts: DnsTotals | undefined): string[] {
  return [
    series(
      'gslb_lite_dns_queries_total',
      'Queries, by type and response code.',
      counts?.queries.map(({ type, rcode, count }) => [{ type, rcode }, count]) ?? [],
    ),
    series(
      'gslb_lite_dns_thread_queries_total',
      'Queries that each responder thread took, rate-limited ones included.',
      counts?.threads?.map((count, thread) => [{ thread: String(thread) }, count]) ?? [],
    ),
    series(
      'gslb_lite_dns_answers_total',
      "Answers that held a cluster's addresses.",
      // Not `cluster`, which most multi-cluster Prometheus set-ups use as an external label.
      counts?.answers.map(({ cluster, count }) => [{ geotag: cluster }, count]) ?? [],
    ),
    series(
      'gslb_lite_dns_rate_limited_total',
      'Responses over the rate limit: dropped, or slipped as truncated.',
      Object.entries(counts?.rateLimited ?? {}).map(([action, count]) => [{ action }, count]),
    ),
    series(
      'gslb_lite_dns_signatures_total',
      'DNSSEC signatures made, and replies refused for want of budget.',
      counts?.signatures?.map(({ budget, outcome, count }) => [{ budget, outcome }, count]) ?? [],
    ),
  ];
}

export function peerSeries(peers: readonly PeerStatus[], startedAt: number, now: number): string[] {
  const secondsSince = (time = startedAt) => Math.max(0, Math.round(now - time)) / 1000;
  return [
    series(
      'gslb_lite_peer_state',
      '1 for the state that the peer is in, 0 for the others.',
      peers.flatMap((peer) => PEER_STATES.map((state): Labelled => [{ peer: peer.tag, state }, peer.state === state])),
    ),
    series(
      'gslb_lite_peer_transport',
      "1, labelled with what brings the peer's Standings.",
      peers.map(({ tag, transport }) => [{ peer: tag, transport }, 1]),
    ),
    series(
      'gslb_lite_peer_last_heard_age_seconds',
      'Time since the peer was heard, or since this replica started if it never was.',
      peers.map(({ tag, lastHeardAt }) => [{ peer: tag }, secondsSince(lastHeardAt)]),
    ),
    series(
      'gslb_lite_peer_hosts',
      'Hosts that the peer is known to hold.',
      peers.map(({ tag, hosts }) => [{ peer: tag }, hosts]),
    ),
    series(
      'gslb_lite_peer_error',
      'Present, as 1, while a fault with the peer is in force.',
      peers.flatMap(({ tag, error }) => (error ? [[{ peer: tag, reason: error.reason }, 1]] : [])),
    ),
  ];
}

export function probeSeries(counts: ProbeStats): string[] {
  const byState = PROBE_STATES.map((state): Labelled => [{ state }, counts[state]]);
  return [
    series('gslb_lite_probes', 'Probed targets, by state.', byState),
    series('gslb_lite_probes_sent_total', 'Probes sent.', counts.sent),
    series('gslb_lite_probes_late_total', 'Probes that went out late.', counts.late),
  ];
}

export function delegationSeries(zones: readonly ZoneStatus[]): string[] {
  return [
    series(
      'gslb_lite_delegation_failing',
      "1 while the leader's last attempt to keep the zone delegated has failed.",
      zones.map(({ zone, error }) => [{ zone }, error !== undefined]),
    ),
    series(
      'gslb_lite_delegation_last_success_timestamp_seconds',
      'When the leader last found or made the delegation right.',
      zones.flatMap(({ zone, lastSuccessAt: at }) => (at === undefined ? [] : [[{ zone }, Math.round(at / 1000)]])),
    ),
  ];
}

/** prom-client's default set would add a timer that wakes an idle process a hundred times a second. */
export function processSeries(namespace: string): string[] {
  const { user, system } = process.cpuUsage();
  const busyMs = performance.eventLoopUtilization().active;
  const runtime = {
    namespace,
    k8gb_version: `gslb-lite-${packageVersion()}`,
    // Node's version, because k8gb's dashboards show that label.
    go_version: `node-${process.versions.node}`,
    arch: process.arch === 'x64' ? 'amd64' : process.arch,
    os: process.platform,
    git_sha: 'none',
  };
  return [
    series('k8gb_runtime_info', '1, labelled with the version and the platform.', [[runtime, 1]]),
    series('process_cpu_seconds_total', 'User and system CPU time.', (user + system) / 1e6),
    series('process_resident_memory_bytes', 'Resident memory.', process.memoryUsage.rss()),
    series('process_start_time_seconds', 'When the process started.', Math.round(performance.timeOrigin / 1000)),
    series('nodejs_heap_size_used_bytes', "The main thread's heap in use.", process.memoryUsage().heapUsed),
    series('nodejs_eventloop_active_seconds_total', "Time that the main thread's event loop was busy.", busyMs / 1000),
  ];
}
