import type { ZoneKeyStatus } from '../../dns/dnssec/keeper.ts';
import { dsText, isKsk, keyTag } from '../../dns/dnssec/key.ts';
import { formatHostPort } from '../../model/addresses.ts';
import { CONFIG_MAP, DRAIN_CONFIG_MAP } from '../../model/kinds/drain.ts';
import { nameServerName, type Zone } from '../../model/names.ts';
import { EVERYTHING } from '../../model/order.ts';
import { STALE_MS } from '../../model/time.ts';
import type { PeerStatus } from '../../peers/status.ts';
import { packageVersion } from '../../runtime/version.ts';
import { type Cluster, type ClusterInFleet, type DnssecJson, type PeerJson, timestamp, type ZoneJson } from './api.ts';
import { clusterSteps } from './next-steps.ts';
import { orderJson } from './order-json.ts';
import type { Sources } from './sources.ts';
import type { Survey, SurveyedCluster } from './survey.ts';

const DRAINS_NAMED = 10;

export function clusterJson(sources: Sources, { counts }: Survey): Cluster {
  const { settings, source, view } = sources;
  const { link } = settings.peers;
  const tags = counts.clusters.map(({ tag }) => tag);
  const snapshot = sources.snapshot?.();
  return {
    tag: settings.tag,
    version: packageVersion(),
    now: timestamp(sources.clock.now()),
    phase: view.phase,
    ready: sources.isReady(),
    leader: sources.isLeader(),
    source: sources.client ? 'cluster' : 'manifests',
    namespace: settings.namespace,
    drainList: sources.client && {
      uid: sources.store.get(CONFIG_MAP, settings.namespace, DRAIN_CONFIG_MAP)?.metadata.uid,
    },
    stale: source.staleMs() >= STALE_MS,
    snapshot: snapshot && { ...snapshot, at: timestamp(snapshot.at) },
    dns: sources.dns,
    ...counts,
    clusters: counts.clusters.map((cluster) => clusterInFleet(sources, cluster)),
    orders: sources.orders && { inForce: sources.orders.inForce().length },
    zones: settings.zones.map((zone) => zoneJson(sources, zone, tags)),
    parentServers: settings.parentServers.map(formatHostPort),
    delegationProvider: settings.delegation.provider.type,
    nameServerIps: settings.delegation.nameServerIps,
    witnesses: settings.witnessTags,
    peerDnsPort: settings.peers.dnsPort,
    peerLink: link ? (link.required ? 'required' : 'optional') : 'off',
    watches: source.kinds().map(({ kind, state, version, detail }) => ({ kind, state, version, detail })),
  };
}

function clusterInFleet({ settings, source, orders, peers }: Sources, cluster: SurveyedCluster): ClusterInFleet {
  const { tag, eligible, serving, drained, held } = cluster;
  const naming = (orders?.inForce() ?? [])
    .filter((order) =>
      order.kind === 'shift' ? order.shares.some((share) => share.tag === tag) : order.cluster === tag,
    )
    .sort((a, b) => Number(b.subject === EVERYTHING) - Number(a.subject === EVERYTHING));
  const drains = naming.filter(({ kind }) => kind === 'drain');
  const shifts = naming.filter(({ kind }) => kind === 'shift');
  const peer = peers().find((each) => each.tag === tag);
  const troubled = tag === settings.tag ? source.staleMs() >= STALE_MS : peer?.state !== 'up' || Boolean(peer.error);
  const named = drains.slice(0, DRAINS_NAMED).map(orderJson);
  return {
    tag,
    eligible,
    serving,
    drained: drained > 0 || drains.length > 0 ? { hosts: drained, orders: named } : undefined,
    next: clusterSteps(tag, { orders: [...drains, ...shifts], troubled, held: held > 0 }),
  };
}

function zoneJson({ settings, delegation, dnssec }: Sources, zone: Zone, tags: readonly string[]): ZoneJson {
  const namesOf = (some: readonly string[]) =>
    Object.fromEntries(some.map((tag) => [tag, nameServerName(settings.delegation.gluePrefix, tag, zone)]));
  const status = delegation().find((candidate) => candidate.zone === zone.name);
  const keys = dnssec?.().find((candidate) => candidate.zone === zone.name);
  return {
    name: zone.name,
    parent: zone.parent,
    nameServers: namesOf(tags),
    witnessNames: settings.witnessTags && namesOf(settings.witnessTags),
    delegation: status && {
      glue: status.glue,
      lastSuccessAt: timestamp(status.lastSuccessAt),
      error: status.error && { reason: status.error.reason, message: status.error.message },
    },
    dnssec: keys && dnssecJson(keys),
  };
}

function dnssecJson({ signing, keys, nextChangeAt, endsAt, problems }: ZoneKeyStatus): DnssecJson {
  const unlessNever = (ms: number) => (Number.isFinite(ms) ? timestamp(ms) : undefined);
  return {
    signing,
    keys: keys.map((key) => {
      const { algorithm, flags, publicKey, stage, published, signsKeys, signsZone, inCds } = key;
      const times = Object.fromEntries(Object.entries(key.times).map(([field, ms]) => [field, timestamp(ms)]));
      const record = { tag: keyTag(key), algorithm, flags, publicKey, ds: dsText(key) };
      return { ...record, role: isKsk(key) ? 'KSK' : 'ZSK', stage, published, signsKeys, signsZone, inCds, times };
    }),
    nextChangeAt: unlessNever(nextChangeAt),
    endsAt: unlessNever(endsAt),
    problems: problems.map(({ reason, message }) => ({ reason, message })),
  };
}

export function peerJson(peer: PeerStatus): PeerJson {
  const { tag, transport, state, addresses, linkAddresses, via, hosts, error } = peer;
  return {
    tag,
    witness: peer.witness,
    transport,
    state,
    addresses,
    linkAddresses,
    linkVersion: peer.linkVersion,
    lastHeardAt: timestamp(peer.lastHeardAt),
    via,
    hosts,
    error: error && { reason: error.reason, message: error.message, ours: error.ours },
  };
}
