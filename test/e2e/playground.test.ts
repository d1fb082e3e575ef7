import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { Lab } from '../../local-playground/lab/lab.ts';
import { LabProcess } from '../../local-playground/lab/process.ts';
import { program, REPOSITORY } from '../../local-playground/lab/programs.ts';
import { describeWith } from '../support/requires.ts';
import { PATIENTLY } from '../support/wait.ts';

const PLAYGROUND = ['--import', 'tsx', join(REPOSITORY, 'local-playground/main.ts')];
const SCRIPT_TIMEOUT_MS = 240_000;

const lab = new Lab();
afterAll(() => lab.close());

async function playScript(...args: string[]): Promise<string> {
  const options = { name: 'playground', command: process.execPath, args: [...PLAYGROUND, ...args], env: process.env };
  const playground = await lab.own(new LabProcess(options)).start();
  const { code } = await playground.exited;
  expect(code, playground.output).toBe(0);
  expect(playground.output).toContain('Every step passed');
  expect(playground.output).toMatch(/Status page: http:\/\/127\.0\.0\.1:\d+\//);
  return playground.output;
}

describe.concurrent('the playground without a terminal', { timeout: SCRIPT_TIMEOUT_MS }, () => {
  describeWith(['kube-apiserver', 'coredns'], 'on real API servers', () => {
    it('plays its script, through CoreDNS too, and prints a kubeconfig', async () => {
      const output = await playScript();
      expect(output).toContain('--kubeconfig');
      expect(output).toContain('za through CoreDNS');
      expect(output).not.toContain('Embedded mode');
    });
  });

  describe('embedded', () => {
    it('plays its script, and says that it has no API server', async () => {
      expect(await playScript('--embedded')).toContain('Embedded mode');
    });
  });
});

describeWith(['tmux', 'ps', 'dig'], 'the playground in a terminal', () => {
  const socket = join(lab.directory, 'tmux');
  const tmux = (...args: string[]) =>
    execFileSync(program('tmux'), ['-S', socket, '-f', '/dev/null', ...args], { encoding: 'utf8' });
  const screen = () => tmux('capture-pane', '-p');
  const processes = () =>
    execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat='], { encoding: 'utf8' })
      .split('\n')
      .map((line) => line.trim().split(/\s+/))
      .filter(([, , state]) => state !== undefined && !state.startsWith('Z'));

  it('fails over and shifts on a key, prints lines that work, and leaves no process after Ctrl-C', async () => {
    tmux('new-session', '-d', '-x', '80', '-y', '24', '-c', REPOSITORY, process.execPath, ...PLAYGROUND, '--embedded');
    lab.defer(() => tmux('kill-server'));
    tmux('set-option', 'remain-on-exit', 'on');
    await expect.poll(screen, PATIENTLY).toMatch(/failover( +eu 127\.0\.1\.1){3}/);
    await expect.poll(screen, PATIENTLY).toMatch(/nearest( +eu us za by client){3}\ntiered( +eu 50% us 50%){3}/);

    tmux('send-keys', '1');
    await expect.poll(screen, PATIENTLY).toMatch(/failover( +us 127\.0\.2\.1){3}/);
    const digLines = tmux('capture-pane', '-p', '-S', '-').match(/^dig @127\.\S+ -p \d+ \+short \S+/gm) ?? [];
    const answers = digLines.map((line) => String(execFileSync(program('dig'), line.split(' ').slice(1))).trim());
    expect(answers).toEqual(['127.0.2.1', '127.0.2.1', '127.0.2.1']);

    tmux('send-keys', 's');
    await expect.poll(screen, PATIENTLY).toMatch(/weighted( +za 127\.0\.3\.1){3}/);
    const orderLines = tmux('capture-pane', '-p', '-J', '-S', '-').match(/(?<=^node ).*\S/gm) ?? [];
    const outputs = orderLines.map((line) => execFileSync(process.execPath, line.split(' '), { cwd: REPOSITORY }));
    expect(String(outputs[2])).toMatch(/failover\.cloud/);
    expect(String(outputs[2])).toMatch(/weighted\.cloud/);

    const pid = tmux('display-message', '-p', '#{pane_pid}').trim();
    const started = processes().flatMap(([each, parent]) => (each === pid || parent === pid ? [each] : []));
    expect(started.length).toBeGreaterThanOrEqual(4);
    tmux('send-keys', 'C-c');
    await expect.poll(() => processes().filter(([each]) => started.includes(each)), PATIENTLY).toEqual([]);
    expect(tmux('capture-pane', '-p', '-S', '-')).toContain('Everything is stopped.');
  }, 120_000);
});
