// The count of hosts in each state, which is also the filter by state.
import type { Cluster, HostCondition } from '../api.ts';
import { draw, element } from './dom.ts';
import { button, CONDITIONS, mark } from './parts.ts';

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
