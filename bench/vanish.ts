// A site vanishes, on the fastest recommended settings, over a network that loses packets. The kernel drops them.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { type Controller, type ControllerPorts, controllerPorts } from '../local-playground/lab/controller.ts';
import { addressesOf } from '../local-playground/lab/dns.ts';
import type { Lab } from '../local-playground/lab/lab.ts';
import { isIsolated } from '../local-playground/lab/neighbours.ts';
import { application, ZONE } from '../local-playground/lab/objects.ts';
import { folderSites, type Site, WebServer } from '../local-playground/lab/site.ts';
import { waitUntil } from '../local-playground/lab/wait.ts';
import { inLab, percentile, range, report, runIsolated, timed } from './figures.ts';

const TAGS = ['eu', 'us', 'za'];
const NAMES = range(0, 3).map((index) => `app-${index}`);
const WEB_PORT = 8080;
const ANNOTATIONS = {
  strategy: 'failover',
  'primary-geotag': TAGS.join(),
  probe: `http:${WEB_PORT}/`,
  'probe-fall': '1',
};
const LOSS_SECONDS = 45;
const ROUNDS = 5;

/** Where one site finds another. The address tells nftables whose packets these are, replies included. */
const path = (from: string, to: string) => `127.1.${TAGS.indexOf(from)}.${TAGS.indexOf(to) + 1}`;
const nft = (script: string) => execFileSync('nft', [script], { encoding: 'utf8' });

export async function run(): Promise<void> {
  if (!isIsolated()) return runIsolated(import.meta.url);
  await inLab(async (lab) => {
    const sites = folderSites(lab, TAGS);
    const [eu, us] = sites as [Site, Site];
    // Packets are dropped as they arrive: a sender would be told of a drop on its way out.
    nft(`table ip wan {
      chain paths { type nat hook output priority -100; ip daddr 127.1.0.0/16 dnat to 127.0.0.1; }
      chain gone { type filter hook input priority 0; }
      chain lossy { type filter hook input priority 1; }
    }`);
    const others = await startOthersThan(eu, lab, sites);
    const untilAll = (site: Site) =>
      waitUntil(`the others to name ${site.tag}`, async () => (await naming(others, site)).every(Boolean), {
        intervalMs: 10,
      });
    await untilAll(eu);

    const between = `ct original ip daddr { 127.1.0.0/16, ${eu.address} }`;
    nft(`add rule ip wan lossy ${between} counter numgen random mod 100 < 5 counter drop`);
    const moves = await countMoves(others, eu);
    const [sent = 0, lost = 0] = packetCounts('lossy');
    report(`Packets lost between three sites, of ${sent} in ${LOSS_SECONDS} s`, (100 * lost) / sent, '%');
    report('False failovers meanwhile', moves, '', { atMost: 0 });

    const ofEu = [eu.address, ...others.flatMap(({ tag }) => [path(tag, eu.tag), path(eu.tag, tag)])];
    const times: number[] = [];
    for (let round = 0; round < ROUNDS; round++) {
      await untilAll(eu);
      await setTimeout(1000 + Math.random() * 500);
      const vanish = () => {
        nft(`add rule ip wan gone ct original ip daddr { ${ofEu.join()} } drop`);
        return untilAll(us);
      };
      times.push(await timed(vanish));
      nft('flush chain ip wan gone');
    }
    report('A site vanishes amid that loss, until both others have moved: median', percentile(times, 0.5), 'ms');
    report(`The same, slowest of ${ROUNDS}`, Math.max(...times), 'ms', { atMost: 1500 });
  });
}

/** Starts every site, and returns the controllers of all but the primary. */
async function startOthersThan(primary: Site, lab: Lab, sites: readonly Site[]): Promise<Controller[]> {
  const key = randomBytes(32).toString('hex');
  const members: { site: Site; ports: ControllerPorts }[] = [];
  for (const site of sites) members.push({ site, ports: await controllerPorts() });
  const controllers = await Promise.all(
    members.map(async ({ site, ports }) => {
      const { tag, address, objects, folder } = site;
      const ingress = await new WebServer(site, WEB_PORT).start();
      lab.defer(() => ingress.stop());
      await objects.apply(
        ...NAMES.flatMap((name) => application({ name, annotations: ANNOTATIONS, addresses: [address] })),
      );
      const peers = members.filter((peer) => peer.site !== site);
      const addresses = (service: 'dns' | 'link') =>
        peers.map((peer) => `${peer.site.tag}=${path(tag, peer.site.tag)}:${peer.ports[service]}`).join();
      const env = {
        PEER_FAST_FAILOVER: 'true',
        PEER_KEY: key,
        PEER_ADDRESSES: addresses('dns'),
        PEER_LINK_ADDRESS: `127.0.0.1:${ports.link}`,
        PEER_LINK_ADDRESSES: addresses('link'),
        // A site's probe of itself crosses no lossy path, but here it would look like its peers'. So it is not sent.
        ...(site === primary && { PROBE_ALLOW_CIDRS: undefined }),
      };
      return lab.controller({ tag, manifests: folder?.path, ports, env });
    }),
  );
  return controllers.filter(({ tag }) => tag !== primary.tag);
}

/** For each controller and host, whether the answer is that site. */
function naming(controllers: readonly Controller[], { address }: Site): Promise<boolean[]> {
  return Promise.all(
    controllers.flatMap(({ ports }) =>
      NAMES.map(async (name) => (await addressesOf(ports.dns, `${name}.${ZONE}`)).join() === address),
    ),
  );
}

/** How often an answer leaves the site, when each is looked at every 20 ms. */
async function countMoves(controllers: readonly Controller[], site: Site): Promise<number> {
  let moves = 0;
  let before: boolean[] = [];
  for (const end = performance.now() + LOSS_SECONDS * 1000; performance.now() < end; await setTimeout(20)) {
    const now = await naming(controllers, site);
    moves += now.filter((stays, index) => !stays && before[index] !== false).length;
    before = now;
  }
  return moves;
}

function packetCounts(chain: string): number[] {
  return [...nft(`list chain ip wan ${chain}`).matchAll(/packets (\d+)/g)].map(([, count]) => Number(count));
}
