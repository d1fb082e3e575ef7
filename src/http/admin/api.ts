// The JSON under /api/v1. Users' scripts rely on it, so it has types of its own and does not follow the model's:
// fields and values may be added, but none is renamed or removed. Times are RFC 3339, in UTC.

import type { Effect, HostCondition } from '../../model/decision.ts';
import type { HoldJson, OrderJson } from './orders-api.ts';

export type { Effect, HostCondition };

export const DEFAULT_PAGE_SIZE = 100;
export const MAX_PAGE_SIZE = 500;

export type Page<Item> = {
  readonly items: readonly Item[];
  /** How many match the filters, over all pages. */
  readonly total: number;
  /** Absent on the last page. */
  readonly continue?: string;
  /** How many come before the first of `items`. It may be asked for, in place of `continue`. */
  readonly offset?: number;
};

export type HostPage = Page<Host> & {
  /** With `?search=`: the first few names that match it and that this cluster does not serve, each with why. */
  readonly notServed?: readonly (Fault & { readonly host: string })[];
};

/** Something that an operator may want to do next. The command is safe to paste into a shell. */
export type NextStep = { readonly label: string; readonly command: string };

/** How many answers this replica has given with a member in them. */
export type AnswerCount = { readonly total: number; readonly lastMinute: number };

/** Counts of hosts. `/api/v1/hosts?effect=` lists them, with `drained=TAG` or `without=TAG`. */
export type ImpactCounts = Readonly<Record<Effect, number>> & {
  /** The stranded ones whose clients would get no address: no fallback, and no last known one. */
  readonly unanswered?: number;
  /** The moved ones, by the members that would then answer. Largest first. */
  readonly destinations: readonly { readonly to: readonly string[]; readonly count: number }[];
};

/** `/api/v1/impact?cluster=TAG`. */
export type Impact = { readonly cluster: string; readonly drain: ImpactCounts; readonly loss: ImpactCounts };

export type RouteProblem = {
  /** A route, or a static DNSEndpoint. */
  readonly route: string;
  /** Absent when it concerns every host of the route. */
  readonly host?: string;
  readonly severity: 'error' | 'warning';
  readonly reason: string;
  readonly message: string;
};

export type HostInCluster = {
  readonly tag: string;
  readonly eligible: boolean;
  /** Whether its addresses are in the answer. */
  readonly serving: boolean;
  /** Its expected part of the traffic, 0 to 1. Absent when that depends on where the clients are. */
  readonly share?: number;
  readonly reason: string;
  readonly detail?: string;
  readonly addresses: readonly string[];
  readonly heard: string;
  readonly via?: string;
  /** Set for an external. Each cluster looks a hostname up by itself, so their addresses for it may differ. */
  readonly external?: 'address' | 'hostname';
  /** Its ready endpoints, under `weight-by`. */
  readonly ready?: number;
  /** Whether it has a route for the host. Absent when that cannot be told. */
  readonly hasRoute?: boolean;
  /** When its reason last changed. Absent when it has not since this replica became ready. */
  readonly since?: string;
};

export type AnswerJson = {
  readonly reason: string;
  readonly clusters: readonly string[];
  /** Every address that some query could get. */
  readonly addresses: readonly string[];
  readonly cname?: string;
  readonly ttl: number;
  /** Set when a query may get only a part of `addresses`, by its client or by a draw. */
  readonly varies?: true;
  /** Set while this replica has no lease for a `quorum` host. Queries then get SERVFAIL, and the rest is its vote. */
  readonly noQuorum?: true;
  /** What the clients of a `stop` rule with no eligible member get: addresses or a hostname. With none, SERVFAIL. */
  readonly stranded?: readonly string[];
};

export type Host = {
  readonly host: string;
  readonly zone: string;
  readonly state: HostCondition;
  readonly strategy: string;
  /** As a subject: `group/NAMESPACE/NAME`. Absent for a host that has none. */
  readonly group?: string;
  /** This cluster's, oldest first. */
  readonly routes: readonly string[];
  readonly answer: AnswerJson;
  readonly clusters: readonly HostInCluster[];
  readonly problems: readonly RouteProblem[];
  /** The orders in force that bear on it. Absent when there are none. */
  readonly orders?: readonly OrderJson[];
  /** Absent when there are none. */
  readonly holds?: readonly HoldJson[];
  /** In the list, with `?without=` or `?drained=`: its answer in that case. */
  readonly supposed?: Omit<OutcomeJson, 'rule'> & { readonly effect?: Effect };
};

export type GeoRuleJson = {
  readonly clients: readonly string[];
  readonly tiers: readonly (readonly string[])[];
  readonly stop?: true;
};

