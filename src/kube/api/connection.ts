import { readFile } from 'node:fs/promises';
import http, { type ClientRequest, type IncomingMessage } from 'node:http';
import https from 'node:https';
import type { Readable } from 'node:stream';
import { urlToHttpOptions } from 'node:url';
import { parseJson } from '../../model/schemas.ts';
import { readText } from '../../runtime/read-bytes.ts';
import { trusting } from '../../runtime/trust.ts';
import { packageVersion } from '../../runtime/version.ts';
import type { Credentials } from './credentials.ts';
import { proxyFor } from './proxy.ts';
import { tunnelThrough } from './tunnel.ts';

export type Exchange = {
  readonly method: string;
  readonly path: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
  /** For the whole exchange, to the last byte of the response. */
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
};

const TOKEN_LIFETIME_MS = 60_000;
// Below the API server's 90 s, and below the idle limit of common load balancers.
const IDLE_SOCKET_MS = 50_000;
/** A quiet watch sends nothing, so only TCP's own probes find out early that its other end is gone. */
const KEEP_ALIVE_MS = 5000;

/** A pool of keep-alive sockets to one API server, under one set of credentials. */
export class Connection {
  readonly credentials: Credentials;
  readonly #agent: http.Agent;
  readonly #target: http.RequestOptions;
  readonly #prefix: string;
  readonly #headers: Record<string, string | string[]>;
  #tokenReadAt = Number.NEGATIVE_INFINITY;

  static async open(credentials: Credentials): Promise<Connection> {
    if (!/^https?:\/\//.test(credentials.server) || !URL.canParse(credentials.server)) {
      throw new Error(`the API server's address must be an https:// URL, not "${credentials.server}"`);
    }
    return new Connection(credentials, createAgent(credentials));
  }

  private constructor(credentials: Credentials, agent: http.Agent) {
    const url = new URL(credentials.server);
    const { protocol, hostname, port } = urlToHttpOptions(url);
    this.credentials = credentials;
    this.#agent = agent;
    this.#target = { protocol, hostname, port, agent };
    this.#prefix = url.pathname.replace(/\/$/, '');
    // The API server names the field manager after the part before the slash.
    this.#headers = { 'User-Agent': `gslb-lite/${packageVersion()}`, ...credentials.headers };
  }

  /** Resolves with the response's head. If time runs out or the signal aborts later, reading the body fails. */
  async send(exchange: Exchange): Promise<IncomingMessage> {
    if (this.credentials.tokenFile && performance.now() - this.#tokenReadAt > TOKEN_LIFETIME_MS) {
      this.#headers.Authorization = `Bearer ${(await readFile(this.credentials.tokenFile, 'utf8')).trim()}`;
      this.#tokenReadAt = performance.now();
    }
    exchange.signal?.throwIfAborted();
    const request = this.#start(exchange);
    try {
      return await new Promise((resolve, reject) => request.on('response', resolve).on('error', reject));
    } catch (error) {
      // The server may close an idle socket just as it is taken from the pool.
      const { code } = error as NodeJS.ErrnoException;
      if (request.reusedSocket && (code === 'ECONNRESET' || code === 'EPIPE')) return this.send(exchange);
      throw error;
    }
  }

  /** When the bearer token ran out, if it is a JWT, as OIDC's are, and has. */
  tokenExpiredAt(): Date | undefined {
    const [, payload = ''] = String(this.#headers.Authorization).split('.');
    const claims = parseJson(Buffer.from(payload, 'base64url').toString()) as { exp?: number } | undefined;
    const expiry = new Date((claims?.exp ?? Number.NaN) * 1000);
    return expiry < new Date() ? expiry : undefined;
  }

  /** Lets the exchanges in hand finish. */
  dropIdleSockets(): void {
    for (const socket of Object.values(this.#agent.freeSockets).flat()) socket?.destroy();
  }

  close(): void {
    this.#agent.destroy();
  }

  #start({ method, path, headers, body, timeoutMs, signal }: Exchange): ClientRequest {
    const length = body === undefined ? {} : { 'Content-Length': Buffer.byteLength(body) };
    const request = (this.#target.protocol === 'http:' ? http : https).request({
      ...this.#target,
      method,
      path: this.#prefix + path,
      headers: { ...this.#headers, ...headers, ...length },
    });
    request.setSocketKeepAlive(true, KEEP_ALIVE_MS);
    let response: IncomingMessage | undefined;
    const fail = (cause: string) => {
      (response ?? request).destroy(new Error(cause));
      // Node would say nothing until the proxy has answered.
      if (!request.socket) request.emit('error', new Error(cause));
    };
    const abort = () => fail('the request was cancelled');
    const timer = setTimeout(() => {
      fail(`no answer from ${this.credentials.server} within ${Math.round(timeoutMs / 100) / 10} s`);
      // Whatever silenced this socket has most likely silenced the idle ones too.
      this.dropIdleSockets();
    }, timeoutMs);
    signal?.addEventListener('abort', abort);
    request.on('response', (head) => {
      response = head;
    });
    request.on('close', () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
    });
    // With a string, Node would encode the headers as UTF-8 a second time.
    return request.end(body && Buffer.from(body));
  }
}

function createAgent({ server, context, proxyUrl, tls }: Credentials): http.Agent {
  const url = new URL(server);
  const options = { keepAlive: true, timeout: IDLE_SOCKET_MS, ...tls, ...trusting(tls.ca) };
  const agent = url.protocol === 'http:' ? new http.Agent(options) : new https.Agent(options);
  // A pod's proxy variables are meant for the world outside, and not for its own cluster's Service address.
  const proxy = context === undefined ? undefined : proxyFor(url, proxyUrl, process.env);
  return proxy ? tunnelThrough(proxy, url, agent) : agent;
}

// etcd stores objects of up to 1.5 MiB, and a page holds hundreds.
const MAX_BODY_BYTES = 256 * 2 ** 20;
const MAX_LINE_LENGTH = 16 * 2 ** 20;

export function readBody(body: Readable): Promise<string> {
  return readText(body, MAX_BODY_BYTES);
}

/** Whole lines only: what follows the last line end was cut off, and is dropped. */
export async function* readLines(body: Readable): AsyncGenerator<string> {
  let partial = '';
  for await (const chunk of body.setEncoding('utf8')) {
    const lines: string[] = chunk.split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? '';
    if (partial.length > MAX_LINE_LENGTH) throw new Error(`an event is larger than ${MAX_LINE_LENGTH / 2 ** 20} MiB`);
    for (const line of lines) if (line !== '') yield line;
  }
}
