import { join } from 'node:path';
import { CONTROLLER_NAMESPACE, PARENT_ZONE, ZONE } from './objects.ts';
import { freePort } from './ports.ts';
import { LabProcess } from './process.ts';
import { REPOSITORY } from './programs.ts';

export const CLI = join(REPOSITORY, 'dist/cli/main.js');
/** As the Dockerfile sets them. */
export const IMAGE_ALLOCATOR = { MALLOC_ARENA_MAX: '1', MALLOC_MMAP_THRESHOLD_: '131072' };
export const IMAGE_NODE_FLAGS = [
  '--no-separate-gc-phases',
  '--invocation-count-for-turbofan=20000',
  '--v8-pool-size=1',
];
/** Other versions of Node have no need of them, or refuse them. */
export const NODE_FLAGS = process.versions.node.startsWith('24.') ? IMAGE_NODE_FLAGS : [];

export type ControllerPorts = { readonly dns: number; readonly http: number; readonly link: number };

export type ControllerOptions = {
  readonly tag: string;
  /** Where objects come from: give one of the two. */
  readonly kubeconfig?: string;
  readonly manifests?: string;
  /** Chosen ahead when peers must know them. */
  readonly ports?: ControllerPorts;
  /** Each peer's ports, or its replicas'. Our own tag is ignored. The link is used when `env` has a PEER_KEY. */
  readonly peers?: Readonly<Record<string, ControllerPorts | readonly ControllerPorts[]>>;
  /** Settings over the defaults; undefined unsets one. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** Another copy of the command, such as an installed one. */
  readonly cli?: string;
};

export async function controllerPorts(): Promise<ControllerPorts> {
  return { dns: await freePort(), http: await freePort(), link: await freePort() };
}

/** `gslb-lite run`, from the build, for the zone cloud.example.com. Ready means that /readyz says so. */
export class Controller extends LabProcess {
  readonly tag: string;
  readonly ports: ControllerPorts;
  readonly url: string;
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly #args: string[];

  constructor(options: ControllerOptions & { ports: ControllerPorts; logFile?: string }) {
    const { tag, ports, manifests, cli = CLI, logFile } = options;
    const url = `http://127.0.0.1:${ports.http}`;
    const env = environmentOf(options);
    const args = [...NODE_FLAGS, cli, 'run', ...(manifests === undefined ? [] : ['--manifests', manifests])];
    super({
      name: `controller ${tag}`,
      command: process.execPath,
      args,
      env,
      isReady: async () => (await fetch(`${url}/readyz`, { signal: AbortSignal.timeout(2000) })).ok,
      logFile,
    });
    this.tag = tag;
    this.ports = ports;
    this.url = url;
    this.env = env;
    this.#args = args;
  }

  /** From its next start it runs this copy of the command, as after an upgrade or a rollback. */
  use(cli: string): this {
    this.#args[NODE_FLAGS.length] = cli;
    return this;
  }

  /** The text of one of its HTTP paths. Rejects unless the status is 2xx. */
  async text(path: string): Promise<string> {
    const response = await fetch(this.url + path, { signal: AbortSignal.timeout(10_000) });
    if (!response.ok) throw new Error(`GET ${path}: ${response.status}`);
    return response.text();
  }

  async json<T>(path: string): Promise<T> {
    return JSON.parse(await this.text(path));
  }
}

function environmentOf({ tag, kubeconfig, ports, peers = {}, env }: ControllerOptions & { ports: ControllerPorts }) {
  const others = Object.entries(peers).filter(([peer]) => peer !== tag);
  const addresses = (service: 'dns' | 'link') =>
    others.flatMap(([peer, all]) => [all].flat().map((each) => `${peer}=127.0.0.1:${each[service]}`)).join(',');
  const linked = env?.PEER_KEY !== undefined || env?.PEER_KEY_FILE !== undefined;
  return {
    ...IMAGE_ALLOCATOR,
    KUBECONFIG: kubeconfig,
    CLUSTER_GEO_TAG: tag,
    DNS_ZONE: ZONE,
    EDGE_DNS_ZONE: PARENT_ZONE,
    // The discard port: unless a parent is given, lookups fail here and never reach the machine's resolver.
    EDGE_DNS_SERVERS: '127.0.0.1:9',
    RESOLVERS: env?.EDGE_DNS_SERVERS ?? '127.0.0.1:9',
    POD_NAMESPACE: CONTROLLER_NAMESPACE,
    DNS_ADDRESS: `127.0.0.1:${ports.dns}`,
    // Many controllers share this machine, however many cores it has.
    DNS_THREADS: '1',
    METRICS_ADDRESS: `127.0.0.1:${ports.http}`,
    PROBE_ALLOW_CIDRS: '127.0.0.0/8',
    LOG_FORMAT: 'json',
    ...(others.length > 0 && {
      EXT_GSLB_CLUSTERS_GEO_TAGS: others.map(([peer]) => peer).join(','),
      PEER_ADDRESSES: addresses('dns'),
    }),
    ...(linked && { PEER_LINK_ADDRESS: `127.0.0.1:${ports.link}` }),
    ...(linked && others.length > 0 && { PEER_LINK_ADDRESSES: addresses('link') }),
    ...env,
  };
}
