import type { OrderBook } from '../../core/orders/book.ts';
import { describeNews, idOfOrder, markTold, newsSince, type OrderNews } from '../../core/orders/news.ts';
import { readState, renderState, type ToldOrders } from '../../core/orders/state.ts';
import { digestOf } from '../../core/orders/stored.ts';
import { type ApiClient, hasStatus } from '../../kube/api/client.ts';
import { resourcePath, withQuery } from '../../kube/api/paths.ts';
import { MANAGED_BY_LABEL, MANAGER } from '../../model/kinds/dns-endpoint.ts';
import { CONFIG_MAP, type ConfigMap, DRAIN_CONFIG_MAP } from '../../model/kinds/drain.ts';
import { type Log, messageOf } from '../../model/log.ts';
import { isSameKind, type Store } from '../../model/object.ts';
import { ORDER_LIMITS, ORDERS_CONFIG_MAP, type Order, STATE_CONFIG_MAP } from '../../model/order.ts';
import { backoffMs, type Clock } from '../../model/time.ts';
import { sleep, Wakeup } from '../../runtime/waits.ts';

type KeeperOptions = {
  readonly settings: { readonly tag: string; readonly namespace: string };
  /** It must have taken in the state ConfigMap as the store has it. */
  readonly book: OrderBook;
  readonly canReadState: () => boolean;
  readonly store: Store;
  readonly client: ApiClient;
  readonly clock: Clock;
  readonly log: Log;
};

/** What one leader has told, and has yet to. `seen` is what `told` will be once the queue is empty. */
type Telling = { readonly told: ToldOrders; readonly seen: Map<string, Order>; readonly queue: OrderNews[] };

const RETRY = { firstMs: 250, maxMs: 10_000 };
/** Between passes, so that a burst of orders costs few writes. */
const PAUSE_MS = 250;
/** The book does not say when a peer is linked again, nor the store when a right is granted. */
const RECHECK_MS = 10_000;
const EVENTS_PER_PASS = 10;
const MAX_QUEUED = 2 * ORDER_LIMITS.inForce;
const EVENTS = { group: '', plural: 'events' };

/** The leader's part in orders: it keeps the state ConfigMap equal to the book, and sends the Events. */
export class OrderKeeper {
  readonly #options: KeeperOptions;
  readonly #wakeup: Wakeup;
  #telling: Telling | undefined;
  /** The version that our last write replaced. Until the watch has moved past it, a write could only conflict. */
  #replaced: string | undefined;
  #dropped = 0;

