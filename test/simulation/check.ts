const PASSING = { state: 'passing' };
const FAILING = { state: 'failing', detail: 'no answer' };
const ROUND_TRIP_MS = 20;
/** As for the real check, a timeout that fires this late says nothing about the target. */
const LATE_MS = 250;

/** What the real ProbeScheduler of one replica sends its probes with. Loss never takes `fall` of them in a row. */
export function simulatedCheck({ clock, network, random, sites }, from, process) {
  const lostInARow = new Map();

  function outcomeOf({ host, address, probe }) {
    const site = sites.find((each) => each.address === address);
    const { cut, repliesCut, loss } = network.route(from, site.tag);
    const key = `${host} ${address}`;
    const inARow = lostInARow.get(key) ?? 0;
    const lost = loss > 0 && inARow < probe.fall - 1 && random.chance(loss);
    lostInARow.set(key, lost ? inARow + 1 : 0);
    if (cut === 'all' || repliesCut || lost) return 'hangs';
    return site.passesProbe(host) ? PASSING : FAILING;
  }

  return (target) =>
    clock.promise((resolve) => {
      if (process.outOfSockets) return void process.after(1, () => resolve(undefined));
      const outcome = outcomeOf(target);
      if (outcome !== 'hangs') return void process.after(ROUND_TRIP_MS, () => resolve(outcome));
      const timeoutMs = target.probe.timeoutSeconds * 1000;
      const due = clock.now() + timeoutMs;
      process.after(timeoutMs, () => resolve(clock.now() - due > LATE_MS ? undefined : FAILING));
    });
}
