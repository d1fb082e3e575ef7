import type { DnsClient } from '../dns/client/client.ts';
import type { HostPort } from '../model/addresses.ts';
import type { PeerFeed, PeerView } from '../model/ports.ts';
import type { Settings } from '../runtime/settings/settings.ts';
import { AddressBook, type PeerResolvers } from './address-book.ts';
import { dnsAsker } from './ask.ts';
import { Fleet } from './core/fleet.ts';
import type { FleetPorts } from './core/ports.ts';
import { tlsDialler } from './link/dial.ts';
import { Keyring } from './link/keyring.ts';
import { type LinkListener, listenForLinks } from './link/listen.ts';
import type { PeerStatus } from './status.ts';
import { UnsureGate } from './unsure-gate.ts';

/** The memory lies in tenants' namespaces, so it must not be able to add peers without end. */
const MAX_PEERS_TO_ADOPT = 32;

interface PeersOptions
  extends Pick<FleetPorts, 'prober' | 'clock' | 'log' | 'orders' | 'records' | 'voters'>,
    PeerResolvers {
  readonly settings: Pick<Settings, 'tag' | 'peerTags' | 'witnessTags' | 'zones' | 'peers' | 'delegation'>;
  readonly dns: DnsClient;
  readonly signal: AbortSignal;
  /** Whether a remembered tag becomes a peer. Where peers are discovered, it may only be undiscovered as yet. */
  readonly adoptsRemembered?: boolean;
  /** Called with every peer's IP addresses, at the start and when they may have changed. */
  onAddresses(ips: readonly string[]): void;
  /** Whether a name that we do not know may be a peer's. Called before `startPeers` resolves, and on each change. */
  onUnsure?(unsure: boolean): void;
}

export interface Peers extends PeerView, PeerFeed {
  /** Where the link listens. Absent without a key. */
  readonly linkAddress: HostPort | undefined;
  readonly quorum: Fleet['quorum'];
  setTags(tags: readonly string[]): void;
  status(): PeerStatus[];
  close(): Promise<void>;
}

/** Joins the pure Fleet to DNS and TLS. Throws a SettingsError for a bad key file. */
export async function startPeers(options: PeersOptions): Promise<Peers> {
  const { settings, prober, clock, log, onAddresses } = options;
  const { link } = settings.peers;
  const closing = new AbortController();
  const keyring = link && (await Keyring.open({ ...link, log, signal: closing.signal }));
  const book = new AddressBook({
    ...options,
    onChange(tag) {
      onAddresses(book.ips());
      fleet.addressesChanged(tag);
    },
  });
  const gate = new UnsureGate(clock, (unsure) => options.onUnsure?.(unsure));
  const fleet: Fleet = new Fleet({
    ownTag: settings.tag,
    witnessTags: settings.witnessTags,
    zones: settings.zones,
    settings: settings.peers,
    ask: dnsAsker(options.dns),
    dial: keyring && tlsDialler(keyring),
    addressesOf: (tag) => book.addressesOf(tag),
    onUnsure: (unsure) => gate.set(unsure, fleet.unfollowed()),
    orders: options.orders,
    records: options.records,
    voters: options.voters,
    random: Math.random,
    prober,
    clock,
    log,
  });
  let listener: LinkListener | undefined;
  let closed: Promise<void> | undefined;
  let known: readonly string[] = [];

  function setTags(tags: readonly string[]): void {
    if (closing.signal.aborted) return;
    known = tags;
    book.setTags([...tags, ...(settings.witnessTags ?? [])].filter((tag) => tag !== settings.tag));
    fleet.setTags(tags);
    onAddresses(book.ips());
  }

  function adopt(tags: readonly string[]): void {
    const added = tags.filter((tag) => !known.includes(tag));
    if (added.length > 0 && known.length + added.length <= MAX_PEERS_TO_ADOPT) setTags([...known, ...added]);
  }

  async function shutDown(): Promise<void> {
    closing.abort();
    fleet.close();
    gate.close();
    book.setTags([]);
    await listener?.close();
  }

  function close(): Promise<void> {
    closed ??= shutDown();
    return closed;
  }

  try {
    setTags(settings.peerTags);
    gate.set(fleet.unsure());
    const accept = fleet.accept.bind(fleet);
    listener = link && keyring && (await listenForLinks({ address: link.address, keyring, log, accept }));
  } catch (error) {
    await close();
    throw error;
  }
  if (options.signal.aborted) await close();
  else options.signal.addEventListener('abort', close, { once: true });

  return {
    linkAddress: listener?.address,
    quorum: fleet.quorum,
    standings: (host) => fleet.standings(host),
    subscribe: (onChange) => fleet.subscribe(onChange),
    linked: fleet.linked,
    majoritySince: () => fleet.majoritySince(),
    settled: () => fleet.settled(),
    announce: (host, report) => fleet.announce(host, report),
    follow(host, policy, remembered) {
      if (options.adoptsRemembered && remembered) adopt(Object.keys(remembered));
      fleet.follow(host, policy, remembered);
      if (policy) gate.followed(host);
    },
    open: () => fleet.open(),
    status: () => fleet.status(),
    setTags,
    close,
  };
}
