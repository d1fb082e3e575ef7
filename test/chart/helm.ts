import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { parse, parseAllDocuments } from 'yaml';
import { program, REPOSITORY } from '../../local-playground/lab/programs.ts';

export const CHART = join(REPOSITORY, 'chart');

export const STATE_VOLUME = { name: 'gslb-lite-state', emptyDir: {} };
export const STATE_MOUNT = { name: 'gslb-lite-state', mountPath: '/var/lib/gslb-lite' };

export function valuesFile(name: string): string {
  return join(import.meta.dirname, 'values', `${name}.yaml`);
}

export function readValues(name: string) {
  return parse(readFileSync(valuesFile(name), 'utf8'));
}

/** Runs a program and gives its output. It rejects with an error that holds what the program printed. */
export async function run(name: string, args: string[], { input = '', ...options } = {}): Promise<string> {
  const running = promisify(execFile)(program(name), args, { maxBuffer: 1 << 24, ...options });
  // The program may leave without reading its input.
  running.child.stdin.on('error', () => {}).end(input);
  const { stdout } = await running.catch((error) => {
    throw new Error(`${name} failed:\n${error.stderr}${error.stdout}`);
  });
  return stdout;
}

/** `values` go over the named file. */
export function template(values: object = {}, base = 'minimal'): Promise<string> {
  const args = ['template', 'gslb-lite', CHART, '--namespace=k8gb', `--values=${valuesFile(base)}`, '--values=-'];
  return run('helm', args, { input: JSON.stringify(values) });
}

/** What an install prints. */
export async function notes(values: object = {}, base = 'minimal'): Promise<string> {
  const args = ['install', 'gslb-lite', CHART, '--dry-run=client', `--values=${valuesFile(base)}`, '--values=-'];
  return (await run('helm', args, { input: JSON.stringify(values) })).split('\nNOTES:\n')[1];
}

export async function render(values: object = {}, base = 'minimal') {
  const objects = parseAllDocuments(await template(values, base)).flatMap((each) => each.toJS() ?? []);
  const all = (kind: string) => objects.filter((object) => object.kind === kind);
  const one = (kind: string, name = 'gslb-lite') => all(kind).find(({ metadata }) => metadata.name === name);
  return { objects, all, one, pod: one('Deployment').spec.template.spec };
}

/** A container's variables. One that comes from a Secret has the value `<secret>/<key>`. */
export function environmentOf({ env }): Record<string, string> {
  const fromSecret = ({ secretKeyRef }) => `${secretKeyRef.name}/${secretKeyRef.key}`;
  return Object.fromEntries(env.map(({ name, value, valueFrom }) => [name, value ?? fromSecret(valueFrom)]));
}
