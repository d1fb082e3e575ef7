import type { Command } from 'commander';
import type { Host } from '../../http/admin/api.ts';
import { messageOf } from '../../model/log.ts';
import { type DrainOrder, EVERYTHING } from '../../model/order.ts';
import { drainQuery } from '../drain/announce.ts';
import { checkMembers, coversNothing, isLocal, needOrders, previewOf, subjectsOf } from '../orders/checks.ts';
import { give, isInForce, localDrains, signed } from '../orders/give.ts';
import { addOrderOptions, type OrderRequest, type OrderResult, runOrderCommand } from '../orders/request.ts';
import { drainedText, hostsText, subjectText } from '../orders/text.ts';

export function define(command: Command): void {
  addOrderOptions(command)
    .description('Undo `drain`. With --all, what was drained one by one stays drained.')
    .option('--cluster <tag>', 'the member: a cluster or an external (default: this cluster)')
    .action((typed: string | undefined) => runOrderCommand(command, typed, undrain));
}

async function undrain(request: OrderRequest): Promise<OrderResult> {
  const { subject, member = '', known, warn } = request;
  const local = isLocal(request) || undefined;
  if (!local) needOrders(request);
  const withdrawal: DrainOrder = { ...(await signed(request)), kind: 'drain', cluster: member, withdrawn: true };
  const preview =
    known &&
    (await previewOf(request, { ...drainQuery({ ...withdrawal, local }), withdraw: 'true' }).catch((error) => {
      warn(`cannot tell which hosts move: ${messageOf(error)}`);
      return undefined;
    }));
  const ordered = known !== undefined && (await isInForce(request, withdrawal));
  const drains = known?.items.filter((each) => each.state === 'inForce' && each.cluster === member) ?? [];
  const what = `${member} for ${subjectText(subject)}`;

  if (!local && drains.some((each) => each.local && each.subject === subject)) {
    const advice = `${member} has drained itself, and only it can lift that: run undrain ${subjectText(subject)} with its --context`;
    if (!ordered) throw new Error(`${advice}. Nothing was changed`);
    warn(advice);
  }
  if (!local && !ordered && preview) {
    const empty = await coversNothing(request, preview);
    if (empty) throw new Error(`${empty}. Nothing was changed`);
    checkMembers(request, [member], preview);
  }

  const orders: DrainOrder[] = local ? [await give(request, { ...withdrawal, local })] : [];
  try {
    if (ordered) {
      needOrders(request);
      orders.push(await give(request, withdrawal));
    }
  } catch (error) {
    const lifted = local ? 'any local drain is lifted, but ' : '';
    throw new Error(`${lifted}an order still drains ${what}: ${messageOf(error)}`);
  }
  const drained = await localDrains(request);
  const lines = local ? [drainedText(request.where, drained)] : [];
  if (ordered || !local) lines.push(ordered ? `Undrained ${what}` : `No order drains ${what}`);

  const ours = member === (request.cluster?.tag ?? '');
  const remaining = [
    ...drains.filter((each) => !(ours && each.local)),
    ...(ours ? drained.map((each) => ({ subject: each, local: true })) : []),
  ].filter((each) => each.subject !== subject);
  const wider = await widerThan(request);
  for (const each of remaining.filter((each) => wider.includes(each.subject))) {
    const scope = each.subject === EVERYTHING ? 'the whole cluster' : each.subject;
    const how = ours ? '' : each.local ? ` with the --context of ${member}` : ` --cluster ${member}`;
    warn(`${scope} is still drained; run undrain ${subjectText(each.subject)}${how}`);
  }
  const rest = remaining.filter((each) => !wider.includes(each.subject) && !(local && each.local));
  const named = rest.slice(0, 10).map((each) => subjectText(each.subject));
  if (rest.length > 0) lines.push(`${member} stays drained for ${hostsText({ count: rest.length, hosts: named })}`);
  return { lines, orders, preview, drained };
}

/** The subjects that are known to hold this one. */
async function widerThan({ subject, route, admin }: OrderRequest): Promise<string[]> {
  if (route) return [EVERYTHING, `namespace/${route.namespace}`];
  if (!subject.startsWith('host/')) return [EVERYTHING];
  const host = await admin?.get<Host>(`hosts/${encodeURIComponent(subjectText(subject))}`).catch(() => undefined);
  return [EVERYTHING, ...(host ? subjectsOf(host) : [])];
}
