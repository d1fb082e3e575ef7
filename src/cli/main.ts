#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { messageOf } from '../model/log.ts';
import { SettingsError } from '../runtime/settings/read.ts';
import { packageVersion } from '../runtime/version.ts';
import { printToStderr, UsageError } from './output.ts';

type Subcommand = { summary: string; load(): Promise<{ define(command: Command): void }> };

// Only the chosen command is loaded: the controller should not pay for the others' memory.
const COMMANDS: Readonly<Record<string, Subcommand>> = {
  run: { summary: 'run the controller and the DNS responder', load: () => import('./run/command.ts') },
  plan: {
    summary: 'check manifests offline and show what they would publish',
    load: () => import('./plan/command.ts'),
  },
  status: { summary: 'show which cluster serves each host', load: () => import('./status/command.ts') },
  explain: { summary: 'say why a host gets its answer', load: () => import('./explain/command.ts') },
  doctor: { summary: 'check delegation, glue, peers and permissions', load: () => import('./doctor/command.ts') },
  drain: { summary: 'take a member out of the answers', load: () => import('./drain/command.ts') },
  undrain: { summary: 'put a drained member back', load: () => import('./undrain/command.ts') },
  shift: { summary: "override the members' shares of the traffic", load: () => import('./shift/command.ts') },
  failback: { summary: 'let a held cluster serve again', load: () => import('./failback/command.ts') },
  orders: { summary: 'list the orders and holds in force', load: () => import('./orders/command.ts') },
  dnssec: { summary: 'make DNSSEC keys, and print the DS for the parent', load: () => import('./dnssec/command.ts') },
  migrate: { summary: "turn k8gb's Gslb resources into annotations", load: () => import('./migrate/command.ts') },
  cleanup: { summary: 'remove what the controller has written', load: () => import('./cleanup/command.ts') },
  'fetch-geoip': { summary: 'download and refresh a GeoIP database', load: () => import('./fetch-geoip/command.ts') },
};

/** kubectl's users write `--context eu status`. Such options are moved behind the command, which owns them. */
function commandFirst(typed: readonly string[]): string[] {
  let start = 0;
  for (;;) {
    const word = typed[start] ?? '';
    if (/^(--context|--kubeconfig|--namespace|-n)$/.test(word)) start += 2;
    else if (/^(--context=|--kubeconfig=|--namespace=|-n)/.test(word)) start += 1;
    else break;
  }
  const [name = '', ...rest] = typed.slice(start);
  return Object.hasOwn(COMMANDS, name) ? [name, ...typed.slice(0, start), ...rest] : typed.slice(start);
}

const program = new Command('gslb-lite')
  .description('A multi-cluster global load balancer by DNS for Kubernetes')
  .version(packageVersion())
  .exitOverride();

const args = commandFirst(process.argv.slice(2));
const [first, second] = args;
for (const [name, { summary, load }] of Object.entries(COMMANDS)) {
  const command = program.command(name).summary(summary);
  if (name === (first === 'help' ? second : first)) (await load()).define(command);
}

// The reader of a pipe, such as `head`, may leave early.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));
// A message that cannot be written must not change the exit code.
process.stderr.on('error', () => {});

try {
  await program.parseAsync(args, { from: 'user' });
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else {
    printToStderr(...`gslb-lite: ${messageOf(error)}`.split('\n'));
    process.exitCode = error instanceof UsageError || error instanceof SettingsError ? 2 : 1;
  }
}
