import ipaddr from 'ipaddr.js';

/** Where a server listens. `host` is an IP address, with no brackets, or a DNS name. */
export type HostPort = { readonly host: string; readonly port: number };

/** The most addresses that one cluster may have for one host. */
export const MAX_ADDRESSES = 256;

// The library's own check parses the address twice, and this one runs for every host that changes.
const IPV4 = /^(?:(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(?:\.(?!$)|$)){4}$/;

/** The one spelling of an IP address (RFC 5952 for IPv6), or undefined when the text is not one. */
export function canonicalIp(text: string): string | undefined {
  if (!text.includes(':')) return IPV4.test(text) ? text : undefined;
  return ipaddr.IPv6.isValid(text) && !text.includes('%') ? ipaddr.process(text).toString() : undefined;
}

/** As `canonicalIp`, for an address that traffic is to be sent to. The unspecified one is none. */
export function targetIp(text: string): string | undefined {
  const ip = canonicalIp(text);
  return ip === '0.0.0.0' || ip === '::' ? undefined : ip;
}

/** For an address that is known to be valid. */
export function isIpv6(address: string): boolean {
  return address.includes(':');
}

export function formatHostPort({ host, port }: HostPort): string {
  return isIpv6(host) ? `[${host}]:${port}` : `${host}:${port}`;
}
