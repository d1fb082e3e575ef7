// Answers by host and member. They grow with the hosts, so there are none unless METRICS_ANSWER_HOSTS asks for them.
import { hasRoute } from '../../core/health/condition.ts';
import { isWithin } from '../../model/names.ts';
import { filterInSlices, slicesOf } from '../../runtime/slices.ts';
import { type Family, label, renderFamily, series } from './exposition.ts';
import type { MetricsOptions } from './metrics.ts';

export const MAX_ANSWER_HOSTS = 1000;

const HOST_ANSWERS: Family<readonly [host: string, counts: ReadonlyMap<string, number>]> = {
  name: 'gslb_lite_host_answers_total',
  help: "Answers for the host that held the member's addresses.",
  samples: ([host, counts]) =>
    Array.from(counts, ([tag, count]) => [`${label('host', host)},${label('geotag', tag)}`, count]),
};

/** Past the limit the first hosts by name are taken, so that every replica has the same ones. */
export async function* renderAnswerSeries({ settings, view, answersOf }: MetricsOptions): AsyncGenerator<string> {
  const names = settings.metricsAnswerHosts;
  if (!names || !answersOf) return;
  const wanted = await filterInSlices(view.hosts.keys(), (host) => names.some((name) => isWithin(host, name)));
  const leftOut = wanted.sort().splice(MAX_ANSWER_HOSTS).length;
  // increase() misses the first step of a series that does not start at 0.
  const zeros = (host: string) =>
    view.hosts.get(host)?.clusters.flatMap((member) => (hasRoute(member) === false ? [] : [[member.tag, 0] as const]));
  const counts = new Map(wanted.map((host) => [host, new Map<string, number>(zeros(host))]));
  for await (const hosts of slicesOf(wanted)) {
    for (const { host, member, total } of await answersOf(hosts)) counts.get(host)?.set(member, total);
  }
  yield series('gslb_lite_host_answers_left_out', `Hosts past the limit of ${MAX_ANSWER_HOSTS}.`, leftOut);
  yield* renderFamily(HOST_ANSWERS, [...counts]);
}