export type PolicyJson = {
  /** The cluster whose annotations gave it. */
  readonly from: string;
  readonly order?: readonly string[];
  readonly weights?: Readonly<Record<string, number>>;
  readonly weightMode?: string;
  readonly tiers?: readonly (readonly string[])[];
  readonly weightBy?: string;
  readonly geoMap?: readonly GeoRuleJson[];
  /** By name: addresses and hostnames. */
  readonly external?: Readonly<Record<string, readonly string[]>>;
  readonly probe?: string;
  /** What the `probe-*` annotations add to the request and ask of the reply. Headers are only named. */
  readonly probeOptions?: {
    readonly status?: string;
    readonly body?: string;
    readonly headers?: readonly string[];
    readonly host?: string;
    readonly tlsVerify?: false;
  };
  readonly whenAllDown: 'empty' | 'all' | 'fallback';
  readonly fallback?: readonly string[];
  readonly failbackDelaySeconds: number;
  /** Absent for `auto`. */
  readonly failback?: 'manual';
  readonly group?: string;
  readonly quorum?: true;
  readonly splitBrainSeconds: number;
  /** From `policy-revision`. Absent for 0. */
  readonly revision?: number;
};

/** One of this cluster's routes, judged alone for the host. */
export type LocalRoute = {
  readonly route: string;
  readonly eligible: boolean;
  readonly reason: string;
  readonly addresses: readonly string[];
  readonly backends: readonly { readonly name: string; readonly health: string; readonly ready?: number }[];
  readonly probes: readonly { readonly address: string; readonly state: string; readonly detail?: string }[];
};

export type OutcomeJson = {
  readonly answer: AnswerJson;
  /** The rule that chose the answer, in words that may change. */
  readonly rule: string;
  readonly shares?: Readonly<Record<string, number>>;
};

export type ClientJson = OutcomeJson & {
  readonly address: string;
  /** The `geo-map` rule that matches it. */
  readonly geoRule?: GeoRuleJson;
  /** The members among which its traffic is shared. */
  readonly tier?: readonly string[];
  /** The one of them that it gets, under `weight-mode: sticky`. */
  readonly sticky?: string;
  /** The length of the prefix for which a resolver may reuse the answer. */
  readonly scope?: number;
};

export type HostDetail = Host & {
  readonly rule: string;
  readonly policy: PolicyJson;
  readonly local: readonly LocalRoute[];
  readonly failbackAt?: string;
  /** True while this cluster's view is stale and it keeps its Standing from its peers. */
  readonly withheld: boolean;
  /** Newest first. */
  readonly changes: readonly HostChange[];
  /** With `?without=`. */
  readonly without?: OutcomeJson & { readonly lost: readonly string[] };
  /** With `?drained=`, and then with `without` too. */
  readonly drained?: OutcomeJson & { readonly clusters: readonly string[] };
  /** With `?client=`; after `without` and `drained`, when they are given. */
  readonly client?: ClientJson;
  /** By member. Absent when the built-in responder is off. */
  readonly answers?: Readonly<Record<string, AnswerCount>>;
  /** Most pressing first. */
  readonly next?: readonly NextStep[];
};

export type Transition = {
  /** The clusters in the answer, before and after. */
  readonly from: readonly string[];
  readonly to: readonly string[];
  readonly reason: string;
  /** The clusters whose Standing changed with it. None when the Policy, a share or an address did. */
  readonly causes: readonly { readonly tag: string; readonly reason: string }[];
  /** The state in which it left the host. A host can go Down and keep its answer. */
  readonly state?: HostCondition;
};

export type HostChange = Transition & { readonly at: string; readonly detail?: string };

/** Hosts that changed alike within a few seconds. `hosts` names the first few of `count`. */
export type Change = Transition & {
  readonly at: string;
  readonly count: number;
  readonly hosts: readonly string[];
  /** `/api/v1/hosts?change=ID` lists them all. Absent once this replica no longer remembers them. */
  readonly id?: string;
};

export type Fault = { readonly reason: string; readonly message: string };

export type PeerJson = {
  readonly tag: string;
  /** Present for a witness, which is no cluster. */
  readonly witness?: true;
  readonly transport: string;
  readonly state: string;
  readonly addresses: readonly string[];
  readonly linkAddresses: readonly string[];
  readonly linkVersion?: number;
  readonly lastHeardAt?: string;
  readonly via?: string;
  readonly hosts: number;
  /** `ours` is set when the fault is this replica's own, such as having no socket. */
  readonly error?: Fault & { readonly ours?: true };
};

