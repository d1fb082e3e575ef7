// An order is a person's decision. It holds in the whole fleet, and says who gave it and why.
import { compareText } from './collections.ts';
import type { HoldMark } from './hold.ts';
import type { Weight } from './steering.ts';

/**
 * Which hosts are meant: `all`, `host/NAME`, `namespace/NAME`, `group/NAMESPACE/NAME`, or a route's key, whose kind begins
 * with a capital. It covers a host in every cluster if it does in any.
 */
export type Subject = string;

export const EVERYTHING: Subject = 'all';

export const ORDERS_CONFIG_MAP = 'gslb-lite-orders';
export const STATE_CONFIG_MAP = 'gslb-lite-state';

export const ORDER_LIMITS = {
  inForce: 1000,
  /** Ended orders that are kept, so that a restored backup revives none. */
  ended: 2000,
  reasonLength: 200,
  announcementMs: 30_000,
  /** Of one order as JSON. */
  textLength: 8192,
} as const;

type Given = {
  readonly subject: Subject;
  /** The tag of the cluster in which it was given. */
  readonly origin: string;
  /** One above the highest of any order that the controller had seen. 0 for a local drain, which has no rivals. */
  readonly version: number;
  /** Absent for a drain that was written by hand, or by the first release. */
  readonly author?: string;
  readonly reason?: string;
  /** Milliseconds since 1970, by the clock of the controller that was asked. They never decide between two orders. */
  readonly at?: number;
  readonly until?: number;
  /** It ends the lower versions, and does nothing else. */
  readonly withdrawn?: true;
};

export type DrainOrder = Given & {
  readonly kind: 'drain';
  /** The member that is taken out. */
  readonly cluster: string;
  /** It stands in its origin's drain ConfigMap and acts through that cluster's Standings. Peers only show it. */
  readonly local?: true;
};

export type ShiftOrder = Given & {
  readonly kind: 'shift';
  /** Sorted by tag. Empty in a withdrawal. */
  readonly shares: readonly Weight[];
  /** The shares move linearly from `at` on. Without `from`, each host starts where its Policy has it. */
  readonly ramp?: { readonly ms: number; readonly from?: readonly Weight[] };
};

/** It is done once given, and so counts as expired. It is kept among the ended orders, for those who hear of it late. */
export type FailbackOrder = Given & {
  readonly kind: 'failback';
  /** The member whose holds it ends. Absent for all. */
  readonly cluster?: string;
  /** Sorted by placer: see `marksOf`. It should include the marks of the order that it replaces. */
  readonly through: readonly HoldMark[];
};

export type Order = DrainOrder | ShiftOrder | FailbackOrder;

/** Says that a drain is about to be given, so that the check of another counts it. It moves no traffic. */
export type Announcement = {
  readonly id: string;
  readonly subject: Subject;
  readonly cluster: string;
  readonly origin: string;
  readonly author?: string;
  readonly at: number;
};

/** Of the orders with one key, one counts. */
export function orderKey(order: Order): string {
  if (order.kind === 'failback') return `failback ${order.subject} ${order.cluster ?? '*'}`;
  return order.kind === 'drain'
    ? `${order.local ? 'local' : 'drain'} ${order.subject} ${order.cluster}`
    : `shift ${order.subject}`;
}

/** What the reconciler learns of orders. */
export interface OrderView {
  /** Neither withdrawn nor expired, sorted by key. It is the same array, of the same objects, until one changes. */
  inForce(): readonly Order[];
  /** Sorted by key, and the same array until one changes. */
  failbacks?(): readonly FailbackOrder[];
  subscribe(listener: () => void): void;
}

export type OrderStatus = {
  readonly order: Order;
  readonly state: 'inForce' | 'withdrawn' | 'expired';
  /** The clusters, ours too, that are known to have this very version. */
  readonly has: readonly string[];
  /** The linked clusters that have another, or none. */
  readonly lacks: readonly string[];
};

export type OrderFault = { readonly where: string; readonly reason: string; readonly message: string };

/** A copy for a restart. `expired` is this cluster's own finding, and is never sent to a peer. */
export type KeptOrder = Order & { readonly expired?: true };

/** What people, the metrics and the commands learn of them. */
export interface OrderRecord extends OrderView {
  /** Sorted by key, with the ended ones. */
  statuses(): readonly OrderStatus[];
  /** Those that have not lapsed, each with the linked clusters that have yet to see it. */
  announcements(): readonly { readonly announcement: Announcement; readonly unseenBy: readonly string[] }[];
  summary(): {
    readonly highestVersion: number;
    /** The peers with which orders are being exchanged now. */
    readonly linked: readonly string[];
    /** Entries that were left out, and why. */
    readonly faults: readonly OrderFault[];
  };
}

/** One entry of a replica's book, as its peers see it. */
export type BookLine = {
  /** The same for equal orders, whatever the order of their fields. */
  readonly text: string;
  /** Of a local drain or an announcement that the replica does not hear from its origin. It is not passed on again. */
  readonly hearsay?: boolean;
} & (
  | { readonly order: Order; readonly announcement?: undefined }
  | { readonly announcement: Announcement; readonly order?: undefined }
);

/** By `lineKey`. It is replaced and never changed, and a line is the same object while it says the same. */
export type BookLines = ReadonlyMap<string, BookLine>;

export function lineKey({ order, announcement }: BookLine): string {
  return order ? orderKey(order) : `announce ${announcement.origin} ${announcement.id}`;
}

export function textOfOrder(value: Order | Announcement): string {
  return JSON.stringify(value, (_, part: unknown) =>
    typeof part === 'object' && part !== null && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => compareText(a, b)))
      : part,
  );
}

/** What the peer link needs of the book. */
export interface OrderExchange {
  lines(): BookLines;
  onChange(listener: () => void): void;
  /** A linked peer's whole book, or undefined when the link has ended. */
  setPeer(tag: string, told: { readonly lines: BookLines; readonly faults: readonly OrderFault[] } | undefined): void;
  /** The cluster is no longer a peer. Its orders stay, and its local drains go. */
  forget(tag: string): void;
}
