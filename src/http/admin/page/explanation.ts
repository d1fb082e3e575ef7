import type { HostChange, HostDetail, HostInCluster, LocalRoute } from '../api.ts';
import { ago, byId, type Child, draw, element } from './dom.ts';
import { button, conditionPill, hostLink, mark, note, problemItem, shareBar, split, standingMark } from './parts.ts';
import { RefusedError } from './requests.ts';
import {
  answerText,
  causesText,
  causeText,
  checksOf,
  heardText,
  holdText,
  moveText,
  orderText,
  outcomeFacts,
  policyFacts,
  ruleText,
} from './words.ts';

export function drawExplanation(host: HostDetail): void {
  const answer = element(
    'div',
    { class: 'row' },
    conditionPill(host.state),
    element('code', {}, answerText(host.answer)),
  );
  const rules = (host.policy.geoMap ?? []).map((rule) => element('li', {}, element('code', {}, ruleText(rule))));
  byId('one-client').hidden = false;
  draw(
    'verdict',
    card('Answer', body(answer, element('p', {}, host.rule))),
    list(
      'Holds',
      (host.holds ?? []).map((hold) =>
        element('li', {}, element('p', {}, holdText(hold)), element('code', {}, hold.command)),
      ),
    ),
    list('Problems', host.problems.map(problemItem)),
    list(host.policy.external ? 'Clusters and externals' : 'Clusters', host.clusters.map(clusterItem)),
    card('If a cluster were lost', whatIf(host)),
  );
  draw(
    'background',
    list(
      'Orders in force',
      (host.orders ?? []).map((order) => element('li', {}, orderText(order))),
    ),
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

function whatIf({ clusters, without }: HostDetail): HTMLElement {
  const toggles = clusters.map(({ tag }) =>
    button('without', tag, { 'aria-pressed': String(without?.lost.includes(tag) ?? false) }, `without ${tag}`),
  );
  return body(
    element('div', { class: 'row' }, ...toggles),
    without && element('p', { id: 'outcome' }, element('code', {}, answerText(without.answer)), note(without.rule)),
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
  return element('li', {}, split(element('strong', {}, moveText(change)), ago(change.at)), note(cause));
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
