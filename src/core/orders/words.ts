// How an order reads in a Standing and in the rule behind an answer.
import type { Decision } from '../../model/decision.ts';
import { EVERYTHING, type Order } from '../../model/order.ts';
import type { HostState } from '../../model/state.ts';
import { ruleOf } from '../../strategies/decide.ts';

/** `an order from AUTHOR in us for all: kernel upgrade`. The reason is last, since a Standing's detail may be cut. */
export function nameOf({ author, origin, subject, reason }: Order): string {
  const scope = subject === EVERYTHING ? 'all hosts' : subject;
  return `an order ${author ? `from ${author}` : 'given'} in ${origin} for ${scope}${reason ? `: ${reason}` : ''}`;
}

/** As `ruleOf`, with a sentence for each order that bears on the host. */
export function ruleWithOrders(state: HostState, decision: Decision = state.decision): string {
  const sentences = (state.orders ?? []).flatMap((order) => {
    if (order.kind === 'drain') return `${order.cluster} is drained by ${nameOf(order)}.`;
    if (order.kind === 'failback') return [];
    const shares = order.shares.map(({ tag, weight }) => `${tag}:${weight}`).join(',');
    if (decision.reason !== 'Shifted') return `No member is eligible for the shift to ${shares}, by ${nameOf(order)}.`;
    const way = state.rampDone === undefined ? '' : `${Math.round(state.rampDone * 100)}% of the way `;
    return `It is shifted ${way}to ${shares} by ${nameOf(order)}.`;
  });
  return [ruleOf(state.policy, state.clusters, decision), ...sentences].join(' ');
}
