// What this replica really answered for a host, beside what its Decision intends.
import type { AnswerCount, HostInCluster } from '../api.ts';
import { element } from './dom.ts';
import { note } from './parts.ts';
import { percent } from './words.ts';

const TITLES = ['Member', 'Intended', 'Last minute', 'Since start'];

export function answersTable(
  members: readonly HostInCluster[],
  answers: Readonly<Record<string, AnswerCount>>,
): HTMLElement[] {
  const counts = new Map(Object.entries(answers));
  const real = (tag: string, span: keyof AnswerCount) => {
    const count = counts.get(tag)?.[span] ?? 0;
    const all = [...counts.values()].reduce((sum, each) => sum + each[span], 0);
    return all > 0 ? `${percent(count / all)} (${count.toLocaleString('en')})` : 'none';
  };
  const intended = (tag: string) => {
    const { share } = members.find((member) => member.tag === tag) ?? { share: 0 };
    return share === undefined ? 'by location' : percent(share);
  };
  // A member that has left the host may still have been answered.
  const tags = new Set([
    ...members.filter(({ hasRoute }) => hasRoute !== false).map(({ tag }) => tag),
    ...[...counts].filter(([, { total }]) => total > 0).map(([tag]) => tag),
  ]);
  const rows = [...tags].map((tag) => {
    const cells = [intended(tag), real(tag, 'lastMinute'), real(tag, 'total')].map((text) => element('td', {}, text));
    return element('tr', {}, element('th', { scope: 'row' }, tag), ...cells);
  });
  const head = element('tr', {}, ...TITLES.map((title) => element('th', { scope: 'col' }, title)));
  return [
    element('table', { class: 'answers' }, element('thead', {}, head), element('tbody', {}, ...rows)),
    note(
      'This replica’s answers alone. One with several members counts for each. Resolvers cache, so this is not traffic.',
    ),
  ];
}
