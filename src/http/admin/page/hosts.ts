import type { Cluster, Host, HostCondition, Page } from '../api.ts';
import { draw, element } from './dom.ts';
import {
  button,
  CONDITIONS,
  conditionPill,
  hostLink,
  mark,
  note,
  problemMark,
  shareBar,
  standingMark,
} from './parts.ts';
import { answerText, causeText, counted, externalsOf } from './words.ts';

/** Only one page of hosts is ever fetched or drawn, so the page is as quick at 10,000 hosts as at 100. */
export const PAGE_SIZE = 50;

export function drawTiles({ hosts }: Cluster, chosen: string): void {
  const tile = (value: string, label: Node, count: number) =>
    button(
      'state',
      value,
      { 'aria-pressed': String(value === chosen) },
      label,
      element('strong', {}, count.toLocaleString('en')),
    );
  const conditions = (Object.keys(CONDITIONS) as HostCondition[]).filter(
    (condition) => condition !== 'Pending' || hosts.Pending > 0 || condition === chosen,
  );
  draw(
    'tiles',
    tile('', element('span', { class: 'muted' }, 'All hosts'), hosts.total),
    ...conditions.map((condition) => {
      const label = mark(...CONDITIONS[condition]);
      if (hosts[condition] === 0) label.className = 'mark muted';
      return tile(condition, label, hosts[condition]);
    }),
  );
}

export function drawHosts(cluster: Cluster, page: Page<Host>, pageIndex: number): void {
  const tags = cluster.clusters.map(({ tag }) => tag);
  const external = page.items.some((host) => externalsOf(host).length > 0);
  const titles = [
    'Host',
    'State',
    ...tags.map((tag) => (tag === cluster.tag ? `${tag} (here)` : tag)),
    ...(external ? ['External'] : []),
    'Answer',
  ];
  const head = element('tr', {}, ...titles.map((title) => element('th', { scope: 'col' }, title)));
  const body = element('tbody', {}, ...page.items.map((host) => hostRow(host, tags, external)));
  const nothing =
    cluster.hosts.total > 0 ? 'No host matches.' : 'No hosts yet. Annotate a route with k8gb.io/strategy.';
  const table = element('table', {}, element('thead', {}, head), body);
  draw('table', page.items.length > 0 ? table : element('p', { class: 'empty' }, nothing));

  const paged = pageIndex > 0 || page.continue !== undefined;
  const position = paged
    ? ` · page ${pageIndex + 1} of ${Math.max(pageIndex + 1, Math.ceil(page.total / PAGE_SIZE))}`
    : '';
  draw(
    'pager',
    element('span', { class: 'muted' }, `${counted(page.total, 'host')}, worst first${position}`),
    paged && button('previous', '', { 'aria-disabled': String(pageIndex === 0) }, 'Previous'),
    paged && button('next', '', { 'aria-disabled': String(page.continue === undefined) }, 'Next'),
  );
}

function hostRow(host: Host, tags: readonly string[], external: boolean): HTMLElement {
  const [problem] = host.problems;
  const about = note(`${host.strategy} · ${host.routes[0] ?? 'only in other clusters'}`);
  const cells = tags.map((tag) => {
    const cluster = host.clusters.find((candidate) => candidate.tag === tag);
    const title = (cluster && causeText(cluster)) ?? '';
    return element('td', { class: 'standing', title }, standingMark(cluster), shareBar(cluster));
  });
  const externals = externalsOf(host).map((member) =>
    element('div', { title: causeText(member) ?? '' }, note(member.tag), standingMark(member), shareBar(member)),
  );
  return element(
    'tr',
    {},
    element('th', { scope: 'row' }, hostLink(host.host), about, problem && element('small', {}, problemMark(problem))),
    element('td', {}, conditionPill(host.state)),
    ...cells,
    external && element('td', { class: 'standing' }, ...externals),
    element('td', {}, element('code', { class: 'answer' }, answerText(host.answer, 1))),
  );
}
