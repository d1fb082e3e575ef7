// How a snapshot's objects reach those who would read them from a cluster.
import { ObjectStore } from '../kube/store/store.ts';
import { DNS_ENDPOINT, isManagedByUs } from '../model/kinds/dns-endpoint.ts';
import { CONFIG_MAP } from '../model/kinds/drain.ts';
import {
  isSameKind,
  type KubeObject,
  type Lookup,
  type ResourceKind,
  type Store,
  type StoreChange,
} from '../model/object.ts';
import { STATE_CONFIG_MAP } from '../model/order.ts';

const STORED_KINDS: readonly ResourceKind[] = [DNS_ENDPOINT, CONFIG_MAP];

export function storeOf(objects: readonly KubeObject[]): ObjectStore {
  const store = new ObjectStore();
  for (const object of objects) {
    const kind = STORED_KINDS.find(({ kind }) => kind === object.kind);
    if (kind) store.put(kind, object);
  }
  return store;
}

/** Whether a leader would have written it. On manifests, all else is for the files to say. */
export function isWrittenByLeader(object: KubeObject): boolean {
  return object.kind === CONFIG_MAP.kind ? object.metadata.name === STATE_CONFIG_MAP : isManagedByUs(object);
}

/**
 * The watched objects, or a snapshot's in their place. The change is made at one stroke: a returning API server gives
 * its kinds in any order, and a route that came before its Service would look dead.
 */
export class RecallingStore implements Store {
  readonly #live: Store;
  readonly #kinds: readonly ResourceKind[];
  readonly #written: Lookup | undefined;
  readonly #listeners: ((change: StoreChange) => void)[] = [];
  readonly #unreadListeners = new Set<() => void>();
  #standIn: Lookup | undefined;

  /** `kinds` are all that are watched. `written` is found by name alone, and before a watched object of that name. */
  constructor(live: Store, kinds: readonly ResourceKind[], written?: Lookup) {
    this.#live = live;
    this.#kinds = kinds.filter((kind, at) => kinds.findIndex((other) => isSameKind(kind, other)) === at);
    this.#written = written;
    live.subscribe((change) => this.#standIn || this.#tell(change));
    live.subscribeUnread(() => this.#standIn || this.#tellUnread());
  }

  /** Shows these objects alone, with every other kind unread; or with undefined, the watched ones again. */
  show(standIn: Lookup | undefined): void {
    const [was, is] = [this.#shown, standIn ?? this.#live];
    this.#standIn = standIn;
    for (const kind of this.#kinds) {
      const within = (lookup: Lookup, { metadata }: KubeObject) => lookup.get(kind, metadata.namespace, metadata.name);
      for (const after of is.list(kind)) this.#tell({ kind, before: within(was, after), after });
      for (const before of was.list(kind)) if (!within(is, before)) this.#tell({ kind, before, after: undefined });
    }
    this.#tellUnread();
  }

  get<Kept extends KubeObject>(kind: ResourceKind<Kept>, namespace: string, name: string): Kept | undefined {
    return this.#written?.get(kind, namespace, name) ?? this.#shown.get(kind, namespace, name);
  }

  list<Kept extends KubeObject>(kind: ResourceKind<Kept>, namespace?: string): readonly Kept[] {
    return this.#shown.list(kind, namespace);
  }

  find<Kept extends KubeObject>(kind: ResourceKind<Kept>, indexKey: string): readonly Kept[] {
    return this.#shown.find(kind, indexKey);
  }

  isUnread(kind: Pick<ResourceKind, 'group' | 'kind'>): boolean {
    return this.#standIn ? !STORED_KINDS.some((stored) => isSameKind(stored, kind)) : this.#live.isUnread(kind);
  }

  subscribe(listener: (change: StoreChange) => void): void {
    this.#listeners.push(listener);
  }

  subscribeUnread(listener: () => void): () => void {
    this.#unreadListeners.add(listener);
    return () => this.#unreadListeners.delete(listener);
  }

  get #shown(): Lookup {
    return this.#standIn ?? this.#live;
  }

  #tell(change: StoreChange): void {
    for (const listener of this.#listeners) listener(change);
  }

  #tellUnread(): void {
    for (const listener of this.#unreadListeners) listener();
  }
}
