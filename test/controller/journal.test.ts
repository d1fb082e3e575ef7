import { expect, it } from 'vitest';
import { application, endpointSlice, ingress } from '../../local-playground/lab/objects.ts';
import { keepJournal } from '../../src/controller/journal.ts';
import { afterBursts } from '../../src/core/reconciler/bursts.ts';
import { World } from '../core/reconciler/world.ts';
import { FakeClock } from '../support/fake-clock.ts';
import { recordingLog } from '../support/log.ts';

const app = { name: 'app', addresses: ['127.0.1.1'], annotations: { strategy: 'roundRobin' } };

/** 300 routes that share one Service. */
function setUp() {
  const routes = Array.from({ length: 299 }, (_, index) => ingress({ ...app, name: `app${index}`, service: 'app' }));
  const world = new World()
    .put([...application(app), ...routes])
    .start()
    .wait(1000);
  const { log, lines } = recordingLog();
  const closers = [];
  keepJournal(afterBursts(world.reconciler, { clock: world.clock, defer: (close) => closers.push(close) }), log);
  const setReady = (ready) => world.apply(endpointSlice({ ...app, ready }));
  const changes = () => lines.filter(({ msg }) => msg === 'answer changed').length;
  return { world, setReady, changes, close: () => closers[0]() };
}

it('holds its lines back until a burst of changes is over, and loses none', () => {
  const { world, setReady, changes } = setUp();
  expect([setReady(false).answer(), world.reconciler.inBurst, changes()]).toEqual([[], true, 100]);
  expect([world.wait(600).reconciler.inBurst, changes()]).toEqual([false, 300]);
});

it('is not held back for ever by changes that keep coming', () => {
  const { setReady, changes } = setUp();
  for (let round = 0; round < 45; round++) setReady(round % 2 === 1).wait(100);
  expect(changes()).toBe(45 * 300);
});

it('is not held back for longer by a burst that seems to start anew', () => {
  const clock = new FakeClock();
  let emit: (event: object) => void;
  const view = {
    phase: 'ready',
    inBurst: true,
    subscribe: (listener) => {
      emit = listener;
    },
  };
  const told = [];
  afterBursts(view, { clock, defer() {} }).subscribe(({ key }) => told.push(key));
  const keys = Array.from({ length: 40_000 }, (_, index) => `Ingress/shop/${index}`);
  for (const [index, key] of keys.entries()) {
    emit({ type: 'route', key });
    if (index % 1000 === 999) clock.advance(100);
  }
  clock.advance(50);
  expect(told).toEqual(keys);
});

it('writes what is waiting when the controller stops', () => {
  const { setReady, changes, close } = setUp();
  setReady(false);
  close();
  expect(changes()).toBe(300);
});
