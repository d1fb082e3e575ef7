// `npm run bench` runs every benchmark, and `npm run bench -- dns scale` those named. docs/benchmarks.md has the figures.
import { availableParallelism, cpus } from 'node:os';

const BENCHMARKS = [
  'failover',
  'vanish',
  'dns',
  'dns-steering',
  'dnssec',
  'fleet',
  'orders',
  'state',
  'large',
  'namespaces',
  'peers',
  'admin',
  'metrics',
  'scale',
];
/** `k8gb` is the last part of `failover`, and the others are the parts of `dns`. */
const NAMES = [...BENCHMARKS, 'k8gb', 'dns-cpu', 'dns-names', 'dns-latency', 'dns-threads', 'dns-churn'];

const chosen = process.argv.length > 2 ? process.argv.slice(2) : BENCHMARKS;
const unknown = chosen.filter((name) => !NAMES.includes(name));
if (unknown.length > 0) {
  console.error(`no benchmark is called ${unknown.join(', ')}; there are ${NAMES.join(', ')}`);
  process.exit(2);
}

console.log(`${availableParallelism()} cores, ${cpus()[0]?.model}, Node ${process.versions.node}`);
for (const name of chosen) {
  console.log(`\n${name}`);
  await (await import(`./${name}.ts`)).run();
}
