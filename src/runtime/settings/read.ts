import type { HostPort } from '../../model/addresses.ts';
import { sortedUnique } from '../../model/collections.ts';
import type { Zone } from '../../model/names.ts';
import type { Environment } from './definitions.ts';
import { readDelegation } from './delegation.ts';
import { readOrdersFrom, readPeers } from './peers.ts';
import { Reader } from './reader.ts';
import type { DnsSettings, RouteSettings, Settings, WebhookSettings } from './settings.ts';
import * as value from './values.ts';
import { labelSelector } from './values.ts';
import { checkWitnesses } from './witnesses.ts';
import { checkDelegationNames, checkNameServerNames, readZones } from './zones.ts';

export class SettingsError extends Error {
  readonly faults: readonly string[];

  constructor(faults: readonly string[]) {
    super(['bad settings', ...faults].join('\n  '));
    this.faults = faults;
  }
}

/** Throws a SettingsError that lists every fault. `offline` is for commands that never contact a peer. */
export function readSettings(environment: Environment, { offline = false } = {}): Settings {
  const reader = new Reader(environment);
  const tag = reader.required('CLUSTER_GEO_TAG', value.tag);
  const namespace = reader.get('POD_NAMESPACE', value.objectName);
  const exposedIps = sortedUnique(reader.get('CLUSTER_EXPOSED_IPS', value.listOf(value.ip)));
  const { tags: peerTags, witnesses, peers } = readPeers(reader, tag);
  const delegation = readDelegation(reader, exposedIps);
  const parentServers = readParentServers(reader);

  const byGlue = offline
    ? []
    : peerTags.filter((peer) => !peers.addresses.has(peer) && !peers.link?.addresses.has(peer));
  if (byGlue.length > 0 && parentServers.length === 0 && reader.faults.every((fault) => !fault.startsWith('PEER_'))) {
    reader.fault('EDGE_DNS_SERVERS', `is needed to find ${byGlue.join(', ')}; or give PEER_ADDRESSES`);
  }
  const zones = readZones(reader, byGlue.length > 0 || delegation.provider.type !== 'none');
  if (delegation.provider.type === 'externalDns') checkDelegationNames(reader, zones);
  checkNameServerNames(reader, delegation.gluePrefix, [tag, ...peerTags], zones);

  const settings: Settings = {
    tag,
    peerTags,
    witnessTags: witnesses.length > 0 ? witnesses : undefined,
    ordersFrom: readOrdersFrom(reader, tag, peerTags.length > 0 ? [...peerTags, ...witnesses] : []),
    zones,
    namespace,
    parentServers,
    resolvers: reader.get('RESOLVERS', value.listOf(value.server(53))),
    exposedIps,
    ignoredStatusCidrs: reader.get('IGNORE_STATUS_CIDRS', value.listOf(value.cidr)),
    routes: readRoutes(reader, namespace),
    dns: witnesses.includes(tag) ? { ...readDns(reader), addresses: [], geoip: undefined } : readDns(reader),
    dnssec: witnesses.includes(tag) ? undefined : readDnssec(reader, zones),
    peers,
    probes: {
      allowCidrs: reader.get('PROBE_ALLOW_CIDRS', value.listOf(value.cidr)),
      caFile: reader.optional('PROBE_CA_FILE', value.text),
      concurrency: reader.get('PROBE_CONCURRENCY', value.integer(1, 20_000)),
    },
    delegation,
    writes: {
      qps: reader.get('WRITE_QPS', value.integer(1, 100_000)),
      leaseName: reader.get('LEASE_NAME', value.objectName),
      leaseSeconds: reader.get('LEASE_DURATION_SECONDS', value.seconds(2, 3600)),
    },
    metricsAddress: reader.get('METRICS_ADDRESS', value.orOff(value.listener(8080))),
    metricsAnswerHosts: reader.optional(
      'METRICS_ANSWER_HOSTS',
      value.listOf((name) => value.dnsName(name.replace(/^\*\./, ''))),
    ),
    webhook: readWebhook(reader),
    tracing: readTracing(reader),
    log: readLog(reader),
    shutdownDelaySeconds: reader.get('SHUTDOWN_DELAY_SECONDS', value.seconds(0, 600)),
    stateDir: reader.optional('STATE_DIR', value.text),
  };
  if (!offline) checkWitnesses(reader, settings);
  if (reader.faults.length > 0) throw new SettingsError(reader.faults);
  return settings;
}

function readParentServers(reader: Reader): HostPort[] {
  if (reader.isSet('EDGE_DNS_SERVERS')) return reader.get('EDGE_DNS_SERVERS', value.listOf(value.server(53)));
  return reader.get('EDGE_DNS_SERVER', value.listOf(value.server(reader.get('EDGE_DNS_SERVER_PORT', value.port))));
}

