// Follows what the reader does, asks the controller, and has each region drawn.
import { drawClusters, drawHeadlines } from './clusters.ts';
import { copy } from './commands.ts';
import { drawConnection, noteFailure, noteReply } from './connection.ts';
import { byId, draw, element, focus, goTo } from './dom.ts';
import { clearExplanation, drawClient, drawExplanation, drawNotServed } from './explanation.ts';
import { drawHosts, fitTable, lastPage } from './hosts.ts';
import { drawImpact } from './impact.ts';
import { type Asked, load, type Replies } from './load.ts';
import { drawOrders } from './orders.ts';
import { MOST_LISTED } from './parts.ts';
import { choices, choose, chosenHost, chosenPage, leaveHost, NO_CHOICES, watchPlace } from './place.ts';
import { followedReplica } from './replica.ts';
import { RefusedError } from './requests.ts';
import { drawProblems, drawTimeline } from './sidebar.ts';
import { drawTiles } from './tiles.ts';

const REFRESH_MS = 2000;
const TICK_MS = 1000;
const TYPING_MS = 120;

const search = byId<HTMLInputElement>('search');
const client = byId<HTMLInputElement>('client');
const dialog = byId<HTMLDialogElement>('detail');

const asked: Asked = {
  lost: new Set(),
  drained: new Set(),
  client: '',
  limits: { problems: 20, orders: 20, timeline: 30 },
};
let explained = '';
/** Where the reader's last action leads, once its outcome is drawn. */
let arrive: (() => void) | undefined;
let timer = 0;
let round = 0;

/** A reply that a newer request has overtaken is dropped. */
async function refresh(): Promise<void> {
  clearTimeout(timer);
  const mine = ++round;
  const outcome = await load(asked).then(
    (replies) => () => show(replies),
    (error) => () => noteFailure(error),
  );
  if (mine !== round) return;
  // A hidden tab goes on too, as slowly as the browser likes, since its title is still in sight.
  timer = setTimeout(refresh, REFRESH_MS);
  outcome();
  drawConnection();
}

function show({ cluster, hosts, peers, changes, problems, orders, impact, detail, located }: Replies): void {
  if (!(hosts instanceof RefusedError) && chosenPage() > lastPage(hosts)) {
    choose({ page: String(lastPage(hosts)) }, 'replaceState');
    refresh();
    return;
  }
  const chosen = choices();
  const zones = cluster.zones.map(({ name }) => name).join(', ');
  const replica = followedReplica();
  noteReply(cluster);
  draw('identity', `${zones}, as seen from `, element('strong', {}, cluster.tag), replica && `, replica ${replica}`);
  drawTiles(cluster, chosen.state);
  drawHeadlines(cluster, peers, orders);
  drawImpact(cluster, impact, chosen);
  drawHosts(cluster, hosts, chosen);
  drawClusters(cluster, peers);
  drawOrders(orders);
  drawTimeline(changes, asked.limits.timeline);
  drawProblems(problems);
  if (detail instanceof RefusedError) drawNotServed(detail);
  else if (detail) drawExplanation(detail, explained);
  drawClient(located);
  arrive?.();
  arrive = undefined;
}

/** Shows a list that the other choices would only hide. */
function showOnly(chosen: Parameters<typeof choose>[0], region: string): void {
  choose({ ...NO_CHOICES, ...chosen });
  search.value = '';
  arrive = () => goTo(region);
}

function toggle(set: Set<string>, tag: string): void {
  if (!set.delete(tag)) set.add(tag);
}

const ACTIONS: Readonly<Record<string, (value: string, pressed: HTMLElement) => void>> = {
  state: (state) => choose({ ...NO_CHOICES, search: search.value, state: state === choices().state ? '' : state }),
  turn(by) {
    choose({ page: String(Math.max(1, chosenPage() + Number(by))) });
    // The focus stays on the pager, which is always in sight.
    arrive = () => byId('hosts').scrollIntoView();
  },
  all: () => showOnly({}, 'hosts'),
  change: (change) => showOnly({ change }, 'hosts'),
  held: (held) => showOnly({ held }, 'hosts'),
  widen() {
    choose({ ...NO_CHOICES, search: choices().search });
    arrive = () => goTo('hosts');
  },
  suppose: (cluster) => showOnly({ cluster }, 'impact'),
  effect(value) {
    const [name, effect] = value.split(' ');
    showOnly({ cluster: choices().cluster, case: name, effect }, 'hosts');
  },
  unsuppose(tag) {
    choose({ cluster: '', case: '', effect: '' });
    arrive = () => focus(byId('clusters'), `suppose ${tag}`);
  },
  more(list) {
    asked.limits[list] = MOST_LISTED;
    arrive = () => goTo(`${list}-card`);
  },
  lost: (tag) => toggle(asked.lost, tag),
  drained: (tag) => toggle(asked.drained, tag),
  jump: goTo,
  copy,
};

function followPlace(): void {
  const host = chosenHost();
  search.value = choices().search;
  asked.lost.clear();
  asked.drained.clear();
  clearExplanation();
  if (host) draw('detail-title', host);
  if (!host) dialog.close();
  else if (!dialog.open) dialog.showModal();
  // The link that opened the dialog may have been redrawn meanwhile.
  if (!host && explained && !document.querySelector('main :focus')) focus(byId('table'), explained);
  explained = host;
  refresh();
}

document.addEventListener('click', ({ target }) => {
  const pressed = (target as Element).closest<HTMLElement>('[data-action]:not([aria-disabled="true"])');
  if (!pressed) return;
  const { action = '', value = '' } = pressed.dataset;
  ACTIONS[action]?.(value, pressed);
  refresh();
});
search.addEventListener('input', () => {
  // One search is one step for Back, however many keys it took.
  choose({ search: search.value }, search.value && choices().search ? 'replaceState' : 'pushState');
  round++;
  clearTimeout(timer);
  timer = setTimeout(refresh, TYPING_MS);
});
client.addEventListener('change', () => {
  asked.client = client.value.trim();
  refresh();
});
document.addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.target === search || dialog.open) return;
  event.preventDefault();
  search.focus();
});
byId('close').addEventListener('click', () => dialog.close());
dialog.addEventListener('close', () => {
  if (chosenHost() && !dialog.open) leaveHost();
});
document.addEventListener('visibilitychange', () => {
  drawConnection();
  if (!document.hidden) refresh();
});
addEventListener('resize', fitTable);
setInterval(drawConnection, TICK_MS);
watchPlace(followPlace);
