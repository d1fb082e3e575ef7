import { describe, expect, it } from 'vitest';
import { OrderBook } from '../../../src/core/orders/book.ts';
import { ORDER_LIMITS } from '../../../src/model/order.ts';
import { Random } from '../../simulation/random.ts';
import { FakeClock } from '../../support/fake-clock.ts';

const drain = (more) => ({ kind: 'drain', subject: 'all', cluster: 'za', origin: 'eu', version: 1, ...more });
const many = (count, more) =>
  Array.from({ length: count }, (_, at) => drain({ subject: `namespace/n${at}`, version: at + 10, ...more }));
const reasons = (book) => book.summary().faults.map(({ reason }) => reason);

function open(stored, { tag = 'eu', clock = new FakeClock(), ordersFrom } = {}) {
  const book = new OrderBook({ tag, clock, ordersFrom });
  book.setStored(stored);
  return book;
}
const told = (given) => ({ lines: open({ given }).lines(), faults: [] });

describe('of two orders with one key', () => {
  it.each([
    ['the higher version', { version: 2, origin: 'us', at: 1 }, { at: 9 }],
    ['then the lower origin', { origin: 'ap' }, { withdrawn: true }],
    ['then a withdrawal', { withdrawn: true }, {}],
    ['then the text', { reason: 'a' }, { reason: 'b' }],
  ])('%s wins', (_, winner, loser) => {
    const given = [drain(winner), drain(loser)];
    for (const each of [given, given.toReversed()])
      expect(open({ given: each }).statuses()).toMatchObject([{ order: given[0] }]);
  });
});

it('keeps an order whose entry is deleted, and the same array while nothing changes', () => {
  const book = open({ given: [drain()] });
  const before = book.inForce();
  book.setStored({ given: [drain()] });
  expect(book.toKeep()).toEqual([]);
  book.setStored({});
  expect(book.inForce()).toBe(before);
  expect(book.toKeep()).toEqual([drain()]);
});

it('ends an order at its time, however far off, and for good', () => {
  const clock = new FakeClock();
  const days = 40 * 86_400_000;
  const given = [drain({ until: clock.now() + days })];
  const book = open({ given }, { clock });
  clock.advance(days - 1);
  expect(book.inForce()).toEqual(given);
  clock.advance(1);
  expect(book.inForce()).toEqual([]);
  expect(open({ given, kept: book.toKeep() }).statuses()).toMatchObject([{ state: 'expired' }]);
});

it('puts the oldest 1,000 in force whatever came first, and the next when one ends', () => {
  const orders = many(1002);
  const book = open({ given: new Random(1).shuffled(orders).slice(0, 1001) });
  book.setPeer('us', told(orders));
  expect(book.inForce()).toEqual(open({ given: orders }).inForce());
  expect(book.summary().faults.map(({ where }) => where)).toEqual([
    'drain namespace/n1000 za',
    'drain namespace/n1001 za',
  ]);
  book.setStored({ given: [{ ...orders[0], version: 2000, withdrawn: true }] });
  expect(book.inForce()).toContainEqual(orders[1000]);
  expect([book.inForce().length, reasons(book)]).toEqual([1000, ['TooManyOrders']]);
});

it('drops the oldest withdrawal only when nothing that it ended is stored', () => {
  const withdrawals = [drain({ version: 2, withdrawn: true }), ...many(ORDER_LIMITS.ended, { withdrawn: true })];
  const book = open({ given: [drain()], kept: withdrawals });
  book.setStored({ given: [drain()], kept: book.toKeep() });
  expect([book.inForce(), book.toKeep().length]).toEqual([[], 2001]);
  book.setStored({ kept: book.toKeep() });
  expect([book.inForce(), book.toKeep().length]).toEqual([[], 2000]);
});

it('reports an absurd version, and lets the highest believable one be outbid', () => {
  const clock = new FakeClock();
  const book = open({ given: [drain(), drain({ version: 2 ** 48, withdrawn: true })] }, { clock });
  expect([book.inForce(), book.summary().highestVersion, reasons(book)]).toEqual([[drain()], 1, ['MalformedOrder']]);
  const version = 2 ** 32 + clock.now();
  book.setStored({ given: [drain({ version }), drain({ version: version + 1, withdrawn: true })] });
  expect(book.inForce()).toEqual([drain({ version })]);
  clock.advance(1);
  expect([book.inForce(), reasons(book)]).toEqual([[], []]);
});

it('takes orders only from ORDERS_FROM and only through it, yet counts past the others', () => {
  const book = open({}, { ordersFrom: ['us'] });
  const allowed = drain({ origin: 'us', cluster: 'ap' });
  book.setPeer('us', told([allowed, drain({ origin: 'za', version: 7 })]));
  book.setPeer('za', told([drain({ origin: 'us' }), drain({ origin: 'eu' })]));
  expect([book.inForce(), book.summary().highestVersion]).toEqual([[allowed], 7]);
});

it('lets an announcement lapse after 30 s, and not count again after a later restart', () => {
  const clock = new FakeClock();
  const stored = { announcements: [{ id: 'a', subject: 'all', cluster: 'za', origin: 'eu', at: clock.now() }] };
  const book = open(stored, { clock });
  clock.advance(29_999);
  book.setStored(stored);
  expect(book.announcements()).toHaveLength(1);
  clock.advance(1);
  expect(book.announcements()).toEqual([]);
  clock.advance(31_000);
  book.setStored(stored);
  expect([book.announcements(), open(stored, { clock }).announcements()]).toEqual([[], []]);
});

describe('of over 1,000 local drains', () => {
  const local = (subject, more) => drain({ subject, cluster: 'eu', version: 0, local: true, ...more });
  const ofRoutes = (count, more) => Array.from({ length: count }, (_, at) => local(`Ingress/shop/app-${at}`, more));

  it('the first 1,000 of routes are listed, and that of the whole cluster', () => {
    const book = open({ localDrains: [...ofRoutes(1500), local('all')] });
    expect([book.lines().size, reasons(book)]).toEqual([1001, ['TooManyOrders']]);
    expect(book.inForce().map(({ subject }) => subject)).toContain('all');
  });

  it('none that is listed makes way for a later one', () => {
    const book = open({ localDrains: ofRoutes(1000) });
    const before = book.inForce();
    book.setStored({ localDrains: [local('Ingress/a/first'), local('all'), ...ofRoutes(1000)] });
    expect(book.inForce().filter(({ subject }) => subject !== 'all')).toEqual(before);
  });

  it('a restart lists the same ones, even if it reads the drains before what was told', () => {
    const localDrains = [local('Ingress/a/first'), ...ofRoutes(1000)];
    const told = open({ localDrains: ofRoutes(1000) }).inForce();
    const restarted = open({ localDrains });
    restarted.setStored({ localDrains, told });
    expect(restarted.inForce()).toEqual(told);
  });

  it('one that expires makes room, though nothing is stored anew', () => {
    const clock = new FakeClock();
    const last = local('Ingress/z/last');
    const book = open({ localDrains: [...ofRoutes(1000, { until: clock.now() + 1000 }), last] }, { clock });
    expect(book.inForce()).not.toContainEqual(last);
    clock.advance(1000);
    expect([book.inForce(), reasons(book)]).toEqual([[last], []]);
  });

  it('the expired take no place from one that is in force', () => {
    const last = local('Ingress/z/last');
    const book = open({ localDrains: [...ofRoutes(1000, { until: 0 }), last] });
    expect([book.inForce(), reasons(book)]).toEqual([[last], []]);
  });
});
