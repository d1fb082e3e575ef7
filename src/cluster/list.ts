import type { KubeObject, ResourceKind } from '../model/object.ts';
import { type ApiClient, ignoreNotFound } from './client.ts';
import { apiVersionOf, groupVersionPath, resourcePath, withQuery } from './paths.ts';

type Listable = Pick<ResourceKind, 'group' | 'kind' | 'plural' | 'versions'>;

export type ListOptions = {
  /** Absent for all. */
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  /** Lets the API server answer from its cache, which may lag, and all in one page. */
  readonly cached?: boolean;
  readonly signal?: AbortSignal;
};

type List<Item> = {
  readonly items: Item[] | null;
  readonly metadata: { readonly resourceVersion: string; readonly continue?: string };
};

// Small enough that parsing a page does not hold up the event loop.
const PAGE_SIZE = 500;

/** The best of the kind's versions that the API server serves, or undefined when the kind is not installed. */
export async function discoverVersion(
  client: ApiClient,
  kind: Omit<Listable, 'kind'>,
  signal?: AbortSignal,
): Promise<string | undefined> {
  for (const version of kind.versions) {
    const served = await client
      .request<{ resources?: { name: string }[] }>({ method: 'GET', path: groupVersionPath(kind, version), signal })
      .catch(ignoreNotFound);
    if (served?.resources?.some(({ name }) => name === kind.plural)) return version;
  }
  return undefined;
}

/**
 * Passes each object of one consistent snapshot to `take`, and returns the snapshot's resourceVersion. Objects get the
 * `apiVersion` and `kind` that the server leaves out of lists.
 */
export async function listEach<Item extends KubeObject = KubeObject>(
  client: ApiClient,
  kind: Omit<Listable, 'versions'>,
  version: string,
  { namespace, labelSelector, fieldSelector, cached, signal }: ListOptions,
  take: (item: Item) => void,
): Promise<string> {
  const type = { apiVersion: apiVersionOf(kind, version), kind: kind.kind };
  const path = withQuery(resourcePath(kind, version, namespace), { labelSelector, fieldSelector, limit: PAGE_SIZE });
  let from: Record<string, string> = cached ? { resourceVersion: '0' } : {};
  for (;;) {
    const { items, metadata } = await client.request<List<Item>>({
      method: 'GET',
      path: withQuery(path, from),
      signal,
    });
    for (const item of items ?? []) take(Object.assign(item, type));
    if (!metadata.continue) return metadata.resourceVersion;
    from = { continue: metadata.continue };
  }
}

/** Every object of the kind, untrimmed, in its best served version. None when the kind is not installed. */
export async function listAll<Item extends KubeObject = KubeObject>(
  client: ApiClient,
  kind: Listable,
  options: ListOptions = {},
): Promise<Item[]> {
  const version = await discoverVersion(client, kind, options.signal);
  const all: Item[] = [];
  if (version) await listEach<Item>(client, kind, version, options, (item) => all.push(item));
  return all;
}
