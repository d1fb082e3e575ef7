export type Definition = {
  readonly help: string;
  readonly fallback?: string;
  /** Its flag needs no value. */
  readonly boolean?: true;
};

/** Every variable. Each is also a flag: DNS_ADDRESS is `--dns-address`. */
export const DEFINITIONS = {
  CLUSTER_GEO_TAG: { help: "this cluster's tag, such as eu (required)" },
  EXT_GSLB_CLUSTERS_GEO_TAGS: { help: "the other clusters' tags" },
  ORDERS_FROM: { help: 'the peers whose orders and Policy revisions count here: tags, all or none', fallback: 'all' },
  WITNESS_TAGS: { help: 'the members, perhaps this one, that vote and relay and are no name servers' },
  DNS_ZONE: { help: 'the delegated zone, such as cloud.example.com (required, or DNS_ZONES)' },
  EDGE_DNS_ZONE: { help: 'the parent of DNS_ZONE, such as example.com' },
  DNS_ZONES: { help: 'several zones, as parent:zone[:negativeTtl] joined by ;' },
  EDGE_DNS_SERVERS: { help: "servers that know the parent zone, as host[:port]; peers' glue is read there" },
  EDGE_DNS_SERVER: { help: 'the older form of EDGE_DNS_SERVERS' },
  EDGE_DNS_SERVER_PORT: { help: 'the port of EDGE_DNS_SERVER', fallback: '53' },
  POD_NAMESPACE: { help: "the controller's own namespace", fallback: 'k8gb' },
  CLUSTER_EXPOSED_IPS: { help: "addresses that replace every route's status addresses, and the glue" },
  IGNORE_STATUS_CIDRS: { help: "networks to leave out of every status, such as a load balancer's private side" },
  RESOLVERS: { help: "resolvers for load balancer hostnames (default: EDGE_DNS_SERVERS, then the machine's)" },

  WATCH_NAMESPACES: { help: 'namespaces whose routes count (default: all)' },
  ROUTE_SELECTOR: { help: 'a label selector for the routes that count (default: all)' },
  HOST_NAMESPACES: { help: 'who may claim a name and all under it, as name=namespace (default: anyone)' },
  STATIC_NAMESPACES: { help: 'where static records may live (default: POD_NAMESPACE)' },
  CLUSTER_DOMAIN: { help: "the cluster's own DNS domain", fallback: 'cluster.local' },
  NAMESPACE_ROUTE_LIMIT: { help: 'what one namespace may hold, in ordinary routes', fallback: '20000' },

  DNS_ADDRESS: { help: 'where the responder listens, UDP and TCP, or off', fallback: '0.0.0.0:5353' },
  DNS_RATE_LIMIT: { help: 'UDP responses a second for each source prefix; 0 for no limit', fallback: '1000' },
  DNS_RATE_LIMIT_EXEMPT: { help: 'networks that are never rate limited' },
  DNS_THREADS: { help: 'responder threads, 16 at most; by default half of the usable cores, up to 4' },
  DNS_TRANSPORT: { help: 'how UDP is served: auto, batched or dgram', fallback: 'auto' },
  DNS_MAX_CONNECTIONS: { help: 'open TCP connections to the responder', fallback: '1000' },
  ACME_CHALLENGE_ZONE: { help: '_acme-challenge.<host> of every host is a CNAME to <host>.<this zone>' },
  DNSSEC_KEY_DIR: { help: "a folder of BIND's .key and .private files, re-read when it changes; turns signing on" },
  DNSSEC_ZONES: { help: 'the zones that must be signed (default: all, with DNSSEC_KEY_DIR)' },
  GEOIP_DATABASE: { help: 'a MaxMind-format file, for the geoip strategy' },
  GEOIP_FIELDS: { help: 'database fields, tried in order', fallback: 'country.iso_code,continent.code' },
  CLUSTER_LOCATIONS: { help: 'where members are, for the nearest strategy, as tag=latitude/longitude' },

  PEER_ADDRESSES: { help: "peers' DNS in place of glue, as tag=host[:port]" },
  PEER_DNS_PORT: { help: 'the DNS port of peers found by glue', fallback: '53' },
  PEER_POLL_QPS: { help: 'polls a second for each peer', fallback: '200' },
  RECONCILE_REQUEUE_SECONDS: { help: 'the longest that a host waits for its poll', fallback: '30' },
  PEER_TIMEOUT_SECONDS: { help: 'how long a silent peer is believed', fallback: '10' },
  PEER_KEY: { help: 'the shared secret that turns the peer link on; several while rotating' },
  PEER_KEY_FILE: { help: 'a file that holds PEER_KEY, re-read when it changes' },
  PEER_LINK_ADDRESS: { help: 'where the link listens', fallback: '0.0.0.0:5380' },
  PEER_LINK_ADDRESSES: { help: "peers' links, as tag=host[:port] (default: their DNS address, our link port)" },
  PEER_LINK: { help: 'optional, or required to never poll', fallback: 'optional' },
  PEER_FAST_FAILOVER: {
    help: 'query each linked peer 20 times a second, to probe a vanished site sooner',
    fallback: 'false',
    boolean: true,
  },

  PROBE_ALLOW_CIDRS: { help: 'guarded networks that may be probed all the same' },
  PROBE_CA_FILE: { help: 'extra roots for https and tls probes' },
  PROBE_CONCURRENCY: { help: 'probes in flight at once', fallback: '2048' },

  EXTDNS_ENABLED: { help: 'delegate through ExternalDNS', fallback: 'false', boolean: true },
  NAMESERVER_IPS: { help: "this cluster's glue (default: CLUSTER_EXPOSED_IPS, else from DNS_SERVICE)" },
  DNS_SERVICE: { help: 'the Service in POD_NAMESPACE whose addresses are the glue', fallback: 'gslb-lite-dns' },
  GLUEA_PREFIX: { help: 'how name server names begin', fallback: 'gslb-ns-' },
  NS_RECORD_TTL: { help: 'the TTL of NS and glue records', fallback: '30' },
  INFOBLOX_GRID_HOST: { help: 'delegate through this Infoblox grid' },
  INFOBLOX_WAPI_PORT: { help: "the grid's port", fallback: '443' },
  INFOBLOX_WAPI_VERSION: { help: 'the WAPI version', fallback: '2.3.1' },
  INFOBLOX_WAPI_USERNAME: { help: 'the WAPI user' },
  INFOBLOX_WAPI_PASSWORD: { help: "the WAPI user's password" },
  INFOBLOX_DNS_VIEW: { help: 'the DNS view', fallback: 'default' },
  INFOBLOX_HTTP_REQUEST_TIMEOUT: { help: 'seconds for one WAPI call', fallback: '20' },
  INFOBLOX_HTTP_POOL_CONNECTIONS: { help: 'connections to the grid', fallback: '10' },
  INFOBLOX_SSL_VERIFY: { help: "verify the grid's certificate", fallback: 'true', boolean: true },
  INFOBLOX_CA_FILE: { help: "roots for the grid's certificate" },
  INFOBLOX_INTERVAL_SECONDS: { help: 'how often our entries are re-asserted', fallback: '30' },
  SPLIT_BRAIN_CHECK: { help: "write and read k8gb-lite's heartbeats in Infoblox", fallback: 'false', boolean: true },

  WRITE_QPS: { help: 'DNSEndpoint, status and Event writes a second', fallback: '500' },
  LEASE_NAME: { help: 'the Lease that elects the writing replica', fallback: 'gslb-lite' },
  LEASE_DURATION_SECONDS: { help: 'how long the Lease outlives its holder', fallback: '15' },
  SHUTDOWN_DELAY_SECONDS: { help: 'how long a stopping replica stays unready and answering', fallback: '0' },
  STATE_DIR: { help: 'a folder for the snapshot, which a restart reads' },

  WEBHOOK_ADDRESS: { help: 'where the admission webhook listens', fallback: 'off' },
  WEBHOOK_CERT_FILE: { help: "the webhook's certificate, re-read when it changes" },
  WEBHOOK_KEY_FILE: { help: "the webhook's private key" },
  WEBHOOK_DELETION_GUARD: { help: 'refuse to delete what a route depends on', fallback: 'false', boolean: true },

  METRICS_ADDRESS: { help: 'where health, metrics and the status page are served, or off', fallback: '0.0.0.0:8080' },
  METRICS_ANSWER_HOSTS: { help: 'hosts or zones whose answers get series by member, for 1,000 hosts at most' },
  LOG_LEVEL: { help: 'trace, debug, info, warn, error or fatal', fallback: 'info' },
  LOG_FORMAT: { help: 'simple or json', fallback: 'simple' },
  NO_COLOR: { help: 'no colour in simple logs', fallback: 'false', boolean: true },
  TRACING_ENABLED: { help: 'send OpenTelemetry traces', fallback: 'false', boolean: true },
  TRACING_SAMPLING_RATIO: { help: 'the share of traces that are sent', fallback: '1.0' },
  OTEL_EXPORTER_OTLP_ENDPOINT: { help: 'the OTLP/HTTP collector', fallback: 'localhost:4318' },
} as const satisfies Record<string, Definition>;

export type Variable = keyof typeof DEFINITIONS;
export type Environment = Readonly<Record<string, string | undefined>>;

export const VARIABLES = Object.keys(DEFINITIONS) as readonly Variable[];
