import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { addressesOf } from '../../local-playground/lab/dns.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import { application } from '../../local-playground/lab/objects.ts';
import { program, REPOSITORY } from '../../local-playground/lab/programs.ts';
import { describeWith } from '../support/requires.ts';
import { hostOf } from './fleet-checks.ts';

async function run(cwd: string, command: string, ...args: string[]): Promise<string> {
  return (await promisify(execFile)(command, args, { cwd })).stdout.trim();
}

describeWith(['git', 'npm'], 'the package, installed outside the checkout', () => {
  const lab = new Lab();
  // Packing rebuilds dist/, which other tests are running, so it happens in a copy.
  const copy = join(lab.directory, 'source');
  /** The whole PATH of an install, so that it finds no compiler, make or Python. */
  const tools = join(lab.directory, 'tools');

  beforeAll(async () => {
    mkdirSync(tools);
    symlinkSync(process.execPath, join(tools, 'node'));
    // The last three are for git's own scripts.
    for (const name of ['npm', 'git', 'sh', 'sed', 'basename', 'uname']) symlinkSync(program(name), join(tools, name));
    const files = await run(REPOSITORY, 'git', 'ls-files', '--cached', '--others', '--exclude-standard');
    for (const file of files.split('\n').filter((each) => existsSync(join(REPOSITORY, each)))) {
      cpSync(join(REPOSITORY, file), join(copy, file));
    }
    const config = ['user.name=test', 'user.email=test@example.com', 'commit.gpgsign=false'];
    await run(copy, 'git', 'init', '--quiet');
    await run(copy, 'git', 'add', '.');
    await run(copy, 'git', ...config.flatMap((each) => ['-c', each]), 'commit', '--quiet', '--message', 'Copy');
  });
  afterAll(() => lab.close());

  async function tarball(): Promise<string> {
    symlinkSync(join(REPOSITORY, 'node_modules'), join(copy, 'node_modules'));
    const output = await run(copy, 'npm', 'pack', '--pack-destination', lab.directory);
    rmSync(join(copy, 'node_modules'));
    return join(lab.directory, output.split('\n').at(-1) ?? '');
  }

  it.concurrent.for([
    { from: 'npm pack', source: tarball, flags: ['--ignore-scripts'] },
    // Its own script is what builds it.
    { from: 'a git URL', source: async () => `git+${pathToFileURL(copy)}`, flags: [] },
  ])(
    'runs, by batched calls, when it comes from $from with no compiler',
    { timeout: 480_000 },
    async ({ from, source, flags }) => {
      const project = join(lab.directory, from);
      mkdirSync(project);
      writeFileSync(join(project, 'package.json'), '{ "private": true }');
      const install = ['install', '--prefer-offline', '--no-audit', '--no-fund', ...flags, await source()];
      await promisify(execFile)('npm', install, { cwd: project, env: { ...process.env, PATH: tools } });

      const cli = join(project, 'node_modules/.bin/gslb-lite');
      const { version } = JSON.parse(readFileSync(join(REPOSITORY, 'package.json'), 'utf8'));
      expect(await run(project, cli, '--version')).toBe(version);

      // Each command is loaded only when chosen, so each can lack a dependency of its own.
      const commands = [...(await run(project, cli, '--help')).matchAll(/^ {2}(?!help)([a-z][a-z-]*) /gm)].map(
        ([, name = '']) => name,
      );
      expect(commands).toEqual(expect.arrayContaining(['run', 'plan', 'status']));
      for (const name of commands) expect(await run(project, cli, name, '--help')).toContain(`gslb-lite ${name}`);

      const script = "console.log(typeof (await import('gslb-lite')).startController)";
      expect(await run(project, process.execPath, '--input-type=module', '--eval', script)).toBe('function');

      const folder = lab.folder(`${from} manifests`);
      await folder.apply(
        ...application({ name: 'app', addresses: ['127.0.1.1'], annotations: { strategy: 'roundRobin' } }),
      );
      const controller = await lab.controller({ tag: 'eu', manifests: folder.path, cli });
      expect(await addressesOf(controller.ports.dns, hostOf('app'))).toEqual(['127.0.1.1']);
      const transport = process.platform === 'linux' ? 'batched' : 'dgram';
      expect(await controller.json('/api/v1/cluster')).toMatchObject({ dns: { transport } });
      expect(await controller.text('/')).toContain('<html');
      expect((await controller.stop()).code).toBe(0);
    },
  );
});
