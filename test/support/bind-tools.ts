import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { program } from '../../local-playground/lab/programs.ts';

export const BIND_TOOLS = ['dnssec-keygen', 'dnssec-dsfromkey', 'dnssec-signzone'];

export async function runTool(name: string, ...args: string[]): Promise<string> {
  return (await promisify(execFile)(program(name), args)).stdout.trim();
}

/** Makes a key with `dnssec-keygen`, and returns the path of its files, less their endings. */
export async function bindKey(folder: string, zone: string, ...options: string[]): Promise<string> {
  mkdirSync(folder, { recursive: true });
  return join(folder, await runTool('dnssec-keygen', '-K', folder, '-a', 'ECDSAP256SHA256', ...options, zone));
}

export function dsOf(key: string, digest = 'SHA-256'): Promise<string> {
  return runTool('dnssec-dsfromkey', '-a', digest, `${key}.key`);
}

/** Writes the zone into the file of its name in `folder`. With one signer, that key signs everything. */
export async function signZone(folder: string, zone: string, text: string, signers: string[], published = signers) {
  const file = join(folder, zone);
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${file}.in`, [text, ...published.map((key) => `$INCLUDE "${key}.key"`), ''].join('\n'));
  const options = ['-q', '-n', '1', '-d', folder, '-o', zone, '-f', file, ...(signers.length === 1 ? ['-z'] : ['-x'])];
  await runTool('dnssec-signzone', ...options, `${file}.in`, ...signers);
}
