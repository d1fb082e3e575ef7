import { describe, expect, it } from 'vitest';
import { ProbeScheduler } from '../../src/probes/prober.ts';
import { FakeClock } from '../support/fake-clock.ts';

const probe = { protocol: 'http', port: 80, path: '/', intervalSeconds: 2, timeoutSeconds: 1, fall: 2, rise: 3 };
const target = (host = 'a', address = '127.0.1.1') => ({ probe, host, address, trusted: true });
const OUTCOMES = {
  '+': { state: 'passing' },
  '-': { state: 'failing', detail: 'refused' },
  '?': undefined,
  x: { state: 'refused', detail: 'no route' },
};

function scheduler(check, { concurrency = 1000, random = () => 0.5 } = {}) {
  const clock = new FakeClock();
  const { signal } = new AbortController();
  const prober = new ProbeScheduler({ check, allowCidrs: ['127.0.1.0/24'], concurrency, clock, random, signal });
  async function run(ms) {
    for (let passed = 0; passed < ms; passed += 100) {
      clock.advance(100);
      await new Promise(setImmediate);
    }
  }
  return { prober, clock, run };
}

describe('the probe scheduler', () => {
  it('shares a result only between probes that are alike in every field', () => {
    const { prober } = scheduler(async () => OUTCOMES['+']);
    const variants = [
      {},
      { status: [{ from: 401, to: 401 }] },
      { body: 'a' },
      { body: 'b' },
      { headers: [{ name: 'a', value: 'a' }] },
      { headers: [{ name: 'a', value: 'b' }] },
      { host: 'a' },
      { verify: false },
      { protocol: 'grpc' },
      { protocol: 'grpc', service: 'a' },
    ];
    for (const fields of [...variants, ...variants])
      prober.watch({ ...target(), probe: { ...probe, ...fields } }, () => {});
    expect(prober.stats().pending).toBe(variants.length);
  });

  it('does not send a probe whose headers are lost', () => {
    const { prober } = scheduler(async () => OUTCOMES['-']);
    expect(prober.watch({ ...target(), probe: { ...probe, headers: [] } }, () => {}).current().state).toBe('refused');
  });

  it.each([
    ['-', '-'],
    ['xx+', 'xx+'],
    ['+-+-+', '+++++'],
    ['+--++-+++', '++------+'],
    ['?+-?-', '?+++-'],
  ])('turns the outcomes %s into the states %s', async (outcomes, expected) => {
    const queue = [...outcomes];
    const { prober, run } = scheduler(async () => OUTCOMES[queue.shift()]);
    const watch = prober.watch(target(), () => {});
    let states = '';
    for (const _ of outcomes) {
      await run(states === '' ? 1000 : 2000);
      states += { passing: '+', failing: '-', pending: '?', refused: 'x' }[watch.current().state];
    }
    expect(states).toBe(expected);
  });

  it.each([
    [1, '-', 'failing'],
    [2, '-+', 'passing'],
    [2, '--', 'failing'],
    [4, '---+', 'passing'],
    [4, '----', 'failing'],
    [2, '-?', 'pending'],
  ])(
    'with a fall of %i, gives what is presumed up the probes %s at once, and calls it %s',
    async (fall, outcomes, state) => {
      const queue = [...outcomes];
      const { prober, run } = scheduler(async () => OUTCOMES[queue.shift()]);
      const seen = [];
      const watch = prober.watch({ ...target(), probe: { ...probe, fall }, presumedUp: true }, () =>
        seen.push(watch.current().state),
      );
      await run(900);
      expect([watch.current().state, prober.stats().sent]).toEqual([state, outcomes.length]);
      expect(seen).toEqual(state === 'pending' ? [] : [state]);
    },
  );

  it('retries at once what is presumed up and begins to fail later, and then goes back to the interval', async () => {
    const queue = [...'+----'];
    const { prober, run } = scheduler(async () => OUTCOMES[queue.shift()]);
    const watch = prober.watch({ ...target(), presumedUp: true }, () => {});
    await run(3000);
    expect([watch.current().state, prober.stats().sent]).toEqual(['failing', 3]);
  });

  it('probes a target once for all who watch it, and stops with the last', async () => {
    const { prober, run } = scheduler(async () => OUTCOMES['+']);
    let told = 0;
    const watches = [1, 2].map(() => prober.watch(target(), () => told++));
    await run(1000);
    watches[0].stop();
    await run(2000);
    watches[1].stop();
    await run(10_000);
    expect([told, prober.stats().sent]).toEqual([2, 2]);
  });

  it('spreads targets that began together over the interval', async () => {
    const times = [];
    let draws = 0;
    const check = async () => times.push(clock.now()) && OUTCOMES['+'];
    const { prober, clock, run } = scheduler(check, { random: () => (draws++ % 100) / 100 });
    for (let index = 0; index < 100; index++) prober.watch(target(`host${index}`), () => {});
    await run(10_000);
    expect(new Set(times.slice(-100)).size).toBe(100);
  });

  it('has no more in flight than it may', async () => {
    const { prober, run } = scheduler(() => new Promise(() => {}), { concurrency: 5 });
    for (let index = 0; index < 50; index++) prober.watch(target(`host${index}`), () => {});
    await run(5000);
    expect(prober.stats()).toMatchObject({ sent: 5, pending: 50 });
  });

  it("leaves slots and targets for others when one namespace's probes hang", async () => {
    const check = ({ owner }) => (owner === 'greedy' ? new Promise(() => {}) : Promise.resolve(OUTCOMES['+']));
    const { prober, run } = scheduler(check, { concurrency: 64 });
    const watches = Array.from({ length: 50_000 }, (_, index) =>
      prober.watch({ ...target(`h${index}`), owner: 'greedy' }, () => {}),
    );
    await run(1000);
    for (const owner of ['shop', undefined]) prober.watch({ ...target(`of-${owner}`), owner }, () => {});
    await run(5000);
    expect(prober.stats()).toMatchObject({ passing: 2, refused: 6250, sent: 56 + 6, late: 0 });
    for (const watch of watches.slice(-250)) watch.stop();
    expect(prober.stats().refused).toBe(6000);
  });

  it("is on time for 2,000 hosts of one namespace that time out, and for a silent peer's first probe", async () => {
    const check = ({ owner }) => new Promise((resolve) => clock.after(owner ? 1000 : 0, () => resolve(OUTCOMES['-'])));
    const { prober, clock, run } = scheduler(check, { concurrency: 2048 });
    for (let index = 0; index < 2000; index++) prober.watch({ ...target(`h${index}`), owner: 'shop' }, () => {});
    await run(100);
    const peer = prober.watch(target(), () => {});
    await run(100);
    expect(peer.current().state).toBe('failing');
    await run(8000);
    expect(prober.stats()).toMatchObject({ failing: 2001, late: 0 });
    expect(prober.stats().sent).toBeGreaterThan(8000);
  });

  it('sends nothing to a guarded address', async () => {
    const { prober, run } = scheduler(async () => OUTCOMES['+']);
    const watch = prober.watch(target('a', '127.0.2.1'), () => {});
    await run(5000);
    expect([watch.current().state, prober.stats().sent]).toEqual(['refused', 0]);
  });
});
