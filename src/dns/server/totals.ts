import type { DnsStats, HostTally } from './counters.ts';

/** The sum of all threads' counters. `threads` has the queries that each took, rate-limited ones included. */
export type DnsTotals = DnsStats & { readonly threads?: readonly number[] };

export function totalsOf(each: readonly DnsStats[]): DnsTotals {
  const queries = each.flatMap((stats) => stats.queries);
  const answers = each.flatMap((stats) => stats.answers);
  const signatures = each.flatMap((stats) => stats.signatures ?? []);
  const hosts = each.flatMap((stats) => stats.hosts ?? []);
  return {
    ...(hosts.length > 0 && { hosts: summed(hosts) }),
    ...(signatures.length > 0 && { signatures: merged(signatures, ({ budget, outcome }) => `${budget} ${outcome}`) }),
    queries: merged(queries, ({ type, rcode }) => `${type} ${rcode}`),
    answers: merged(answers, ({ cluster }) => cluster),
    rateLimited: {
      dropped: each.reduce((sum, { rateLimited }) => sum + rateLimited.dropped, 0),
      slipped: each.reduce((sum, { rateLimited }) => sum + rateLimited.slipped, 0),
    },
    threads: each.map(({ queries, rateLimited }) =>
      queries.reduce((sum, { count }) => sum + count, rateLimited.dropped + rateLimited.slipped),
    ),
  };
}

function summed(rows: readonly HostTally[]): HostTally[] {
  const byKey = new Map<string, HostTally>();
  for (const row of rows) {
    const key = `${row.host} ${row.member}`;
    const { total = 0, lastMinute = 0 } = byKey.get(key) ?? {};
    byKey.set(key, { ...row, total: row.total + total, lastMinute: row.lastMinute + lastMinute });
  }
  return [...byKey.values()];
}

function merged<Row extends { readonly count: number }>(rows: readonly Row[], keyOf: (row: Row) => string): Row[] {
  const byKey = new Map<string, Row>();
  for (const row of rows) byKey.set(keyOf(row), { ...row, count: row.count + (byKey.get(keyOf(row))?.count ?? 0) });
  return [...byKey.values()];
}
