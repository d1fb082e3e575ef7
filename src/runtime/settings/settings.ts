import type { HostPort } from '../../model/addresses.ts';
import type { LabelSelector } from '../../model/kinds/selector.ts';
import type { Zone } from '../../model/names.ts';

/** Every setting, parsed and checked. `definitions.ts` names the variable behind each. */ import type { Locations } from '../../model/steering.ts';

export type Settings = {
  readonly tag: string;
  /** The other clusters, sorted. No witness is among them. */
  readonly peerTags: readonly string[];
  /** Sorted, and with our own if we are one. Absent when there is none. */
  readonly witnessTags?: readonly string[];
  /** The peers whose orders and Policy revisions count here, sorted. Absent for all. */
  readonly ordersFrom?: readonly string[];
  readonly zones: readonly Zone[];
  readonly namespace: string;
  readonly parentServers: readonly HostPort[];
  /** Resolvers for load balancer hostnames. Empty for the parent servers, then the machine's own. */
  readonly resolvers: readonly HostPort[];
  readonly exposedIps: readonly string[];
  readonly ignoredStatusCidrs: readonly string[];
  readonly routes: RouteSettings;
  readonly dns: DnsSettings;
  /** Absent when no zone is signed. */
  readonly dnssec?: { readonly dir: string; readonly zones: readonly string[] };
  readonly peers: PeerSettings;
  readonly probes: { readonly allowCidrs: readonly string[]; readonly caFile?: string; readonly concurrency: number };
  readonly delegation: DelegationSettings;
  readonly writes: { readonly qps: number; readonly leaseName: string; readonly leaseSeconds: number };
  /** Absent when `off`. */
  readonly metricsAddress?: HostPort;
  /** The hosts at or under these names have series for their answers. */
  readonly metricsAnswerHosts?: readonly string[];
  readonly webhook?: WebhookSettings;
  readonly tracing?: { readonly endpoint: string; readonly samplingRatio: number };
  readonly log: { readonly level: string; readonly format: 'simple' | 'json'; readonly color: boolean };
  readonly shutdownDelaySeconds: number;
  readonly stateDir?: string;
};

export type RouteSettings = {
  /** Empty for all. */
  readonly namespaces: readonly string[];
  readonly selector: LabelSelector;
  readonly hostNamespaces: readonly { readonly name: string; readonly namespaces: readonly string[] }[];
  readonly staticNamespaces: readonly string[];
  readonly clusterDomain: string;
  /** What one namespace may hold, in ordinary routes. */
  readonly namespaceLimit: number;
};

export type DnsSettings = {
  /** Empty when `off`. `0.0.0.0` stands for every address of both families. */
  readonly addresses: readonly HostPort[];
  /** Responses a second for each source prefix; 0 for no limit. */
  readonly rateLimit: number;
  readonly rateLimitExempt: readonly string[];
  readonly maxConnections: number;
  /** Left out, it follows from the cores and the CPU limit. */
  readonly threads?: number;
  /** Left out, `auto`. */
  readonly transport?: 'auto' | 'batched' | 'dgram';
  readonly geoip?: { readonly database: string; readonly fields: readonly string[] };
  readonly locations?: Locations;
  readonly acmeChallengeZone?: string;
};

export type PeerSettings = {
  readonly addresses: ReadonlyMap<string, readonly HostPort[]>;
  readonly dnsPort: number;
  readonly pollQps: number;
  readonly maxPollWaitSeconds: number;
  readonly timeoutSeconds: number;
  /** Present when a key or a key file is set. */
  readonly link?: {
    /** From PEER_KEY. */
    readonly keys: readonly string[];
    readonly keyFile?: string;
    readonly address: HostPort;
    readonly addresses: ReadonlyMap<string, readonly HostPort[]>;
    readonly required: boolean;
    /** From PEER_FAST_FAILOVER. */
    readonly fastFailover?: true;
  };
};

export type DelegationSettings = {
  readonly provider:
    | { readonly type: 'none' }
    | { readonly type: 'externalDns' }
    | ({ readonly type: 'infoblox' } & InfobloxSettings);
  readonly gluePrefix: string;
  readonly ttl: number;
  /** From NAMESERVER_IPS, else CLUSTER_EXPOSED_IPS. Empty when glue comes from objects. */
  readonly nameServerIps: readonly string[];
  /** The Service in our namespace whose load balancer gives the glue. */
  readonly dnsService: string;
};

export type InfobloxSettings = {
  readonly host: string;
  readonly port: number;
  /** Without the `v`. */
  readonly version: string;
  readonly username: string;
  readonly password: string;
  readonly view: string;
  readonly timeoutSeconds: number;
  readonly connections: number;
  readonly verifyTls: boolean;
  readonly caFile?: string;
  readonly splitBrainCheck: boolean;
  readonly intervalSeconds: number;
};

export type WebhookSettings = {
  readonly address: HostPort;
  readonly certFile: string;
  readonly keyFile: string;
  readonly deletionGuard: boolean;
};
