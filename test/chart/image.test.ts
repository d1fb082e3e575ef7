// No container engine runs in the tests. This follows the Dockerfile's steps in a clean folder, on Node 24.
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, rmSync, statSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { controllerPorts, IMAGE_ALLOCATOR, IMAGE_NODE_FLAGS } from '../../local-playground/lab/controller.ts';
import { addressesOf } from '../../local-playground/lab/dns.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import { application } from '../../local-playground/lab/objects.ts';
import { LabProcess } from '../../local-playground/lab/process.ts';
import { program, REPOSITORY } from '../../local-playground/lab/programs.ts';
import { packageVersion } from '../../src/runtime/version.ts';
import { describeWith } from '../support/requires.ts';
import { run } from './helm.ts';

const linesOf = (file: string) => readFileSync(join(REPOSITORY, file), 'utf8').split('\n');

const binariesIn = (folder: string) =>
  readdirSync(folder, { recursive: true }).filter((file) => file.endsWith('.node'));

const OWN_ARCH = process.arch === 'x64' ? 'amd64' : process.arch;
/** What the distroless base has for Node itself, from Debian 13's libc6, libgcc-s1 and libstdc++6. */
const BASE_LIBRARIES = ['libc.so.6', 'libm.so.6', 'libdl.so.2', 'libpthread.so.0', 'libgcc_s.so.1', 'libstdc++.so.6'];
const BASE_GLIBC_MINOR = 41;

function environment() {
  const PATH = dirname(realpathSync(program('node24'))) + delimiter + process.env.PATH;
  return { ...process.env, PATH, NODE_ENV: undefined, npm_config_prefer_offline: 'true' };
}

/** Builds each stage, or `only` one, under a root of its own, and gives the last one's root and its instructions. */
async function build(directory: string, args: Readonly<Record<string, string>>, only?: string) {
  const context = join(directory, 'context');
  for (const line of linesOf('.dockerignore').filter((each) => each.startsWith('!'))) {
    cpSync(join(REPOSITORY, line.slice(1)), join(context, line.slice(1)), { recursive: true });
  }
  let stage = { root: '', cwd: '', instructions: {} };
  let env: NodeJS.ProcessEnv;
  let isWanted = true;
  for (const line of linesOf('Dockerfile').filter((each) => /^[A-Z]/.test(each))) {
    const [instruction, ...words] = line.split(' ');
    if (instruction === 'FROM') isWanted = only === undefined || words.at(-1) === only;
    if (!isWanted) continue;
    if (instruction === 'ARG') env[words[0]] = args[words[0]];
    else if (instruction === 'FROM') {
      env = environment();
      stage = { root: join(directory, words.at(-2) === 'AS' ? words.at(-1) : 'image'), cwd: '', instructions: {} };
    } else if (instruction === 'WORKDIR') {
      stage.cwd = join(stage.root, words[0]);
      mkdirSync(stage.cwd, { recursive: true });
    } else if (instruction === 'RUN') await run('sh', ['-c', words.join(' ')], { cwd: stage.cwd, env });
    else if (instruction === 'COPY') {
      const from = words[0].startsWith('--from=') ? join(directory, words.shift().slice('--from='.length)) : context;
      const target = join(stage.cwd, words.pop());
      for (const source of words.map((word) => join(from, word))) {
        const to = statSync(source).isDirectory() ? target : join(target, basename(source));
        cpSync(source, to, { recursive: true, verbatimSymlinks: true });
      }
    }
    stage.instructions[instruction] = words.join(' ');
  }
  return stage;
}

