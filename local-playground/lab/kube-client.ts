import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';

/** Enough of an object to name it. */
export type Reference = {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly namespace?: string };
};

export type Manifest = Reference & {
  readonly metadata: {
    readonly uid?: string;
    readonly resourceVersion?: string;
    readonly labels?: Record<string, string>;
    readonly annotations?: Record<string, string>;
  };
  readonly [field: string]: unknown;
};

export class KubeError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

type Resource = { name: string; kind: string; namespaced: boolean };

/** A small client that shares no code with the controller's, so that it can judge what the controller wrote. */
export class KubeClient {
  readonly #server: { url: string; token: string; caFile: string };
  readonly #agent = new Agent({ keepAlive: true, maxSockets: 16 });
  readonly #resources = new Map<string, Resource[]>();
  #ca: Buffer | undefined;

  constructor(server: { url: string; token: string; caFile: string }) {
    this.#server = server;
  }

  /** Gives parsed JSON, or text for other replies. Throws a KubeError unless the status is 2xx. */
  request<T = Manifest>(method: string, path: string, body?: unknown, contentType = 'application/json'): Promise<T> {
    return new Promise((resolve, reject) => {
      // A starting API server makes the file first, and fills it a moment later.
      if (!this.#ca?.length) this.#ca = readFileSync(this.#server.caFile);
      const headers = { authorization: `Bearer ${this.#server.token}`, 'content-type': contentType };
      const options = { method, headers, agent: this.#agent, ca: this.#ca, signal: AbortSignal.timeout(30_000) };
      request(this.#server.url + path, options, (response) => {
        const status = response.statusCode ?? 0;
        text(response)
          .then((reply) => {
            if (status >= 300) throw new KubeError(status, `${method} ${path}: ${status} ${reply}`);
            return response.headers['content-type']?.includes('json') ? JSON.parse(reply) : reply;
          })
          .then(resolve, reject);
      })
        .on('error', reject)
        .end(body === undefined ? undefined : JSON.stringify(body));
    });
  }

  /** Server-side apply, in order. An object's `status` is applied too, as its own controller would. */
  async apply(...objects: readonly Manifest[]): Promise<void> {
    const query = '?fieldManager=lab&force=true';
    for (const { status, ...object } of objects) {
      const path = await this.#pathOf(object);
      await this.request('PATCH', path + query, object, 'application/apply-patch+yaml');
      if (status === undefined) continue;
      const { apiVersion, kind, metadata } = object;
      const body = { apiVersion, kind, metadata: { name: metadata.name }, status };
      await this.request('PATCH', `${path}/status${query}`, body, 'application/apply-patch+yaml');
    }
  }

  /** A JSON merge patch: null removes a field. */
  async patch(object: Reference, patch: unknown, subresource?: 'status'): Promise<Manifest> {
    const path = (await this.#pathOf(object)) + (subresource === undefined ? '' : `/${subresource}`);
    return this.request('PATCH', `${path}?fieldManager=lab-patch`, patch, 'application/merge-patch+json');
  }

  /** Undefined when there is no such object. */
  async get<T = Manifest>(object: Reference): Promise<T | undefined> {
    return this.request<T>('GET', await this.#pathOf(object)).catch(ignoreNotFound);
  }

  async list<T = Manifest>(apiVersion: string, kind: string, namespace?: string): Promise<T[]> {
    return (await this.request<{ items: T[] }>('GET', await this.#collection(apiVersion, kind, namespace))).items;
  }

  async delete(...objects: readonly Reference[]): Promise<void> {
    for (const object of objects) await this.request('DELETE', await this.#pathOf(object)).catch(ignoreNotFound);
  }

  /** A dry run: why the API server would refuse to delete the object, or undefined if it would not. */
  async refusalToDelete(object: Reference): Promise<string | undefined> {
    return this.request('DELETE', `${await this.#pathOf(object)}?dryRun=All`).then(() => undefined, String);
  }

  close(): void {
    this.#agent.destroy();
  }

  async #pathOf({ apiVersion, kind, metadata }: Reference): Promise<string> {
    return `${await this.#collection(apiVersion, kind, metadata.namespace || 'default')}/${metadata.name}`;
  }

  async #collection(apiVersion: string, kind: string, namespace?: string): Promise<string> {
    const base = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
    const known = () => this.#resources.get(base)?.find((each) => each.kind === kind && !each.name.includes('/'));
    if (!known()) this.#resources.set(base, (await this.request<{ resources: Resource[] }>('GET', base)).resources);
    const resource = known();
    if (resource === undefined) throw new Error(`the API server does not serve ${kind} in ${apiVersion}`);
    return `${base}${resource.namespaced && namespace ? `/namespaces/${namespace}` : ''}/${resource.name}`;
  }
}

function ignoreNotFound(error: unknown): undefined {
  if (error instanceof KubeError && error.status === 404) return undefined;
  throw error;
}
