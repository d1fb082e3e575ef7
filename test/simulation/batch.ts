// One process of the long run. It plays every `stride`th fleet, and tells its parent what came of each.
import { playFleet, SEEDS_PER_FLEET } from './state-world.ts';

const [first, last, index, stride] = process.argv.slice(2).map(Number);

for (let fleet = Math.ceil(first / SEEDS_PER_FLEET) + index; (fleet - 1) * SEEDS_PER_FLEET < last; fleet += stride) {
  const counts = { histories: 0, failed: 0, simulatedMs: 0 };
  for await (const { seed, violations, checks, story, lastedMs } of playFleet(
    Math.min(last, fleet * SEEDS_PER_FLEET),
  )) {
    if (seed < first) continue;
    const failed = Object.keys(violations).length > 0;
    counts.histories++;
    counts.failed += Number(failed);
    counts.simulatedMs += lastedMs;
    for (const [name, happened] of Object.entries(checks)) counts[name] = (counts[name] ?? 0) + Number(happened);
    if (first === last) console.log(story().join('\n'));
    if (failed) console.log(`seed ${seed}: ${JSON.stringify(violations)}`);
  }
  const { user, system } = process.cpuUsage();
  await new Promise((resolve) => process.send({ counts, cpuMs: (user + system) / 1000 }, resolve));
}
