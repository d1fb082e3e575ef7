import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { expect, it } from 'vitest';
import { REPOSITORY } from '../local-playground/lab/programs.ts';
import { STRATEGIES } from '../src/strategies/registry.ts';

const SOURCE = join(REPOSITORY, 'src');
const read = (path) => readFileSync(join(REPOSITORY, path), 'utf8');

// The table in the architecture page is the rule: a folder imports only from the rows above its own.
const LAYERS = [...read('docs/architecture.md').matchAll(/^\| `src\/([\w-]+)` \|.*\| (.*) \|$/gm)].map(
  ([, folder, io]) => ({ folder, pure: io === 'none' }),
);
const PURE_PACKAGES = ['node:util', 'node:crypto', 'zod/mini', 'zod/v4/core', 'ipaddr.js', 'fastest-levenshtein'];
const EFFECTS =
  /\b(process\.|console\.|Date\.now|new Date\(\)|Math\.random|performance\.|setTimeout|setInterval|setImmediate|fetch\(|await )/;

const files = readdirSync(SOURCE, { recursive: true })
  .filter((path) => path.endsWith('.ts') && path !== 'index.ts')
  .map((path) => {
    const text = read(join('src', path));
    const imports = [...text.matchAll(/(?:^(?:import|export) (type )?[^;']*from |\bimport\()'([^']+)'/gm)].map(
      ([, type, name]) => ({
        name,
        typeOnly: type !== undefined,
        folder: name.startsWith('.') && relative(SOURCE, join(SOURCE, dirname(path), name)).split(sep)[0],
      }),
    );
    return { path, folder: path.split(sep)[0], imports, code: text.replace(/\/\*[\s\S]*?\*\/|\/\/ .*/g, '') };
  });

const rank = (folder) => LAYERS.findIndex((layer) => layer.folder === folder);

it('lists every folder of src in the architecture page', () => {
  expect(LAYERS.map(({ folder }) => folder).sort()).toEqual([...new Set(files.map(({ folder }) => folder))].sort());
});

it('imports one way through the folders', () => {
  const backwards = files.flatMap(({ path, folder, imports }) =>
    imports.filter((to) => to.folder && rank(to.folder) > rank(folder)).map(({ name }) => `${path} imports ${name}`),
  );
  expect(backwards).toEqual([]);
});

it('keeps I/O, time and randomness out of the pure folders', () => {
  const pure = files.filter(({ path, folder }) => LAYERS[rank(folder)]?.pure || path.startsWith(join('peers', 'core')));
  const isImpure = ({ name, folder, typeOnly }) =>
    !typeOnly && (folder ? !LAYERS[rank(folder)].pure && !name.startsWith('./') : !PURE_PACKAGES.includes(name));
  const breaches = pure.flatMap(({ path, imports, code }) => [
    ...imports.filter(isImpure).map(({ name }) => `${path} imports ${name}`),
    ...(EFFECTS.test(code) ? [`${path} uses ${EFFECTS.exec(code)[0]}`] : []),
  ]);
  expect([pure.length > 50, breaches]).toEqual([true, []]);
});

it('has the tests mirror the folders', () => {
  const folders = (root) =>
    readdirSync(join(REPOSITORY, root), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile() && entry.name.endsWith(root === 'test' ? '.test.ts' : '.ts'))
      .map((entry) => relative(join(REPOSITORY, root), entry.parentPath));
  const ofTheWhole = ['', 'chart', 'compat', 'e2e', 'examples', 'lab', 'simulation'];
  const known = new Set([...folders('src').flatMap((folder) => [folder, dirname(folder)]), ...ofTheWhole]);
  expect(folders('test').filter((folder) => !known.has(folder))).toEqual([]);
});

it('gives each type name one meaning', () => {
  const declared = files.flatMap(({ path, code }) =>
    [...code.matchAll(/^(?:export )?(?:type|interface|class) (\w+)/gm)].map(([, name]) => ({ name, path })),
  );
  const twice = declared.filter(({ name }, at) => declared.findIndex((other) => other.name === name) !== at);
  expect([declared.length > 300, twice]).toEqual([true, []]);
});

it("switches on a strategy's name only in its own file", () => {
  const names = STRATEGIES.map(({ name }) => name).join('|');
  const switching = new RegExp(`(?:[=!]== |case |includes\\()'(?:${names})'`);
  const found = files.filter(({ code }) => switching.test(code)).map(({ folder }) => folder);
  expect([...new Set(found)]).toEqual(['strategies']);
});
