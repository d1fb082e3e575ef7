// Orders and holds: who, why and until when.
import type { HoldJson, HoldSum, OrderJson, OrderPage } from '../orders-api.ts';
import { stepBlock } from './commands.ts';
import { ago, ahead, type Child, draw, element } from './dom.ts';
import { moreItem, note, orElse, someHosts } from './parts.ts';
import { failbackLabel, orderName } from './words.ts';

export function drawOrders({ items, total, holds = [], disabled, faults, unreached }: OrderPage): void {
  const warning = (text: string) => element('li', { class: 'warn' }, text);
  const orders = items.map((order) => {
    const item = orderItem(order);
    if (order.lacks.length > 0)
      item.append(element('small', { class: 'warn' }, `Not yet in ${order.lacks.join(', ')}`));
    return item;
  });
  const beyond = unreached.map(({ tag, why }) => `${tag} (${why})`).join(', ');
  draw(
    'orders',
    disabled && warning(`Orders are off here: ${disabled.message}`),
    ...faults.map(({ where, message }) => warning(`${where}: ${message}`)),
    ...orElse([...holds.map((hold) => holdItem(hold, true)), ...orders], 'None that this replica knows of.'),
    moreItem('orders', items.length, total),
    total > 0 && beyond !== '' && warning(`No order reaches ${beyond} from here.`),
  );
}

export function orderItem(order: OrderJson): HTMLElement {
  const { ramp } = order;
  return element(
    'li',
    {},
    element('strong', {}, orderName(order)),
    ...orderFacts(order),
    ramp && note('Reaches these shares ', ahead(ramp.endsAt)),
  );
}

function orderFacts({ reason, author, origin, local, at, until }: OrderJson): Child[] {
  const giver = local ? `In the drain ConfigMap of ${origin}` : `Given in ${origin}`;
  return [
    reason ? element('p', {}, `“${reason}”`) : note('No reason given'),
    note(giver, author && ` by ${author}`, ...(at ? [', ', ago(at)] : [])),
    note('Until ', until ? ahead(until) : 'it is lifted'),
  ];
}

export function holdItem(hold: HoldJson | HoldSum, withCommand: boolean): HTMLElement {
  const { cluster, placedBy, at, failback, until, command } = hold;
  const byDelay = until ? ahead(until) : 'it has been healthy for its failback delay';
  return element(
    'li',
    {},
    element('strong', {}, `${cluster} is held`),
    'hosts' in hold && someHosts(hold, 'held', cluster),
    note(placedBy === cluster ? 'It was out, and held itself ' : `It was out, and ${placedBy} took over `, ago(at)),
    note('Until ', failback === 'manual' ? 'someone fails back' : byDelay),
    withCommand && stepBlock({ label: failbackLabel(cluster), command }),
  );
}
