import { once } from 'node:events';
import { expect, it, onTestFinished, vi } from 'vitest';
import type { ApiServer } from '../../../local-playground/lab/api-server.ts';
import { runElection } from '../../../src/kube/api/lease.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { recordingLog } from '../../support/log.ts';
import { ApiProxy } from './api-proxy.ts';

const SOON = { timeout: 20_000, interval: 5 };

/** The API server is real and the time is not, so that no verdict depends on how fast the machine is. */
export function leaseSuite(api: () => ApiServer): void {
  let count = 0;

  function election() {
    const name = `lease-${count++}`;
    const lease = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name, namespace: 'k8gb' } };
    const history: string[] = [];

    async function candidate(identity: string, { clock = new FakeClock(), windDown = async () => {} } = {}) {
      const proxy = await ApiProxy.start(api());
      const stop = new AbortController();
      // Counts the waits between attempts, which are all shorter than a term.
      let waits = 0;
      const terms: number[] = [];
      const after = (ms: number, callback: () => void) => {
        if (ms <= 2000) waits++;
        return clock.after(ms, callback);
      };
      const done = runElection({
        ...lease.metadata,
        client: await proxy.client(),
        identity,
        leaseSeconds: 15,
        clock: { now: () => clock.now(), after },
        log: recordingLog().log,
        signal: stop.signal,
        onTerm: (until) => terms.push(until && until - clock.now()),
        async lead(term) {
          history.push(`${identity} leads`);
          await once(term, 'abort');
          await windDown();
          history.push(`${identity} stops`);
        },
      });
      onTestFinished(() => stop.abort());
      await vi.waitFor(() => expect(waits).toBe(1), SOON);
      /** Lets attempts be made, two seconds apart. */
      async function tick(attempts = 1) {
        for (let left = attempts; left > 0; left--) {
          const before = waits;
          clock.advance(2000);
          await vi.waitFor(() => expect(waits).toBeGreaterThan(before), SOON);
        }
      }
      return { proxy, clock, stop, done, tick, terms };
    }
    return { lease, history, candidate, spec: async () => (await api().client.get(lease))?.spec };
  }

  it('keeps one leader for as long as it renews, whatever the clocks say', async () => {
    const { history, candidate, spec } = election();
    const a = await candidate('a');
    const b = await candidate('b', { clock: new FakeClock(Date.UTC(2040, 0, 1)) });
    for (let round = 0; round < 12; round++) await Promise.all([a.tick(), b.tick()]);
    expect(history).toEqual(['a leads']);
    expect(await spec()).toMatchObject({ holderIdentity: 'a', leaseDurationSeconds: 15, leaseTransitions: 0 });
  });

  it('lets one of several win a race for a free Lease', async () => {
    const { history, candidate } = election();
    await Promise.all(['a', 'b', 'c', 'd'].map((identity) => candidate(identity)));
    expect(history).toHaveLength(1);
  });

  it('hands over at once on shutdown, but only after its work has stopped', async () => {
    const { history, candidate, spec } = election();
    let finish = () => {};
    const a = await candidate('a', { windDown: () => new Promise((resolve) => (finish = resolve)) });
    const b = await candidate('b');
    a.stop.abort();
    await b.tick(2);
    expect(history).toEqual(['a leads']);
    expect([a.terms, b.terms]).toEqual([[10_000, 0], []]);
    finish();
    await a.done;
    await b.tick();
    expect(history).toEqual(['a leads', 'a stops', 'b leads']);
    expect(await spec()).toMatchObject({ holderIdentity: 'b', leaseTransitions: 1 });
  });

  it('stops leading before its Lease can lapse, when a renewal hangs', async () => {
    const { history, candidate } = election();
    const a = await candidate('a');
    const b = await candidate('b');
    a.proxy.rule = () => 'silence';
    a.clock.advance(2000);
    await vi.waitFor(() => expect(a.proxy.writes()).toHaveLength(2), SOON);
    a.clock.advance(8000);
    await b.tick(7);
    expect(history).toEqual(['a leads', 'a stops']);
    await b.tick();
    expect(history).toEqual(['a leads', 'a stops', 'b leads']);
  });

  it('keeps its term through failed renewals, a lost answer and a foreign label', async () => {
    const { lease, history, candidate } = election();
    const a = await candidate('a');
    for (const verdict of [500, 429, 'lose', undefined] as const) {
      a.proxy.rule = () => verdict;
      await a.tick();
    }
    await api().client.patch(lease, { metadata: { labels: { team: 'x' } } });
    await a.tick(6);
    expect(history).toEqual(['a leads']);
    expect((await api().client.get(lease))?.metadata.labels).toEqual({ team: 'x' });
  });

  it('does not get two leaders when the Lease is deleted', async () => {
    const { lease, history, candidate, spec } = election();
    const a = await candidate('a');
    const b = await candidate('b');
    await api().client.delete(lease);
    await b.tick();
    await a.tick();
    expect(history).toEqual(['a leads']);
    expect(await spec()).toMatchObject({ holderIdentity: 'a' });
  });

  it("stops when another has taken the Lease, and does not release the other's", async () => {
    const { lease, history, candidate, spec } = election();
    const a = await candidate('a');
    await api().client.patch(lease, { spec: { holderIdentity: 'other' } });
    await a.tick();
    a.stop.abort();
    await a.done;
    expect(history).toEqual(['a leads', 'a stops']);
    expect(await spec()).toMatchObject({ holderIdentity: 'other' });
  });
}
