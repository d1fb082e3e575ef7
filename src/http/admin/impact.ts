// "What if I take this cluster out?", for one host and summed over all.
import { asServed, servingTags } from '../../core/health/condition.ts';
import { type Supposed, type Supposition, supposer } from '../../core/orders/suppose.ts';
import { votersOf } from '../../core/reconciler/quorum.ts';
import { addressesOf } from '../../model/decision.ts';
import type { HostState } from '../../model/state.ts';
import { inSlices } from '../../runtime/slices.ts';
import type { Effect, Impact, ImpactCounts, OutcomeJson } from './api.ts';
import { lacksLease, outcomeJson } from './host-json.ts';
import { badParameter, Parameters } from './request.ts';
import type { Sources } from './sources.ts';
import { memberTags, onceFor, type Survey } from './survey.ts';

export const EFFECTS: readonly Effect[] = ['unchanged', 'moved', 'stranded'];

type ServedSupposition = Supposition & { readonly noQuorum?: true };

/** Each row's effect, and their sums. */
type Effects = { readonly byHost: ReadonlyMap<string, Effect>; readonly counts: ImpactCounts };

/** As `supposer`, with what only the replica knows: its geoip database, and the votes in its reach. */
export function servedSupposer(sources: Sources, supposed: Supposed): (state: HostState) => ServedSupposition {
  const { view, settings, quorum } = sources;
  const suppose = supposer(supposed, view.hosts);
  const outvoted = losesMajority(sources, supposed);
  return (state) => {
    // The effect is judged between Decisions as the reconciler makes them.
    const { decision, effect } = suppose(view.hosts.get(state.host) ?? state);
    const served = asServed(decision, settings.dns);
    if (lacksLease(state, quorum)) return { decision: served, effect: 'unchanged', noQuorum: true };
    if (outvoted && state.policy.quorum) return { decision: served, effect: 'stranded', noQuorum: true };
    return { decision: served, effect };
  };
}

/** A drained cluster still votes. A lost one does not, and relays no other's vote. */
function losesMajority({ settings, peers }: Sources, { without = [] }: Supposed): boolean {
  const voters = votersOf(settings);
  if (!voters.some((tag) => without.includes(tag))) return false;
  const heard = peers().filter(
    ({ state, transport, via = '' }) =>
      state === 'up' && (transport === 'link' || (transport === 'relay' && !without.includes(via))),
  );
  const left = [settings.tag, ...heard.map(({ tag }) => tag)].filter(
    (tag) => voters.includes(tag) && !without.includes(tag),
  );
  return left.length * 2 <= voters.length;
}

export function supposedJson({ decision, noQuorum }: ServedSupposition): Omit<OutcomeJson, 'rule'> {
  const outcome = outcomeJson(decision);
  return noQuorum ? { answer: { ...outcome.answer, noQuorum } } : outcome;
}

export function effectsOf(sources: Sources, survey: Survey, supposed: Required<Supposed>): Promise<Effects> {
  const key = `effects ${supposed.without} ${supposed.drained} ${losesMajority(sources, supposed)}`;
  return onceFor(survey, key, async () => {
    const suppose = servedSupposer(sources, supposed);
    const byHost = new Map<string, Effect>();
    const counts = { unchanged: 0, moved: 0, stranded: 0, unanswered: 0 };
    const destinations = new Map<string, { to: string[]; count: number }>();
    await inSlices(survey.rows, ({ state }) => {
      const outcome = suppose(state);
      const { effect } = outcome;
      counts[effect]++;
      if (effect !== 'unchanged') byHost.set(state.host, effect);
      if (effect === 'stranded' && !isAnswered(outcome)) counts.unanswered++;
      if (effect !== 'moved') return;
      const to = servingTags(outcome.decision.answer);
      const destination = destinations.get(to.join()) ?? { to, count: 0 };
      destinations.set(to.join(), destination);
      destination.count++;
    });
    return {
      byHost,
      counts: { ...counts, destinations: [...destinations.values()].sort((a, b) => b.count - a.count) },
    };
  });
}

/** Whether the stranded clients get a fallback or last known addresses. */
function isAnswered(outcome: ServedSupposition): boolean {
  const { answer } = outcome.decision;
  if (outcome.noQuorum) return false;
  const stranded = answer.type === 'steered' ? outcomeJson(outcome.decision).answer.stranded : undefined;
  return answer.type === 'alias' || (stranded ?? addressesOf(answer)).length > 0;
}

export async function impactJson(sources: Sources, survey: Survey, query: URLSearchParams): Promise<Impact> {
  const [cluster, second] = new Parameters(query, ['cluster']).tags('cluster', memberTags(sources, survey.externals));
  if (cluster === undefined || second !== undefined) throw badParameter("cluster takes one member's tag");
  const drain = await effectsOf(sources, survey, { without: [], drained: [cluster] });
  const loss = await effectsOf(sources, survey, { without: [cluster], drained: [] });
  return { cluster, drain: drain.counts, loss: loss.counts };
}