function readRoutes(reader: Reader, namespace: string): RouteSettings {
  const namespaces = value.listOf(value.objectName);
  const claims = new Map<string, string[]>();
  const claim = value.pairOf('name=namespace', value.dnsName, value.objectName);
  for (const [name, owner] of reader.get('HOST_NAMESPACES', value.listOf(claim))) {
    claims.set(name, [...(claims.get(name) ?? []), owner]);
  }
  return {
    namespaces: sortedUnique(reader.get('WATCH_NAMESPACES', namespaces)),
    selector: reader.get('ROUTE_SELECTOR', labelSelector),
    hostNamespaces: [...claims].map(([name, owners]) => ({ name, namespaces: owners })),
    staticNamespaces: sortedUnique(reader.optional('STATIC_NAMESPACES', namespaces) ?? [namespace]),
    clusterDomain: reader.get('CLUSTER_DOMAIN', value.dnsName),
    namespaceLimit: reader.get('NAMESPACE_ROUTE_LIMIT', value.integer(100, 10_000_000)),
  };
}

function readDns(reader: Reader): DnsSettings {
  const database = reader.optional('GEOIP_DATABASE', value.text);
  return {
    addresses: reader.get('DNS_ADDRESS', value.orOff(value.listOf(value.listener(5353)))) ?? [],
    rateLimit: reader.get('DNS_RATE_LIMIT', value.integer(0, 1_000_000)),
    rateLimitExempt: reader.get('DNS_RATE_LIMIT_EXEMPT', value.listOf(value.cidr)),
    maxConnections: reader.get('DNS_MAX_CONNECTIONS', value.integer(1, 100_000)),
    threads: reader.optional('DNS_THREADS', value.integer(1, 16)),
    transport: reader.get('DNS_TRANSPORT', value.oneOf('auto', 'batched', 'dgram')),
    geoip: database ? { database, fields: reader.get('GEOIP_FIELDS', value.listOf(value.text)) } : undefined,
    locations: reader.optional('CLUSTER_LOCATIONS', value.locations),
    acmeChallengeZone: reader.optional('ACME_CHALLENGE_ZONE', value.dnsName),
  };
}

function readDnssec(reader: Reader, served: readonly Zone[]): Settings['dnssec'] {
  if (!reader.isSet('DNSSEC_KEY_DIR') && !reader.isSet('DNSSEC_ZONES')) return undefined;
  const dir = reader.required('DNSSEC_KEY_DIR', value.text, 'is required with DNSSEC_ZONES');
  if (readDns(reader).addresses.length === 0)
    reader.fault('DNSSEC_KEY_DIR', 'only the built-in responder signs, and DNS_ADDRESS is off');
  const all = served.map(({ name }) => name);
  const named = reader.get('DNSSEC_ZONES', value.listOf(value.dnsName));
  const strangers = all.length > 0 ? named.filter((name) => !all.includes(name)) : [];
  if (strangers.length > 0)
    reader.fault('DNSSEC_ZONES', `${strangers.join(', ')} is not among the zones served: ${all.join(', ')}`);
  const zones = sortedUnique(named.length > 0 ? named : all);
  // The outer zone would have to sign the inner one's DS, or its absence (RFC 4035 section 2.4), and we delegate nothing.
  for (const outer of all.filter((name) => zones.includes(name))) {
    const inner = all.find((name) => name.endsWith(`.${outer}`));
    if (!inner) continue;
    const remedy = `serve only ${outer}, or leave it out of DNSSEC_ZONES`;
    reader.fault('DNSSEC_KEY_DIR', `${outer} cannot be signed while the zone ${inner} lies inside it: ${remedy}`);
  }
  return { dir, zones };
}

function readWebhook(reader: Reader): WebhookSettings | undefined {
  const address = reader.get('WEBHOOK_ADDRESS', value.orOff(value.listener(9443)));
  return (
    address && {
      address,
      certFile: reader.required('WEBHOOK_CERT_FILE', value.text, 'is required with WEBHOOK_ADDRESS'),
      keyFile: reader.required('WEBHOOK_KEY_FILE', value.text, 'is required with WEBHOOK_ADDRESS'),
      deletionGuard: reader.get('WEBHOOK_DELETION_GUARD', value.boolean),
    }
  );
}

function readTracing(reader: Reader): Settings['tracing'] {
  if (!reader.get('TRACING_ENABLED', value.boolean)) return undefined;
  return {
    endpoint: reader.get('OTEL_EXPORTER_OTLP_ENDPOINT', value.text),
    samplingRatio: reader.get('TRACING_SAMPLING_RATIO', value.ratio),
  };
}

function readLog(reader: Reader): Settings['log'] {
  const level = value.oneOf('trace', 'debug', 'info', 'warn', 'error', 'fatal');
  return {
    // `panic` is one of k8gb's levels.
    level: reader.get('LOG_LEVEL', (text) => level(text.replace(/^panic$/i, 'fatal').replace(/^warning$/i, 'warn'))),
    format: reader.get('LOG_FORMAT', value.oneOf('simple', 'json')),
    // By convention any value turns colour off, but k8gb's chart sets it to "false".
    color: reader.get('NO_COLOR', (text) => /^(false|0)$/i.test(text)),
  };
}
