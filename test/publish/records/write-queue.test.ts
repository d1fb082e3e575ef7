import { setImmediate } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { ApiError } from '../../../src/kube/api/api-error.ts';
import { WriteQueue } from '../../../src/publish/records/write-queue.ts';
import { FakeClock } from '../../support/fake-clock.ts';

function setUp(qps: number, respond: (key: string) => unknown = () => {}, mustWait?: () => boolean) {
  const clock = new FakeClock(0);
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const written: string[] = [];
  const writer = {
    plan: (key: string) =>
      key.startsWith('echo')
        ? undefined
        : Object.assign(
            async () => {
              written.push(key);
              await respond(key);
              return 'done' as const;
            },
            { isLarge: key.startsWith('large') },
          ),
    settled() {},
  };
  const queue = new WriteQueue({ records: writer, status: writer }, qps, clock, stop.signal, mustWait);
  const running = queue.run();
  async function pass(ms: number, stepMs = 10) {
    await setImmediate();
    for (let left = ms; left > 0; left -= stepMs) {
      clock.advance(stepMs);
      await setImmediate();
    }
  }
  const fill = (lane: 'records' | 'status', count: number) => {
    for (let index = 0; index < count; index++) queue.add(lane, `${lane}-${index}`);
  };
  return { queue, written, pass, fill, stop, running };
}

it.each(['a-new-key', 'records-5000'])('puts %s ahead of a backlog of 10,000 and of echoes', async (key) => {
  const { queue, written, pass, fill } = setUp(100);
  fill('records', 10_000);
  await pass(500);
  written.length = 0;
  queue.add('records', key);
  for (let index = 0; index < 50; index++) queue.add('records', `echo-${index}`);
  await pass(20);
  expect(written).toHaveLength(2);
  expect(written).toContain(key);
});

it('gives the backlog half of all writes however many changes come', async () => {
  const { queue, written, pass, fill } = setUp(100);
  fill('records', 100);
  for (let round = 0; round < 200; round++) {
    for (let index = 0; index < 5; index++) queue.add('records', `new-${round}-${index}`);
    await pass(10);
  }
  expect(written.filter((key) => key.startsWith('records'))).toHaveLength(100);
});

it('writes records before status, without starving status', async () => {
  const { written, pass, fill } = setUp(1000);
  fill('status', 100);
  fill('records', 150);
  await pass(1000);
  expect(written.slice(0, 160).filter((key) => key.startsWith('status'))).toHaveLength(10);
  expect(written).toHaveLength(250);
});

it('keeps to its rate, beyond a tenth of a second saved up', async () => {
  const { written, pass, fill } = setUp(200);
  await pass(60_000, 60_000);
  fill('records', 10_000);
  await pass(2000);
  expect(written).toHaveLength(1 + 200 * 2.1);
});

it('sends two large writes at a time, each once, and lets small ones pass them', async () => {
  const answers: (() => void)[] = [];
  const hold = (key: string) => key.startsWith('large') && new Promise<void>((resolve) => answers.push(resolve));
  const { queue, written, pass } = setUp(0, hold);
  const large = Array.from({ length: 20 }, (_, at) => `large-${at}`);
  for (const key of large) {
    queue.add('records', key);
    await pass(10);
  }
  queue.add('records', 'large-5');
  queue.add('records', 'small');
  queue.add('status', 'status');
  await pass(10);
  expect([written, queue.depth]).toEqual([['large-0', 'large-1', 'small', 'status'], 20]);
  while (answers.length > 0) {
    expect(answers.length).toBeLessThanOrEqual(2);
    answers.shift()?.();
    await pass(10);
  }
  expect([written.filter((key) => key.startsWith('large')), queue.depth]).toEqual([large, 0]);
});

