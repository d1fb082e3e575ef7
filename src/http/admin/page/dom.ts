import { age } from './words.ts';

export type Child = Node | string | false | undefined;

/** The only way that the page makes markup. A string is always a text node. */
export function element(tag: string, attributes: Readonly<Record<string, string>>, ...children: Child[]): HTMLElement {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.filter((child) => child !== false && child !== undefined));
  return made;
}

export function byId<Kind extends HTMLElement>(id: string): Kind {
  return document.getElementById(id) as Kind;
}

const drawn = new WeakMap<Element, Element>();

/**
 * Replaces a region's content, unless it is what was last drawn there, so that a refresh keeps selected text. The
 * focus, and being unfolded, pass to the new element with the same `data-key`.
 */
export function draw(id: string, ...children: Child[]): void {
  const region = byId(id);
  const content = element('div', {}, ...children);
  if (drawn.get(region)?.isEqualNode(content)) return;
  drawn.set(region, content.cloneNode(true) as Element);
  const key = region.contains(document.activeElement) && document.activeElement?.getAttribute('data-key');
  const unfolded = [...region.querySelectorAll<HTMLElement>('details[open] > summary')].map(
    ({ dataset }) => dataset.key,
  );
  for (const summary of content.querySelectorAll('summary'))
    summary.parentElement?.toggleAttribute('open', unfolded.includes(summary.dataset.key));
  region.replaceChildren(...content.childNodes);
  if (key) focus(region, key);
}

export function focus(region: Element, key: string): void {
  region.querySelector<HTMLElement>(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

/** An age. `tick` fills it in, so that the passing of time redraws nothing. */
export function ago(time: string): HTMLElement {
  return element('time', { datetime: time, title: new Date(time).toLocaleString() });
}

/** A time to come, by the reader's calendar, and how long it is until then. */
export function ahead(time: string): HTMLElement {
  const when = new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });
  return element('span', {}, `${when} (`, element('time', { datetime: time, 'data-ahead': '' }), ')');
}

export function tick(now: string): void {
  for (const time of document.querySelectorAll('time')) {
    const text = 'ahead' in time.dataset ? `in ${age(now, time.dateTime)}` : `${age(time.dateTime, now)} ago`;
    if (time.textContent !== text) time.textContent = text;
  }
}

/** Takes both the eye and the keyboard to a region. */
export function goTo(id: string): void {
  byId(id).focus({ preventScroll: true });
  byId(id).scrollIntoView();
}
