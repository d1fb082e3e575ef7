// Many hosts in a few words. They go by name, so that every replica names the same ones, whichever it met first.
const HOSTS_NAMED = 10;

export type CountedHosts = { count: number; hosts: string[] };

export function tallyOf(hosts: Iterable<string>): CountedHosts {
  const tally: CountedHosts = { count: 0, hosts: [] };
  for (const host of hosts) countHost(tally, host);
  return tally;
}

export function countHost(tally: CountedHosts, host: string): void {
  const { hosts } = tally;
  tally.count++;
  hosts.splice(hosts.findLastIndex((each) => each <= host) + 1, 0, host);
  if (hosts.length > HOSTS_NAMED) hosts.pop();
}
