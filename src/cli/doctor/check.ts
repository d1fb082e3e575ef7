import type { DnsClient } from '../../dns/client/client.ts';
import type { HostPort } from '../../model/addresses.ts';
import type { Clock } from '../../model/time.ts';
import type { Finding } from './reasons.ts';

/** One thing that was looked at. It passed when it has no findings. */
export type Check = {
  readonly area: 'controller' | 'delegation' | 'peers' | 'permissions' | 'hosts' | 'orders';
  /** What is so when it passes. */
  readonly claim: string;
  readonly findings: readonly Finding[];
};

/** Findings may be given as `condition && finding(…)`. */
export function check(area: Check['area'], claim: string, findings: readonly (Finding | false | undefined)[]): Check {
  return { area, claim, findings: findings.filter((found) => found !== false && found !== undefined) };
}

/** How DNS is asked, from the machine on which the command runs. */
export type Network = {
  readonly dns: Pick<DnsClient, 'query'>;
  readonly clock: Clock;
  /** In place of the controller's EDGE_DNS_SERVERS, which may be out of this machine's reach. */
  readonly parentServers?: readonly HostPort[];
  /** In place of the controller's PEER_DNS_PORT. */
  readonly dnsPort?: number;
};
