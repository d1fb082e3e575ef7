import { readdirSync, writeFileSync } from 'node:fs';
import { getPriority } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { Lab } from '../../local-playground/lab/lab.ts';
import { REPOSITORY } from '../../local-playground/lab/programs.ts';

const lab = new Lab();
afterAll(() => lab.close());

const nicerBy = (steps: number) => Math.min(getPriority() + steps, 19);

/** The priority of each thread of a ready controller, the main one first. */
async function priorities(name: string, cli?: string) {
  const controller = await lab.controller({
    tag: 'eu',
    manifests: lab.folder(name).path,
    cli,
    env: { DNS_THREADS: '3' },
  });
  expect((await controller.json('/api/v1/cluster')).dns).toEqual({ transport: 'batched', threads: 3 });
  const { pid } = controller;
  const others = readdirSync(`/proc/${pid}/task`)
    .map(Number)
    .filter((thread) => thread !== pid);
  return [pid, ...others].map((thread) => getPriority(thread));
}

describe.runIf(process.platform === 'linux')('priorities', () => {
  it('under `run`, put every responder thread before the reconciler, and that before the background threads', async () => {
    const [main, ...others] = await priorities('run');
    expect(main).toBe(nicerBy(5));
    expect(others.filter((priority) => priority < main)).toEqual([0, 0, 0].map(nicerBy));
    expect(others[0]).toBe(nicerBy(10));
  });

  it('are untouched in a program that embeds the controller', async () => {
    const script = join(lab.directory, 'embedding.mjs');
    const index = JSON.stringify(join(REPOSITORY, 'dist/index.js'));
    writeFileSync(script, `await (await import(${index})).startController({ manifests: process.argv.at(-1) });`);
    expect(new Set(await priorities('embedded', script))).toEqual(new Set([nicerBy(0)]));
  });
});
