// Compiles src/ into dist/ and copies the files that the compiler leaves alone, such as the status page.
import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync, rmSync } from 'node:fs';
import { bundle } from './bundle.js';

// The page runs in a browser, so it is a project of its own with the DOM's types.
const PROJECTS = ['.', 'src/http/admin/page'];

rmSync('dist', { recursive: true, force: true });
const results = PROJECTS.map((project) => spawnSync(`tsc -p ${project}`, { stdio: 'inherit', shell: true }));
cpSync('src', 'dist', { recursive: true, filter: (path) => !/(\.ts|tsconfig\.json)$/.test(path) });
await bundle();
chmodSync('dist/cli/main.js', 0o755);
process.exitCode = results.every(({ status }) => status === 0) ? 0 : 1;
