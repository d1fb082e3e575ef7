// Holds what the reader has chosen, asks the controller, and has each region drawn.
import type { Change, Cluster, Host, HostDetail, Page, PeerJson, RouteProblem } from '../api.ts';
import { byId, draw, element, focus, tick } from './dom.ts';
import { clearExplanation, drawClient, drawExplanation, drawNotServed } from './explanation.ts';
import { drawHosts, drawTiles, PAGE_SIZE } from './hosts.ts';
import { mark } from './parts.ts';
import { get, orRefusal, RefusedError } from './requests.ts';
import { drawClusters, drawProblems, drawTimeline } from './sidebar.ts';
import { STALE_VIEW } from './words.ts';

const REFRESH_MS = 2000;
const TYPING_MS = 120;

const search = byId<HTMLInputElement>('search');
const client = byId<HTMLInputElement>('client');
const dialog = byId<HTMLDialogElement>('detail');

let state = '';
/** The `continue` token of each page after the first, up to the one shown. */
let tokens: string[] = [];
let nextToken: string | undefined;
let lost = new Set<string>();
let clientAddress = '';
let updatedAt: Date | undefined;
let timer = 0;
let round = 0;

function chosenHost(): string {
  try {
    return decodeURIComponent(location.hash.slice(1));
  } catch {
    return '';
  }
}

/** A reply that a newer request has overtaken is dropped. */
async function refresh(): Promise<void> {
  clearTimeout(timer);
  const mine = ++round;
  const replies = await orRefusal(load()).catch(() => undefined);
  if (mine !== round) return;
  if (!document.hidden) timer = setTimeout(refresh, REFRESH_MS);
  document.body.classList.toggle('lost', !Array.isArray(replies));
  if (Array.isArray(replies)) show(replies);
  else showLost(replies);
}

function load() {
  const host = chosenHost();
  const filters = { search: search.value, state, continue: tokens.at(-1) ?? '' };
  const explained = (query = {}) =>
    orRefusal(get<HostDetail>(`hosts/${encodeURIComponent(host)}`, { without: [...lost].join(), ...query }));
  return Promise.all([
    get<Cluster>('cluster'),
    orRefusal(get<Page<Host>>('hosts', { ...filters, sort: 'severity', limit: String(PAGE_SIZE) })),
    get<{ items: PeerJson[] }>('peers'),
    get<{ items: Change[] }>('changes'),
    get<Page<RouteProblem>>('problems', { limit: '20' }),
    host ? explained() : undefined,
    // Apart, so that a mistyped address does not take the explanation away.
    host && clientAddress ? explained({ client: clientAddress }) : undefined,
  ]);
}

function show([cluster, hosts, peers, changes, problems, detail, located]: Awaited<ReturnType<typeof load>>): void {
  updatedAt = new Date();
  const zones = cluster.zones.map(({ name }) => name).join(', ');
  document.title = `${cluster.hosts.Down > 0 ? `(${cluster.hosts.Down} down) ` : ''}${cluster.tag} · gslb-lite`;
  draw('identity', `${zones}, as seen from `, element('strong', {}, cluster.tag));
  draw('connection', mark('good', 'Live', 'pill'));
  draw(
    'notices',
    cluster.stale && notice('warn', STALE_VIEW),
    hosts instanceof RefusedError && notice('warn', hosts.message),
  );
  drawTiles(cluster, state);
  if (!(hosts instanceof RefusedError)) {
    nextToken = hosts.continue;
    drawHosts(cluster, hosts, tokens.length);
  }
  drawClusters(cluster, peers.items);
  drawTimeline(changes.items);
  drawProblems(problems);
  if (detail instanceof RefusedError) drawNotServed(detail);
  else if (detail) drawExplanation(detail);
  drawClient(located);
  draw('detail-notices');
  tick(cluster.now);
}

function showLost(refusal: RefusedError | undefined): void {
  const shown = updatedAt ? ` What you see is from ${updatedAt.toLocaleTimeString()}.` : '';
  draw('connection', mark('bad', refusal ? 'Not ready' : 'Connection lost', 'pill'));
  for (const id of ['notices', 'detail-notices']) {
    draw(
      id,
      notice('bad', `The controller does not answer${refusal ? `: ${refusal.message}` : ''}.${shown} Trying again…`),
    );
  }
}

function notice(colour: string, text: string): HTMLElement {
  return element('p', { class: `notice ${colour}` }, text);
}

function showFirstPage(): void {
  tokens = [];
  nextToken = undefined;
}

const ACTIONS: Readonly<Record<string, (value: string) => void>> = {
  state(value) {
    state = value === state ? '' : value;
    showFirstPage();
  },
  next() {
    if (nextToken) tokens.push(nextToken);
    nextToken = undefined;
  },
  previous: () => tokens.pop(),
  without: (tag) => lost.delete(tag) || lost.add(tag),
};

function followLocation(): void {
  const host = chosenHost();
  lost = new Set();
  clearExplanation();
  if (host) draw('detail-title', host);
  if (!host) dialog.close();
  else if (!dialog.open) dialog.showModal();
  refresh();
}

document.addEventListener('click', ({ target }) => {
  const { action = '', value = '' } = (target as Element).closest<HTMLElement>('[data-action]')?.dataset ?? {};
  ACTIONS[action]?.(value);
  if (action) refresh();
});
search.addEventListener('input', () => {
  showFirstPage();
  round++;
  clearTimeout(timer);
  timer = setTimeout(refresh, TYPING_MS);
});
client.addEventListener('change', () => {
  clientAddress = client.value.trim();
  refresh();
});
document.addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.target === search || dialog.open) return;
  event.preventDefault();
  search.focus();
});
byId('close').addEventListener('click', () => dialog.close());
dialog.addEventListener('close', () => {
  const host = chosenHost();
  if (!host || dialog.open) return;
  history.replaceState(null, '', location.pathname);
  // The link that opened the dialog may have been redrawn meanwhile.
  if (!document.querySelector('main :focus')) focus(byId('table'), host);
});
addEventListener('hashchange', followLocation);
document.addEventListener('visibilitychange', () => document.hidden || refresh());
followLocation();
