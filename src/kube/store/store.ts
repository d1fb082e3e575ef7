import { compareText, MultiMap } from '../../model/collections.ts';
import { indexKeysOf, isIndexedBy, sameForAll, seenAs } from '../../model/kinds/descriptions.ts';
import { type KubeObject, kindId, type ResourceKind, type Store, type StoreChange } from '../../model/object.ts';

type KindShelf = { readonly namespaces: Map<string, Map<string, KubeObject>>; readonly index: MultiMap<KubeObject> };

/** The cache of watched objects. A source fills it with trimmed objects; everything else only reads it. */
export class ObjectStore implements Store {
  readonly #shelves = new Map<string, KindShelf>();
  /** Saves building the id for each lookup. */
  readonly #shelvesByKind = new WeakMap<ResourceKind, KindShelf>();
  readonly #listeners: ((change: StoreChange) => void)[] = [];
  readonly #unread = new Set<string>();
  readonly #unreadListeners = new Set<() => void>();

  subscribe(listener: (change: StoreChange) => void): void {
    this.#listeners.push(listener);
  }

  /** Says that the first sync went on without this kind, or that it has now been read. Until then absence means nothing. */
  setUnread(kind: ResourceKind, unread: boolean): void {
    if (unread === this.isUnread(kind)) return;
    if (unread) this.#unread.add(kindId(kind));
    else this.#unread.delete(kindId(kind));
    for (const listener of this.#unreadListeners) listener();
  }

  isUnread(kind: Pick<ResourceKind, 'group' | 'kind'>): boolean {
    return this.#unread.size > 0 && this.#unread.has(kindId(kind));
  }

  subscribeUnread(listener: () => void): () => void {
    this.#unreadListeners.add(listener);
    return () => this.#unreadListeners.delete(listener);
  }

  /** An object equal to the one it replaces wakes nobody. */
  put<Kept extends KubeObject>(kind: ResourceKind<Kept>, object: Kept): void {
    const { namespace, name } = object.metadata;
    const { namespaces } = this.#shelf(kind);
    const before = namespaces.get(namespace)?.get(name);
    if (before && sameForAll(before, object)) return;
    namespaces.set(namespace, (namespaces.get(namespace) ?? new Map()).set(name, object));
    this.#changed({ kind, before, after: object });
  }

  remove(kind: ResourceKind, namespace: string, name: string): void {
    const { namespaces } = this.#shelf(kind);
    const objects = namespaces.get(namespace);
    const before = objects?.get(name);
    if (!objects?.delete(name)) return;
    if (objects.size === 0) namespaces.delete(namespace);
    this.#changed({ kind, before, after: undefined });
  }

  get<Kept extends KubeObject>(kind: ResourceKind<Kept>, namespace: string, name: string): Kept | undefined {
    return seenAs(kind, this.#shelf(kind).namespaces.get(namespace)?.get(name)) as Kept | undefined;
  }

  list<Kept extends KubeObject>(kind: ResourceKind<Kept>, namespace?: string): readonly Kept[] {
    const { namespaces } = this.#shelf(kind);
    const chosen = namespace === undefined ? [...namespaces.values()] : [namespaces.get(namespace) ?? new Map()];
    const stored = chosen.flatMap((objects) => [...objects.values()]);
    return sortedAs(kind, stored);
  }

  find<Kept extends KubeObject>(kind: ResourceKind<Kept>, indexKey: string): readonly Kept[] {
    const stored = this.#shelf(kind)
      .index.get(indexKey)
      .filter((object) => isIndexedBy(kind, object, indexKey));
    return sortedAs(kind, stored);
  }

  #changed(change: StoreChange): void {
    const { kind, before, after } = change;
    const { index } = this.#shelf(kind);
    if (before) for (const key of indexKeysOf(kind, before)) index.delete(key, before);
    if (after) for (const key of indexKeysOf(kind, after)) index.add(key, after);
    for (const listener of this.#listeners) listener(change);
  }

  #shelf(kind: ResourceKind): KindShelf {
    const known = this.#shelvesByKind.get(kind);
    if (known) return known;
    const shelf = this.#shelves.get(kindId(kind)) ?? { namespaces: new Map(), index: new MultiMap() };
    this.#shelves.set(kindId(kind), shelf);
    this.#shelvesByKind.set(kind, shelf);
    return shelf;
  }
}

function sortedAs<Kept extends KubeObject>(kind: ResourceKind<Kept>, stored: KubeObject[]): Kept[] {
  return stored
    .sort(byName)
    .map((object) => seenAs(kind, object))
    .filter((object) => object !== undefined) as Kept[];
}

function byName({ metadata: a }: KubeObject, { metadata: b }: KubeObject): number {
  return compareText(a.namespace, b.namespace) || compareText(a.name, b.name);
}
