// What the orders that cover a host do to its members. The reconciler and the preview both go through here.
import type { DrainOrder, Order, ShiftOrder } from '../../model/order.ts';
import type { Policy } from '../../model/policy.ts';
import type { ClusterStanding, Standing } from '../../model/standing.ts';
import { placesClients } from '../../strategies/steering.ts';
import { hasRoute } from '../health/condition.ts';
import { ineligible } from '../health/standing.ts';
import { coversGroups, type SubjectOrders } from './subjects.ts';
import { nameOf } from './words.ts';

/** Most specific first. */
export type Cover = readonly SubjectOrders[];

/** One text for all of an order's hosts. */
const details = new WeakMap<DrainOrder, string>();

export function drainOf(cover: Cover, tag: string): DrainOrder | undefined {
  return cover.find(({ drains }) => drains.has(tag))?.drains.get(tag);
}

export function shiftOf(cover: Cover, policy: Policy): ShiftOrder | undefined {
  return cover.find(({ shift }) => shift && !obstacleTo(shift, policy))?.shift;
}

/** Why a host with this Policy passes the shift over. */
export function obstacleTo(
  shift: ShiftOrder,
  policy: Policy,
): 'PlacedByClient' | 'PartOfGroup' | 'NotWhole' | undefined {
  if (placesClients(policy)) return 'PlacedByClient';
  if (policy.group && !coversGroups(shift.subject)) return 'PartOfGroup';
  return (policy.group || policy.quorum || policy.manualFailback) && !isWhole(shift) ? 'NotWhole' : undefined;
}

/** Members of weight 0 stand by together, so there may be only one. */
function isWhole({ shares, ramp }: ShiftOrder): boolean {
  return !ramp && shares.length <= 2 && shares.filter(({ weight }) => weight > 0).length === 1;
}

/** The same array if no member changes. */
export function withDrains(members: readonly ClusterStanding[], cover: Cover): readonly ClusterStanding[] {
  if (cover.length === 0) return members;
  const drained = members.map((member) => {
    const order = drainOf(cover, member.tag);
    return order ? drainedBy(order, member) : member;
  });
  return drained.some((member, at) => member !== members[at]) ? drained : members;
}

function drainedBy(order: DrainOrder, member: ClusterStanding): ClusterStanding {
  const { reason, addresses } = member.standing;
  if (reason === 'Drained' || (addresses.length === 0 && hasRoute(member) === false)) return member;
  const detail = details.get(order) ?? `drained by ${nameOf(order)}`;
  details.set(order, detail);
  const drained = ineligible('Drained', addresses, detail);
  return { ...member, standing: { ...member.standing, ...drained, order: { origin: order.origin, over: reason } } };
}

/** What a Standing would be without the order that drains it. */
export function beneathOrder(standing: Standing): Standing {
  const { order, detail: _, ...rest } = standing;
  if (!order) return standing;
  return { ...rest, eligible: order.over === 'Healthy', reason: order.over };
}

/**
 * A peer that is silent or polled cannot take back its word that an order drains it, so our own orders say whether one
 * still does. Nobody has checked it since: a silent one returns as the last resort, and a polled one when it advertises.
 * `wouldHave` says whether an order from that origin, which that peer has, would have reached us.
 */
export function withoutOldDrains(
  peers: readonly ClusterStanding[],
  wouldHave: (origin: string, peer: string) => boolean,
): readonly ClusterStanding[] {
  const isOld = ({ tag, heard, standing: { order } }: ClusterStanding) =>
    order !== undefined && heard !== 'link' && heard !== 'relay' && wouldHave(order.origin, tag);
  if (!peers.some(isOld)) return peers;
  return peers.map((peer) => {
    if (!isOld(peer)) return peer;
    const standing = beneathOrder(peer.standing);
    if (peer.heard === 'poll') return { ...peer, standing: { ...standing, eligible: false, reason: 'NotAdvertised' } };
    return { ...peer, standing, heard: standing.eligible ? 'expired' : peer.heard };
  });
}

/** Every drain that keeps a member out, since each must be undone before it returns. Then the shift. */
export function bearingOn(members: readonly ClusterStanding[], cover: Cover, shift: ShiftOrder | undefined): Order[] {
  const orders: Order[] = [];
  for (const { tag, standing } of members) {
    if (standing.reason !== 'Drained') continue;
    for (const { drains, localDrains } of cover) {
      const [fleet, local] = [drains.get(tag), standing.order ? undefined : localDrains.get(tag)];
      if (fleet) orders.push(fleet);
      if (local) orders.push(local);
    }
  }
  if (shift) orders.push(shift);
  return orders;
}
