// What has changed, and what is wrong with routes.
import type { Change, Page, RouteProblem, Transition } from '../api.ts';
import { ago, draw, element } from './dom.ts';
import { conditionPill, moreItem, note, orElse, problemItem, someHosts, split } from './parts.ts';
import { causesText, moveText } from './words.ts';

export function drawTimeline(changes: readonly Change[], most: number | undefined): void {
  const items = changes
    .slice(0, most)
    .map((change) =>
      element(
        'li',
        {},
        split(changeTitle(change), ago(change.at)),
        someHosts(change, 'change', change.id),
        note(causesText(change)),
      ),
    );
  draw(
    'timeline',
    ...orElse(items, 'No answer has changed since this replica started.'),
    moreItem('timeline', items.length, changes.length),
  );
}

/** A host can go Down and keep its answer, so the move alone would not say it. */
export function changeTitle(change: Transition): HTMLElement {
  const down = change.state === 'Down';
  const kept = down && change.to.length > 0 && change.from.join() === change.to.join();
  const text = kept ? `still answered with ${change.to.join(', ')}` : moveText(change);
  return element('strong', {}, down && conditionPill('Down'), down && ' ', text);
}

export function drawProblems({ items, total }: Page<RouteProblem>): void {
  draw('problems', ...orElse(items.map(problemItem), 'None.'), moreItem('problems', items.length, total));
}
