import { isDown, reasonOf } from '../core/health/condition.ts';
import { isEndedBy } from '../core/holds/merge.ts';
import { subjectsOf } from '../core/orders/subjects.ts';
import { nameOf } from '../core/orders/words.ts';
import { sameJson } from '../model/collections.ts';
import { type Answer, addressesOf, clustersOf } from '../model/decision.ts';
import type { Hold } from '../model/hold.ts';
import type { Log } from '../model/log.ts';
import type { OrderView } from '../model/order.ts';
import type { Problem } from '../model/problem.ts';
import type { HostState, ReconcilerView } from '../model/state.ts';
import { isEligible } from '../strategies/decide.ts';

/** Logs one line for each changed answer, for each hold and its end, and for each problem when it appears. */
export function keepJournal(view: ReconcilerView, log: Log, orders?: OrderView): void {
  const logged = new Map<string, readonly string[]>();

  function logProblems(key: string): void {
    const route = view.routes.get(key);
    const problems = route ? view.problemsOf(route) : [];
    for (const { severity, reason, message } of problems) {
      if (!logged.get(key)?.includes(message))
        log[severity === 'error' ? 'error' : 'warn']({ route: key, reason }, message);
    }
    const messages = problems.map(({ message }) => message);
    if (messages.length > 0) logged.set(key, messages);
    else logged.delete(key);
  }

  /** A host that only peers hold has no route here to carry its problems. */
  function logUnrouted(state: HostState | undefined, known: readonly Problem[] = []): void {
    if (!state?.problems || state.routes.length > 0) return;
    for (const { reason, message } of state.problems) {
      if (!known.some((one) => one.message === message)) log.warn({ host: state.host, reason }, message);
    }
  }

  function logHolds(state: HostState | undefined, known: readonly Hold[] = []): void {
    if (!state || !(state.holds || known.length > 0)) return;
    const { host, holds = [] } = state;
    const lacking = (list: readonly Hold[]) => (hold: Hold) =>
      !list.some(({ cluster, by }) => cluster === hold.cluster && by === hold.by);
    for (const hold of known.filter(lacking(holds))) {
      const subjects = subjectsOf(state);
      const order = orders?.failbacks?.().find((each) => subjects.includes(each.subject) && isEndedBy(each, hold));
      log.info({ host, cluster: hold.cluster, placedBy: hold.by, by: order && nameOf(order) }, 'hold ended');
    }
    for (const { cluster, by, cause } of holds.filter(lacking(known))) {
      log.info({ host, cluster, placedBy: by, cause }, 'hold placed');
    }
  }

  view.subscribe((event) => {
    if (view.phase !== 'ready') return;
    if (event.type === 'route') logProblems(event.key);
    else if (event.type === 'phase') {
      for (const key of view.routes.keys()) logProblems(key);
      for (const state of view.hosts.values()) logUnrouted(state);
    } else {
      const { host, before, after } = event;
      logUnrouted(after, before?.problems);
      logHolds(after, before?.holds);
      if (!sameJson(before?.decision.answer, after?.decision.answer))
        log.info(fieldsOf(host, before, after), 'answer changed');
      else if (before && after && isDown(before) !== isDown(after))
        log.info(fieldsOf(host, before, after), isDown(after) ? 'host down, answer kept' : 'host up again');
    }
  });
}

function fieldsOf(host: string, before: HostState | undefined, after: HostState | undefined): object {
  const out = after?.clusters
    .filter((cluster) => !isEligible(cluster))
    .map((cluster) => `${cluster.tag}: ${reasonOf(cluster)}`);
  return {
    host,
    answer: after ? describe(after.decision.answer) : 'none',
    reason: after?.decision.reason ?? 'Removed',
    ineligible: out?.join(', ') || undefined,
    was: before && describe(before.decision.answer),
  };
}

function describe(answer: Answer): string {
  if (answer.type === 'alias') return `CNAME ${answer.hostname}`;
  const clusters = clustersOf(answer).map(({ tag, addresses }) => `${tag} (${addresses.join(' ')})`);
  return clusters.join(', ') || addressesOf(answer).join(' ') || answer.type;
}
