// The playground gives orders as people do, with the command.
import { execFile } from 'node:child_process';
import { WEIGHTED_HOST } from './examples.ts';
import { CLI } from './lab/controller.ts';
import type { Fleet } from './lab/fleet.ts';
import { optionsFor } from './lab/site.ts';
import { Switch } from './switches.ts';

const REASON = ['--reason', 'from the playground'];
const SHIFT_SECONDS = 4;

/** Given in another cluster, so it also works while this one is stopped. */
export function drainSwitch(fleet: Fleet, tag: string): Switch {
  return new Switch(['off', 'drained'], (drained) =>
    give(fleet, [drained ? 'drain' : 'undrain', '--all', '--cluster', tag], tag),
  );
}

export function shiftSwitch(fleet: Fleet): Switch {
  return new Switch(['off', 'to za'], (shifted) =>
    give(fleet, ['shift', WEIGHTED_HOST, ...(shifted ? ['za:100', '--over', `${SHIFT_SECONDS}s`] : ['--cancel'])]),
  );
}

/** Runs the command in the first cluster that is up, other than `except`. Rejects with the command's refusal. */
function give(fleet: Fleet, args: readonly string[], except?: string): Promise<void> {
  const site = fleet.sites.find(({ tag }) => tag !== except && fleet.controller(tag).running);
  if (site === undefined) throw new Error('Start another cluster first, to give the order in.');
  const commandLine = [CLI, ...args, ...REASON, ...optionsFor(site, fleet.controller(site.tag))];
  return new Promise((resolve, reject) => {
    execFile(process.execPath, commandLine, { env: {} }, (error, _, stderr) =>
      error ? reject(new Error(stderr.trim().split('\n').at(-1) || error.message)) : resolve(),
    );
  });
}
