import type { Command } from 'commander';
import type { ControllerOptions } from '../../controller/controller.ts';
import {
  demoteMainThread,
  keepHeapSmall,
  killProcess,
  letYoungHeapGrow,
  postponeCollections,
} from '../../runtime/process.ts';
import { INTERRUPTS, untilInterrupted } from '../interrupt.ts';
import { addKubeOptions, kubeOptionsFrom } from '../kube-options.ts';
import { addSettingOptions, settingsFrom } from '../settings-options.ts';

/** For releasing the Lease and closing everything. What takes longer is stuck. */
const STOPPING_MS = 15_000;

export function define(command: Command): void {
  command
    .description('Run the controller and the DNS responder. Each setting is a flag or a variable: [NAME=default].')
    .option('--manifests <folder>', 'read objects from the YAML and JSON files in this folder, with no cluster');
  addSettingOptions(addKubeOptions(command)).action(async ({ manifests }: { manifests?: string }) => {
    const settings = settingsFrom(command, {}, { live: true });
    const signal = untilInterrupted();
    signal.addEventListener('abort', () => endWithin(settings.shutdownDelaySeconds * 1000 + STOPPING_MS));
    try {
      await run({ ...kubeOptionsFrom(command), settings, manifests, signal });
    } finally {
      // An error is still to be printed, which may wait for a stopped terminal, where no handler could run.
      for (const name of INTERRUPTS) process.removeAllListeners(name);
      endWithin(STOPPING_MS);
    }
  });
}

async function run(options: ControllerOptions): Promise<void> {
  keepHeapSmall();
  const { launch } = await import('../../controller/controller.ts');
  const controller = await launch(options, { ownsProcess: true });
  keepHeapSmall();
  if (controller.dnsAddresses.length > 0) demoteMainThread();
  void controller.ready.then(() => {
    const { view } = controller;
    letYoungHeapGrow();
    view.subscribe(postponeCollections(() => view.inBurst));
  });
  await controller.stopped;
}

function endWithin(ms: number): void {
  setTimeout(killProcess, ms).unref();
}
