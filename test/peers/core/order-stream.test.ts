import { expect, it } from 'vitest';
import { OrderBook } from '../../../src/core/orders/book.ts';
import { OrderReader, OrderSender } from '../../../src/peers/core/order-stream.ts';
import { Outbox } from '../../../src/peers/core/outbox.ts';
import { MAX_FRAME_BYTES } from '../../../src/peers/core/protocol.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { HOST, POLICY } from '../facts.ts';
import { Stage } from './stage.ts';

const drain = (more) => ({ kind: 'drain', subject: 'all', cluster: 'za', origin: 'eu', version: 1, ...more });
const many = (count, more) => Array.from({ length: count }, (_, at) => drain({ subject: `namespace/n${at}`, ...more }));
const LOCAL = drain({ cluster: 'eu', version: 0, local: true });
const newBook = (tag, clock = new FakeClock()) => new OrderBook({ tag, clock });

function fleet(tags, tamper = (frame) => frame) {
  const stage = new Stage();
  const frames = [];
  stage.network.tamper = (frame) => frames.push(frame) && tamper(frame);
  const books = Object.fromEntries(tags.map((tag) => [tag, newBook(tag, stage.clock)]));
  const nodes = Object.fromEntries(tags.map((tag) => [tag, stage.start(tag, tags, { orders: books[tag] })]));
  const part = (a, b) => [stage.network.cut(a, b), stage.network.cut(b, a)];
  const pass = (ms = 1000) => stage.clock.advance(ms);
  return { ...books, stage, nodes, part, pass, sent: (word) => frames.filter((frame) => frame.includes(word)) };
}

it('sends no frame while there are no orders, then only what changes', () => {
  const { eu, us, pass, sent } = fleet(['eu', 'us']);
  pass();
  expect([sent('"orders"'), eu.summary().linked]).toEqual([[], ['us']]);
  eu.setStored({ given: [drain()] });
  expect(eu.statuses()).toMatchObject([{ has: ['eu'], lacks: ['us'] }]);
  pass();
  expect(eu.statuses()).toMatchObject([{ has: ['eu', 'us'], lacks: [] }]);
  eu.setStored({ given: [drain(), drain({ cluster: 'ap' })] });
  pass(10_000);
  expect([us.inForce().length, sent('drain all za').length, sent('"orders"').length]).toEqual([2, 2, 4]);
});

it.each([
  ['[1]', 0, undefined],
  ['[1,2]', 1, ['namespace/a']],
])('tells a peer that speaks %s of %i orders', (versions, count, subjects) => {
  const { eu, us, nodes, pass, sent } = fleet(['eu', 'us'], (frame) => frame.replace('[1,2]', versions));
  eu.setStored({ given: [drain()] });
  nodes.eu.announce({ eligible: true, reason: 'Healthy', addresses: ['127.0.0.1'], subjects: ['namespace/a'] });
  nodes.us.fleet.follow(HOST, POLICY);
  pass();
  expect([us.inForce().length, eu.summary().linked.length, sent('"orders"').length]).toEqual([count, count, 2 * count]);
  expect([nodes.us.sees('eu').heard, nodes.us.sees('eu').standing.subjects]).toEqual(['link', subjects]);
});

it('carries a failback, and learns that the peer has it', () => {
  const { eu, us, pass } = fleet(['eu', 'us']);
  const failback = drain({ kind: 'failback', through: [{ by: 'us', serial: 1 }] });
  eu.setStored({ given: [failback] });
  pass();
  expect([us.failbacks(), eu.statuses()]).toMatchObject([[failback], [{ lacks: [] }]]);
});

it('gives a starting replica a full book before the peer counts as heard', () => {
  const { eu, us, nodes, stage } = fleet(['eu', 'us']);
  eu.setStored({ given: many(1000) });
  stage.network.route('us', 'eu').bytesPerMs = 200;
  stage.timeUntil(() => nodes.us.status('eu').transport === 'link');
  expect(us.inForce()).toHaveLength(1000);
});

