import { Counter, type Registry } from 'prom-client';
import { takenOverBy } from '../../core/health/condition.ts';
import type { HostState, ReconcilerView } from '../../model/state.ts';

/** Tenants choose the names of externals, and a counter's series never go. */
const MAX_EXTERNAL_LABELS = 1000;

type RouteCounts = { successes: number; errors: number };

/** Counts what happens between scrapes. A route's counts are dropped with the route. */
export class Activity {
  readonly #view: ReconcilerView;
  readonly #externals = new Set<string>();
  readonly #counts = new Map<string, RouteCounts>();
  readonly #failovers: Counter<'to'>;
  readonly #writes: Counter<'result'>;

  constructor(view: ReconcilerView, tags: readonly string[], registry: Registry) {
    this.#view = view;
    this.#failovers = new Counter({
      name: 'gslb_lite_failovers_total',
      help: 'Times a failover host moved to another cluster, failbacks included.',
      labelNames: ['to'],
      registers: [registry],
    });
    this.#writes = new Counter({
      name: 'gslb_lite_writes_total',
      help: "Attempts to bring a route's DNSEndpoint and status up to date.",
      labelNames: ['result'],
      registers: [registry],
    });
    // increase() misses the first step of a series that does not start at 0.
    for (const to of tags) this.#failovers.inc({ to }, 0);
    for (const result of ['ok', 'error']) this.#writes.inc({ result }, 0);

    view.subscribe((event) => {
      if (event.type === 'route') this.#routeChanged(event.key);
      else if (event.type === 'host') this.#hostChanged(event.before, event.after);
    });
  }

  countsOf(route: string): Readonly<RouteCounts> {
    return this.#counts.get(route) ?? { successes: 0, errors: 0 };
  }

  wrote(route: string, ok: boolean): void {
    this.#writes.inc({ result: ok ? 'ok' : 'error' });
    if (!ok && this.#view.routes.has(route)) this.#count(route, 'errors');
  }

  #routeChanged(key: string): void {
    const route = this.#view.routes.get(key);
    if (!route) this.#counts.delete(key);
    else this.#count(key, route.problems.some(({ severity }) => severity === 'error') ? 'errors' : 'successes');
  }

  #count(route: string, outcome: keyof RouteCounts): void {
    const counts = this.#counts.get(route) ?? { successes: 0, errors: 0 };
    counts[outcome] += 1;
    this.#counts.set(route, counts);
  }

  #hostChanged(before: HostState | undefined, after: HostState | undefined): void {
    // Until ready, answers change as peers are first heard, and no client gets them.
    if (this.#view.phase !== 'ready' || !before || !after) return;
    for (const tag of takenOverBy(before, after)) {
      const isExternal = after.clusters.some((member) => member.tag === tag && member.heard === 'external');
      if (isExternal && this.#externals.size < MAX_EXTERNAL_LABELS) this.#externals.add(tag);
      this.#failovers.inc({ to: isExternal && !this.#externals.has(tag) ? '_other' : tag });
    }
  }
}
