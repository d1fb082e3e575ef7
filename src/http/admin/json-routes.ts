import querystring from 'node:querystring';
import { clusterJson, peerJson } from './cluster-json.ts';
import { History } from './history.ts';
import { listHolds } from './holds.ts';
import { hostExplainer } from './host-detail.ts';
import { impactJson } from './impact.ts';
import { listHosts, listProblems } from './lists.ts';
import { listOrders } from './order-list.ts';
import { previewJson } from './order-preview.ts';
import { permissionReviewer } from './permissions.ts';
import { HttpError, Parameters } from './request.ts';
import type { Sources } from './sources.ts';
import { surveyor } from './survey.ts';

export const API_PREFIX = '/api/v1/';
const HOST_PREFIX = 'hosts/';
/** The other routes would give a part of the truth, which a script could not tell from the whole. */
const WHILE_STARTING = ['cluster', 'permissions'];

type JsonRoute = (query: URLSearchParams) => unknown;

/** Makes the function that gives the JSON for a path under API_PREFIX. It throws HttpError to refuse. */
export function jsonRoutes(sources: Sources): (path: string, query: URLSearchParams) => Promise<unknown> {
  const history = new History(sources.lateView ?? sources.view, sources.clock);
  const survey = surveyor(sources);
  const explain = hostExplainer(sources, history);
  const permissions = permissionReviewer(sources);
  const routes = new Map<string, JsonRoute>([
    ['cluster', plain(async () => clusterJson(sources, await survey()))],
    ['hosts', async (query) => listHosts(await survey(), query, history, sources)],
    ['impact', async (query) => impactJson(sources, await survey(), query)],
    ['problems', async (query) => listProblems(await survey(), query)],
    ['orders', (query) => listOrders(sources, query)],
    ['orders/preview', (query) => previewJson(sources, query)],
    ['holds', (query) => listHolds(sources, query)],
    ['peers', plain(() => ({ items: sources.peers().map(peerJson) }))],
    ['permissions', plain(async () => ({ items: await permissions() }))],
    ['changes', plain(() => ({ items: history.changes() }))],
  ]);
  return async (path, query) => {
    const name = path.slice(API_PREFIX.length);
    const { phase } = sources.view;
    if (phase !== 'ready' && !WHILE_STARTING.includes(name)) {
      throw new HttpError(503, 'NotReady', `this replica is still ${phase}; if it stays so, doctor says why`);
    }
    // A broken escape does not throw here. What is left of it is refused as no DNS name.
    if (name.startsWith(HOST_PREFIX)) return explain(querystring.unescape(name.slice(HOST_PREFIX.length)), query);
    const route = routes.get(name);
    if (route) return route(query);
    const message = `nothing is served at ${path}; ${API_PREFIX} has ${[...routes.keys()].join(', ')}`;
    throw new HttpError(404, 'NoSuchPath', message);
  };
}

/** A route that takes no parameters. */
function plain(read: () => unknown): JsonRoute {
  return (query) => {
    new Parameters(query, []);
    return read();
  };
}
