// From the write of one order to the last changed answer, in three linked clusters of 10,000 hosts on manifests.
import { setTimeout } from 'node:timers/promises';
import { Fleet } from '../local-playground/lab/fleet.ts';
import { folderSites, type Site } from '../local-playground/lab/site.ts';
import { orderEntry } from '../src/core/orders/stored.ts';
import { EVERYTHING, ORDERS_CONFIG_MAP, type Order } from '../src/model/order.ts';
import { draft } from './drafts.ts';
import { cpuSeconds, inLab, percentile, range, report, timed } from './figures.ts';
import { deploy } from './fleet.ts';
import { untilAnswered } from './scale/sweep.ts';

const HOSTS = 10_000;
const ROUNDS = 3;

/** Each is given in us. The primary is eu. */
const STEPS = [
  { name: 'a drain of another cluster', order: { kind: 'drain', cluster: 'eu' }, answer: 'us' },
  { name: 'its undrain', order: { kind: 'drain', cluster: 'eu', withdrawn: true }, answer: 'eu' },
  { name: 'a shift', order: { kind: 'shift', shares: [{ tag: 'za', weight: 100 }] }, answer: 'za' },
  { name: 'its cancelling', order: { kind: 'shift', shares: [], withdrawn: true }, answer: 'eu' },
];

export function run(): Promise<void> {
  return inLab(async (lab) => {
    const sites = folderSites(lab, ['eu', 'us', 'za']);
    const tenants = range(0, HOSTS);
    for (const site of sites) deploy(site, tenants);
    const { controllers } = await Fleet.start(lab, sites, { linked: true });
    const cpu = () => controllers.reduce((sum, { pid }) => sum + cpuSeconds(pid), 0) * 1000;
    // Asking for every host takes the cores that the controllers need. Hosts change in order, so the last ones are watched.
    const watched = tenants.filter((tenant) => tenant % 50 === 0 || tenant >= HOSTS - 100);
    const allAnswer = (tag: string, asked = tenants) => {
      const { address } = sites.find((site) => site.tag === tag);
      return Promise.all(controllers.map((each) => untilAnswered(each, asked, address)));
    };
    const give = orderWriter(sites[1]);

    await allAnswer('eu');
    const asking = await timed(() => allAnswer('eu'));
    const results = STEPS.map(() => ({ times: [], sweeps: [], cpus: [] }));
    for (let round = 0; round < ROUNDS; round++) {
      for (const [at, { order, answer }] of STEPS.entries()) {
        const put = give(order);
        await setTimeout(3000);
        const before = cpu();
        put();
        const time = await timed(() => allAnswer(answer, watched));
        results[at].times.push(time);
        results[at].cpus.push(cpu() - before);
        results[at].sweeps.push(time + (await timed(() => allAnswer(answer))));
      }
    }
    console.log(`An order for ${HOSTS} hosts, until three clusters give the new answer for ${watched.length} of them`);
    for (const [at, { times, sweeps, cpus }] of results.entries()) {
      report(`  ${STEPS[at].name}: slowest of ${ROUNDS}`, Math.max(...times), 'ms', { atMost: 1000 });
      report('    median', percentile(times, 0.5), 'ms');
      report('    until every host has then been asked for, median', percentile(sweeps, 0.5), 'ms');
      report('    CPU time of the three controllers, median', percentile(cpus, 0.5), 'ms');
    }
    report('  the asking alone, with nothing changed', asking, 'ms');
  });
}

/** Drafts the site's orders with one more, a version above the last. */
function orderWriter(site: Site): (order: object) => () => void {
  const data: Record<string, string> = {};
  let version = 0;
  return (order) => {
    const given = { subject: EVERYTHING, origin: site.tag, version: ++version, at: Date.now(), ...order };
    const { key, value } = orderEntry(given as Order);
    data[key] = value;
    const metadata = { name: ORDERS_CONFIG_MAP, namespace: 'k8gb' };
    return draft(site, 'orders', [{ apiVersion: 'v1', kind: 'ConfigMap', metadata, data }]);
  };
}