export type ZoneJson = {
  readonly name: string;
  readonly parent: string;
  /** By tag: the name that each cluster's name server should have in the parent zone. */
  readonly nameServers: Readonly<Record<string, string>>;
  /** By tag, the names that the witnesses would have, and that no NS record should hold. Absent with no witness. */
  readonly witnessNames?: Readonly<Record<string, string>>;
  /** What this replica last wrote, or tried to. Only the leader writes. */
  readonly delegation?: { readonly glue: readonly string[]; readonly lastSuccessAt?: string; readonly error?: Fault };
  /** Absent unless the zone must be signed. */
  readonly dnssec?: DnssecJson;
};

export type DnssecJson = {
  /** False while it has no usable key. */
  readonly signing: boolean;
  readonly keys: readonly DnssecKeyJson[];
  readonly nextChangeAt?: string;
  /** When the zone is, or was, left with no active key or no active KSK. */
  readonly endsAt?: string;
  readonly problems: readonly Fault[];
};

export type DnssecKeyJson = {
  readonly tag: number;
  readonly algorithm: number;
  readonly flags: number;
  readonly publicKey: string;
  /** The data of its DS record: `12345 13 2 AB…`. */
  readonly ds: string;
  readonly role: 'KSK' | 'ZSK';
  /** By its times: `unpublished`, `published`, `active`, `inactive`, `revoked` or `deleted`. */
  readonly stage: string;
  /** What it does now: whether it is in the DNSKEY set, signs that set, signs all else, and is in the CDS set. */
  readonly published: boolean;
  readonly signsKeys: boolean;
  readonly signsZone: boolean;
  readonly inCds: boolean;
  /** By BIND's field, with a small first letter. */
  readonly times: Readonly<Record<string, string>>;
};

export type ClusterInFleet = {
  readonly tag: string;
  /** For how many hosts it is eligible, and for how many it is in the answer. */
  readonly eligible: number;
  readonly serving: number;
  /** Absent unless it is drained for some host, or some drain in force names it. `orders` gives the first few. */
  readonly drained?: { readonly hosts: number; readonly orders: readonly OrderJson[] };
  /** Most pressing first. */
  readonly next?: readonly NextStep[];
};

export type Cluster = {
  readonly tag: string;
  readonly version: string;
  /** This replica's clock, against which ages are taken. */
  readonly now: string;
  readonly phase: string;
  readonly ready: boolean;
  readonly leader: boolean;
  readonly source: 'cluster' | 'manifests';
  readonly namespace: string;
  /** The drain ConfigMap that it sees, by which a command knows its cluster. No `uid` while there is none. */
  readonly drainList?: { readonly uid?: string };
  /** Whether its watches have made no progress for so long that it has gone silent towards its peers. */
  readonly stale: boolean;
  /** How the built-in responder serves UDP, and why `auto` came to `dgram`. Left out when it is off. */
  readonly dns?: { readonly transport: 'batched' | 'dgram'; readonly threads: number; readonly why?: string };
  /** With STATE_DIR: whether answers come from the snapshot, its time, and why it cannot be written. */
  readonly snapshot?: { readonly serving: boolean; readonly at?: string; readonly error?: string };
  readonly hosts: Readonly<Record<HostCondition | 'total', number>>;
  readonly problems: { readonly errors: number; readonly warnings: number };
  /** Absent from a controller that knows nothing of orders. */
  readonly orders?: { readonly inForce: number };
  /** Every cluster, this one too. */
  readonly clusters: readonly ClusterInFleet[];
  readonly zones: readonly ZoneJson[];
  readonly parentServers: readonly string[];
  readonly delegationProvider: string;
  /** From NAMESERVER_IPS or CLUSTER_EXPOSED_IPS. */
  readonly nameServerIps: readonly string[];
  /** WITNESS_TAGS, which may hold its own. Absent when there is none. */
  readonly witnesses?: readonly string[];
  readonly peerDnsPort: number;
  readonly peerLink: 'off' | 'optional' | 'required';
  readonly watches: readonly {
    readonly kind: string;
    readonly state: string;
    readonly version?: string;
    readonly detail?: string;
  }[];
};

export type Permission = {
  readonly verb: string;
  readonly group: string;
  readonly resource: string;
  /** Absent for all namespaces. */
  readonly namespace?: string;
  readonly allowed: boolean;
};

/** Shaped as Kubernetes' Status, so that kubectl and other clients of the service proxy show its message. */
export type ErrorBody = Fault & {
  readonly kind: 'Status';
  readonly apiVersion: 'v1';
  readonly status: 'Failure';
  readonly code: number;
  /** For a name that is not served: the served hosts nearest to it. */
  readonly suggestions?: readonly string[];
};

export function timestamp(ms: number): string;
export function timestamp(ms: number | undefined): string | undefined;
export function timestamp(ms: number | undefined): string | undefined {
  return ms === undefined ? undefined : new Date(ms).toISOString();
}
