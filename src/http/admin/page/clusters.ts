// A card for each cluster and witness, and the line of headlines that leads to the cards.
import type { Cluster, PeerJson } from '../api.ts';
import type { OrderPage } from '../orders-api.ts';
import { stepBlock } from './commands.ts';
import { ago, type Child, draw, element } from './dom.ts';
import { bar, button, mark, note, split, type Tone, textButton } from './parts.ts';
import { counted, transportText } from './words.ts';

const PEER_TONES: Readonly<Record<string, Tone>> = { up: 'good', pending: 'idle', silent: 'warn', expired: 'bad' };

export function drawClusters(viewer: Cluster, peers: readonly PeerJson[]): void {
  const { total } = viewer.hosts;
  const items = viewer.clusters.map(({ tag, eligible, serving, drained, next = [] }) => {
    const peer = peers.find((candidate) => candidate.tag === tag);
    const [tone, text] = contactOf(viewer, peer);
    const trouble = drained !== undefined || (total > 0 && eligible === 0);
    // A drain is offered only beside what it would do.
    const remedies = next.filter(({ command }) => !command.startsWith('gslb-lite drain '));
    const steps = trouble || tone !== 'good' ? remedies.slice(0, 1) : [];
    return element(
      'li',
      {},
      split(element('strong', {}, tag), mark(trouble && tone === 'good' ? 'idle' : tone, text, 'wraps')),
      drained && element('p', {}, mark('warn', `Drained for ${counted(drained.hosts, 'host')}`, 'pill')),
      !drained && trouble && element('p', {}, mark('warn', 'Eligible for no host', 'pill')),
      note(`in the answer for ${serving.toLocaleString('en')} of ${counted(total, 'host')}`),
      bar(total > 0 ? serving / total : 0),
      ...(peer ? peerNotes(peer) : []),
      ...steps.map(stepBlock),
      textButton('suppose', tag, `What if ${tag} is taken out?`),
    );
  });
  draw('clusters', ...items, ...peers.filter(({ witness }) => witness).map((peer) => witnessItem(viewer, peer)));
}

function witnessItem(viewer: Cluster, peer: PeerJson): HTMLElement {
  return element(
    'li',
    {},
    split(element('strong', {}, peer.tag), mark(...contactOf(viewer, peer), 'wraps')),
    note('a witness, which only votes'),
    ...peerNotes(peer),
    textButton('suppose', peer.tag, `What if ${peer.tag} is taken out?`),
  );
}

/** On a phone the cards lie below the hosts. This line says what is amiss in them, and leads there. */
export function drawHeadlines(viewer: Cluster, peers: readonly PeerJson[], { total, holds = [] }: OrderPage): void {
  const unheard = peers.filter(({ state }) => state !== 'up');
  const held = holds.reduce((sum, { count }) => sum + count, 0);
  const { errors, warnings } = viewer.problems;
  const headline = (card: string, calm: Child, tone: Tone, news: readonly (string | false)[]) => {
    const text = news.filter(Boolean).join(', ');
    const label = text ? mark(tone, text, 'wraps') : calm;
    return label && button('jump', `${card}-card`, {}, label);
  };
  draw(
    'headlines',
    headline('clusters', 'Clusters', unheard.some(({ state }) => state === 'expired') ? 'bad' : 'warn', [
      ...unheard.map(({ tag, state }) => `${tag} is ${state === 'pending' ? 'not heard yet' : 'silent'}`),
      ...viewer.clusters.map(
        ({ tag, drained }) => !!drained && `${tag} is drained for ${counted(drained.hosts, 'host')}`,
      ),
    ]),
    headline('orders', false, 'warn', [total > 0 && counted(total, 'order'), held > 0 && counted(held, 'hold')]),
    headline('problems', false, errors > 0 ? 'bad' : 'warn', [
      errors + warnings > 0 && counted(errors + warnings, 'route problem'),
    ]),
    headline('timeline', 'Recent changes', 'idle', []),
  );
}

function contactOf({ ready, stale }: Cluster, peer: PeerJson | undefined): [Tone, string] {
  if (!peer) return [ready && !stale ? 'good' : 'warn', stale ? 'this cluster, stale' : 'this cluster'];
  return [PEER_TONES[peer.state] ?? 'idle', peer.state === 'up' ? `up, by ${transportText(peer)}` : peer.state];
}

function peerNotes({ state, lastHeardAt, error, witness }: PeerJson): Child[] {
  const unheard = state !== 'up' && !lastHeardAt;
  return [
    state !== 'up' && lastHeardAt !== undefined && note('last heard ', ago(lastHeardAt)),
    unheard && note('not heard since this replica started'),
    unheard && !witness && note('Hosts that only it has are missing here, and it may not have all that it marks.'),
    error && element('small', { class: 'warn' }, `${error.reason}: ${error.message}`),
  ];
}
