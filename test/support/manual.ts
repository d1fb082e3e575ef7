import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { REPOSITORY } from '../../local-playground/lab/programs.ts';

/** The one code block of a page of the manual that holds this text, without the indent of its list item. */
export function codeBlock(page: string, text: string): string {
  const blocks = [...readFileSync(join(REPOSITORY, 'docs', page), 'utf8').matchAll(/^( *)```\w+\n(.*?)^ *```/gms)]
    .map(([, indent, body]) => body.replaceAll(new RegExp(`^${indent}`, 'gm'), ''))
    .filter((body) => body.includes(text));
  if (blocks.length !== 1) throw new Error(`${blocks.length} code blocks of ${page} hold "${text}"`);
  return blocks[0];
}
