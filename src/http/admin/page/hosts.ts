// One page of hosts, what narrows the list, and the pager.
import type { Cluster, Host, HostPage } from '../api.ts';
import { byId, type Child, draw, element } from './dom.ts';
import { supposition } from './impact.ts';
import {
  button,
  conditionPill,
  hostLink,
  mark,
  note,
  problemMark,
  shareBar,
  standingMark,
  textButton,
} from './parts.ts';
import { type Choices, chosenPage } from './place.ts';
import { RefusedError } from './requests.ts';
import { answerText, causeText, counted, externalsOf } from './words.ts';

/** Only one page of hosts is ever fetched or drawn, so the page is as quick at 10,000 hosts as at 100. */
export const PAGE_SIZE = 50;

export function lastPage({ total }: HostPage): number {
  return Math.max(1, Math.ceil(total / PAGE_SIZE));
}

export function drawHosts(cluster: Cluster, page: HostPage | RefusedError, chosen: Choices): void {
  if (page instanceof RefusedError) {
    draw('scope', element('p', {}, mark('warn', page.message, 'wraps'), ' ', showAll()));
    draw('table');
    draw('pager');
    return;
  }
  const refused = (page.notServed ?? []).map(({ host, reason, message }) => {
    // A peer may serve a host whose route is refused here.
    const verdict = reason === 'RouteRefused' ? 'Refused here' : 'Not served';
    return element('div', {}, mark('bad', verdict), ' ', hostLink(host), note(message));
  });
  draw('scope', scopeLine(chosen), worseBefore(cluster, chosen), ...refused);
  const nothing = () => element('p', { class: 'empty' }, ...whyEmpty(cluster, chosen));
  draw('table', page.items.length > 0 ? table(cluster, page.items, chosen) : nothing());
  fitTable();
  drawPager(page);
}

/** Stacks each host's cells when the columns would not fit, as on a phone or with many clusters. */
export function fitTable(): void {
  const region = byId('table');
  const { scrollX, scrollY } = window;
  region.classList.remove('stacked');
  region.classList.toggle('stacked', region.scrollWidth > region.clientWidth);
  // The page is shorter while it is measured, which can move it.
  if (window.scrollY !== scrollY) scrollTo(scrollX, scrollY);
}

function showAll(): HTMLElement {
  return textButton('all', '', 'Show all hosts');
}

/** A filter that hides the host searched for must not read as if it were not served. */
function whyEmpty({ hosts }: Cluster, { search, state, change, held, effect }: Choices): Child[] {
  if (hosts.total === 0) return ['No hosts yet. Annotate a route with k8gb.io/strategy.'];
  if (!(state || change || held || effect)) return ['No served host matches.'];
  return ['No host passes the filter. ', search !== '' && textButton('widen', '', 'Search all hosts')];
}

function scopeLine(chosen: Choices): Child {
  const effect = chosen.effect === 'stranded' ? 'left with nothing' : chosen.effect;
  if (chosen.cluster && effect) return element('p', {}, `Only the hosts ${effect} ${supposition(chosen)}. `, showAll());
  if (chosen.held) return element('p', {}, `Only the hosts for which ${chosen.held} is held. `, showAll());
  return chosen.change !== '' && element('p', {}, 'Only the hosts of one change, as they are now. ', showAll());
}

/** The worst come first, so an outage would otherwise pass a reader of a later page by. */
function worseBefore({ hosts: { Down, Pending, FailedOver } }: Cluster, { state }: Choices): Child {
  if (chosenPage() === 1 || state || Down + Pending + FailedOver === 0) return false;
  const news = [
    Down > 0 && `${counted(Down, 'host')} down`,
    Pending > 0 && `${counted(Pending, 'host')} pending`,
    FailedOver > 0 && `${counted(FailedOver, 'host')} failed over`,
  ];
  const warning = mark(Down > 0 ? 'bad' : 'moved', `${news.filter(Boolean).join(', ')}.`, 'wraps');
  return element('p', {}, warning, ' ', textButton('all', '', 'Show the worst'));
}

function drawPager(page: HostPage): void {
  const [at, last] = [chosenPage(), lastPage(page)];
  const position = last > 1 ? ` · page ${at} of ${last}` : '';
  draw(
    'pager',
    element('span', { class: 'muted' }, `${counted(page.total, 'host')}, worst first${position}`),
    last > 1 && button('turn', '-1', { 'aria-disabled': String(at === 1) }, 'Previous'),
    last > 1 && button('turn', '1', { 'aria-disabled': String(at >= last) }, 'Next'),
  );
}

function table(cluster: Cluster, hosts: readonly Host[], chosen: Choices): HTMLElement {
  const tags = cluster.clusters.map(({ tag }) => tag);
  const external = hosts.some((host) => externalsOf(host).length > 0);
  const answerTitle = hosts.some((host) => host.supposed) ? `Answer ${supposition(chosen)}` : 'Answer';
  const titles = [
    'Host',
    'State',
    ...tags.map((tag) => (tag === cluster.tag ? `${tag} (here)` : tag)),
    ...(external ? ['External'] : []),
    answerTitle,
  ];
  const head = element('tr', {}, ...titles.map((title) => element('th', { scope: 'col' }, title)));
  const rows = hosts.map((host) =>
    element(
      'tr',
      {},
      nameCell(host),
      element('td', { class: 'state' }, conditionPill(host.state)),
      ...tags.map((tag) => clusterCell(host, tag)),
      external && externalsCell(host),
      element('td', { class: 'answer', 'data-label': answerTitle }, ...answerOf(host)),
    ),
  );
  return element('table', {}, element('thead', {}, head), element('tbody', {}, ...rows));
}

function nameCell({ host, strategy, routes, problems: [problem] }: Host): HTMLElement {
  return element(
    'th',
    { scope: 'row' },
    hostLink(host),
    note(`${strategy} · ${routes[0] ?? 'only in other clusters'}`),
    problem && element('small', {}, problemMark(problem)),
  );
}

function clusterCell({ clusters }: Host, tag: string): HTMLElement {
  const cluster = clusters.find((candidate) => candidate.tag === tag);
  const title = (cluster && causeText(cluster)) ?? '';
  return element('td', { class: 'standing', 'data-label': tag, title }, standingMark(cluster), shareBar(cluster));
}

function externalsCell(host: Host): HTMLElement {
  const externals = externalsOf(host).map((member) =>
    element('div', { title: causeText(member) ?? '' }, note(member.tag), standingMark(member), shareBar(member)),
  );
  return element('td', { class: 'standing' }, ...externals);
}

function answerOf({ answer, supposed }: Host): Child[] {
  if (!supposed) return [element('code', {}, answerText(answer, 1))];
  const to = supposed.answer.clusters.join(', ');
  const fate = supposed.effect === 'stranded' ? mark('bad', 'no member left') : mark('moved', to, 'wraps');
  return [element('div', {}, fate), element('code', {}, answerText(supposed.answer, 1))];
}
