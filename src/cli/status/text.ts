import type { Cluster, Host, HostCondition, HostInCluster, PeerJson, RouteProblem } from '../../http/admin/api.ts';
import {
  age,
  answerText,
  counted,
  externalsOf,
  holdText,
  orderText,
  STALE_VIEW,
  type StandingLook,
  standingLook,
  transportText,
} from '../../http/admin/page/words.ts';
import { HOST_STATES } from '../../model/decision.ts';
import { type Cell, type Color, printLine, printSection, printTable, SEVERITY_COLORS } from '../output.ts';
import type { StatusReport } from './report.ts';

const ADDRESSES_SHOWN = 3;
const ORDERS_SHOWN = 5;
const HOLDS_SHOWN = 10;

export const STATE_COLORS: Readonly<Record<HostCondition, Color>> = {
  Down: 'red',
  FailedOver: 'yellow',
  Degraded: 'yellow',
  Pending: 'dim',
  Healthy: 'green',
};

const STANDING_COLORS: Partial<Record<StandingLook, Color>> = {
  absent: 'dim',
  resting: 'red',
  out: 'red',
  assumed: 'yellow',
  serving: 'green',
};

export function printStatus({ cluster, hosts, peers, problems }: StatusReport): void {
  const counts = HOST_STATES.filter((state) => cluster.hosts[state] > 0).map(
    (state) => `${cluster.hosts[state]} ${state}`,
  );
  printLine(`Seen from ${cluster.tag}: ${[counted(cluster.hosts.total, 'host'), ...counts].join(', ')}`, 'bold');
  if (cluster.stale) printLine(STALE_VIEW, 'yellow');
  if (cluster.snapshot?.serving) printLine(`It answers from its snapshot of ${cluster.snapshot.at}.`, 'yellow');
  printLine();
  if (hosts.length === 0)
    printLine(cluster.hosts.total > 0 ? 'No host matches.' : 'No route has k8gb.io/strategy yet.');
  else
    printTable(
      hostHeader(cluster, hosts),
      hosts.map((host) => hostCells(host, cluster)),
    );
  printOrders(hosts);
  printHolds(hosts);
  printSection(
    ['PEER', 'STATE', 'TRANSPORT', 'HEARD', 'HOSTS', 'ERROR'],
    peers.map((peer) => peerCells(peer, cluster.now)),
  );
  printProblems(problems);
}

function printOrders(hosts: readonly Host[]): void {
  const lines = [...new Set(hosts.flatMap(({ orders = [] }) => orders.map(orderText)))];
  const more = lines.length > ORDERS_SHOWN ? [`and ${lines.length - ORDERS_SHOWN} more, which \`orders\` lists`] : [];
  printSection(
    ['ORDER'],
    [...lines.slice(0, ORDERS_SHOWN), ...more].map((line) => [line]),
  );
}

function printHolds(hosts: readonly Host[]): void {
  const rows = hosts.flatMap(({ holds = [] }) => holds.map((hold) => [holdText(hold), hold.command]));
  const more =
    rows.length > HOLDS_SHOWN ? [[`and ${rows.length - HOLDS_SHOWN} more, which \`orders\` sums up`, '']] : [];
  printSection(['HOLD', 'TO END IT'], [...rows.slice(0, HOLDS_SHOWN), ...more]);
}

export function hostHeader({ clusters }: Cluster, hosts: readonly Host[]): string[] {
  const external = hosts.some((host) => externalsOf(host).length > 0) ? ['EXTERNAL'] : [];
  return ['HOST', 'STATE', 'STRATEGY', ...clusters.map(({ tag }) => tag.toUpperCase()), 'ANSWER', ...external];
}

export function hostCells(host: Host, { clusters }: Cluster): Cell[] {
  const standings = clusters.map(({ tag }) => standingCell(host.clusters.find((cluster) => cluster.tag === tag)));
  const state = { text: host.state, color: STATE_COLORS[host.state] };
  const externals = externalsOf(host).map((member) => `${member.tag} ${standingLook(member)[1]}`);
  const cells = [host.host, state, host.strategy, ...standings, answerText(host.answer, ADDRESSES_SHOWN)];
  return externals.length > 0 ? [...cells, externals.join(', ')] : cells;
}

export function standingCell(cluster: HostInCluster | undefined): Cell {
  const [look, text] = standingLook(cluster);
  return { text, color: STANDING_COLORS[look] };
}

function peerCells(peer: PeerJson, now: string): Cell[] {
  const { tag, state, lastHeardAt, hosts, error } = peer;
  return [
    tag,
    { text: state, color: state === 'up' ? 'green' : 'red' },
    transportText(peer),
    lastHeardAt ? `${age(lastHeardAt, now)} ago` : 'never',
    String(hosts),
    error ? `${error.reason}: ${error.message}` : '',
  ];
}

export function printProblems(problems: readonly RouteProblem[]): void {
  const rows = problems.map(({ route, severity, reason, message }): Cell[] => [
    route,
    { text: severity, color: SEVERITY_COLORS[severity] },
    reason,
    message,
  ]);
  printSection(['ROUTE', 'SEVERITY', 'PROBLEM', 'MESSAGE'], rows);
}
