// The commands that an operator is likeliest to want, most pressing first: find the fault, undo, take out.
import { conditionOf, hasRoute, reasonOf, servingTags } from '../../core/health/condition.ts';
import { orderCommand, shellCommand } from '../../core/orders/commands.ts';
import { failbackCommand, failbackSubject } from '../../core/orders/failback-preview.ts';
import { ANNOTATION_KEYS } from '../../model/annotations.ts';
import { EVERYTHING, type Order } from '../../model/order.ts';
import type { StandingReason } from '../../model/standing.ts';
import type { HostState, RouteState } from '../../model/state.ts';
import { isEligible } from '../../strategies/decide.ts';
import type { NextStep } from './api.ts';
import { failbackLabel } from './page/words.ts';
import type { Sources } from './sources.ts';

const MAX_STEPS = 10;
const DOCTOR: NextStep = { label: 'Look for the fault', command: 'gslb-lite doctor' };
/** Out by someone's choice, or by another host's fault. */
const NO_FAULT: readonly StandingReason[] = ['Drained', 'Held', 'FailbackDelay', 'GroupMemberDown'];

/** `troubled`: it has an error that its members' Standings do not show. */
export function hostSteps({ settings, view, client }: Sources, state: HostState, troubled: boolean): NextStep[] {
  const subject = failbackSubject(state);
  const failed = state.clusters.some(
    (member) => !isEligible(member) && hasRoute(member) !== false && !NO_FAULT.includes(reasonOf(member)),
  );
  const held = [...(state.holds ?? []).map(({ cluster }) => cluster), ...(state.awaitsHolds ? [settings.tag] : [])];
  const annotated = client ? state.routes.flatMap((key) => view.routes.get(key) ?? []) : [];
  const eligible = state.clusters.filter(isEligible).map(({ tag }) => tag);
  const canSpare = eligible.length > 1 || state.clusters.some((member) => reasonOf(member) === 'FailbackDelay');
  const drainable = canSpare ? servingTags(state.decision.answer).filter((tag) => eligible.includes(tag)) : [];
  return [
    ...(failed || troubled || conditionOf(state) === 'Pending' ? [DOCTOR] : []),
    ...(state.orders ?? []).flatMap(undoing),
    ...annotated.filter(({ config }) => config?.drain).map(unannotating),
    ...[...new Set(held)].map((tag) => failingBack(subject, tag)),
    ...drainable.map((tag) => ({ label: `Drain ${tag}`, command: orderCommand('drain', subject, '--cluster', tag) })),
  ].slice(0, MAX_STEPS);
}

type ClusterCase = { readonly orders: readonly Order[]; readonly troubled: boolean; readonly held: boolean };

/** `orders` are those in force that name the cluster. */
export function clusterSteps(tag: string, { orders, troubled, held }: ClusterCase): NextStep[] {
  const isDrained = orders.some(({ kind, subject }) => kind === 'drain' && subject === EVERYTHING);
  const drain = { label: `Drain ${tag} for all hosts`, command: orderCommand('drain', EVERYTHING, '--cluster', tag) };
  return [
    ...(troubled ? [DOCTOR] : []),
    ...orders.slice(0, MAX_STEPS - 3).flatMap(undoing),
    ...(held ? [failingBack(EVERYTHING, tag)] : []),
    ...(isDrained ? [] : [drain]),
  ];
}

function failingBack(subject: string, tag: string): NextStep {
  return { label: failbackLabel(tag, subject === EVERYTHING), command: failbackCommand(subject, tag) };
}

function undoing(order: Order): NextStep[] {
  const { subject } = order;
  const scope = subject === EVERYTHING ? 'all hosts' : subject;
  if (order.kind === 'failback') return [];
  if (order.kind === 'shift')
    return [{ label: `Cancel the shift of ${scope}`, command: orderCommand('shift', subject, '--cancel') }];
  const where = order.local ? ` (run it with the context of ${order.cluster})` : '';
  const command = orderCommand('undrain', subject, '--cluster', order.cluster);
  return [{ label: `Undrain ${order.cluster} for ${scope}${where}`, command }];
}

function unannotating({ key, kind, object: { metadata } }: RouteState): NextStep {
  const resource = kind.group ? `${kind.plural}.${kind.group}` : kind.plural;
  const words = ['annotate', resource, metadata.name, '-n', metadata.namespace, `${ANNOTATION_KEYS.drain}-`];
  return { label: `Undrain ${key}`, command: shellCommand('kubectl', ...words) };
}
