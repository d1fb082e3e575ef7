import type { Policy } from '../../model/policy.ts';
import type { Standing } from '../../model/standing.ts';
import type { RouteHostState } from '../../model/state.ts';

/**
 * Adds the count of ready endpoints to an eligible Standing whose Policy weighs by it. The `announced` count stands
 * until the true one is a tenth away, so that a rolling update does not cost a frame and a write for each pod.
 */
export function withReady(
  standing: Standing,
  { share }: Policy,
  routes: readonly RouteHostState[],
  announced: number | undefined,
): Standing {
  if (!share?.by || !standing.eligible) return standing;
  const backends = routes.filter((route) => route.standing.eligible).flatMap((route) => route.backends);
  const byService = new Map(backends.flatMap(({ name, ready }) => (ready === undefined ? [] : [[name, ready]])));
  if (byService.size === 0) return standing;
  const count = [...byService.values()].reduce((sum, ready) => sum + ready);
  const steady = announced !== undefined && Math.abs(count - announced) * 10 < announced;
  return { ...standing, ready: steady ? announced : count };
}
