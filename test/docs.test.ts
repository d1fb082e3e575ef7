import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { REPOSITORY } from '../local-playground/lab/programs.ts';
import { ANNOTATION_KEYS } from '../src/model/annotations.ts';
import { DEFINITIONS } from '../src/runtime/settings/definitions.ts';
import { packageVersion } from '../src/runtime/version.ts';
import { gslbLite } from './support/command.ts';

const read = (path) => readFileSync(join(REPOSITORY, path), 'utf8');
const filesIn = (folder, ending) =>
  readdirSync(join(REPOSITORY, folder), { recursive: true })
    .filter((path) => path.endsWith(ending))
    .map((path) => join(folder, path));
const PAGES = ['README.md', ...filesIn('docs', '.md')];
const missingFrom = (page, words) => words.filter((word) => !read(page).includes(`\`${word}\``));

describe('the manual', () => {
  it('has every annotation', () => {
    const keys = Object.values(ANNOTATION_KEYS).map((key) => key.replace('k8gb.io/', ''));
    expect(missingFrom('docs/annotations.md', keys)).toEqual([]);
  });

  it('has every setting, with its default, and no other', () => {
    const rows = [...read('docs/settings.md').matchAll(/^\| `(\w+)` \|.*\| ?(.*) \|$/gm)];
    expect(rows.map(([, name]) => name)).toEqual(Object.keys(DEFINITIONS));
    const wrong = rows.filter(
      ([, name, shown]) => DEFINITIONS[name].fallback && shown !== `\`${DEFINITIONS[name].fallback}\``,
    );
    expect(wrong).toEqual([]);
  });

  it('has every reason code, with its severity', async () => {
    const holders = filesIn('src', '.ts').filter((path) => /export const \w+_REASONS\b/.test(read(path)));
    const modules = await Promise.all(holders.map((path) => import(join(REPOSITORY, path))));
    const tables = modules.flatMap((exports) => Object.entries(exports).filter(([name]) => name.endsWith('_REASONS')));
    const rows = tables.flatMap(([, table]) =>
      Array.isArray(table)
        ? table.map((code) => `\n- \`${code}\`: `)
        : Object.entries(table).map(([key, severity]) => `\n- \`${key.split('.')[0]}\` (${[severity].flat()[0]}): `),
    );
    expect(rows.length).toBeGreaterThan(100);
    expect(rows.filter((row) => !read('docs/reason-codes.md').includes(row))).toEqual([]);
  });

  it('has no reason code that the code lacks', () => {
    const words = new Set(filesIn('src', '.ts').flatMap((path) => read(path).match(/\b[A-Z]\w+/g)));
    const codes = [...read('docs/reason-codes.md').matchAll(/^- `(\w+)`/gm)].map(([, code]) => code);
    expect([codes.length > 100, codes.filter((code) => !words.has(code))]).toEqual([true, []]);
  });

  it('has the image built under the tag that the chart pulls', () => {
    expect(read('docs/getting-started.md')).toContain(`/gslb-lite:${packageVersion()} `);
  });

  it('names only paths that exist', () => {
    const named = PAGES.flatMap(
      (page) => read(page).match(/(?<=`)(?:src|test|scripts|chart|local-playground|\.ci)\/[a-z\d_./-]+(?=`)/g) ?? [],
    );
    expect([named.length > 20, named.filter((path) => !existsSync(join(REPOSITORY, path)))]).toEqual([true, []]);
  });

  it('is listed whole in the README', () => {
    expect(PAGES.slice(1).filter((page) => !read('README.md').includes(`(${page})`))).toEqual([]);
  });

  it('links only to files and headings that exist', () => {
    const anchorsOf = (page) =>
      [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
        title
          .replace(/\]\(.*?\)/g, '')
          .toLowerCase()
          .replace(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
    const broken = [...PAGES, ...filesIn('examples', '.md')].flatMap((page) =>
      [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, file, anchor]) => {
        const target = file ? join(dirname(page), file) : page;
        const found = existsSync(join(REPOSITORY, target)) && (!anchor || anchorsOf(target).includes(anchor));
        return found ? [] : `${page}: ${link}`;
      }),
    );
    expect(broken).toEqual([]);
  });
});

// The page on further Mappers has a kind that `plan` does not know; test/examples runs it.
const manifests = PAGES.filter((page) => !page.endsWith('custom-mappers.md')).flatMap((page) =>
  [...read(page).matchAll(/^( *)```yaml\n([\s\S]*?)^ *```/gm)]
    .map(([, indent, block]) => block.replaceAll(new RegExp(`^${indent}`, 'gm'), ''))
    .filter((block) => /^kind:/m.test(block))
    .map((block) => [page, block]),
);

it.each(manifests)('a manifest in %s passes plan', async (_, input) => {
  const { code, stdout } = await gslbLite(['plan', '-f', '-', '-o', 'json', '--dns-zone', 'cloud.example.com'], {
    input,
  });
  const { hosts, problems } = JSON.parse(stdout);
  const mistakes = problems.filter(({ severity, reason }) => severity === 'error' || /Annotation|Zone/.test(reason));
  expect([code, mistakes, hosts.length > 0]).toEqual([0, [], input.includes('k8gb.io/strategy')]);
});
