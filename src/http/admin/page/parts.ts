import type { HostCondition, HostInCluster, RouteProblem } from '../api.ts';
import type { SomeHosts } from '../orders-api.ts';
import { type Child, element } from './dom.ts';
import { counted, standingLook } from './words.ts';

const SHAPES = { good: '●', idle: '○', warn: '▲', moved: '➜', bad: '✕', none: '–' } as const;
const COLOURS = { good: 'good', idle: 'muted', warn: 'warn', moved: 'warn', bad: 'bad', none: 'muted' } as const;
export type Tone = keyof typeof SHAPES;

const TONES = {
  absent: 'none',
  resting: 'idle',
  out: 'bad',
  assumed: 'warn',
  standby: 'idle',
  serving: 'good',
} as const;

export const CONDITIONS: Readonly<Record<HostCondition, readonly [Tone, string]>> = {
  Down: ['bad', 'Down'],
  FailedOver: ['moved', 'Failed over'],
  Degraded: ['warn', 'Degraded'],
  Pending: ['idle', 'Pending'],
  Healthy: ['good', 'Healthy'],
};

/** A shape and a word, in a colour that only repeats them. */
export function mark(tone: Tone, text: string, style = ''): HTMLElement {
  const shape = element('span', { 'aria-hidden': 'true' }, SHAPES[tone]);
  return element('span', { class: `mark ${COLOURS[tone]} ${style}` }, shape, text);
}

export function conditionPill(condition: HostCondition): HTMLElement {
  return mark(...CONDITIONS[condition], 'pill');
}

/** Stands beside the figure that it shows, so screen readers skip it. */
export function bar(share: number): HTMLElement {
  const filled = element('span', {});
  filled.style.width = `${Math.round(share * 100)}%`;
  return element('span', { class: 'bar', 'aria-hidden': 'true' }, filled);
}

export function note(...children: Child[]): HTMLElement {
  return element('small', { class: 'muted' }, ...children);
}

export function split(...children: Child[]): HTMLElement {
  return element('div', { class: 'split' }, ...children);
}

export function row(...children: Child[]): HTMLElement {
  return element('div', { class: 'row' }, ...children);
}

export function notice(colour: 'warn' | 'bad', ...children: Child[]): HTMLElement {
  return element('p', { class: `notice ${colour}` }, ...children);
}

/** The first label, which tells hosts apart, stands out. A long name breaks between labels. */
export function hostLink(host: string): HTMLElement {
  const [first, ...rest] = host.split('.');
  const domain = element('span', { class: 'domain' }, ...rest.flatMap((label) => [element('wbr', {}), `.${label}`]));
  return element('a', { href: `#${encodeURIComponent(host)}`, 'data-key': host }, first, domain);
}

/** `main.ts` handles a click by the action and its value. */
export function button(action: string, value: string, state: Record<string, string>, ...label: Child[]): HTMLElement {
  const data = { 'data-action': action, 'data-value': value, 'data-key': `${action} ${value}` };
  return element('button', { type: 'button', ...data, ...state }, ...label);
}

/** A button that reads as a part of a sentence. */
export function textButton(action: string, value: string, ...label: Child[]): HTMLElement {
  return button(action, value, { class: 'text' }, ...label);
}

export function orElse(items: readonly HTMLElement[], nothing: string): readonly HTMLElement[] {
  return items.length > 0 ? items : [element('li', { class: 'muted' }, nothing)];
}

export function standingMark(cluster: HostInCluster | undefined): HTMLElement {
  const [look, text] = standingLook(cluster);
  const made = mark(TONES[look], '', 'wraps');
  // A reason code breaks between its words where its column is narrow.
  made.append(element('span', {}, ...text.split(/(?<=[a-z])(?=[A-Z])/).flatMap((word) => [word, element('wbr', {})])));
  return made;
}

export function shareBar(cluster: HostInCluster | undefined): Child {
  return cluster?.serving && cluster.share !== undefined && bar(cluster.share);
}

export function problemMark({ severity, reason }: RouteProblem): HTMLElement {
  return mark(severity === 'error' ? 'bad' : 'warn', reason);
}

export function problemItem(problem: RouteProblem): HTMLElement {
  return element('li', {}, problemMark(problem), note(problem.route), element('small', {}, problem.message));
}

/** The first host of many. The others open in the list by `filter`. Without its value, the known ones unfold. */
export function someHosts(
  { hosts: [first, ...rest], count }: SomeHosts,
  filter: 'change' | 'held',
  value?: string,
): HTMLElement {
  const others = `and ${counted(count - 1, 'other')}`;
  const line = element('small', {}, first !== undefined && hostLink(first), ' ');
  if (count <= 1) return line;
  if (value) line.append(textButton(filter, value, others));
  else {
    const unnamed = count - 1 - rest.length;
    const names = rest.map((host) => element('div', {}, hostLink(host)));
    const more = unnamed > 0 && `and ${unnamed.toLocaleString('en')} more`;
    line.append(element('details', {}, element('summary', { 'data-key': `others ${first}` }, others), ...names, more));
  }
  return line;
}

/** The most that the API gives at once. */
export const MOST_LISTED = 500;

/** The end of a list that is cut short. */
export function moreItem(list: 'orders' | 'problems' | 'timeline', shown: number, total: number): Child {
  const text = `and ${(total - shown).toLocaleString('en')} more`;
  const rest = shown < MOST_LISTED ? textButton('more', list, text) : `${text}, at api/v1/${list}`;
  return total > shown && element('li', { class: 'muted' }, rest);
}
