// "What if we take this cluster out?", for a drain and for a loss. The list of hosts shows the ones behind each count.
import type { Cluster, Effect, Impact, ImpactCounts } from '../api.ts';
import { stepBlock } from './commands.ts';
import { byId, type Child, draw, element } from './dom.ts';
import { button, mark, note, row, type Tone } from './parts.ts';
import type { Choices } from './place.ts';
import { RefusedError } from './requests.ts';
import { counted } from './words.ts';

const CASES = {
  drain: { verb: 'drained', meaning: 'By an order. It is left out of the answers on purpose.' },
  loss: {
    verb: 'lost',
    meaning:
      'By a failure of every check. If it only falls silent, a host left with nothing may keep its last addresses.',
  },
} as const;
type Case = keyof typeof CASES;

export function caseOf(chosen: Choices): Case {
  return chosen.case === 'drain' ? 'drain' : 'loss';
}

/** `if us is drained`. */
export function supposition(chosen: Choices): string {
  return `if ${chosen.cluster} is ${CASES[caseOf(chosen)].verb}`;
}

export function drawImpact(viewer: Cluster, impact: Impact | RefusedError | undefined, chosen: Choices): void {
  byId('impact').hidden = !impact;
  if (!impact) return;
  const title = element('h2', { id: 'impact-title' }, `What if ${chosen.cluster} is taken out?`);
  const header = element('header', {}, title, button('unsuppose', chosen.cluster, {}, 'Close'));
  if (impact instanceof RefusedError) {
    draw('impact', header, element('p', { class: 'body bad' }, impact.message));
    return;
  }
  const steps = viewer.clusters.find(({ tag }) => tag === impact.cluster)?.next ?? [];
  const cases = (['drain', 'loss'] as const).map((name) => caseBlock(name, impact[name], chosen));
  draw(
    'impact',
    header,
    element('div', { class: 'cases' }, ...cases),
    element('div', { class: 'body' }, ...steps.map(stepBlock)),
  );
}

function caseBlock(name: Case, counts: ImpactCounts, chosen: Choices): HTMLElement {
  const choice = (effect: Effect, tone: Tone, text: string) =>
    button(
      'effect',
      `${name} ${effect}`,
      { 'aria-pressed': String(caseOf(chosen) === name && chosen.effect === effect) },
      mark(counts[effect] > 0 ? tone : 'none', `${counts[effect].toLocaleString('en')} ${text}`),
    );
  return element(
    'div',
    { class: 'body', id: `if-${name}` },
    element('div', {}, element('h3', {}, `If ${chosen.cluster} is ${CASES[name].verb}`), note(CASES[name].meaning)),
    row(choice('stranded', 'bad', 'left with nothing'), choice('moved', 'moved', 'moved')),
    element(
      'div',
      {},
      ...strandedLines(counts),
      ...counts.destinations.map(({ to, count }) => element('p', {}, `${counted(count, 'host')} → ${to.join(', ')}`)),
      note(`${counted(counts.unchanged, 'host')} unchanged`),
    ),
  );
}

/** Here a drain and a loss differ: `when-all-down: all` answers with a lost cluster, and never with a drained one. */
function strandedLines({ stranded, unanswered = stranded }: ImpactCounts): Child[] {
  const line = (count: number, fate: string) =>
    count > 0 && element('p', { class: 'bad' }, `${counted(count, 'host')} → ${fate}`);
  return [line(unanswered, 'no answer'), line(stranded - unanswered, 'dead addresses or a fallback')];
}
