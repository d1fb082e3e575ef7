import { asServed } from '../../core/health/condition.ts';
import { failbackCommand, failbackSubject } from '../../core/orders/failback-preview.ts';
import { ruleWithOrders } from '../../core/orders/words.ts';
import { canonicalIp } from '../../model/addresses.ts';
import type { HostState, RouteState } from '../../model/state.ts';
import { type HostDetail, type LocalRoute, timestamp } from './api.ts';
import { clientLocator } from './client-location.ts';
import { findHost } from './find-host.ts';
import type { History } from './history.ts';
import { hostJson, lacksLease } from './host-json.ts';
import { servedSupposer, supposedJson } from './impact.ts';
import { hostSteps } from './next-steps.ts';
import { policyJson } from './policy-json.ts';
import { badParameter, Parameters } from './request.ts';
import type { Sources } from './sources.ts';
import { memberTags, routeProblems } from './survey.ts';

const NO_MAJORITY = ' But no majority of the fleet would be in reach, so queries would get SERVFAIL.';

export function hostExplainer(sources: Sources, history: History) {
  const locate = clientLocator(sources);
  return async (name: string, query: URLSearchParams): Promise<HostDetail> => {
    const parameters = new Parameters(query, ['client', 'without', 'drained']);
    const address = readClient(parameters.text('client'));
    const found = await findHost(sources, name);
    const members = memberTags(sources, found.policy.externals?.map(({ tag }) => tag) ?? []);
    const [lost, drained] = [parameters.tags('without', members), parameters.tags('drained', members)];
    const state = { ...found, decision: asServed(found.decision, sources.settings.dns) };
    const outcome =
      lost.length + drained.length > 0 ? servedSupposer(sources, { without: lost, drained })(found) : undefined;
    const supposed = outcome && {
      ...supposedJson(outcome),
      rule: ruleWithOrders(state, outcome.decision) + (outcome.noQuorum ? NO_MAJORITY : ''),
    };
    const client = address === undefined ? undefined : await locate(state, (outcome ?? state).decision, address);
    return {
      ...detailOf(sources, state, history),
      without: supposed && lost.length > 0 ? { lost, ...supposed } : undefined,
      drained: supposed && drained.length > 0 ? { clusters: drained, ...supposed } : undefined,
      client,
      answers: await answersJson(sources, state),
    };
  };
}

/** Every member is there, and so is one that has been answered and has since left. */
async function answersJson({ answersOf }: Sources, { host, clusters }: HostState): Promise<HostDetail['answers']> {
  if (!answersOf) return undefined;
  const counted = await answersOf([host]);
  return Object.fromEntries([
    ...clusters.map(({ tag }) => [tag, { total: 0, lastMinute: 0 }]),
    ...counted.map(({ member, total, lastMinute }) => [member, { total, lastMinute }]),
  ]);
}

function readClient(text: string | undefined): string | undefined {
  const address = text && canonicalIp(text.replace(/^\[(.*)\]$/, '$1'));
  if (text && !address) throw badParameter(`client is "${text}"; it takes an IPv4 or IPv6 address`);
  return address;
}

function detailOf(sources: Sources, state: HostState, history: History): HostDetail {
  const routes = state.routes.flatMap((key) => sources.view.routes.get(key) ?? []);
  const problems = routes.flatMap((route) => routeProblems(sources, route, state.host));
  return {
    ...hostJson(state, problems, history, sources.quorum),
    rule: ruleFor(sources, state),
    policy: { from: state.policyFrom, ...policyJson(state.policy) },
    local: routes.flatMap((route) => localRoute(route, state.host)),
    failbackAt: typeof state.failback === 'number' ? timestamp(state.failback) : undefined,
    withheld: state.withheld,
    changes: history.changesOf(state.host),
    next: hostSteps(
      sources,
      state,
      problems.some(({ severity }) => severity === 'error') || lacksLease(state, sources.quorum),
    ),
  };
}

function ruleFor({ quorum, settings: { tag } }: Sources, state: HostState): string {
  if (state.awaitsHolds) {
    return (
      `${tag} has started, and gives SERVFAIL until it hears from ${state.awaitsHolds.join(', ')} whether it is held. ` +
      `If its data is current, run: ${failbackCommand(failbackSubject(state), tag)}`
    );
  }
  const rule = ruleWithOrders(state);
  if (!lacksLease(state, quorum)) return rule;
  const why = quorum?.possible
    ? 'no majority of the fleet is in reach and agrees on the answer'
    : 'a quorum needs the peer link and three members';
  return `${rule} But this replica has no lease for that, and gives SERVFAIL: ${why}.`;
}

function localRoute(route: RouteState, host: string): LocalRoute[] {
  const own = route.hosts.filter((candidate) => candidate.host === host);
  return own.map(({ standing, addresses, backends, probes }) => ({
    route: route.key,
    eligible: standing.eligible,
    reason: standing.reason,
    addresses,
    backends: backends.map(({ name, health, ready }) => ({ name, health, ready })),
    probes: probes.map(({ address, result }) => ({ address, ...result })),
  }));
}
