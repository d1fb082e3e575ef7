import { OrderBook } from '../core/orders/book.ts';
import { describeNews, idOfOrder, markTold, newsSince } from '../core/orders/news.ts';
import { readState } from '../core/orders/state.ts';
import { readDrainEntries, readOrderEntries } from '../core/orders/stored.ts';
import type { Source } from '../kube/store/source.ts';
import { CONFIG_MAP, DRAIN_CONFIG_MAP } from '../model/kinds/drain.ts';
import { isSameKind, type Labels } from '../model/object.ts';
import { ORDER_LIMITS, ORDERS_CONFIG_MAP, STATE_CONFIG_MAP } from '../model/order.ts';
import type { ReadingRuntime } from './runtime.ts';

const NAMES = [DRAIN_CONFIG_MAP, ORDERS_CONFIG_MAP, STATE_CONFIG_MAP];
const CHECK_MS = 1000;
/** An announcement that is older when it is read was left behind. The margin is for the clocks of our replicas. */
const DEAD_ANNOUNCEMENT_MS = 2 * ORDER_LIMITS.announcementMs;

export type RunningOrders = ReturnType<typeof startOrders>;

/**
 * Keeps the book equal to the three ConfigMaps. Without the rights to the two newer ones it still follows its peers'
 * orders, from memory, or it would answer differently from them.
 */
export function startOrders({ settings, store, clock, log, signal, defer }: ReadingRuntime, source: Source) {
  const { tag, namespace, ordersFrom } = settings;
  const book = new OrderBook({ tag, clock, ordersFrom });
  defer(() => book.close());

  /** Parses a ConfigMap only when it has changed. */
  function reader<Read>(name: string, read: (data: Labels | undefined, tag: string) => Read): () => Read {
    let last: { data: Labels | undefined; read: Read } | undefined;
    return () => {
      const data = store.get(CONFIG_MAP, namespace, name)?.data;
      if (!last || last.data !== data) last = { data, read: read(data, tag) };
      return last.read;
    };
  }
  const drains = reader(DRAIN_CONFIG_MAP, readDrainEntries);
  const given = reader(ORDERS_CONFIG_MAP, readOrderEntries);
  const state = reader(STATE_CONFIG_MAP, readState);

  let reported = new Set<string>();
  function load(): void {
    const faults = [...drains().faults, ...given().faults, ...state().faults];
    for (const { where, reason, message } of faults) {
      if (!reported.has(where + message)) log.warn({ entry: where, reason }, message);
    }
    reported = new Set(faults.map(({ where, message }) => where + message));
    const announcements = [...drains().announcements, ...given().announcements].filter(
      ({ at }) => clock.now() - at < DEAD_ANNOUNCEMENT_MS,
    );
    const [{ kept, told }, localDrains] = [state(), drains().orders];
    book.setStored({
      given: given().orders,
      kept,
      localDrains,
      told: [...told.orders.values()],
      announcements,
      faults,
    });
  }
  store.subscribe(({ kind, before, after }) => {
    const { metadata } = after ?? before ?? {};
    if (isSameKind(kind, CONFIG_MAP) && metadata?.namespace === namespace && NAMES.includes(metadata.name)) load();
  });
  load();

  const isForbidden = (name: string) => source.isForbidden?.(CONFIG_MAP, name) ?? false;
  function disabled() {
    const names = [ORDERS_CONFIG_MAP, STATE_CONFIG_MAP].filter(isForbidden).join(' and ');
    if (!names) return undefined;
    const message =
      `the controller may not list and watch ${names} in ${namespace}, so give no order here until the chart's Role is ` +
      "upgraded; local drains work, and peers' orders are followed from memory";
    return { reason: 'OrdersForbidden', message };
  }

  let wasDisabled = false;
  function check(): void {
    if (signal.aborted) return;
    const fault = disabled();
    if (fault && !wasDisabled) log.warn({ reason: fault.reason }, fault.message);
    if (!fault && wasDisabled) log.info('orders can be given and kept here now');
    wasDisabled = fault !== undefined;
    cancel = clock.after(CHECK_MS, check);
  }
  let cancel: (() => void) | undefined;
  signal.addEventListener('abort', () => cancel?.());

  const canReadState = () => !isForbidden(STATE_CONFIG_MAP);

  /** From now on, logs each order and its end. Where no leader records what was told, it begins with those in force. */
  function startLogging(recorded: boolean): void {
    check();
    const told = new Map(
      recorded && canReadState() ? state().told.orders : book.inForce().map((order) => [idOfOrder(order), order]),
    );
    function tell(): void {
      for (const news of newsSince(told, book, tag, clock.now())) {
        markTold(told, news);
        const { kind, subject, origin, version } = news.order;
        log.info({ reason: news.reason, kind, subject, origin, version }, describeNews(news));
      }
    }
    book.onChange(tell);
    tell();
  }

  return { book, disabled, canReadState, startLogging };
}
