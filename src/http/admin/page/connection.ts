// How far what is shown can be believed. The page turns grey whenever it is not known to be current.
import type { Cluster } from '../api.ts';
import { ago, type Child, draw, tick } from './dom.ts';
import { mark, notice } from './parts.ts';
import { RefusedError, StartingError } from './requests.ts';
import { STALE_VIEW } from './words.ts';

/** A controller that hangs, or a phone that slept, gives no error. So age alone must be enough. */
const CURRENT_MS = 5000;

type ConnectionDoubt = { readonly label: string; readonly text: string };

let last: { readonly cluster: Cluster; readonly at: number } | undefined;
let failure: ConnectionDoubt | undefined;

export function noteReply(cluster: Cluster): void {
  last = { cluster, at: Date.now() };
  failure = undefined;
}

export function noteFailure(error: unknown): void {
  if (error instanceof StartingError) {
    const doing = error.message === 'listening' ? 'waiting to hear its peers' : 'reading its cluster';
    failure = { label: 'Starting', text: `This replica is starting, and is still ${doing}.` };
  } else if (error instanceof RefusedError)
    failure = { label: 'Refused', text: `The request was refused: ${error.message}.` };
  else failure = { label: 'Connection lost', text: 'The controller does not answer.' };
}

/** Also moves every age on, by the controller's clock as it was last read. */
export function drawConnection(): void {
  const elapsed = last ? Date.now() - last.at : 0;
  const overdue = elapsed > CURRENT_MS ? { label: 'Waiting', text: 'The controller has not replied yet.' } : undefined;
  const doubt = failure ?? overdue;
  document.body.classList.toggle('lost', doubt !== undefined);
  if (doubt) drawDoubt(doubt);
  else if (last) drawCurrent(last.cluster);
  if (last) tick(new Date(Date.parse(last.cluster.now) + elapsed).toISOString());
}

function drawDoubt({ label, text }: ConnectionDoubt): void {
  const tone = label === 'Starting' || label === 'Waiting' ? 'warn' : 'bad';
  draw('connection', mark(tone, label, 'pill'));
  drawTitle(label.toLowerCase());
  drawNotices(() => {
    if (!last) return notice(tone, `${text} Trying again…`);
    const age = ago(last.cluster.now);
    // An alert would be read out again each second.
    age.setAttribute('aria-live', 'off');
    return notice(tone, `${text} What you see is from `, age, '. Trying again…');
  });
}

function drawCurrent({ stale, ready, hosts }: Cluster): void {
  const unready = ready ? undefined : 'Not ready';
  const caveat = stale ? 'Stale view' : unready;
  draw('connection', caveat ? mark('warn', caveat, 'pill') : mark('good', 'Live', 'pill'));
  const counts = [hosts.Down > 0 && `${hosts.Down} down`, hosts.Pending > 0 && `${hosts.Pending} pending`];
  drawTitle([...counts, caveat?.toLowerCase()].filter(Boolean).join(', '));
  drawNotices(() => stale && notice('warn', STALE_VIEW));
}

function drawTitle(news: string): void {
  document.title = `${news ? `(${news}) ` : ''}${last ? `${last.cluster.tag} · ` : ''}gslb-lite`;
}

/** An open explanation covers the page's own. */
function drawNotices(make: () => Child): void {
  for (const id of ['notices', 'detail-notices']) draw(id, make());
}
