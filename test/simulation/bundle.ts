import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

/** Builds one file that runs with plain Node, and in which the product imports quick-frames.ts for its protocol. */
export function bundle(entry, outfile) {
  const quickFrames = {
    name: 'quick-frames',
    setup: ({ onResolve }) => onResolve({ filter: /^\.\/protocol\.ts$/ }, () => ({ path: here('quick-frames.ts') })),
  };
  const js = "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);";
  const target = { platform: 'node', format: 'esm', banner: { js } };
  return build({ entryPoints: [here(entry)], outfile, bundle: true, plugins: [quickFrames], ...target });
}
