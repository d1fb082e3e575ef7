// Plays many histories of applications with state, on bundled code: make simulate ARGS='--count 100000 --processes 2'
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { bundle } from './bundle.ts';

const PROGRESS_MS = 10_000;
/** A history's objects die young, and threads of the collector's own would only take time from the other processes. */
const NODE_OPTIONS = ['--max-semi-space-size=64', '--min-semi-space-size=64', '--single-threaded-gc'];

function whole(text) {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('It must be a whole number from 1 to 999999999.');
  return Number(text);
}

const { first, count, processes } = new Command('simulate')
  .option('--first <seed>', 'the first seed', whole, 1)
  .option('--count <number>', 'how many histories; with 1, its steps are printed', whole, 10_000)
  .option('--processes <number>', 'how many run side by side', whole, 1)
  .parse()
  .opts();

const folder = mkdtempSync(join(tmpdir(), 'gslb-lite-simulation-'));
process.on('exit', () => rmSync(folder, { recursive: true }));
const outfile = join(folder, 'batch.mjs');
await bundle('batch.ts', outfile);

const total = { histories: 0, failed: 0, simulatedMs: 0, moved: 0, hold: 0, lostLease: 0, movedGroup: 0 };
const cpuMs = [];
function report() {
  const each = (sum) => (sum / Math.max(1, total.histories)).toFixed(1);
  console.log(
    `${total.histories} of ${count} histories from seed ${first}, ${total.failed} failed. ` +
      `Traffic moved in ${total.moved}; a hold in ${total.hold}, a lost lease in ${total.lostLease}, ` +
      `a moved group in ${total.movedGroup}. Each: ${each(total.simulatedMs / 1000)} simulated s, ` +
      `${each(cpuMs.reduce((sum, ms) => sum + ms, 0))} ms of CPU.`,
  );
}

const children = Array.from({ length: processes }, (_, index) =>
  fork(outfile, [first, first + count - 1, index, processes].map(String), { execArgv: NODE_OPTIONS }).on(
    'message',
    (message) => {
      for (const [name, amount] of Object.entries(message.counts)) total[name] += amount;
      cpuMs[index] = message.cpuMs;
    },
  ),
);
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => children.map((child) => child.kill()));
setInterval(report, PROGRESS_MS).unref();
await Promise.all(children.map((child) => once(child, 'close')));
report();
process.exitCode = total.failed === 0 && total.histories === count ? 0 : 1;
