import type { DnsClient } from '../../dns/client/client.ts';
import { sameList } from '../../model/collections.ts';
import { type Log, messageOf } from '../../model/log.ts';
import type { Clock } from '../../model/time.ts';
import type { Settings } from '../../runtime/settings/settings.ts';
import { sleep } from '../../runtime/waits.ts';
import { configuredNameServers, peerTagsIn, witnessNames } from './names.ts';
import { readParentNameServers } from './parent.ts';
import { providerOf } from './providers.ts';

const MAX_INTERVAL_SECONDS = 30;
/** Two clusters that write to Infoblox at once can lose an entry for a round. That must not move traffic. */
const FORGET_PEER_MS = 300_000;
/** Until the parent has been read once. */
const RETRY_MS = 1000;
const FIRST_READ_MS = 5000;

type NameServerOptions = {
  readonly settings: Settings;
  readonly dns: Pick<DnsClient, 'query'>;
  readonly clock: Clock;
  readonly log: Log;
  readonly signal: AbortSignal;
  /** The peers in use, however they were learnt of. Each stays discovered for as long as it is heard. */
  peers?(): readonly { readonly tag: string; readonly lastHeardAt?: number }[];
  /** `discoveredTags` holds the peers of all zones together, and is undefined unless peers are being discovered. */
  onChange(zone: string, names: readonly string[], discoveredTags: readonly string[] | undefined): void;
};

export function discoversPeers(settings: Settings): boolean {
  return settings.peerTags.length === 0 && providerOf(settings)?.listsPeers === true;
}

/**
 * Tells each zone's NS set: the configured one before it returns, then the parent's whenever that changes. While the
 * parent cannot be read, the last one stands. Resolves, and never rejects, once the parent has been read, or after 5 s.
 */
export async function watchNameServers(options: NameServerOptions): Promise<void> {
  const { settings, dns, clock, log, signal, onChange } = options;
  const discovering = discoversPeers(settings);
  const zones = settings.zones.map((zone) => ({ zone, names: configuredNameServers(settings, zone), failing: false }));
  const lastSeen = new Map<string, number>();
  const unread = new Set(zones);
  let tags: readonly string[] = [];

  function discover(): boolean {
    const listed = zones.flatMap(({ zone, names }) => peerTagsIn(names, settings, zone));
    for (const tag of listed) lastSeen.set(tag, clock.now());
    for (const { tag, lastHeardAt = 0 } of options.peers?.() ?? []) {
      lastSeen.set(tag, Math.max(lastSeen.get(tag) ?? clock.now(), lastHeardAt));
    }
    for (const [tag, at] of lastSeen) if (clock.now() - at > FORGET_PEER_MS) lastSeen.delete(tag);
    const before = tags;
    tags = [...lastSeen.keys()].sort();
    if (sameList(before, tags)) return false;
    log.info({ peers: tags }, 'discovered peers from the NS set');
    return true;
  }

  async function read(entry: (typeof zones)[number]): Promise<void> {
    const { zone, names: before } = entry;
    try {
      const listed = await readParentNameServers({ dns, clock, servers: settings.parentServers }, zone, signal);
      const names = listed.filter((name) => !witnessNames(settings, zone).includes(name));
      entry.names = names.length > 0 ? names : configuredNameServers(settings, zone);
      entry.failing = false;
      unread.delete(entry);
    } catch (error) {
      const fields = { zone: zone.name, error: messageOf(error), using: before };
      if (!entry.failing && !signal.aborted) log.warn(fields, 'cannot read the NS set from the parent zone');
      entry.failing = true;
    }
    if (signal.aborted) return;
    const peersChanged = discovering && discover();
    if (peersChanged || !sameList(before, entry.names))
      onChange(zone.name, entry.names, discovering ? tags : undefined);
  }

  async function keepReading(onAllRead: () => void): Promise<void> {
    const intervalMs = 1000 * Math.max(1, Math.min(MAX_INTERVAL_SECONDS, settings.delegation.ttl));
    while (!signal.aborted) {
      await Promise.all(zones.map(read));
      if (unread.size === 0) onAllRead();
      await sleep(clock, unread.size === 0 ? intervalMs : RETRY_MS, signal);
    }
  }

  for (const { zone, names } of zones) onChange(zone.name, names, discovering ? tags : undefined);
  if (settings.parentServers.length === 0) {
    if (discovering) log.warn('no peers are configured, and without EDGE_DNS_SERVERS none can be discovered');
    return;
  }
  const allRead = new AbortController();
  void keepReading(() => allRead.abort());
  await sleep(clock, FIRST_READ_MS, AbortSignal.any([signal, allRead.signal]));
}
