import { canonicalIp, formatHostPort, type HostPort, isIpv6 } from '../model/addresses.ts';
import { sortedUnique } from '../model/collections.ts';
import { nameServerName } from '../model/names.ts';
import type { HostnameResolver, Resolution, Watch } from '../model/ports.ts';
import type { Settings } from '../runtime/settings/settings.ts';
import type { PeerAddresses } from './core/ports.ts';

export type PeerResolvers = {
  /** Asks the parent servers. */
  readonly glueResolver: HostnameResolver;
  /** For hostnames in PEER_ADDRESSES and PEER_LINK_ADDRESSES. */
  readonly resolver: HostnameResolver;
};

type AddressBookOptions = PeerResolvers & {
  readonly settings: Pick<Settings, 'witnessTags' | 'zones' | 'peers' | 'delegation'>;
  onChange(tag: string): void;
};

type WatchedAddress = HostPort & { readonly watch: Watch<Resolution> };
type BookEntry = { readonly dns: WatchedAddress[]; readonly link?: WatchedAddress[]; addresses: PeerAddresses };

const NOWHERE: PeerAddresses = { dns: [], link: [] };

/** Where each peer is: as configured, else by its glue. The resolvers keep the last good addresses. */
export class AddressBook {
  readonly #options: AddressBookOptions;
  readonly #entries = new Map<string, BookEntry>();

  constructor(options: AddressBookOptions) {
    this.#options = options;
  }

  addressesOf(tag: string): PeerAddresses {
    return this.#entries.get(tag)?.addresses ?? NOWHERE;
  }

  /** Every peer's IP addresses, sorted. */
  ips(): string[] {
    const all = [...this.#entries.values()].flatMap(({ addresses }) => [...addresses.dns, ...addresses.link]);
    return sortedUnique(all.map(({ host }) => host));
  }

  setTags(tags: readonly string[]): void {
    for (const [tag, { dns, link = [] }] of this.#entries) {
      if (tags.includes(tag)) continue;
      for (const { watch } of [...dns, ...link]) watch.stop();
      this.#entries.delete(tag);
    }
    for (const tag of tags) if (!this.#entries.has(tag)) this.#add(tag);
  }

  #add(tag: string): void {
    const { settings, resolver, glueResolver, onChange } = this.#options;
    const { peers, zones, delegation } = settings;
    const changed = () => {
      entry.addresses = this.#resolve(entry);
      onChange(tag);
    };
    const place = ({ host, port }: HostPort, by: HostnameResolver): WatchedAddress => {
      const ip = canonicalIp(host);
      const fixed: Watch<Resolution> = { current: () => ({ state: 'resolved', addresses: [ip ?? host] }), stop() {} };
      return { host, port, watch: ip ? fixed : by.watch(host, changed) };
    };
    const glue = () =>
      (settings.witnessTags?.includes(tag) ? [] : zones).map((zone) =>
        place({ host: nameServerName(delegation.gluePrefix, tag, zone), port: peers.dnsPort }, glueResolver),
      );
    const entry: BookEntry = {
      dns: peers.addresses.get(tag)?.map((address) => place(address, resolver)) ?? glue(),
      link: peers.link?.addresses.get(tag)?.map((address) => place(address, resolver)),
      addresses: NOWHERE,
    };
    entry.addresses = this.#resolve(entry);
    this.#entries.set(tag, entry);
  }

  #resolve({ dns, link }: BookEntry): PeerAddresses {
    const linkPort = this.#options.settings.peers.link?.address.port;
    const linkPlaces = link ?? (linkPort === undefined ? [] : dns.map((place) => ({ ...place, port: linkPort })));
    const [problem] = [...(link ?? []), ...dns].flatMap(({ host, watch }) => {
      const found = watch.current();
      if (found.state === 'resolved') return [];
      return `${host} has no address: ${found.state === 'failed' ? found.detail : 'it is being looked up'}`;
    });
    return { dns: resolved(dns), link: resolved(linkPlaces), problem };
  }
}

/** In the order given, and for each name IPv4 first: many pods have no IPv6 route. */
function resolved(places: readonly WatchedAddress[]): HostPort[] {
  const all = places.flatMap(({ port, watch }) => {
    const found = watch.current();
    const ips = found.state === 'resolved' ? found.addresses : [];
    return ips.toSorted((a, b) => Number(isIpv6(a)) - Number(isIpv6(b))).map((host) => ({ host, port }));
  });
  return [...new Map(all.map((address) => [formatHostPort(address), address])).values()];
}
