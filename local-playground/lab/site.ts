import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { ApiServer } from './api-server.ts';
import type { Controller } from './controller.ts';
import type { Lab } from './lab.ts';
import type { ManifestFolder, ObjectWriter } from './manifest-folder.ts';

/** One cluster without its controller: where its objects live, and the address of its load balancer. */
export type Site = {
  readonly tag: string;
  readonly address: string;
  readonly objects: ObjectWriter;
  readonly apiServer?: ApiServer;
  readonly folder?: ManifestFolder;
};

export type ApiSite = Site & { readonly apiServer: ApiServer };

const addressOf = (index: number) => `127.0.${index + 1}.1`;

/** An API server for each tag. Only those in `controllerManagers` collect orphans and deleted namespaces. */
export async function apiSites<const Tags extends readonly string[]>(
  lab: Lab,
  tags: Tags,
  controllerManagers: readonly string[] = [],
) {
  const sites = await Promise.all(
    tags.map(async (tag, index): Promise<ApiSite> => {
      const apiServer = await lab.apiServer({ name: tag, controllerManager: controllerManagers.includes(tag) });
      return { tag, address: addressOf(index), objects: apiServer.client, apiServer };
    }),
  );
  return sites as { -readonly [Index in keyof Tags]: ApiSite };
}

export function folderSites(lab: Lab, tags: readonly string[]): Site[] {
  return tags.map((tag, index) => {
    const folder = lab.folder(`${tag}/manifests`);
    return { tag, address: addressOf(index), objects: folder, folder };
  });
}

/** The options that have a command such as `drain` write to this site and ask this controller. */
export function optionsFor({ apiServer, folder }: Site, { url }: Controller): string[] {
  return [
    ...(apiServer ? ['--kubeconfig', apiServer.kubeconfig] : []),
    ...(folder ? ['--manifests', folder.path] : []),
    ...['--server', url],
  ];
}

/** Plays a site's ingress controller and the application behind it, which answers with the cluster's tag. */
export class WebServer {
  /** `no-pods` answers 503. `frozen` accepts requests and never answers. */
  behaviour: 'serving' | 'no-pods' | 'frozen' = 'serving';
  readonly #address: string;
  readonly #port: number;
  readonly #server: Server;

  constructor({ tag, address }: Pick<Site, 'tag' | 'address'>, port: number) {
    this.#address = address;
    this.#port = port;
    this.#server = createServer((_request, response) => {
      if (this.behaviour === 'serving') response.end(`Hello from ${tag}\n`);
      else if (this.behaviour === 'no-pods') response.writeHead(503).end(`No pod is ready in ${tag}\n`);
    });
  }

  async start(): Promise<this> {
    if (!this.#server.listening) await once(this.#server.listen(this.#port, this.#address), 'listening');
    return this;
  }

  async stop(): Promise<void> {
    const closed = new Promise((resolve) => this.#server.close(resolve));
    this.#server.closeAllConnections();
    await closed;
  }
}
