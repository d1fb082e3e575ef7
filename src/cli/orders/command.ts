import type { Command } from 'commander';
import type { HoldSum, ListedOrder } from '../../http/admin/orders-api.ts';
import { DEFAULT_NAMESPACE } from '../../kube/manifests/reasons.ts';
import { addAdminOptions, withAdmin } from '../admin-client.ts';
import {
  type Cell,
  type OutputFormat,
  outputOption,
  printJson,
  printLine,
  printSection,
  printTable,
} from '../output.ts';
import { readMember, readSubject } from './arguments.ts';
import { listOrders } from './listing.ts';
import { hostsText, subjectText } from './text.ts';

type ListingOptions = { output: OutputFormat; ended?: boolean; cluster?: string; namespace?: string };

const HEADER = ['ORDER', 'SUBJECT', 'GIVEN IN', 'BY', 'SINCE', 'UNTIL', 'KNOWN TO', 'REASON'];
const HOLDS_HEADER = ['HELD', 'PLACED BY', 'SINCE', 'UNTIL', 'TO END IT', 'HOSTS'];

export function define(command: Command): void {
  addAdminOptions(command)
    .description('List the orders and holds in force: who gave them, why, until when, and which clusters have them.')
    .argument('[subject]', 'only the orders given for this very subject')
    .option('-n, --namespace <name>', "the route's namespace")
    .option('--cluster <tag>', 'only the orders and holds that name this member')
    .option('--ended', 'also the withdrawn and expired ones, and failbacks')
    .addOption(outputOption())
    .action(async (typed: string | undefined, { output, ended, cluster, namespace }: ListingOptions) => {
      const query = {
        subject: typed && readSubject(typed, namespace ?? DEFAULT_NAMESPACE).subject,
        cluster: cluster && readMember(cluster),
        ended: ended ? 'true' : undefined,
      };
      const page = await withAdmin(command, (admin) => listOrders(admin, query));
      if (output === 'json') return printJson(page);
      if (page.items.length > 0) printTable(HEADER, page.items.map(rowOf));
      else printLine(query.subject || query.cluster ? 'No order matches.' : 'No orders are in force.');
      printSection(HOLDS_HEADER, (page.holds ?? []).map(holdRow));
      if (page.disabled) printLine(`This controller runs without orders: ${page.disabled.message}`, 'yellow');
      for (const { tag, why } of page.unreached) printLine(`Orders do not reach ${tag} from here (${why}).`, 'yellow');
      printSection(
        ['LEFT OUT', 'REASON', 'MESSAGE'],
        page.faults.map(({ where, reason, message }) => [where, reason, message]),
      );
    });
}

function rowOf(order: ListedOrder): Cell[] {
  const { kind, cluster, shares, ramp, local, state, has, lacks } = order;
  const split = Object.entries(shares ?? {}).map(([tag, weight]) => `${tag}:${weight}`);
  const what = [kind, cluster, split.join(','), ramp && `by ${time(ramp.endsAt)}`, local && '(local)'];
  return [
    what.filter(Boolean).join(' '),
    subjectText(order.subject),
    order.origin,
    order.author ?? '-',
    time(order.at),
    state === 'inForce' ? time(order.until) : { text: kind === 'failback' ? 'done' : state, color: 'dim' },
    lacks.length > 0 ? { text: `${has.join(',')}; not ${lacks.join(',')}`, color: 'yellow' } : has.join(','),
    order.reason ?? '',
  ];
}

function holdRow(sum: HoldSum): Cell[] {
  const until = sum.failback === 'manual' ? 'a failback' : sum.until ? time(sum.until) : 'healthy for its delay';
  return [sum.cluster, sum.placedBy, time(sum.at), until, sum.command, hostsText(sum)];
}

function time(text: string | undefined): string {
  return text?.replace(/\.\d+Z$/, 'Z') ?? '-';
}
