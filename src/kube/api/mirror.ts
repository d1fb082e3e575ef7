import { trimForAll } from '../../model/kinds/descriptions.ts';
import { DNS_ENDPOINT } from '../../model/kinds/dns-endpoint.ts';
import { type Log, messageOf } from '../../model/log.ts';
import { type KubeObject, kindId, type ResourceKind } from '../../model/object.ts';
import { shareParts } from '../../model/share.ts';
import { childController } from '../../runtime/waits.ts';
import type { ObjectStore } from '../store/store.ts';
import { ApiError, type Status } from './api-error.ts';
import type { ApiClient } from './client.ts';
import { type GetPage, listEach } from './list.ts';
import { resourcePath, withQuery } from './paths.ts';
import type { Selection } from './scopes.ts';

type WatchEvent =
  | { readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; readonly object: KubeObject }
  | { readonly type: 'ERROR'; readonly object: Status };

type ObjectRevision = {
  readonly namespace?: string;
  readonly name: string;
  readonly revision: number;
  readonly deleted: boolean;
};

export type MirrorOptions = {
  readonly client: ApiClient;
  readonly store: ObjectStore;
  readonly log: Log;
  readonly kind: ResourceKind;
  /** All that describe the kind, `kind` first. */
  readonly descriptions: readonly ResourceKind[];
  /** They keep plain data that nobody changes. A program's own `trim` may keep a Set, or something frozen. */
  readonly plain: boolean;
  readonly selection: Selection;
  readonly signal: AbortSignal;
};

/** The API server's cache gives all in one page, which must fit in memory. */
const MAX_CACHED_ITEMS = 20_000;

/** Copies one selection of objects into the store: a list, then the changes since. Retrying is the caller's job. */
export class Mirror {
  readonly #options: MirrorOptions;
  readonly #fieldSelector: string | undefined;
  #resourceVersion: string | undefined;
  /** The newest change that we know of. A restore that loses any of our changes loses this one. */
  #newest: ObjectRevision | undefined;
  #last: KubeObject | undefined;
  #lists = 0;

  constructor(options: MirrorOptions) {
    const { name } = options.selection;
    this.#options = options;
    this.#fieldSelector = name === undefined ? undefined : `metadata.name=${name}`;
  }

  /** Removes nothing until all is put, so that a replaced object never leaves a gap and a failure loses nothing. */
  async list(version: string, onObject: () => void): Promise<void> {
    const { client, kind, selection, signal } = this.#options;
    const unseen = new Map(this.#stored().map((object) => [keyOf(object), object]));
    const firstPage = kind === DNS_ENDPOINT && this.#lists++ === 0 ? fromCache : undefined;
    const options = { namespace: selection.namespace, fieldSelector: this.#fieldSelector, firstPage, signal };
    this.#newest = undefined;
    this.#resourceVersion = await listEach(client, kind, version, options, (object) => {
      this.#note(object, false);
      unseen.delete(keyOf(object));
      this.#put(object);
      onObject();
    });
    for (const object of unseen.values()) this.#remove(object);
  }

