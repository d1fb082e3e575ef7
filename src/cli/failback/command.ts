import type { Command } from 'commander';
import type { FailbackPreview, HoldSum } from '../../http/admin/orders-api.ts';
import { holdText } from '../../http/admin/page/words.ts';
import { sortedUnique } from '../../model/collections.ts';
import { checkMembers, coversNothing, needOrders } from '../orders/checks.ts';
import { give, signed } from '../orders/give.ts';
import { addOrderOptions, type OrderRequest, type OrderResult, runOrderCommand } from '../orders/request.ts';
import { hostsText, subjectText } from '../orders/text.ts';

export function define(command: Command): void {
  addOrderOptions(command)
    .description('End the holds on a cluster, so that it may serve again. Make sure first that its data is current.')
    .option('--cluster <tag>', 'the held cluster (default: the only one that is held)')
    .action((typed: string | undefined, { cluster }: { cluster?: string }) =>
      runOrderCommand(command, typed, (request) => failback(request, cluster && request.member)),
    );
}

async function failback(request: OrderRequest, chosen: string | undefined): Promise<OrderResult> {
  const { subject, known, warn } = request;
  const { admin, tag } = needOrders(request);
  if (!known?.holds) throw new Error(`the controller of ${tag} has no holds: upgrade it. Nothing was changed`);
  const ask = (cluster?: string) =>
    admin.get<FailbackPreview>('orders/preview', { kind: 'failback', subject, cluster });
  const typed = subjectText(subject);

  const polled = known.unreached.filter(({ why }) => why === 'polled').map((peer) => peer.tag);
  if (polled.length > 0) warn(`each polled cluster keeps its own holds: run this in ${polled.join(', ')} too`);

  const all = await ask();
  const empty = await coversNothing(request, all);
  if (empty) throw new Error(`${empty}. Nothing was changed`);
  const held = sortedUnique([...all.holds.map(({ cluster }) => cluster), ...(all.gated.count > 0 ? [tag] : [])]);
  if (chosen && !held.includes(chosen)) checkMembers(request, [chosen], all);
  if (!chosen && held.length > 1) {
    const waits = all.gated.count > 0 ? [`${tag} waits to hear holds, for ${hostsText(all.gated)}`] : [];
    const choices = [...all.holds.map(sumText), ...waits].map((line) => `\n  ${line}`).join('');
    throw new Error(`say with --cluster which of ${held.join(', ')} may serve again. Nothing was changed${choices}`);
  }
  const cluster = chosen ?? held[0];
  const others = held.filter((each) => each !== cluster);
  const rest = others.length > 0 ? [`Still held for ${typed}: ${others.join(', ')}`] : [];
  const preview = cluster ? await ask(cluster) : all;
  const isIdle = preview.holds.length + preview.gated.count === 0;
  const notHeld = `${chosen ? `${chosen} is not` : 'No cluster is'} held for ${typed}, as ${tag} sees it`;
  // Only a cluster itself knows that it waits to hear holds.
  const mayWait = cluster !== tag && preview.manual > 0;
  if (!cluster || (isIdle && !mayWait)) {
    const findings = [notHeld, ...rest];
    return { lines: findings, findings, orders: [], preview, json: { ended: [] } };
  }

  if (preview.splits.length > 0) {
    throw new Error(`that would free only a part of ${preview.splits.join(', ')}: name the group. Nothing was changed`);
  }
  if (preview.unfit.count > 0) warn(`${cluster} will still not be eligible for ${hostsText(preview.unfit)}`);
  const order = await give(request, {
    ...(await signed(request)),
    kind: 'failback',
    cluster,
    through: preview.through,
  });
  const told = (ends: string, stops: string) => [
    ...(isIdle ? [`${notHeld}. If ${cluster} has started and waits to hear holds, it ${stops} waiting`] : []),
    ...preview.holds.map((sum) => `${ends}: ${sumText(sum)}`),
    ...(preview.gated.count > 0 ? [`${cluster} ${stops} waiting to hear holds, for ${hostsText(preview.gated)}`] : []),
    ...rest,
  ];
  const json = { cluster, ended: preview.holds, opened: preview.gated };
  return { lines: told('Ended', 'stops'), findings: told('Would end', 'would stop'), orders: [order], preview, json };
}

function sumText(sum: HoldSum): string {
  return `${holdText(sum)}, for ${hostsText(sum)}`;
}
