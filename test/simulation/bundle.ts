import { writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

/** Builds one file for plain Node, in which the product reads frames through quick-frames.ts and quick-facts.ts. */
export async function bundle(entry, outfile) {
  const quickFrames = {
    name: 'quick-frames',
    setup({ onResolve }) {
      onResolve({ filter: /^\.\/protocol\.ts$/ }, () => ({ path: here('quick-frames.ts') }));
      onResolve({ filter: /^\.\/fact-schemas\.ts$/ }, () => ({ path: here('quick-facts.ts') }));
    },
  };
  const js = "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);";
  const target = { platform: 'node', format: 'esm', banner: { js } };
  const output = { bundle: true, write: false, supported: { 'object-rest-spread': false } };
  const { outputFiles } = await build({ entryPoints: [here(entry)], plugins: [quickFrames], ...output, ...target });
  // Node 20 gives most results of `{ ...one, more }` a hidden class of their own, which slows all code that reads them.
  await writeFile(outfile, outputFiles[0].text.replaceAll(/\b__spread(Values|Props)\(/g, 'Object.assign('));
}
