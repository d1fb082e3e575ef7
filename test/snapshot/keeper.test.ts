import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { expect, it, onTestFinished, vi } from 'vitest';
import { application } from '../../local-playground/lab/objects.ts';
import { readSettings } from '../../src/runtime/settings/read.ts';
import { SnapshotFile } from '../../src/snapshot/file.ts';
import { SnapshotKeeper } from '../../src/snapshot/keeper.ts';
import { up, World } from '../core/reconciler/world.ts';
import { recordingLog } from '../support/log.ts';

const annotations = { strategy: 'failover', 'primary-geotag': 'eu', failback: 'manual' };
const app = (address) => application({ name: 'app', addresses: [address], annotations });

it('writes for a change, and otherwise only to keep its age true', async () => {
  const directory = mkdtempSync(join(tmpdir(), 'snapshot-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const world = new World().put(app('127.0.1.1')).hear('us', up('127.0.2.1')).start();
  const { clock, store, reconciler: view, orders: book } = world;
  const scope = readSettings({ CLUSTER_GEO_TAG: 'eu', DNS_ZONE: 'cloud.example.com' }, { offline: true });
  const file = new SnapshotFile(directory, 'eu');
  const { mock } = vi.spyOn(file, 'write');
  const given = { carried: [], restored: new Map(), staleMs: () => 0, log: recordingLog().log };
  const stop = new AbortController();
  const kept = new SnapshotKeeper({ file, clock, store, view, book, scope, ...given }).run(stop.signal);
  async function writesAfter(seconds) {
    for (let second = 0; second < seconds; second++) {
      clock.advance(1000);
      await setImmediate();
      await mock.results.at(-1)?.value;
    }
    return mock.calls.length;
  }

  expect(await writesAfter(60)).toBe(1);
  world.apply(app('127.0.1.1'), { resourceVersion: '2' }).hear('us', up('127.0.2.1'));
  expect(await writesAfter(480)).toBe(1);
  expect(await writesAfter(180)).toBe(2);
  world.apply(app('127.0.1.2'));
  expect(await writesAfter(10)).toBe(3);
  expect(JSON.stringify(await file.read())).toContain('127.0.1.2');
  stop.abort();
  await kept;
});
