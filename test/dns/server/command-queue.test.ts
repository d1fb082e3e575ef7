import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { MessageChannel } from 'node:worker_threads';
import { expect, it, onTestFinished, vi } from 'vitest';
import { CommandQueue } from '../../../src/dns/server/command-queue.ts';

const batches = ['["a","b"]', '["c"]', '["d"]'];

function queueOn(newest: Int32Array) {
  const { port1, port2 } = new MessageChannel();
  onTestFinished(() => port1.close());
  const obeyed: unknown[] = [];
  const queue = new CommandQueue(port2, newest, (command) => obeyed.push(command));
  return { queue, obeyed, port: port2, deliver: (delivery: object) => port1.postMessage(delivery) };
}

it('catches up with the thread that is furthest ahead, with no turn of its event loop', async () => {
  const newest = new Int32Array(1);
  const [ahead, stalled] = [queueOn(newest), queueOn(newest)];
  ahead.deliver({ batches, released: 2 });
  await vi.waitUntil(() => ahead.obeyed.length === 3);
  stalled.deliver({ batches, released: 0 });
  stalled.queue.catchUp();
  expect(stalled.obeyed).toEqual(['a', 'b', 'c']);
});

it('obeys nothing that another thread may not have been sent yet', async () => {
  const { queue, obeyed, port, deliver } = queueOn(new Int32Array(1));
  deliver({ batches, released: 0 });
  await once(port, 'message');
  await setImmediate();
  queue.catchUp();
  expect(obeyed).toEqual([]);
  deliver({ batches: [], released: 3 });
  await expect.poll(() => obeyed).toEqual(['a', 'b', 'c', 'd']);
});
