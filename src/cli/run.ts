import type { Command } from 'commander';
import { demoteMainThread } from '../dns/priority.ts';
import { keepHeapSmall, letYoungHeapGrow } from '../system/heap.ts';
import { untilInterrupted } from './interrupt.ts';
import { addKubeOptions, kubeOptionsFrom } from './kube-options.ts';
import { addSettingOptions, settingsFrom } from './settings-options.ts';

export function define(command: Command): void {
  command
    .description('Run the controller and the DNS responder. Each setting is a flag or a variable: [NAME=default].')
    .option('--manifests <folder>', 'read objects from the YAML and JSON files in this folder, with no cluster');
  addSettingOptions(addKubeOptions(command)).action(async ({ manifests }: { manifests?: string }) => {
    const settings = settingsFrom(command, {}, { live: true });
    const signal = untilInterrupted();
    keepHeapSmall();
    const { startController } = await import('../controller/controller.ts');
    const controller = await startController({
      ...kubeOptionsFrom(command),
      settings,
      manifests,
      signal,
    });
    keepHeapSmall();
    if (controller.dnsAddresses.length > 0) demoteMainThread();
    void controller.ready.then(letYoungHeapGrow);
    await controller.stopped;
  });
}
