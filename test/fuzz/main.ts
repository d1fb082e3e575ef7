// npm run fuzz -- [SECONDS] [SEED]
// Mutates queries, and keeps those that reach new code in src/dns or get a new shape of reply, to mutate further.
// Each also goes through a real socket on each transport. Key files are mutated between the batches.
import { runInNewContext } from 'node:vm';
import { findProgram } from '../../local-playground/lab/programs.ts';
import { TRANSPORTS } from '../dns/support/transports.ts';
import { Coverage } from './coverage.ts';
import type { KeyFiles } from './key-files.ts';
import { mutate } from './mutate.ts';
import { makeZoneKey } from './zone-key.ts';

/** Reading the coverage costs as much as hundreds of queries, so it is read for a batch, and then narrowed down. */
const BATCH_SIZE = 1000;
const KEY_FILES_PER_BATCH = 500;
const HANG_MS = 60_000;
const REPORT_MS = 30_000;
const SAMPLES_FOR_DIG = 2000;

const [seconds = 600, seed = Date.now() % 2 ** 31] = process.argv.slice(2).map(Number);
if (!(seconds > 0) || !Number.isInteger(seed)) throw new Error('usage: npm run fuzz -- [SECONDS] [SEED]');

const coverage = new Coverage(new URL('../../src/dns/', import.meta.url));
await coverage.start();
const { createSignedTarget, createTarget, SEEDS, SIGNED_SEEDS } = await import('./target.ts');
const { checkKeyFiles, KEY_SEEDS, mutateKeyFiles } = await import('./key-files.ts');
const { createSocketTarget } = await import('./sockets.ts');
const { readWithDig } = await import('./dig.ts');
const { seededRandom } = await import('../dns/support/authority.ts');

const random = seededRandom(seed);
const check = createTarget();
const signedChecks = [createSignedTarget(), createSignedTarget(0)];
const socketTargets = await Promise.all(
  TRANSPORTS.flatMap((transport) => [undefined, makeZoneKey(15)].map((key) => createSocketTarget(transport, key))),
);
const seeds = [...SEEDS, ...SIGNED_SEEDS];
const corpus = [...seeds];
const keyCorpus = [...KEY_SEEDS];
const keyOutcomes = new Set<string>();
const replyOfShape = new Map<string, Buffer>();
const samples: Buffer[] = [];
let executions = 0;
let validated = 0;
let keyFilesRead = 0;
let compared = 0;
let current: Buffer | undefined;

function execute(packet: Buffer): void {
  current = packet;
  executions++;
  keep(packet, check(packet));
  // The id chooses the transport, and whether the budgets are spent.
  const { reply, proof } = signedChecks[Number(packet[1] >= 0xc0)](packet, packet[0] & 1 ? 'tcp' : 'udp');
  if (proof !== 'unsigned') validated++;
  keep(packet, reply);
}

function keep(packet: Buffer, reply: Buffer | undefined): void {
  if (!reply) return;
  const slot = samples.length < SAMPLES_FOR_DIG ? samples.length : Math.floor(random() * executions);
  if (slot < SAMPLES_FOR_DIG) samples[slot] = Buffer.from(reply);
  // Flags but RD and CD, with all other opcodes as one; the counts; and the size to within 32 bytes.
  const shape = [Math.min(reply[2] & 0x7e, 8), reply[3] & 0xf, reply.toString('hex', 4, 12), reply.length >> 5].join();
  if (replyOfShape.has(shape)) return;
  replyOfShape.set(shape, Buffer.from(reply));
  corpus.push(Buffer.from(packet));
}

async function explore(batch: readonly Buffer[]): Promise<void> {
  runInNewContext('run()', { run: () => batch.forEach(execute) }, { timeout: HANG_MS });
  const reach = await coverage.take();
  if (!coverage.isNew(reach)) return;
  if (batch.length === 1) corpus.push(Buffer.from(batch[0]));
  else for (const half of [batch.slice(0, batch.length >> 1), batch.slice(batch.length >> 1)]) await explore(half);
  coverage.remember(reach);
}

/** Keeps the files that get a new outcome, to mutate further. */
function readKeyFiles(): void {
  current = undefined;
  let files: KeyFiles | undefined;
  function run(): void {
    for (let count = 0; count < KEY_FILES_PER_BATCH; count++, keyFilesRead++) {
      files = mutateKeyFiles(keyCorpus, random);
      const outcome = checkKeyFiles(files).replace(/\d+/g, '');
      if (!keyOutcomes.has(outcome)) keyCorpus.push(files);
      keyOutcomes.add(outcome);
    }
  }
  try {
    runInNewContext('run()', { run }, { timeout: HANG_MS });
  } catch (error) {
    console.error(`failed on the key files ${JSON.stringify(files)}`);
    throw error;
  }
}

async function sendThroughSockets(batch: readonly Buffer[]): Promise<void> {
  current = undefined;
  for (const target of socketTargets) compared += await target.check(batch);
  // What the sockets reach must not be credited to the next batch.
  await coverage.take();
}

function report(): void {
  const reached = `${coverage.charactersReached} characters of code, ${replyOfShape.size} shapes of reply`;
  console.log(
    `${Math.round(performance.now() / 1000)} s: ${executions} executions, corpus ${corpus.length}, ${reached}`,
  );
}

console.log(`fuzzing for ${seconds} s with seed ${seed}`);
try {
  seeds.forEach(execute);
  coverage.remember(await coverage.take());
  await sendThroughSockets(seeds);
  const end = performance.now() + seconds * 1000;
  for (let nextReport = 0; performance.now() < end; ) {
    if (performance.now() >= nextReport) {
      report();
      nextReport = performance.now() + REPORT_MS;
    }
    const batch = Array.from({ length: BATCH_SIZE }, () => mutate(corpus, random));
    await explore(batch);
    readKeyFiles();
    await sendThroughSockets(batch);
  }
} catch (error) {
  if (current) console.error(`failed on the packet ${current.toString('hex')}`);
  throw error;
}
for (const target of socketTargets) await target.close();
report();
console.log(`${validated} signed replies validated; ${keyFilesRead} key files had ${keyOutcomes.size} outcomes`);
console.log(`${compared} replies through ${TRANSPORTS.join(' and ')} were the same as with no socket`);
if (findProgram('dig'))
  console.log(`dig read ${await readWithDig([...replyOfShape.values(), ...samples])} of the replies`);
else console.log('SKIPPED: dig is not installed, so only dns2 and dns-packet read the replies');
console.log('no findings');
