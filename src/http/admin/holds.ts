// Holds as the API gives them: of one host, listed, and summed.
import { failbackCommand, failbackSubject } from '../../core/orders/failback-preview.ts';
import { subjectsOf } from '../../core/orders/subjects.ts';
import { compareText } from '../../model/collections.ts';
import type { Hold } from '../../model/hold.ts';
import { EVERYTHING, type Subject } from '../../model/order.ts';
import { tallyOf } from '../../model/some-hosts.ts';
import type { HostState } from '../../model/state.ts';
import { filterInSlices } from '../../runtime/slices.ts';
import type { Page } from './api.ts';
import { PAGING, pageOf } from './lists.ts';
import { holdJson } from './order-json.ts';
import type { HoldSum, ListedHold } from './orders-api.ts';
import { Parameters } from './request.ts';
import type { Sources } from './sources.ts';

export type HeldHost = { readonly state: HostState; readonly hold: Hold };

/** On any of `clusters`, or on any cluster if there are none. Sorted by host. */
export async function findHolds(
  { view }: Sources,
  subject: string | undefined,
  clusters: readonly string[],
): Promise<HeldHost[]> {
  const wanted = subject?.toLowerCase() ?? EVERYTHING;
  const states = await filterInSlices(
    [...view.hosts.values()].filter(({ holds }) => holds),
    (state) => subjectsOf(state).some((each) => each.toLowerCase() === wanted),
  );
  return holdsOn(states, clusters);
}

export function holdsOn(states: readonly HostState[], clusters: readonly string[]): HeldHost[] {
  return states
    .flatMap((state) => (state.holds ?? []).map((hold) => ({ state, hold })))
    .filter(({ hold }) => clusters.length === 0 || clusters.includes(hold.cluster))
    .sort((a, b) => compareText(a.state.host, b.state.host));
}

export async function listHolds(sources: Sources, query: URLSearchParams): Promise<Page<ListedHold>> {
  const parameters = new Parameters(query, ['subject', 'cluster', ...PAGING]);
  const found = await findHolds(sources, parameters.text('subject'), parameters.list('cluster'));
  const page = pageOf(found, ({ state, hold }) => `${state.host} ${hold.cluster} ${hold.by}`, parameters);
  return { ...page, items: page.items.map(({ state, hold }) => ({ host: state.host, ...holdJson(state, hold) })) };
}

/**
 * A sum's command names its hosts' own subject if they have one, and otherwise the subject that was asked about. That would
 * end manual holds too, so beside those a sum of delays names only its oldest.
 */
export function sumHolds(found: readonly HeldHost[], asked: Subject = EVERYTHING): HoldSum[] {
  const sums = new Map<string, [HeldHost, ...HeldHost[]]>();
  for (const each of found) {
    const key = `${each.hold.cluster} ${each.hold.by} ${each.state.policy.manualFailback}`;
    if (!sums.get(key)?.push(each)) sums.set(key, [each]);
  }
  const heldForGood = new Set(found.filter(({ state }) => state.policy.manualFailback).map(({ hold }) => hold.cluster));
  return [...sums]
    .sort(([a], [b]) => compareText(a, b))
    .map(([, all]) => {
      const endOf = ({ state, hold }: HeldHost) => state.holdRecord?.delays?.[hold.cluster] ?? Infinity;
      const oldest = all.reduce((a, b) => (b.hold.serial < a.hold.serial ? b : a));
      const last = all.reduce((a, b) => (endOf(b) > endOf(a) ? b : a));
      const own = failbackSubject(oldest.state);
      const wouldEndMore = !oldest.state.policy.manualFailback && heldForGood.has(oldest.hold.cluster);
      const subject = wouldEndMore || all.every(({ state }) => failbackSubject(state) === own) ? own : asked;
      return {
        ...holdJson(oldest.state, oldest.hold),
        until: holdJson(last.state, last.hold).until,
        command: failbackCommand(subject, oldest.hold.cluster),
        ...tallyOf(all.map(({ state }) => state.host)),
      };
    });
}
