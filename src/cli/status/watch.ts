import type { Host, PeerJson, RouteProblem } from '../../http/admin/api.ts';
import { transportText } from '../../http/admin/page/words.ts';
import { messageOf } from '../../model/log.ts';
import { pause } from '../../runtime/waits.ts';
import { type OutputFormat, printLine, printNote, printTable } from '../output.ts';
import type { StatusReport } from './report.ts';
import { hostCells, hostHeader, printStatus } from './text.ts';

const INTERVAL_MS = 1000;
/** A long list is read less often, so that watching takes a small part of the controller's time. */
const REST_FACTOR = 5;

type StatusChange<Item> = { readonly type: 'ADDED' | 'MODIFIED' | 'DELETED'; readonly item: Item };
type StatusChanges = {
  host: StatusChange<Host>[];
  peer: StatusChange<PeerJson>[];
  problem: StatusChange<RouteProblem>[];
};

/** Prints the status and then what changes. Only the first read may fail: after it, the watch outlives the controller. */
export async function watchStatus(
  read: () => Promise<StatusReport>,
  format: OutputFormat,
  signal: AbortSignal,
): Promise<void> {
  let shown = await read();
  if (format === 'json') printEvents(changesBetween(undefined, shown));
  else {
    printStatus(shown);
    printLine();
  }
  let lost = false;
  let tookMs = 0;
  const rest = () => pause(Math.max(INTERVAL_MS, tookMs * REST_FACTOR), signal);
  for (await rest(); !signal.aborted; await rest()) {
    const start = performance.now();
    try {
      const report = await read();
      tookMs = performance.now() - start;
      if (lost) printNote('connected again');
      lost = false;
      if (format === 'json') printEvents(changesBetween(shown, report));
      else printChanges(changesBetween(shown, report), report);
      shown = report;
    } catch (error) {
      if (!lost) printNote(`${messageOf(error)}; trying again`);
      lost = true;
    }
  }
}

function changesBetween(before: StatusReport | undefined, after: StatusReport): StatusChanges {
  // Times are left out of the comparison: they move on their own, and differ between replicas.
  return {
    host: compare(before?.hosts, after.hosts, ({ host }) => host, ['since']),
    peer: compare(before?.peers, after.peers, ({ tag }) => tag, ['lastHeardAt', 'hosts']),
    problem: compare(before?.problems, after.problems, (problem) => JSON.stringify(problem), []),
  };
}

function compare<Item>(
  before: readonly Item[] | undefined,
  after: readonly Item[],
  keyOf: (item: Item) => string,
  ignored: readonly string[],
): StatusChange<Item>[] {
  const text = (item: Item) => JSON.stringify(item, (name, value) => (ignored.includes(name) ? undefined : value));
  const gone = new Map(before?.map((item) => [keyOf(item), item]));
  const changes: StatusChange<Item>[] = [];
  for (const item of after) {
    const earlier = gone.get(keyOf(item));
    gone.delete(keyOf(item));
    if (earlier === undefined) changes.push({ type: 'ADDED', item });
    else if (text(earlier) !== text(item)) changes.push({ type: 'MODIFIED', item });
  }
  return [...changes, ...[...gone.values()].map((item): StatusChange<Item> => ({ type: 'DELETED', item }))];
}

/** One JSON document a line, as `{ "type": "MODIFIED", "host": { … } }`. */
function printEvents(changes: StatusChanges): void {
  for (const [kind, list] of Object.entries(changes)) {
    for (const { type, item } of list) printLine(JSON.stringify({ type, [kind]: item }));
  }
}

function printChanges({ host, peer, problem }: StatusChanges, { cluster }: StatusReport): void {
  const time = new Date(cluster.now).toTimeString().slice(0, 8);
  for (const { type, item } of peer) {
    const state = type === 'DELETED' ? 'no longer a peer' : `${item.state} (${transportText(item)})`;
    printLine(`${time}  peer ${item.tag} is ${state}${item.error ? `: ${item.error.message}` : ''}`);
  }
  if (host.length > 0) {
    const rows = host.map(({ type, item }) => [
      time,
      ...(type === 'DELETED' ? [item.host, 'gone'] : hostCells(item, cluster)),
    ]);
    printTable(
      [
        'TIME',
        ...hostHeader(
          cluster,
          host.map(({ item }) => item),
        ),
      ],
      rows,
    );
  }
  for (const { type, item } of problem) {
    const what = type === 'DELETED' ? `no longer has ${item.reason}` : `has ${item.reason}: ${item.message}`;
    printLine(`${time}  ${item.route} ${what}`);
  }
}
