import { exampleObjects } from './examples.ts';
import { startCoreDns } from './lab/coredns.ts';
import { Fleet } from './lab/fleet.ts';
import type { Lab } from './lab/lab.ts';
import { freePort, isFree } from './lab/ports.ts';
import type { LabProcess } from './lab/process.ts';
import { findProgram } from './lab/programs.ts';
import { apiSites, folderSites, type Site, WebServer } from './lab/site.ts';
import type { Mode } from './mode.ts';
import { drainSwitch, shiftSwitch } from './orders.ts';
import { startParent } from './parent.ts';
import { writePlaces } from './places.ts';
import { note, stepsUntil } from './progress.ts';
import { networkSwitch, type SiteSwitches, type Switch, siteSwitches } from './switches.ts';

export const TAGS = ['eu', 'us', 'za'] as const;
export type Tag = (typeof TAGS)[number];

export type NameServer = { readonly host: string; readonly port: number; readonly viaCoreDns: boolean };

export type Playground = {
  readonly sites: Readonly<Record<Tag, Site>>;
  readonly fleet: Fleet;
  /** Where clients ask each cluster. */
  readonly nameServers: Readonly<Record<Tag, NameServer>>;
  readonly parentPort: number;
  /** Absent when the applications cannot listen on their clusters' addresses. */
  readonly httpPort: number | undefined;
  readonly switches: Readonly<Record<Tag, SiteSwitches>>;
  readonly network: Readonly<Record<'eu-us' | 'eu-za' | 'us-za', Switch>>;
  readonly shift: Switch;
};

export type PlaygroundOptions = {
  readonly mode: Mode;
  /** Takes the ports that the docs name, if all of them are free. */
  readonly usualPorts: boolean;
  readonly signal: AbortSignal;
};

const USUAL_PORTS = { dns: 15353, parent: 15300, http: 18080 };
const statusPort = (index: number) => USUAL_PORTS.http + 1 + index;
const BEHIND_COREDNS: Tag = 'za';

export async function startPlayground(lab: Lab, options: PlaygroundOptions): Promise<Playground> {
  const step = stepsUntil(options.signal);
  const all: Site[] =
    options.mode === 'embedded'
      ? folderSites(lab, TAGS)
      : await step('Start etcd and three Kubernetes API servers', () => apiSites(lab, TAGS));
  const sites = await byTag((tag) => all[TAGS.indexOf(tag)] as Site);

  const wanted = [...Object.values(USUAL_PORTS), ...TAGS.map((_, index) => statusPort(index))];
  const usual = options.usualPorts && (await Promise.all(wanted.map(isFree))).every(Boolean);
  const ports = usual ? USUAL_PORTS : { dns: await freePort(), parent: await freePort(), http: await freePort() };

  const web = await startApplications(lab, sites, ports.http);
  const httpPort = web && ports.http;
  const hasCoreDns = findProgram('coredns') !== undefined;
  const nameServers = await byTag(async (tag) => ({
    ...(web ? { host: sites[tag].address, port: ports.dns } : { host: '127.0.0.1', port: await freePort() }),
    viaCoreDns: hasCoreDns && tag === BEHIND_COREDNS,
  }));

  await step('Start the parent zone and apply the example routes', async () => {
    await startParent(
      lab,
      ports.parent,
      TAGS.map((tag) => ({ ...sites[tag], glue: nameServers[tag].host })),
    );
    for (const site of all) await site.objects.apply(...exampleObjects(site.address, httpPort));
  });

  const places = writePlaces(lab.directory);
  const fleet = await step('Start three linked controllers', () =>
    Fleet.start(lab, all, {
      linked: true,
      relayed: true,
      httpPort: usual ? (site) => statusPort(all.indexOf(site)) : undefined,
      env: ({ tag, apiServer }, own) => {
        const { host, port, viaCoreDns } = nameServers[tag as Tag];
        return {
          ...places,
          DNS_ADDRESS: [`127.0.0.1:${own.dns}`, ...(viaCoreDns ? [] : [`${host}:${port}`])].join(','),
          EDGE_DNS_SERVERS: `127.0.0.1:${ports.parent}`,
          EXTDNS_ENABLED: String(apiServer !== undefined),
          NAMESERVER_IPS: host,
          PEER_DNS_PORT: String(ports.dns),
          LOG_FORMAT: 'simple',
        };
      },
    }),
  );

  const switches = await byTag(async (tag) => {
    const controller = fleet.controller(tag);
    const front = () => startCoreDns(lab, { ...nameServers[tag], responderPort: controller.ports.dns });
    const coreDns = nameServers[tag].viaCoreDns ? await step(`Put CoreDNS in front of ${tag}`, front) : undefined;
    const processes: (LabProcess | undefined)[] = [sites[tag].apiServer, controller, coreDns];
    const faults = siteSwitches(
      sites[tag],
      web?.[tag],
      processes.filter((each) => each !== undefined),
    );
    return { ...faults, drain: drainSwitch(fleet, tag) };
  });
  const network = {
    'eu-us': networkSwitch(fleet, 'eu', 'us'),
    'eu-za': networkSwitch(fleet, 'eu', 'za'),
    'us-za': networkSwitch(fleet, 'us', 'za'),
  };
  return {
    sites,
    fleet,
    nameServers,
    parentPort: ports.parent,
    httpPort,
    switches,
    network,
    shift: shiftSwitch(fleet),
  };
}

/** Undefined on a machine whose only loopback address is 127.0.0.1, as on macOS. */
async function startApplications(lab: Lab, sites: Playground['sites'], port: number) {
  try {
    return await byTag((tag) => {
      const server = new WebServer(sites[tag], port);
      lab.defer(() => server.stop());
      return server.start();
    });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EADDRNOTAVAIL') throw error;
    note('This machine cannot listen on 127.0.1.1, so there is no HTTP and no probe.');
    note('docs/playground.md says how to add the addresses.');
    return undefined;
  }
}

async function byTag<T>(make: (tag: Tag) => T | Promise<T>): Promise<Record<Tag, T>> {
  return { eu: await make('eu'), us: await make('us'), za: await make('za') };
}
