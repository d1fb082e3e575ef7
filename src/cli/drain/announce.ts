// Two drains at once must not both pass the check. Each is announced first, and checked once the linked clusters have
// seen that. So at least one of the two checks counts the other drain.
import { randomBytes } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import type { OrderPreview } from '../../http/admin/orders-api.ts';
import { messageOf } from '../../model/log.ts';
import { type DrainOrder, ORDER_LIMITS } from '../../model/order.ts';
import { previewOf } from '../orders/checks.ts';
import { PROBE_PREFIX } from '../orders/folder.ts';
import { announce, give, retract } from '../orders/give.ts';
import type { OrderRequest } from '../orders/request.ts';
import { hostsText } from '../orders/text.ts';
import { storedRivals } from './rivals.ts';

export const FORCE_DRAINS = 'Nothing was drained; --force drains anyway';
const POLL_MS = 50;
/** A peer confirms through one replica, whose watch may not yet show a drain that another of its replicas has checked. */
const SETTLE_MS = 500;
/** Leaves time to write the drain before the announcement lapses. */
const PATIENCE_MS = (ORDER_LIMITS.announcementMs * 2) / 3;

export function drainQuery({ cluster, local }: DrainOrder) {
  return { kind: 'drain', cluster, local: local && 'true' };
}

export function strandedText({ cluster, origin }: DrainOrder, preview: OrderPreview) {
  const { stranded } = preview;
  if (stranded.count === 0) return undefined;
  const rivals = rivalsIn(preview).map((rival) => `${rival.cluster}${rival.author ? ` by ${rival.author}` : ''}`);
  const counting = rivals.length > 0 ? `, counting the drain of ${rivals.join(' and ')} that is under way` : '';
  return `${cluster === origin ? 'this' : cluster} is the last eligible cluster for ${hostsText(stranded)}${counting}`;
}

export function newAnnouncementId(): string {
  return randomBytes(8).toString('hex');
}

export async function giveAnnounced(request: OrderRequest, order: DrainOrder, id: string): Promise<DrainOrder> {
  const end = performance.now() + PATIENCE_MS;
  try {
    await announce(request, order, id);
    for (let settled = false; ; ) {
      const stored = await storedRivals(request, order);
      const preview = await previewOf(request, { ...drainQuery(order), announcement: id });
      const { objection, final } = judgeAnnounced(order, id, preview, stored);
      const late = performance.now() > end;
      if (!objection && !late && settled) return await give(request, order, id);
      if (final || late) throw new Error(`${objection ?? 'the check took too long'}. ${FORCE_DRAINS}`);
      settled = !objection;
      await setTimeout(settled ? SETTLE_MS : POLL_MS);
      request.signal.throwIfAborted();
    }
  } catch (error) {
    await retract(request, order, id).catch((failure) =>
      request.warn(`an announcement may be left, which moves no traffic and lapses by itself: ${messageOf(failure)}`),
    );
    throw error === request.signal.reason ? new Error('interrupted. Nothing was drained') : error;
  }
}

/** When drains stand in each other's way, the lowest id waits and the others give up, so that one passes. */
export function judgeAnnounced(
  order: DrainOrder,
  id: string,
  preview: OrderPreview,
  stored?: { readonly ids: readonly string[]; readonly lagging: boolean },
): { objection?: string; final?: boolean } {
  const { known = false, unseenBy = [] } = preview.announcement ?? {};
  const rivals = rivalsIn(preview);
  if (!known) return { objection: 'the controller has not seen the announcement of the drain' };
  const objection = strandedText(order, preview);
  if (objection) return { objection, final: rivals.length === 0 || rivals.some((rival) => rival.id < id) };
  const counted = [id, ...(preview.announcement?.rivals.map((rival) => rival.id) ?? [])];
  if (stored?.lagging || stored?.ids.some((each) => !counted.includes(each))) {
    return { objection: 'the controller has not seen another drain that was just given in this cluster' };
  }
  if (unseenBy.length === 0) return {};
  return { objection: `${unseenBy.join(', ')} did not confirm the announcement, and may be draining too` };
}

function rivalsIn({ announcement }: OrderPreview) {
  return announcement?.rivals.filter(({ id }) => !id.startsWith(PROBE_PREFIX)) ?? [];
}