it('plans a waiting large write anew when it changes, and goes on after one that fails or is not needed', async () => {
  const clock = new FakeClock(0);
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const sizes = new Map(['a', 'b', 'shrinks', 'vanishes', 'last'].map((key) => [key, 'large']));
  const sent = new Map<string, (error: Error) => void>();
  const stepOf = (key: string) => () => new Promise((_, reject) => sent.set(key, reject));
  const plan = (key: string) => sizes.get(key) && Object.assign(stepOf(key), { isLarge: sizes.get(key) === 'large' });
  const writer = { plan, settled() {} };
  const queue = new WriteQueue({ records: writer, status: writer }, 0, clock, stop.signal);
  void queue.run();
  async function sentAfter(change: () => void) {
    change();
    await setImmediate();
    return [...sent.keys()];
  }
  for (const key of sizes.keys()) await sentAfter(() => queue.add('records', key));
  sizes.set('shrinks', 'small').delete('vanishes');
  expect(await sentAfter(() => queue.add('records', 'shrinks'))).toEqual(['a', 'b', 'shrinks']);
  expect(await sentAfter(() => sent.get('a')(new ApiError(422, {})))).toEqual(['a', 'b', 'shrinks', 'last']);
});

it('writes a key once however often it is added, and again if it changed in flight', async () => {
  const answers: (() => void)[] = [];
  const { queue, written, pass } = setUp(0, () => new Promise<void>((resolve) => answers.push(resolve)));
  for (let round = 0; round < 2; round++) {
    for (let count = 0; count < 3; count++) queue.add('records', 'a');
    await pass(100);
    expect(written).toEqual(['a']);
  }
  for (let round = 0; round < 2; round++) {
    answers.pop()?.();
    await pass(100);
  }
  expect([written, queue.depth]).toEqual([['a', 'a'], 0]);
});

it('holds every write for as long as a 429 says', async () => {
  const { queue, written, pass } = setUp(0, () => {
    if (written.length === 1) throw new ApiError(429, {}, '3');
  });
  queue.add('records', 'a');
  await pass(0);
  queue.add('status', 'b');
  await pass(2990);
  expect(written).toEqual(['a']);
  await pass(10);
  expect(written).toEqual(['a', 'a', 'b']);
});

it.each([
  [500, 12, 24],
  [422, 7, 9],
])('backs off a key that gets %i, and holds up no other', async (status, atLeast, atMost) => {
  const { queue, written, pass } = setUp(0, (key) => {
    if (key === 'bad') throw new ApiError(status);
  });
  queue.add('records', 'bad');
  await pass(120_000, 100);
  expect(written.length).toBeGreaterThanOrEqual(atLeast);
  expect(written.length).toBeLessThanOrEqual(atMost);
  queue.add('records', 'good');
  await pass(0);
  expect([written.at(-1), queue.depth]).toEqual(['good', 1]);
});

it('spares a server that is away, and loses no write', async () => {
  let away = true;
  const { queue, written, pass, fill } = setUp(0, () => {
    if (away) throw new Error('connection refused');
  });
  fill('records', 2000);
  await pass(10_000, 100);
  expect(written.length).toBeLessThan(300);
  away = false;
  written.length = 0;
  await pass(20_000, 100);
  expect([new Set(written).size, queue.depth]).toEqual([2000, 0]);
});

it('starts nothing once its term has ended', async () => {
  const { written, pass, fill, stop, running } = setUp(10);
  fill('records', 100);
  await pass(0);
  const before = written.length;
  stop.abort();
  await running;
  await pass(1000);
  expect(written).toHaveLength(before);
});

it('keeps room for records while every status write hangs', async () => {
  const { queue, written, pass, fill } = setUp(1000, (key) => key.startsWith('status') && new Promise(() => {}));
  fill('status', 100);
  await pass(500);
  queue.add('records', 'urgent');
  await pass(20);
  expect(written).toContain('urgent');
});

it('writes nothing while it is told to wait, and everything afterwards', async () => {
  let bursting = true;
  const { written, pass, fill } = setUp(1000, undefined, () => bursting);
  fill('records', 10);
  await pass(500);
  expect(written).toEqual([]);
  bursting = false;
  await pass(200);
  expect(written).toHaveLength(10);
});
