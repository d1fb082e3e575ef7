import { readdir, readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage } from 'node:http';
import { hostname } from 'node:os';
import { extname } from 'node:path';
import type { HostPort } from '../../model/addresses.ts';
import { type Log, messageOf } from '../../model/log.ts';
import { HTTP_TIMEOUTS, limitConnections, listen } from '../../runtime/listen.ts';
import type { Metrics } from '../metrics/metrics.ts';
import { API_PREFIX, jsonRoutes } from './json-routes.ts';
import { REPLICA_HEADER, WRONG_REPLICA } from './page/replica.ts';
import { HttpError } from './request.ts';
import type { Sources } from './sources.ts';

export type AdminOptions = Sources & {
  readonly address: HostPort;
  readonly isLive: () => boolean;
  /** A cause other than the phase. */
  readonly whyUnready?: () => string | undefined;
  readonly metrics: Pick<Metrics, 'render' | 'renderGzipped' | 'contentType'>;
  readonly log: Log;
};

export type Admin = { readonly address: HostPort; close(): Promise<void> };

type Reply = Content & { readonly status: number; readonly headers?: Readonly<Record<string, string>> };

const HEADERS = {
  allow: 'GET, HEAD',
  'cache-control': 'no-store',
  'content-security-policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join('; '),
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
};

/** Serves health checks, metrics, the JSON routes and the status page. Nothing it serves changes anything. */
export async function startAdmin(options: AdminOptions): Promise<Admin> {
  const reply = replier(options);
  const machine = encodeURIComponent(hostname());
  const server = createServer(HTTP_TIMEOUTS, async (request, response) => {
    // A replica that is starting gives no name, so that no page follows it.
    const name = options.view.phase === 'ready' ? `${machine}:${request.socket.localPort}` : undefined;
    const wanted = request.headers[REPLICA_HEADER];
    const { status, type, body, headers } =
      wanted && wanted !== name ? wrongReplica() : await reply(request).catch((error) => refusal(error, options.log));
    response.writeHead(status, {
      ...HEADERS,
      ...headers,
      ...(name && { [REPLICA_HEADER]: name }),
      // A Service draws a replica for each connection, so asking again helps only on a new one.
      ...((!name || status === WRONG_REPLICA) && { connection: 'close' }),
      'content-type': type,
      'content-length': Buffer.byteLength(body),
    });
    response.end(body);
  });
  const { close } = limitConnections(server);

  const address = await listen(server, options.address, 'METRICS_ADDRESS', options.log);
  return { address, close };
}

function replier(options: AdminOptions): (request: IncomingMessage) => Promise<Reply> {
  const { metrics, view } = options;
  const api = jsonRoutes(options);
  return async ({ method, url = '/', headers }) => {
    if (method !== 'GET' && method !== 'HEAD') {
      throw new HttpError(405, 'MethodNotAllowed', 'every route is read-only: use GET');
    }
    const [target = '', ...rest] = url.split('?');
    const path = target.replace(/(.)\/$/, '$1');
    if (path === '/healthz') return check(options.isLive(), 'not live');
    if (path === '/readyz')
      return check(options.isReady(), options.whyUnready?.() ?? (view.phase === 'ready' ? 'stopping' : view.phase));
    if (path === '/metrics') return scrape(metrics, headers['accept-encoding']);
    if (path.startsWith(API_PREFIX)) return json(200, await api(path, new URLSearchParams(rest.join('?'))));
    const file = await pageFile(path);
    if (!file) throw new HttpError(404, 'NoSuchPath', `nothing is served at ${path}`);
    return { status: 200, ...file };
  };
}

async function scrape(metrics: AdminOptions['metrics'], accepted = ''): Promise<Reply> {
  const reply = { status: 200, type: metrics.contentType };
  // A quality of 0 refuses the coding (RFC 9110, section 12.5.3).
  const gzip = accepted.split(',').some((coding) => /^\s*gzip\b/i.test(coding) && !/q=0(\.0*)?\s*$/i.test(coding));
  if (!gzip) return { ...reply, body: await metrics.render() };
  return { ...reply, body: await metrics.renderGzipped(), headers: { 'content-encoding': 'gzip' } };
}

function check(passes: boolean, otherwise: string): Reply {
  return { status: passes ? 200 : 503, type: 'text/plain; charset=utf-8', body: `${passes ? 'ok' : otherwise}\n` };
}

function json(status: number, value: unknown): Reply {
  return { status, type: 'application/json', body: `${JSON.stringify(value)}\n` };
}

function wrongReplica(): Reply {
  const { body } = new HttpError(WRONG_REPLICA, 'WrongReplica', `${REPLICA_HEADER} names another replica; ask again`);
  return json(body.code, body);
}

function refusal(error: unknown, log: Log): Reply {
  if (error instanceof HttpError) return json(error.body.code, error.body);
  log.error({ error: messageOf(error) }, 'an admin request failed');
  const message = "the request failed; the controller's log says why";
  return json(500, new HttpError(500, 'InternalError', message).body);
}

type Content = { readonly type: string; readonly body: string | Buffer };

// Browsers need the compiled scripts, so this names dist/ even when the server runs from src/.
const FOLDER = new URL('../../../dist/http/admin/page/', import.meta.url);

const TYPES: Readonly<Record<string, string>> = {
  '.html': 'text/html; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.svg': 'image/svg+xml',
};

/** A file of the status page. The path is only ever compared with the folder's listing, so it cannot lead outside. */
async function pageFile(path: string): Promise<Content | undefined> {
  const wanted = path === '/' ? '/index.html' : path;
  const type = TYPES[extname(wanted)];
  const name = type && (await readdir(FOLDER)).find((file) => `/${file}` === wanted);
  return type && name ? { type, body: await readFile(new URL(name, FOLDER)) } : undefined;
}
