import type { IncomingMessage } from 'node:http';
import { setTimeout } from 'node:timers/promises';
import { parseJson } from '../../model/schemas.ts';
import { isCertificateError } from '../../runtime/trust.ts';
import { ApiError, hasStatus, type Status } from './api-error.ts';
import { Connection, type Exchange, readBody, readLines } from './connection.ts';
import { type KubeOptions, loadCredentials } from './credentials.ts';

export { ApiError, hasStatus, ignoreNotFound } from './api-error.ts';
export type { KubeOptions } from './credentials.ts';

const MERGE_PATCH = 'application/merge-patch+json';
const APPLY_PATCH = 'application/apply-patch+yaml';

type ApiRequest = {
  readonly method: string;
  readonly path: string;
  /** Sent as JSON; with PATCH, as a merge patch. */
  readonly body?: unknown;
  /** With PATCH: a server-side apply. */
  readonly apply?: boolean;
  readonly timeoutMs?: number;
  /** Throw on 429, for a caller that paces itself. Otherwise the request waits as told and is sent again. */
  readonly impatient?: boolean;
  readonly signal?: AbortSignal;
};

type ClientOptions = KubeOptions & {
  /** Runs each request but a watch, for tracing. */
  readonly around?: <T>(request: ApiRequest, send: () => Promise<T>) => Promise<T>;
};

const TIMEOUT_MS = 30_000;
const MAX_THROTTLED_ATTEMPTS = 5;
const RENEWAL_INTERVAL_MS = 10_000;

/** Reads the credentials. The API server is not contacted until the first request. */
export async function connect(options: ClientOptions = {}): Promise<ApiClient> {
  return new ApiClient(await Connection.open(await loadCredentials(options, new AbortController().signal)), options);
}

/** Plain JSON to and from one API server. Every request has a deadline. */
export class ApiClient {
  /** The context's namespace, or the pod's. */
  readonly namespace: string;
  readonly server: string;
  readonly #options: KubeOptions;
  readonly #around: NonNullable<ClientOptions['around']>;
  readonly #closed = new AbortController();
  #connection: Connection;
  #renewal: Promise<void> | undefined;
  #renewedAt = Number.NEGATIVE_INFINITY;

  constructor(connection: Connection, { kubeconfig, attended, around = (_, send) => send() }: ClientOptions) {
    const { namespace, server, context } = connection.credentials;
    this.namespace = namespace;
    this.server = server;
    // The context is pinned, so that a later `kubectl config use-context` cannot move us to another cluster.
    this.#options = { kubeconfig, context, attended };
    this.#connection = connection;
    this.#around = around;
  }

  /** Throws an ApiError when the server refuses. */
  request<T>(request: ApiRequest): Promise<T> {
    return this.#around(request, () => this.#request(request));
  }

  async #request<T>(request: ApiRequest): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      try {
        const body = await readBody(await this.#open(request));
        return (body.length === 0 ? undefined : readJson(body)) as T;
      } catch (error) {
        if (!hasStatus(error, 429) || request.impatient || attempt === MAX_THROTTLED_ATTEMPTS) throw error;
        await setTimeout(error.retryAfterMs, undefined, { signal: request.signal });
      }
    }
  }

  /** Resolves once the server has accepted the request, with the JSON documents that then come one to a line. */
  async stream<T>(request: ApiRequest): Promise<AsyncIterable<T>> {
    const lines = readLines(await this.#open(request));
    return (async function* () {
      for await (const line of lines) yield readJson(line) as T;
    })();
  }

  close(): void {
    this.#closed.abort();
    this.#connection.close();
  }

  async #open({ method, path, body, apply, timeoutMs = TIMEOUT_MS, signal }: ApiRequest) {
    this.#closed.signal.throwIfAborted();
    const headers: Record<string, string> = { Accept: 'application/json, */*' };
    const patch = apply ? APPLY_PATCH : MERGE_PATCH;
    if (body !== undefined) headers['Content-Type'] = method === 'PATCH' ? patch : 'application/json';
    const exchange = { method, path, headers, body: JSON.stringify(body), timeoutMs, signal };

    const connection = this.#connection;
    try {
      return await accepted(connection, exchange);
    } catch (error) {
      if (!hasStatus(error, 401) && !isCertificateError(error)) throw error;
      if (connection === this.#connection) await this.#renewCredentials();
      if (connection === this.#connection) throw error;
      return accepted(this.#connection, exchange);
    }
  }

  /** Tokens and certificates expire, and CAs are rotated. Requests that fail together share one renewal. */
  async #renewCredentials(): Promise<void> {
    if (performance.now() - this.#renewedAt > RENEWAL_INTERVAL_MS) {
      this.#renewal ??= this.#reconnect().finally(() => {
        this.#renewal = undefined;
        this.#renewedAt = performance.now();
      });
    }
    await this.#renewal;
  }

  async #reconnect(): Promise<void> {
    const fresh = await Connection.open(await loadCredentials(this.#options, this.#closed.signal));
    this.#connection.dropIdleSockets();
    this.#connection = fresh;
  }
}

async function accepted(connection: Connection, exchange: Exchange): Promise<IncomingMessage> {
  const response = await connection.send(exchange);
  const code = response.statusCode ?? 0;
  if (code < 300) return response;
  // A proxy in between may answer with anything.
  const status = await readBody(response)
    .then((body) => (parseJson(body) ?? {}) as Status)
    .catch(() => ({}));
  const expiry = code === 401 && connection.tokenExpiredAt();
  const advice = connection.credentials.context ? '; run any kubectl command to renew it, or log in again' : '';
  const explained = expiry && { message: `Unauthorized: the token expired at ${expiry.toISOString()}${advice}` };
  throw new ApiError(code, { ...status, ...explained }, response.headers['retry-after']);
}

function readJson(text: string): unknown {
  const json = parseJson(text);
  if (json === undefined) throw new Error('the answer is not JSON: is this the address of an API server?');
  return json;
}
