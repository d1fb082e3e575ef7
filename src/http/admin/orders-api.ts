// The JSON of orders. As in api.ts, fields and values may be added, but none is renamed or removed.
import type { Fault, Page } from './api.ts';

export type OrderJson = {
  readonly kind: string;
  readonly subject: string;
  readonly cluster?: string;
  /** It stands in its origin's drain ConfigMap, and is lifted only there. */
  readonly local?: true;
  readonly origin: string;
  readonly version: number;
  readonly author?: string;
  readonly reason?: string;
  readonly at?: string;
  readonly until?: string;
  readonly shares?: Readonly<Record<string, number>>;
  readonly ramp?: { readonly endsAt: string; readonly from?: Readonly<Record<string, number>> };
};

export type ListedOrder = OrderJson & {
  readonly state: 'inForce' | 'withdrawn' | 'expired';
  readonly has: readonly string[];
  readonly lacks: readonly string[];
};

/** `/api/v1/orders`, which takes `kind`, `subject`, `cluster` and `ended=true`. */
export type OrderPage = Page<ListedOrder> & {
  readonly highestVersion: number;
  readonly inForce: number;
  /** Summed, on the first page unless `kind` is given. `/api/v1/holds` lists each. */
  readonly holds?: readonly HoldSum[];
  /** Why this controller runs without orders, if it does. Local drains still work. */
  readonly disabled?: Fault;
  /** The peers that no order can reach from here now: they are `polled`, `older` or `silent`. */
  readonly unreached: readonly { readonly tag: string; readonly why: string }[];
  readonly faults: readonly (Fault & { readonly where: string })[];
};

/** `hosts` names the first few of `count`. */
export type SomeHosts = { readonly count: number; readonly hosts: readonly string[] };

/**
 * `/api/v1/orders/preview`: what an order would do, judged by one replica at one moment. It takes `kind`, `subject`,
 * `cluster`, `shares=eu:90,us:10`, `local=true`, `withdraw=true` and `announcement=ID`.
 */
export type OrderPreview = {
  readonly covered: SomeHosts;
  /** Of the covered hosts, in seconds. */
  readonly longestTtl: number;
  /** The members that some covered host has. */
  readonly members: readonly string[];
  readonly moves: readonly (SomeHosts & { readonly from: readonly string[]; readonly to: readonly string[] })[];
  /** Hosts, or clients of a `stop` rule, that have a member now and would have none, counting the announced drains. */
  readonly stranded: SomeHosts;
  /** Hosts on which a shift can have no effect. */
  readonly refused: readonly (SomeHosts & Fault)[];
  /** The covered hosts' present shares, from 0 to 1, if they all have the same. */
  readonly shares?: Readonly<Record<string, number>>;
  /** With `announcement`: whether this replica has it, who has yet to see it, and the other drains that are announced. */
  readonly announcement?: {
    readonly known: boolean;
    readonly unseenBy: readonly string[];
    readonly rivals: readonly { readonly id: string; readonly cluster: string; readonly author?: string }[];
  };
};

/** A cluster that a host has left, and that does not get it back yet. */
export type HoldJson = {
  readonly cluster: string;
  /** The cluster that took over, or the held one itself. */
  readonly placedBy: string;
  readonly at: string;
  /** `manual`: only a failback ends it. `auto`: the failback delay does too. */
  readonly failback: 'manual' | 'auto';
  /** Absent unless the cluster is healthy and its delay is running. */
  readonly until?: string;
  /** The command that ends it. It is safe to paste into a shell. */
  readonly command: string;
};

/** `/api/v1/holds`, which takes `subject` and `cluster`. */
export type ListedHold = HoldJson & { readonly host: string };

/** The holds that one cluster has placed on another. `at` is the oldest's, and `until` the latest end, if all have one. */
export type HoldSum = HoldJson & SomeHosts;

/** `/api/v1/orders/preview?kind=failback`, which takes `subject` and `cluster`. */
export type FailbackPreview = OrderPreview & {
  /** The holds that it would end. Without `cluster`, those on any cluster. */
  readonly holds: readonly HoldSum[];
  /** What the order must name to end them, and no later one: for each placer, the serial of its last. */
  readonly through: readonly { readonly by: string; readonly serial: number }[];
  /** How many of the covered hosts have `failback: manual`. */
  readonly manual: number;
  /** The groups, as subjects, of which it would free only some hosts. */
  readonly splits: readonly string[];
  /** Hosts for which this cluster gives SERVFAIL, because it has started and has not heard its peers' holds. */
  readonly gated: SomeHosts;
  /** Hosts for which the cluster would still not be eligible. */
  readonly unfit: SomeHosts;
};