it('reports a malformed entry, skips an unknown kind, and takes the rest', () => {
  const tamper = (frame) => frame.replace('"reason":"bad"', '"reason":7').replace('"kind":"shift"', '"kind":"later"');
  const { eu, us, pass, nodes } = fleet(['eu', 'us'], tamper);
  const shift = { kind: 'shift', subject: 'all', origin: 'eu', version: 1, shares: [{ tag: 'us', weight: 1 }] };
  eu.setStored({ given: [drain(), drain({ cluster: 'ap', reason: 'bad' }), shift] });
  pass();
  expect([us.inForce(), nodes.us.status('eu').transport]).toEqual([[drain()], 'link']);
  expect(us.summary().faults).toMatchObject([{ where: 'peer eu: drain all ap', reason: 'MalformedOrder' }]);
  eu.setStored({ given: [drain({ cluster: 'ap', version: 2 })] });
  pass();
  expect([us.inForce().length, us.summary().faults]).toEqual([2, []]);
});

it('passes local drains and announcements through a third cluster, and their end too', () => {
  const { eu, za, part, pass, stage } = fleet(['eu', 'us', 'za']);
  const announcement = { id: 'a', subject: 'all', cluster: 'za', origin: 'eu', at: stage.clock.now() };
  part('eu', 'za');
  pass();
  eu.setStored({ localDrains: [LOCAL], announcements: [announcement] });
  expect(eu.announcements()).toEqual([{ announcement, unseenBy: ['us'] }]);
  pass();
  for (const book of [eu, za])
    expect([book.inForce(), book.announcements()]).toEqual([[LOCAL], [{ announcement, unseenBy: [] }]]);
  eu.setStored({});
  pass();
  expect([za.inForce(), za.announcements()]).toEqual([[], []]);
});

it('shows the local drains of a lost cluster until it is no longer a peer', () => {
  const { eu, us, za, nodes, part, pass } = fleet(['eu', 'us', 'za']);
  eu.setStored({ localDrains: [LOCAL] });
  pass();
  part('eu', 'us');
  part('eu', 'za');
  pass(5000);
  expect([us.inForce(), za.inForce(), us.summary().linked]).toEqual([[LOCAL], [LOCAL], ['za']]);
  nodes.us.fleet.setTags(['za']);
  pass();
  expect(us.inForce()).toEqual([]);
});

it('waits for a slow reader, and then sends only the last word', () => {
  const clock = new FakeClock();
  const book = newBook('eu', clock);
  const frames = [];
  const outbox = new Outbox({ send: (frame) => frames.push(JSON.parse(frame)) < 0 }, clock);
  outbox.speak(2, book);
  for (let version = 1; version <= 50; version++) {
    book.setStored({ given: [drain({ version })] });
    outbox.roundDue();
    clock.advance(1);
  }
  outbox.drained();
  clock.advance(1);
  expect(frames.map(({ changes }) => changes.map(([, { order }]) => order.version))).toEqual([[1], [50]]);
});

it('keeps frames and what is held of a peer within their limits, and shows only whole rounds', () => {
  const shares = Array.from({ length: 100 }, (_, at) => ({ tag: `${'t'.repeat(50)}${at + 100}`, weight: 1 }));
  const eu = newBook('eu');
  const large = many(2400, { kind: 'shift', cluster: undefined, shares });
  eu.setStored({ given: large.map((order, at) => (at % 2 ? order : { ...order, withdrawn: true })) });
  const shown = [];
  const [sender, reader] = [
    new OrderSender(eu),
    new OrderReader('eu', { lines: () => new Map(), setPeer: (_, told) => shown.push(told) }),
  ];
  for (let frame = sender.next(); frame; frame = sender.next()) {
    expect(3 * JSON.stringify(frame).length).toBeLessThan(MAX_FRAME_BYTES);
    reader.take(frame);
  }
  const [{ lines, faults }] = shown;
  expect([shown.length, faults.length, faults[0].reason]).toEqual([1, 20, 'TooManyOrders']);
  expect(lines.size).toBeGreaterThan(2000);
  expect(lines.size).toBeLessThan(2400);
});
