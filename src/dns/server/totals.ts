import type { DnsStats } from './counters.ts';

/** The sum of all threads' counters. `threads` has the queries that each took, rate-limited ones included. */
export type DnsTotals = DnsStats & { readonly threads?: readonly number[] };

export function totalsOf(each: readonly DnsStats[]): DnsTotals {
  const queries = each.flatMap((stats) => stats.queries);
  const answers = each.flatMap((stats) => stats.answers);
  const signatures = each.flatMap((stats) => stats.signatures ?? []);
  const hosts = each.flatMap((stats) => stats.hosts ?? []);
  return {
    ...(hosts.length > 0 && {
      hosts: merged(hosts, ['total', 'lastMinute'], ({ host, member }) => `${host} ${member}`),
    }),
    ...(signatures.length > 0 && {
      signatures: merged(signatures, ['count'], ({ budget, outcome }) => `${budget} ${outcome}`),
    }),
    queries: merged(queries, ['count'], ({ type, rcode }) => `${type} ${rcode}`),
    answers: merged(answers, ['count'], ({ cluster }) => cluster),
    rateLimited: {
      dropped: each.reduce((sum, { rateLimited }) => sum + rateLimited.dropped, 0),
      slipped: each.reduce((sum, { rateLimited }) => sum + rateLimited.slipped, 0),
    },
    threads: each.map(({ queries, rateLimited }) =>
      queries.reduce((sum, { count }) => sum + count, rateLimited.dropped + rateLimited.slipped),
    ),
  };
}

/** Rows with one key become one row, in which those fields are added up. */
function merged<Field extends string, Row extends Readonly<Record<Field, number>>>(
  rows: readonly Row[],
  fields: readonly Field[],
  keyOf: (row: Row) => string,
): Row[] {
  const byKey = new Map<string, Row>();
  for (const row of rows) {
    const key = keyOf(row);
    const sums = fields.map((field) => [field, row[field] + (byKey.get(key)?.[field] ?? 0)]);
    byKey.set(key, { ...row, ...Object.fromEntries(sums) });
  }
  return [...byKey.values()];
}
