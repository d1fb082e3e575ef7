import type { OrderPreview, SomeHosts } from '../../http/admin/orders-api.ts';
import { EVERYTHING, type Subject } from '../../model/order.ts';
import type { Weight } from '../../model/steering.ts';
import { printLine, printSection } from '../output.ts';

export function hostsText({ count, hosts }: SomeHosts): string {
  return hosts.join(', ') + (count > hosts.length ? ` and ${count - hosts.length} more` : '');
}

/** As it is typed in a command. */
export function subjectText(subject: Subject): string {
  return subject === EVERYTHING ? '--all' : subject.replace(/^host\//, '');
}

export function sharesText(shares: readonly Weight[]): string {
  return shares.map(({ tag, weight }) => `${tag}:${weight}`).join(',');
}

export function untilText(until: number | undefined): string {
  return until === undefined ? '' : ` until ${new Date(until).toISOString()}`;
}

export function printPreview({ covered, moves }: OrderPreview): void {
  const moving = moves.reduce((sum, { count }) => sum + count, 0);
  printLine(`Hosts covered: ${covered.count}. Hosts that would move: ${moving}.`);
  printSection(
    ['FROM', 'TO', 'HOSTS'],
    moves.map((move) => [move.from.join(',') || 'none', move.to.join(',') || 'none', hostsText(move)]),
  );
}

export function drainedText(where: string, drained: readonly string[]): string {
  return `Drained in ${where}: ${drained.join(', ') || 'nothing'}`;
}
