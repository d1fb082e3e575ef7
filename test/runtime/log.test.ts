import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  closeSync,
  constants,
  mkdirSync,
  openSync,
  readFileSync,
  realpathSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, expect, it, vi } from 'vitest';
import { CLI } from '../../local-playground/lab/controller.ts';
import { addressesOf } from '../../local-playground/lab/dns.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import { application, endpointSlice } from '../../local-playground/lab/objects.ts';
import { program, REPOSITORY } from '../../local-playground/lab/programs.ts';
import { describeWith } from '../support/requires.ts';
import { PATIENTLY } from '../support/wait.ts';

const app = { name: 'app', addresses: ['127.0.1.1'], annotations: { strategy: 'roundRobin' } };
/** Each logs that its Service is missing: together, more than a pipe or a socket holds. */
const noisy = Array.from({ length: 600 }, (_, index) =>
  application({ ...app, name: `noisy-${index}`, service: 'x'.repeat(63) }).at(-1),
);
const lab = new Lab();
const children = [];
afterAll(() => {
  for (const child of children) child.kill('SIGKILL');
  return lab.close();
});

function start(command, args, stdio, env) {
  const child = spawn(command, args, { stdio, env });
  children.push(child);
  return { child, exited: once(child, 'exit') };
}

async function prepare(name) {
  const folder = lab.folder(name.replaceAll(' ', '-'));
  await folder.apply(...application(app), ...noisy);
  const controller = await lab.controller({ tag: 'eu', manifests: folder.path, start: false });
  const answer = () => addressesOf(controller.ports.dns, 'app.cloud.example.com');
  // `eventually` cannot tell concurrent tests apart.
  const answers = (addresses) => vi.waitFor(async () => expect(await answer()).toEqual(addresses), PATIENTLY);
  async function failsOver() {
    await answers(['127.0.1.1']);
    await folder.apply(endpointSlice({ ...app, ready: false }));
    await answers([]);
  }
  return { controller, args: [CLI, 'run', '--manifests', folder.path], failsOver };
}

function namedPipe(name) {
  const path = join(lab.directory, name);
  execFileSync('mkfifo', [path]);
  const reader = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  return { reader, writer: openSync(path, 'w') };
}

describeWith(['script'], 'whatever stdout and stderr are', () => {
  it.concurrent.each([
    ['a full disk', true, () => openSync('/dev/full', 'w')],
    ['a pipe that nobody reads', false, () => namedPipe('unread').writer],
    ['a socket that nobody reads', false, () => 'pipe'],
    [
      'a closed pipe',
      true,
      () => {
        const { reader, writer } = namedPipe('closed');
        closeSync(reader);
        return writer;
      },
    ],
  ])('with %s, answers follow changes and SIGTERM ends the process', async (name, drops, open) => {
    const { controller, args, failsOver } = await prepare(name);
    const output = open();
    const { child, exited } = start(process.execPath, args, ['ignore', output, output], controller.env);
    await failsOver();
    const [, dropped] = (await controller.text('/metrics')).match(/^gslb_lite_log_lines_dropped_total (\d+)/m) ?? [];
    child.kill('SIGTERM');
    expect([await exited, Number(dropped) >= noisy.length]).toEqual([[0, null], drops]);
  });

  it.concurrent('with a terminal that Ctrl-S has stopped, likewise', async () => {
    const { controller, args, failsOver } = await prepare('terminal');
    const line = `read go; exec ${[process.execPath, ...args].map((word) => `'${word}'`).join(' ')}`;
    const env = { ...controller.env, SHELL: '/bin/sh' };
    const { child, exited } = start(program('script'), ['-qec', line, '/dev/null'], ['pipe', 'pipe', 'ignore'], env);
    let shown = '';
    child.stdout.on('data', (chunk) => {
      shown += chunk;
    });
    child.stdin.write('\u0013\n');
    await failsOver();
    process.kill(Number(readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, 'utf8')), 'SIGTERM');
    expect([await exited, shown.trim()]).toEqual([[0, null], '']);
  });
});

function writing(body) {
  const module = JSON.stringify(join(REPOSITORY, 'dist/runtime/line-writer.js'));
  const script = `const output = new (await import(${module})).LineWriter(); ${body}`;
  return start(process.execPath, ['--input-type=module', '-e', script], ['pipe', 'pipe', 'pipe'], {}).child;
}

it('keeps 8 MiB of whole lines, in order, for a reader that is late, and counts the rest', async () => {
  const child = writing(`
    for (let index = 0; index < 10_000; index++) output.write(String(index).padEnd(1023) + '\\n');
    console.error(output.dropped);
    process.stdin.resume();`);
  expect(Number((await once(child.stderr, 'data'))[0])).toBe(10_000 - 8192);
  let text = '';
  for await (const chunk of child.stdout) {
    text += chunk;
    if (text.length >= 8 * 2 ** 20) break;
  }
  expect(text.trimEnd().split('\n').map(Number)).toEqual([...Array(8192).keys()]);
});

it('writes what is waiting when the process crashes', async () => {
  const child = writing(`output.write('first\\n'); output.write('last\\n'); throw new Error('crash');`);
  expect((await child.stdout.toArray()).join('')).toContain('last\n');
});

it('lets imports follow a linked node_modules, as pnpm makes them, while stdout is a pipe', async () => {
  const linked = join(lab.directory, 'linked');
  mkdirSync(linked);
  symlinkSync(join(REPOSITORY, 'node_modules'), join(linked, 'node_modules'));
  const module = JSON.stringify(join(REPOSITORY, 'dist/runtime/line-writer.js'));
  writeFileSync(
    join(linked, 'main.mjs'),
    `new (await import(${module})).LineWriter().write(import.meta.resolve('pino-pretty') + '\\n');`,
  );
  const { child } = start(process.execPath, [join(linked, 'main.mjs')], ['ignore', 'pipe', 'inherit'], {});
  const real = realpathSync(join(linked, 'node_modules/pino-pretty/index.js'));
  expect((await child.stdout.toArray()).join('').trim()).toBe(pathToFileURL(real).href);
});
