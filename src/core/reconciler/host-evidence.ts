// What the routes that share a host show of it together.
import { compareText, findSorted } from '../../model/collections.ts';
import { EVIDENCE_RANKS, type EvaluatedHost, isServing } from './evaluate-host.ts';
import type { EvaluatedRoute } from './evaluate-route.ts';

/** What each route makes of the host. What we cannot check never outvotes what we can. */
export function evidenceOf(routes: readonly EvaluatedRoute[], host: string): EvaluatedHost[] {
  const all = routes
    .map(({ hosts }) => findSorted(hosts, (state) => compareText(state.host, host)))
    .filter((state) => state !== undefined);
  if (all.length === 1) return all;
  const best = EVIDENCE_RANKS.find((kind) => all.some(({ evidence }) => evidence === kind));
  return all.filter(({ evidence }) => evidence === best);
}

export function isUnchecked({ evidence }: EvaluatedHost): boolean {
  return evidence === 'unchecked' || evidence === 'incidental';
}

export function needsNoBackend({ config, remembered }: EvaluatedRoute): boolean {
  return remembered === true || config?.policy.probe !== undefined || config?.healthPolicy === 'none';
}

export function servingOf(judged: readonly EvaluatedHost[]): boolean | undefined {
  const serving = judged.map(isServing);
  return serving.includes(true) || (serving.includes(undefined) ? undefined : false);
}

export function isVouchedFor({ probes }: EvaluatedHost): boolean {
  return probes.some(({ result }) => result.state === 'passing' || result.state === 'failing');
}