  constructor(options: KeeperOptions) {
    const { book, store, clock } = options;
    this.#options = options;
    this.#wakeup = new Wakeup(clock);
    book.onChange(() => {
      this.#collect();
      this.#wakeup.ring();
    });
    store.subscribe(({ kind }) => isSameKind(kind, CONFIG_MAP) && this.#wakeup.ring());
  }

  /** For one term. */
  async run(signal: AbortSignal): Promise<void> {
    const { book, settings, canReadState, clock, log } = this.#options;
    const { told } = readState(this.#get(STATE_CONFIG_MAP)?.data, settings.tag);
    // With no record of what was told, silence is better than telling all again at each start.
    if (!canReadState()) for (const order of book.inForce()) told.orders.set(idOfOrder(order), order);
    const telling: Telling = { told, seen: new Map(told.orders), queue: [] };
    this.#telling = telling;
    this.#replaced = undefined;
    const complaints = new Map<string, string>();
    const attempt = (what: string, work: Promise<void>) =>
      work.then(
        () => complaints.delete(what),
        (error) => {
          const text = messageOf(error);
          if (!signal.aborted && complaints.get(what) !== text) log.error({ error: text }, `${what}; trying again`);
          complaints.set(what, text);
        },
      );
    let recorded = copyOf(told);
    for (let failures = 0; !signal.aborted; ) {
      // Every replica parses each write, so a long queue of Events is recorded once, at its end.
      if (telling.queue.length === 0) recorded = copyOf(told);
      this.#collect();
      await attempt(
        `cannot write ${STATE_CONFIG_MAP}, so a restart needs a peer's orders`,
        this.#write(recorded, signal),
      );
      await attempt('cannot send the Event of an order', this.#tell(telling, signal));
      failures = complaints.size > 0 ? failures + 1 : 0;
      await sleep(clock, PAUSE_MS, signal);
      const idleMs = told.orders.size + book.inForce().length > 0 || !canReadState() ? RECHECK_MS : Infinity;
      await this.#wakeup.sleep(failures > 0 ? backoffMs(RETRY, failures, Math.random()) : idleMs, signal);
    }
    if (this.#telling === telling) this.#telling = undefined;
  }

  #get(name: string): ConfigMap | undefined {
    return this.#options.store.get(CONFIG_MAP, this.#options.settings.namespace, name);
  }

  /** At each change, so that an order that ends before the next pass still has both its Events. */
  #collect(): void {
    const { book, settings, clock } = this.#options;
    if (!this.#telling || this.#telling.queue.length > MAX_QUEUED) return;
    const { seen, queue } = this.#telling;
    for (const news of newsSince(seen, book, settings.tag, clock.now())) {
      markTold(seen, news);
      queue.push(news);
    }
  }

  async #write(told: ToldOrders, signal: AbortSignal): Promise<void> {
    const { book, client, settings, canReadState, log } = this.#options;
    const present = this.#get(STATE_CONFIG_MAP);
    const resourceVersion = present?.metadata.resourceVersion;
    if (!canReadState() || (present && resourceVersion === this.#replaced)) return;
    const { data, dropped } = renderState(book.toKeep(), book.inForce(), told, present?.data);
    if (dropped > 0 && this.#dropped === 0) {
      log.error({ dropped }, `the orders do not all fit in ${STATE_CONFIG_MAP}; the oldest are kept only in memory`);
    }
    this.#dropped = dropped;
    const changed = Object.keys({ ...present?.data, ...data }).filter((key) => data[key] !== present?.data?.[key]);
    if (changed.length === 0) return;
    const path = withQuery(resourcePath(CONFIG_MAP, 'v1', settings.namespace, STATE_CONFIG_MAP), {
      fieldManager: MANAGER,
    });
    if (!present) {
      // Only when made by `apply` can the right to create be limited to one name. It is filled once the watch shows it.
      const metadata = { name: STATE_CONFIG_MAP, labels: { [MANAGED_BY_LABEL]: MANAGER } };
      const body = { apiVersion: 'v1', kind: 'ConfigMap', metadata };
      await client.request({ method: 'PATCH', path: withQuery(path, { force: 'true' }), apply: true, body, signal });
      return;
    }
    // The version makes the API server refuse a write that has not seen all that the ConfigMap holds.
    const body = {
      metadata: { resourceVersion },
      data: Object.fromEntries(changed.map((key) => [key, data[key] ?? null])),
    };
    await client.request({ method: 'PATCH', path, body, signal }).catch((error) => {
      if (!hasStatus(error, 404, 409)) throw error;
    });
    this.#replaced = resourceVersion;
  }

  async #tell({ told, queue }: Telling, signal: AbortSignal): Promise<void> {
    const { client, settings } = this.#options;
    const batch = queue.slice(0, EVENTS_PER_PASS);
    for (const news of batch) {
      const path = resourcePath(EVENTS, 'v1', settings.namespace);
      await client.request({ method: 'POST', path, body: this.#event(news, told.round), signal }).catch((error) => {
        if (!hasStatus(error, 409)) throw error;
      });
      queue.shift();
      markTold(told.orders, news);
      if (news.reason !== 'OrderGiven' && 'local' in news.order) told.round++;
    }
    if (batch.length > 0) this.#wakeup.ring();
  }

  /** Its name is the same for every leader, so the API server refuses one that was sent but not yet recorded. */
  #event(news: OrderNews, round: number): object {
    const { settings, clock } = this.#options;
    const { namespace, tag } = settings;
    const local = 'local' in news.order;
    const name = news.order.origin !== tag ? STATE_CONFIG_MAP : local ? DRAIN_CONFIG_MAP : ORDERS_CONFIG_MAP;
    const time = new Date(clock.now()).toISOString();
    return {
      apiVersion: 'v1',
      kind: 'Event',
      metadata: { name: `${name}.${digestOf(`${news.id} ${news.reason} ${local ? round : ''}`)}`, namespace },
      involvedObject: { apiVersion: 'v1', kind: 'ConfigMap', name, namespace, uid: this.#get(name)?.metadata.uid },
      type: 'Normal',
      reason: news.reason,
      message: describeNews(news),
      source: { component: MANAGER },
      reportingComponent: MANAGER,
      firstTimestamp: time,
      lastTimestamp: time,
      count: 1,
    };
  }
}

function copyOf({ orders, round }: ToldOrders): ToldOrders {
  return { orders: new Map(orders), round };
}
