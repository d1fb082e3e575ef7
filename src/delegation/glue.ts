import { INGRESS } from '../mappers/ingress.ts';
import { canonicalIp, targetIp } from '../model/addresses.ts';
import { sortedUnique } from '../model/collections.ts';
import { normalizeName } from '../model/names.ts';
import type { KubeObject, Lookup } from '../model/object.ts';
import type { HostnameResolver, Resolution, Watch } from '../model/ports.ts';
import { loadBalancerAddresses, SERVICE } from '../objects/service.ts';
import type { Settings } from '../settings/settings.ts';

const IP_SOURCE_LABEL = 'k8gb.io/ip-source';

type GlueSettings = Pick<Settings, 'namespace'> & {
  readonly delegation: Pick<Settings['delegation'], 'nameServerIps' | 'dnsService'>;
};

export type GlueState =
  /** Sorted and never empty. */
  | { readonly state: 'known'; readonly addresses: readonly string[] }
  /** A first lookup is under way. */
  | { readonly state: 'pending' }
  | { readonly state: 'missing'; readonly detail: string };

/** Addresses and hostnames, from settings or from our own namespace: a tenant must not be able to take the zone. */
export function glueSources({ namespace, delegation }: GlueSettings, lookup: Lookup): readonly string[] {
  if (delegation.nameServerIps.length > 0) return delegation.nameServerIps;
  const ofService = loadBalancerAddresses(lookup.get(SERVICE, namespace, delegation.dnsService)?.status);
  if (ofService.length > 0) return ofService;
  return lookup
    .list(INGRESS, namespace)
    .filter(isIpSource)
    .flatMap(({ status }) => loadBalancerAddresses(status));
}

export function isIpSource(object: KubeObject | undefined): boolean {
  return object?.metadata.labels?.[IP_SOURCE_LABEL]?.toLowerCase() === 'true';
}

export type GlueOptions = {
  readonly settings: GlueSettings;
  readonly lookup: Lookup;
  readonly resolver: HostnameResolver;
  /** Called when a hostname's addresses change. */
  onChange(): void;
};

/** The addresses of this cluster's name server. */
export class Glue {
  readonly #options: GlueOptions;
  #hostnames: Watch<Resolution>[] = [];

  constructor(options: GlueOptions) {
    this.#options = options;
  }

  /** Reads the objects afresh, and keeps their hostnames resolved until the next `read` or `stop`. */
  read(): GlueState {
    const { settings, lookup, resolver, onChange } = this.#options;
    const sources = glueSources(settings, lookup);
    const hostnames = sources.filter((source) => canonicalIp(source) === undefined);
    const watches = hostnames.map((hostname) => resolver.watch(normalizeName(hostname), onChange));
    this.stop();
    this.#hostnames = watches;

    const resolutions = watches.map((watch) => watch.current());
    if (resolutions.some(({ state }) => state === 'pending')) return { state: 'pending' };
    // A failed lookup is not absence: to publish the rest would remove live glue.
    for (const [index, resolution] of resolutions.entries()) {
      if (resolution.state !== 'failed') continue;
      return {
        state: 'missing',
        detail: `the load balancer ${hostnames[index]} does not resolve: ${resolution.detail}`,
      };
    }
    const addresses = sortedUnique([
      ...sources.flatMap((source) => canonicalIp(source) ?? []),
      ...resolutions.flatMap((resolution) => (resolution.state === 'resolved' ? resolution.addresses : [])),
    ]).filter((address) => targetIp(address) !== undefined);
    if (addresses.length > 0) return { state: 'known', addresses };

    const { namespace, delegation } = settings;
    const detail =
      `set NAMESERVER_IPS, give the Service ${namespace}/${delegation.dnsService} a load balancer, ` +
      `or label an Ingress in ${namespace} ${IP_SOURCE_LABEL}=true`;
    return { state: 'missing', detail };
  }

  stop(): void {
    for (const watch of this.#hostnames) watch.stop();
    this.#hostnames = [];
  }
}
