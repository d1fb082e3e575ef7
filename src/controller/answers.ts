import { choiceOf } from '../core/reconciler/quorum.ts';
import type { Responder, ServedAnswer } from '../dns/server/responder.ts';
import { sameAnswer } from '../dns/server/zone/records.ts';
import { localTargetsName } from '../model/names.ts';
import type { QuorumFeed } from '../model/ports.ts';
import type { HostState, ReconcilerView } from '../model/state.ts';

/** Keeps the responder's names equal to the Decisions, with a `localtargets-` name beside each host eligible here. */
export function serveAnswers(
  view: ReconcilerView,
  responder: Pick<Responder, 'set' | 'setLease' | 'inForce'>,
  quorum?: QuorumFeed,
): void {
  // The states that were chosen from. The view may be ahead of them.
  const fenced = new Map<string, HostState>();
  const serveFenced = (host: string): void => {
    const state = fenced.get(host);
    if (!state) return;
    const { ttl, answer } = state.decision;
    const lease = quorum?.leaseOf(host);
    responder.set(host, lease === undefined ? { ttl, answer: { type: 'unknown' } } : { ttl, answer, lease });
  };
  quorum?.serve({ changed: serveFenced, setLease: responder.setLease, inForce: responder.inForce });

  view.subscribe((event) => {
    if (event.type !== 'host') return;
    const { host, before, after } = event;
    quorum?.choose(host, choiceOf(after));
    if (after?.policy.quorum) {
      fenced.set(host, after);
      serveFenced(host);
    } else if (fenced.delete(host) || differ(before?.decision, after?.decision)) responder.set(host, decided(after));
    const held = after?.local ? after : before?.local ? before : undefined;
    const targets = localTargets(after);
    if (held && differ(localTargets(before), targets)) responder.set(localTargetsName(host, held.zone), targets);
  });
}

function differ(a: ServedAnswer | undefined, b: ServedAnswer | undefined): boolean {
  return a?.ttl !== b?.ttl || !sameAnswer(a?.answer, b?.answer);
}

function decided(state: HostState | undefined): ServedAnswer | undefined {
  return state && { ttl: state.decision.ttl, answer: state.decision.answer };
}

function localTargets(state: HostState | undefined): ServedAnswer | undefined {
  if (!state?.local) return undefined;
  const { ttl } = state.policy;
  if (state.withheld) return { ttl, answer: { type: 'unknown' } };
  return state.local.eligible ? { ttl, answer: { type: 'addresses', addresses: state.local.addresses } } : undefined;
}