  /**
   * Whether the server has yet to reach the point where we stopped, or lacks our newest change, as after a restore from
   * a backup. An object that was deleted a moment ago looks the same.
   */
  async isAheadOfServer(version: string, timeoutMs?: number): Promise<boolean> {
    const { client, kind, selection, signal } = this.#options;
    const newest = this.#newest;
    const query = { fieldSelector: newest ? `metadata.name=${newest.name}` : this.#fieldSelector, limit: 1 };
    const path = withQuery(resourcePath(kind, version, newest?.namespace ?? selection.namespace), query);
    const request = { method: 'GET', path, timeoutMs, impatient: true, signal } as const;
    const list = await client.request<KubeObject & { items: KubeObject[] | null }>(request);
    if (Number(this.#resourceVersion) > revisionOf(list)) return true;
    if (!newest) return false;
    const [object] = list.items ?? [];
    return object ? revisionOf(object) < newest.revision : !newest.deleted;
  }

  /**
   * Applies changes until the server ends the watch, which it is asked to do after `seconds`. That end, or its
   * absence, is what tells a quiet kind from a dead connection. If `on.open` returns false, nothing is applied.
   */
  async watch(version: string, seconds: number, on: { open(): Promise<boolean>; event(): void }): Promise<void> {
    const { client, kind, selection } = this.#options;
    const path = withQuery(resourcePath(kind, version, selection.namespace), {
      watch: 'true',
      allowWatchBookmarks: 'true',
      resourceVersion: this.#resourceVersion,
      timeoutSeconds: seconds,
      fieldSelector: this.#fieldSelector,
    });
    const request = childController(this.#options.signal);
    try {
      const timeoutMs = seconds * 1200 + 1000;
      const events = await client.stream<WatchEvent>({ method: 'GET', path, timeoutMs, signal: request.signal });
      if (!(await on.open())) return;
      for await (const { type, object } of events) {
        if (type === 'ERROR') throw new ApiError(object.code ?? 500, object);
        if (type !== 'BOOKMARK') this.#note(object, type === 'DELETED');
        if (type === 'DELETED') this.#remove(object);
        else if (type !== 'BOOKMARK') this.#put(object);
        this.#resourceVersion = object.metadata.resourceVersion;
        on.event();
      }
    } finally {
      request.abort();
    }
  }

  clear(): void {
    for (const object of this.#stored()) this.#remove(object);
  }

  #note(object: KubeObject, deleted: boolean): void {
    const { namespace, name } = object.metadata;
    const revision = revisionOf(object);
    if (revision > (this.#newest?.revision ?? 0)) this.#newest = { namespace, name, revision, deleted };
  }

  #stored(): KubeObject[] {
    const { store, descriptions, selection } = this.#options;
    const { namespace, name } = selection;
    const stored = descriptions.flatMap((kind) => store.list(kind, namespace));
    return stored.filter(({ metadata }) => name === undefined || metadata.name === name);
  }

  #put(object: KubeObject): void {
    const { store, kind, descriptions, plain, log } = this.#options;
    const { namespace = '', name } = object.metadata;
    const ignore = (error: unknown) =>
      log.warn({ kind: kindId(kind), namespace, name, error: messageOf(error) }, 'ignoring a malformed object');
    const kept = trimForAll(descriptions, object, (error, description) => {
      ignore(error);
      return store.get(description, namespace, name);
    });
    try {
      if (!kept) return;
      // Neighbours in a list have much in common, and so do the versions of one object.
      if (plain) for (const known of [this.#last, store.get(kind, namespace, name)]) shareParts(kept, known);
      this.#last = kept;
      store.put(kind, kept);
    } catch (error) {
      ignore(error);
    }
  }

  #remove({ metadata }: KubeObject): void {
    this.#options.store.remove(this.#options.kind, metadata.namespace ?? '', metadata.name);
  }
}

/**
 * A special case for speed, which the start time of the `scale` benchmark needs (docs/benchmarks.md). Read from etcd,
 * our own DNSEndpoints cost the API server more than all else together. So their first list, if it has several pages,
 * comes from the server's cache and may lag, as client-go's does. A later one may not, or the store could go back in time.
 */
async function fromCache<Item>(get: GetPage<Item>): ReturnType<GetPage<Item>> {
  const page = await get({});
  return (page.metadata.remainingItemCount ?? Infinity) <= MAX_CACHED_ITEMS ? get({ resourceVersion: '0' }) : page;
}

function keyOf({ metadata }: KubeObject): string {
  return `${metadata.namespace ?? ''}/${metadata.name}`;
}

/** Within one kind, resource versions are integers that only grow (KEP-5504). */
function revisionOf({ metadata }: KubeObject): number {
  return Number(metadata.resourceVersion);
}
