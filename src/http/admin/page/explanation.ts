import type { HostChange, HostDetail, HostInCluster, LocalRoute } from '../api.ts';
import { answersTable } from './answers.ts';
import { stepBlock } from './commands.ts';
import { ago, byId, type Child, draw, element } from './dom.ts';
import { holdItem, orderItem } from './orders.ts';
import {
  button,
  conditionPill,
  hostLink,
  mark,
  note,
  problemItem,
  row,
  shareBar,
  split,
  standingMark,
} from './parts.ts';
import { RefusedError } from './requests.ts';
import { changeTitle } from './sidebar.ts';
import {
  answerText,
  causesText,
  causeText,
  checksOf,
  heardText,
  outcomeFacts,
  policyFacts,
  ruleText,
} from './words.ts';

export function drawExplanation(host: HostDetail, asked: string): void {
  const answer = row(conditionPill(host.state), element('code', {}, answerText(host.answer)));
  const rules = (host.policy.geoMap ?? []).map((rule) => element('li', {}, element('code', {}, ruleText(rule))));
  const steps = host.next ?? [];
  const holds = (host.holds ?? []).map((hold) =>
    holdItem(hold, !steps.some(({ command }) => command === hold.command)),
  );
  const wildcard =
    host.host.startsWith('*.') && host.host !== asked && note(`The wildcard ${host.host} answers for it.`);
  byId('one-client').hidden = false;
  draw(
    'verdict',
    card('Answer', body(answer, element('p', {}, host.rule), wildcard)),
    list('Orders and holds', [...(host.orders ?? []).map(orderItem), ...holds]),
    steps.length > 0 && card('Next step', body(...steps.map(stepBlock))),
    list('Problems', host.problems.map(problemItem)),
    list(host.policy.external ? 'Clusters and externals' : 'Clusters', host.clusters.map(clusterItem)),
    host.answers && card('Real answers', body(...answersTable(host.clusters, host.answers))),
    card('If a cluster were taken out', whatIf(host)),
  );
  draw(
    'background',
    list('Routes in this cluster', host.local.map(routeItem)),
    list('Last changes', host.changes.map(changeItem)),
    card('Policy', body(factList(policyFacts(host)))),
    list('Rules of the geo-map', rules),
  );
}

export function drawClient(reply: HostDetail | RefusedError | undefined): void {
  if (reply instanceof RefusedError) draw('client-outcome', mark('bad', reply.message));
  else draw('client-outcome', reply?.client && factList(outcomeFacts(reply.client)));
}

export function clearExplanation(): void {
  byId('one-client').hidden = true;
  for (const id of ['verdict', 'client-outcome', 'background']) draw(id);
}

export function drawNotServed({ message, suggestions }: RefusedError): void {
  clearExplanation();
  draw(
    'verdict',
    card('Not served', body(element('p', {}, message))),
    list(
      'Did you mean',
      suggestions.map((host) => element('li', {}, hostLink(host))),
    ),
  );
}

function clusterItem(cluster: HostInCluster): HTMLElement {
  const cause = causeText(cluster);
  return element(
    'li',
    {},
    split(element('strong', {}, cluster.tag), standingMark(cluster)),
    cause !== undefined && element('p', {}, cause),
    note(
      [cluster.addresses.join(', '), heardText(cluster)].filter(Boolean).join(' · '),
      ...(cluster.since ? [' · changed ', ago(cluster.since)] : []),
    ),
    shareBar(cluster),
  );
}

function whatIf({ clusters, without, drained }: HostDetail): HTMLElement {
  const toggles = (action: string, chosen: readonly string[] = []) =>
    clusters
      .filter(({ hasRoute }) => hasRoute !== false)
      .map(({ tag }) => button(action, tag, { 'aria-pressed': String(chosen.includes(tag)) }, `${tag} ${action}`));
  const outcome = drained ?? without;
  return body(
    note('This only supposes. A loss is a failure; a drain is an order.'),
    row(...toggles('lost', without?.lost)),
    row(...toggles('drained', drained?.clusters)),
    outcome && element('p', { id: 'outcome' }, element('code', {}, answerText(outcome.answer)), note(outcome.rule)),
  );
}

function routeItem(route: LocalRoute): HTMLElement {
  const checks = checksOf(route).map(({ subject, passes, result }) =>
    element('p', {}, mark(passes ? 'good' : 'bad', ''), `${subject}: ${result}`),
  );
  return element('li', {}, element('strong', {}, route.route), ...checks);
}

function changeItem(change: HostChange): HTMLElement {
  const cause = [causesText(change), change.detail].filter(Boolean).join(' · ');
  return element('li', {}, split(changeTitle(change), ago(change.at)), note(cause));
}

function factList(facts: readonly (readonly [string, string])[]): HTMLElement {
  return element('dl', {}, ...facts.flatMap(([name, value]) => [element('dt', {}, name), element('dd', {}, value)]));
}

function card(title: string, content: Child): HTMLElement {
  return element('section', { class: 'card' }, element('header', {}, element('h3', {}, title)), content);
}

function body(...children: Child[]): HTMLElement {
  return element('div', { class: 'body' }, ...children);
}

function list(title: string, items: readonly HTMLElement[]): Child {
  return items.length > 0 && card(title, element('ul', { class: 'items' }, ...items));
}