describeWith(['node24', 'readelf'], "the Dockerfile's steps", () => {
  const lab = new Lab();
  afterAll(() => lab.close());
  let building: ReturnType<typeof build> | undefined;
  const ownImage = () => (building ??= build(lab.directory, { TARGETARCH: OWN_ARCH }));

  it.concurrent('give a program that answers on Node 24, by batched calls, with no development tools', async () => {
    const node = realpathSync(program('node24'));
    expect(await run('sh', ['-c', 'node --version'], { env: environment() })).toMatch(/^v24\./);
    const { root, cwd, instructions } = await ownImage();
    for (const stage of ['build', 'modules']) rmSync(join(lab.directory, stage), { recursive: true });

    expect(instructions.USER).toMatch(/^[1-9]\d*:\d+$/);
    expect(Object.fromEntries(instructions.ENV.split(' ').map((pair) => pair.split('=')))).toEqual(IMAGE_ALLOCATOR);
    expect(existsSync(join(cwd, 'node_modules/typescript'))).toBe(false);
    expect(binariesIn(cwd)).toHaveLength(1);

    const [, ...flags] = JSON.parse(instructions.ENTRYPOINT);
    const main = join(root, flags.pop());
    expect(flags).toEqual(IMAGE_NODE_FLAGS);
    expect((await run('node24', [main, '--version'])).trim()).toBe(packageVersion());
    // These are imported only on demand, so starting would not notice one that is missing.
    const onDemand = "await import('@kubernetes/client-node'); await import('./dist/runtime/tracing.js')";
    await run('node24', ['--input-type=module', '--eval', onDemand], { cwd });
    await run('node24', [main, 'cleanup', '--help']);

    const folder = lab.folder('objects');
    await folder.apply(
      ...application({ name: 'app', addresses: ['127.0.1.1'], annotations: { strategy: 'roundRobin' } }),
    );
    const ports = await controllerPorts();
    const { env: settings, url } = await lab.controller({ tag: 'eu', ports, start: false });
    const controller = new LabProcess({
      name: 'the image',
      command: node,
      args: [...flags, main, ...JSON.parse(instructions.CMD), '--manifests', folder.path],
      env: { ...settings, LOG_FORMAT: 'simple' },
      isReady: async () => (await fetch(`${url}/readyz`)).ok,
    });
    await lab.own(controller).start();
    expect(await addressesOf(ports.dns, 'app.cloud.example.com')).toEqual(['127.0.1.1']);
    expect(await (await fetch(`${url}/metrics`)).text()).toContain('go_version="node-24.');
    expect(await (await fetch(`${url}/api/v1/cluster`)).json()).toMatchObject({ dns: { transport: 'batched' } });
    expect(await (await fetch(url)).text()).toContain('<html');
    expect(await controller.stop()).toEqual({ code: 0, signal: null });
  }, 600_000);

  it.concurrent.for([
    { arch: 'amd64', machine: 'Advanced Micro Devices X86-64', loader: 'ld-linux-x86-64.so.2' },
    { arch: 'arm64', machine: 'AArch64', loader: 'ld-linux-aarch64.so.1' },
  ])(
    'give one binary for $arch, which needs only what the base has',
    { timeout: 600_000 },
    async ({ arch, machine, loader }) => {
      const { cwd } = await (arch === OWN_ARCH
        ? ownImage()
        : build(join(lab.directory, arch), { TARGETARCH: arch }, 'modules'));
      const binaries = binariesIn(cwd);
      expect(binaries).toEqual([expect.stringContaining('koffi')]);
      const elf = await run('readelf', ['--file-header', '--dynamic', '--version-info', join(cwd, binaries[0])], {
        env: { ...process.env, LC_ALL: 'C' },
      });
      const all = (pattern: RegExp) => [...elf.matchAll(pattern)].map(([, found]) => found);
      expect(all(/Machine: +(.*)/g)).toEqual([machine]);
      const needed = all(/\(NEEDED\).*\[(.*)\]/g);
      expect(needed).toContain('libc.so.6');
      expect([...BASE_LIBRARIES, loader]).toEqual(expect.arrayContaining(needed));
      expect(Math.max(...all(/GLIBC_2\.(\d+)/g).map(Number))).toBeLessThanOrEqual(BASE_GLIBC_MINOR);
    },
  );
});

describeWith(['actionlint'], 'the workflows', () => {
  it('pass actionlint', async () => {
    const folder = join(REPOSITORY, '.github/workflows');
    const files = readdirSync(folder).map((file) => join(folder, file));
    expect(await run('actionlint', files, { cwd: REPOSITORY })).toBe('');
  });
});
