import type { OrderBook } from '../core/orders/book.ts';
import { readState, renderState } from '../core/orders/state.ts';
import type { Scope } from '../core/reconciler/options.ts';
import type { HoldRecord } from '../model/hold.ts';
import {
  DNS_ENDPOINT,
  DNS_TYPE_KEYS,
  type DnsEndpoint,
  dnsEndpointName,
  isShared,
  isStatic,
  SHARED_LABEL,
} from '../model/kinds/dns-endpoint.ts';
import { CONFIG_MAP, DRAIN_CONFIG_MAP } from '../model/kinds/drain.ts';
import { isSameKind, type KubeObject, type Labels, type Store } from '../model/object.ts';
import { ORDERS_CONFIG_MAP, STATE_CONFIG_MAP } from '../model/order.ts';
import { parseRouteKey, type ReconcilerView, type RouteState, routeKey } from '../model/state.ts';
import { renderDnsEndpoint } from '../publish/records/render.ts';
import { unroutedHolds } from './holds.ts';

export type ContentSources = {
  readonly view: ReconcilerView;
  readonly store: Store;
  readonly book: OrderBook;
  readonly scope: Scope;
  /** The last snapshot's holds. Each host's are taken out once the view has them. */
  readonly restored: Map<string, HoldRecord>;
};

/** These are no route's key. */
const STATIC = 'static';
const ORDERS = 'orders';
const HOLDS = 'holds';

/** What a snapshot should hold, as lines of JSON. Only the parts that something has touched are rendered again. */
export class Contents {
  readonly #sources: ContentSources;
  readonly #onTouch: () => void;
  /** By route key, or one of those three. A part may have several lines. */
  readonly #parts = new Map<string, string>();
  readonly #touched = new Set([STATIC, ORDERS, HOLDS]);

  /** A `carried` DNSEndpoint stays until its route comes and replaces it, or until `dropAbsent`. */
  constructor(sources: ContentSources, carried: readonly KubeObject[], onTouch: () => void) {
    const { view, store, book, restored } = sources;
    this.#sources = sources;
    this.#onTouch = onTouch;
    for (const object of carried) {
      const [owner] = object.metadata.ownerReferences ?? [];
      if (owner) this.#parts.set(routeKey(owner.kind, object.metadata.namespace, owner.name), JSON.stringify(object));
    }
    for (const key of view.routes.keys()) this.#touched.add(key);
    for (const host of view.hosts.keys()) restored.delete(host);
    view.subscribe((event) => {
      if (event.type === 'route') this.#touch(event.key);
      if (event.type !== 'host') return;
      const { host, before, after } = event;
      if (before?.holdRecord === after?.holdRecord && before?.routes.length === after?.routes.length) return;
      if (after?.holdRecord) restored.delete(host);
      if (before?.holdRecord || after?.holdRecord)
        for (const key of [HOLDS, ...(after?.routes ?? [])]) this.#touch(key);
    });
    book.onChange(() => this.#touch(ORDERS));
    store.subscribe(({ kind, before, after }) => {
      if (isSameKind(kind, DNS_ENDPOINT) && [before, after].some((one) => one && isStatic(one))) this.#touch(STATIC);
    });
  }

  get waiting(): number {
    return this.#touched.size;
  }

  /** Renders so many of the parts that wait, and returns whether any has changed. */
  render(count: number): boolean {
    let [changed, left] = [false, count];
    for (const key of this.#touched) {
      if (left-- === 0) break;
      this.#touched.delete(key);
      const text = this.#objectsOf(key)
        .map((object) => JSON.stringify(object))
        .join('\n');
      changed ||= text !== (this.#parts.get(key) ?? '');
      if (text) this.#parts.set(key, text);
      else this.#parts.delete(key);
    }
    return changed;
  }

  /** Static records come last, so that they win a name that a route's DNSEndpoint has too. */
  lines(): string[] {
    const others = [...this.#parts].flatMap(([key, text]) => (key === STATIC ? [] : text));
    return others.concat(this.#parts.get(STATIC) ?? []);
  }

  dropAbsent(): void {
    this.#sources.restored.clear();
    for (const key of this.#parts.keys()) if (!this.#sources.view.routes.has(key)) this.#touch(key);
  }

  #touch(key: string): void {
    this.#touched.add(key);
    this.#onTouch();
  }

  #objectsOf(key: string): readonly KubeObject[] {
    const { view, store, scope, restored } = this.#sources;
    if (key === HOLDS) return unroutedHolds(view.hosts.values(), restored);
    if (key === ORDERS) return this.#configMaps();
    if (key === STATIC) {
      const all = scope.routes.staticNamespaces.flatMap((namespace) => store.list(DNS_ENDPOINT, namespace));
      return all.filter(isStatic).map(staticPartOf);
    }
    const route = view.routes.get(key);
    const endpoint = route && this.#endpointOf(route);
    return endpoint ? [endpoint] : [];
  }

  #endpointOf(route: RouteState): DnsEndpoint | undefined {
    const { view, store } = this.#sources;
    const { kind, namespace, name } = parseRouteKey(route.key);
    const stored = () => store.get(DNS_ENDPOINT, namespace, dnsEndpointName(kind, name));
    if (route.remembered) return stored();
    const last = this.#parts.get(route.key);
    const endpoint = renderDnsEndpoint(route, view, last ? JSON.parse(last) : stored());
    // A route in a file has no uid, and is then recalled by an owner that has none.
    const { apiVersion, metadata } = route.object;
    const ownerReferences = [{ apiVersion, kind, name, uid: metadata.uid as string, controller: true }];
    return endpoint && { ...endpoint, metadata: { ...endpoint.metadata, ownerReferences } };
  }

  #configMaps(): KubeObject[] {
    const { store, book, scope } = this.#sources;
    const { namespace, tag } = scope;
    const dataOf = (name: string) => store.get(CONFIG_MAP, namespace, name)?.data;
    const state = dataOf(STATE_CONFIG_MAP);
    const maps: [string, Labels | undefined][] = [
      [DRAIN_CONFIG_MAP, dataOf(DRAIN_CONFIG_MAP)],
      [ORDERS_CONFIG_MAP, dataOf(ORDERS_CONFIG_MAP)],
      [STATE_CONFIG_MAP, renderState(book.toKeep(), book.inForce(), readState(state, tag).told, state).data],
    ];
    return maps.map(([name, data]) => ({
      apiVersion: 'v1',
      kind: CONFIG_MAP.kind,
      metadata: { name, namespace },
      data,
    }));
  }
}

function staticPartOf(object: DnsEndpoint): DnsEndpoint {
  const { metadata, spec } = object;
  const { name, namespace, creationTimestamp } = metadata;
  const labels = { [DNS_TYPE_KEYS[0]]: 'local', ...(isShared(object) && { [SHARED_LABEL]: 'true' }) };
  const apiVersion = `${DNS_ENDPOINT.group}/${DNS_ENDPOINT.versions[0]}`;
  return { apiVersion, kind: DNS_ENDPOINT.kind, metadata: { name, namespace, creationTimestamp, labels }, spec };
}
