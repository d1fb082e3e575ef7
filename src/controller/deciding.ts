import type { OrderBook } from '../core/orders/book.ts';
import { votersOf } from '../core/reconciler/quorum.ts';
import { Reconciler } from '../core/reconciler/reconciler.ts';
import { DnsClient } from '../dns/client/client.ts';
import { createResolver } from '../dns/client/resolver.ts';
import { startResponder } from '../dns/server/responder.ts';
import { serveStaticRecords } from '../dns/static/serve.ts';
import type { HostnameResolver, Prober } from '../model/ports.ts';
import { startPeers } from '../peers/peers.ts';
import { networkCheck } from '../probes/check.ts';
import { ProbeScheduler } from '../probes/prober.ts';
import { discoversPeers, watchNameServers } from '../publish/delegation/name-servers.ts';
import { isWitness } from '../runtime/settings/witnesses.ts';
import type { Tracing } from '../runtime/tracing.ts';
import { serveAnswers } from './answers.ts';
import type { ReadingRuntime } from './runtime.ts';

const NO_PROBES: Prober = {
  watch: () => ({ current: () => ({ state: 'refused', detail: 'a witness probes only quorum hosts' }), stop() {} }),
};

/** What every replica runs: from the cache, the probes and the peers to the answers. The reconciler is not started. */
export async function startDeciding(runtime: ReadingRuntime, orders: OrderBook, tracing: Tracing | undefined) {
  const { settings, mappers, store, clock, log, signal, defer, fail: onFatal, ownsProcess } = runtime;
  const { zones, parentServers, resolvers, probes } = settings;

  const responder = await startResponder({ settings: settings.dns, zones, log, signal, onFatal, ownsProcess });
  defer(() => responder.close());
  if (settings.dns.acmeChallengeZone && settings.dns.addresses.length === 0 && !isWitness(settings)) {
    log.warn('ACME_CHALLENGE_ZONE has no effect with DNS_ADDRESS=off');
  }
  const dns = new DnsClient();
  defer(() => dns.close());
  const resolverOf = (servers: typeof resolvers, systemFallback: boolean, bothFamilies = false): HostnameResolver =>
    createResolver({ client: dns, servers, systemFallback, bothFamilies, clock, log });
  const hostnameServers = resolvers.length > 0 ? resolvers : parentServers;
  const resolver = resolverOf(hostnameServers, resolvers.length === 0);
  const scheduler = new ProbeScheduler({
    ...probes,
    check: networkCheck(probes.caFile),
    clock,
    random: Math.random,
    signal,
  });
  // Its vote makes the majority, so it must judge a silent cluster on the same evidence as the others, and as soon.
  const witnessProber: Prober = {
    watch: (target, onChange) =>
      (reconciler.hosts.get(target.host)?.policy.quorum ? scheduler : NO_PROBES).watch(target, onChange),
  };
  const prober = isWitness(settings) ? witnessProber : scheduler;
  const records = serveStaticRecords({ store, responder, namespaces: settings.routes.staticNamespaces, zones, log });
  const peers = await startPeers({
    settings,
    dns,
    glueResolver: resolverOf(parentServers, false),
    resolver,
    prober,
    clock,
    log,
    signal,
    orders,
    records: isWitness(settings) ? undefined : records,
    voters: votersOf(settings),
    adoptsRemembered: discoversPeers(settings),
    onAddresses: (ips) => responder.setPeerAddresses(ips),
    onUnsure: (unsure) => responder.setUnsure(unsure),
  });
  defer(() => peers.close());

  const reconciler: Reconciler = new Reconciler({
    store,
    mappers,
    scope: settings,
    clock,
    prober,
    resolver,
    peers,
    orders,
    restoredHolds: runtime.restoredHolds,
    isLeader: runtime.isLeader,
    around: tracing && ((work, waiting) => tracing.span('reconcile', waiting, work)),
  });
  defer(() => reconciler.stop());

  serveAnswers(reconciler, responder, peers.quorum);
  const nameServersRead = isWitness(settings)
    ? Promise.resolve()
    : watchNameServers({
        settings,
        dns,
        clock,
        log,
        signal,
        peers: () => peers.status().filter(({ witness }) => !witness),
        onChange(zone, names, discoveredTags) {
          responder.setNameServers(zone, names, settings.delegation.ttl);
          if (discoveredTags) peers.setTags(discoveredTags);
        },
      });
  // Peers that are discovered must be known before the first round with them, or a restart would move traffic.
  const peersKnown = discoversPeers(settings) ? nameServersRead : Promise.resolve();
  // Half a lookup must not replace our own glue.
  const ownGlueResolver = resolverOf(hostnameServers, resolvers.length === 0, true);
  return { peersKnown, reconciler, responder, peers, prober: scheduler, ownGlueResolver };
}
