// Replaces each compiled program with a bundle. Node spends half of a start on finding and linking several hundred
// small modules; the start times in bench/large.ts include that. The library stays as compiled.
import { readFile } from 'node:fs/promises';
import { posix, relative, sep } from 'node:path';
import { build } from 'esbuild';

const ENTRY_POINTS = ['dist/cli/main.js', 'dist/dns/server/worker.js', 'dist/kube/api/kubeconfig-reader.js'];

export async function bundle() {
  for (const entryPoint of ENTRY_POINTS) {
    const outdir = posix.dirname(entryPoint);
    await build({
      entryPoints: [entryPoint],
      outdir,
      chunkNames: 'bundled-[name]-[hash]',
      allowOverwrite: true,
      bundle: true,
      splitting: true,
      platform: 'node',
      format: 'esm',
      plugins: [packagesApart, ownUrls(outdir)],
    });
  }
}

/** zod is the exception: it has a hundred modules, and we use few of them. Any use of `z.core` as a value brings all. */
const packagesApart = {
  name: 'packages-apart',
  setup({ onResolve }) {
    onResolve({ filter: /^[^./]/ }, ({ kind, path }) =>
      kind === 'entry-point' || path.startsWith('zod') ? undefined : { external: true },
    );
  },
};

/** Modules find files beside themselves, so each keeps the URL that it was compiled to. */
function ownUrls(outdir) {
  return {
    name: 'own-urls',
    setup({ onLoad }) {
      onLoad({ filter: /\.js$/ }, async ({ path }) => {
        const url = `new URL(${JSON.stringify(relative(outdir, path).replaceAll(sep, '/'))}, import.meta.url).href`;
        return { contents: (await readFile(path, 'utf8')).replaceAll('import.meta.url', url) };
      });
    },
  };
}
