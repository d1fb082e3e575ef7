import { compareText, sameJson, sameList } from '../../model/collections.ts';
import {
  type Announcement,
  type BookLine,
  type BookLines,
  type FailbackOrder,
  type KeptOrder,
  lineKey,
  ORDER_LIMITS,
  type Order,
  type OrderExchange,
  type OrderFault,
  type OrderRecord,
  type OrderStatus,
  orderKey,
  textOfOrder,
} from '../../model/order.ts';
import type { Cancel, Clock } from '../../model/time.ts';
import { isNotice, NoticeBoard, originOf } from './book-notices.ts';
import { applyLimits, beats, believableFrom, limitLocalDrains, lineOf, type OrderLine } from './book-rules.ts';

/** A timer cannot wait for as long as an order may last. */
const LONGEST_WAIT_MS = 86_400_000;

type OrderBookOptions = {
  readonly tag: string;
  readonly clock: Clock;
  /** The other clusters whose orders count, and that may pass orders on. All, if absent. */
  readonly ordersFrom?: readonly string[];
};

/** What this cluster's ConfigMaps hold. */
export type BookContents = {
  readonly given: readonly Order[];
  readonly kept: readonly KeptOrder[];
  readonly localDrains: readonly Order[];
  /** Those whose beginning has had its Event, and whose end has not. */
  readonly told: readonly Order[];
  readonly announcements: readonly Announcement[];
  readonly faults: readonly OrderFault[];
};

type PeerBook = { readonly lines: BookLines; readonly faults: readonly OrderFault[] };

/** All the orders that one replica knows. Only a higher version or its expiry ends one: deleting an entry does not. */
export class OrderBook implements OrderRecord, OrderExchange {
  readonly #options: OrderBookOptions;
  readonly #notices: NoticeBoard;
  readonly #peers = new Map<string, PeerBook>();
  readonly #subscribers: (() => void)[] = [];
  readonly #listeners: (() => void)[] = [];
  #given: readonly OrderLine[] = [];
  #kept: readonly OrderLine[] = [];
  #stored: Partial<BookContents> = {};
  #ownNotices: BookLines = new Map();
  #storedFaults: readonly OrderFault[] = [];
  /** Sorted by key. */
  #lines: BookLines = new Map();
  /** By text. They stay expired, whatever the clock does. */
  #expired = new Set<string>();
  #surplus: ReadonlyMap<string, OrderFault> = new Map();
  #faults: readonly OrderFault[] = [];
  #inForce: readonly Order[] = [];
  #failbacks: readonly FailbackOrder[] = [];
  #highestVersion = 0;
  #cancelTimer: Cancel | undefined;
  #closed = false;

  constructor(options: OrderBookOptions) {
    this.#options = options;
    this.#notices = new NoticeBoard(options.tag, options.clock.now());
  }

  setStored(stored: Partial<BookContents>): void {
    const { given = [], kept = [] } = stored;
    this.#stored = stored;
    this.#given = given.map(lineOf);
    this.#kept = kept.map(({ expired, ...order }) => {
      const line = lineOf(order);
      if (expired) this.#expired.add(line.text);
      return line;
    });
    this.#listOwnNotices();
    this.#settle(true);
  }

  /** What a restart needs besides the orders that were given here. Sorted by key. */
  toKeep(): KeptOrder[] {
    const given = new Set(this.#given.map(({ text }) => text));
    return [...this.#lines.values()].flatMap((line): KeptOrder | [] => {
      if (!line.order || isNotice(line)) return [];
      if (this.#expired.has(line.text)) return { ...line.order, expired: true };
      return given.has(line.text) ? [] : line.order;
    });
  }

  setPeer(tag: string, told: PeerBook | undefined): void {
    const before = this.#peers.get(tag)?.lines;
    if (told && before) this.#notices.drop((_, key) => before.has(key) && !told.lines.has(key));
    if (told) this.#peers.set(tag, told);
    else if (!this.#peers.delete(tag)) return;
    this.#settle();
  }

  forget(tag: string): void {
    this.#notices.drop((line) => originOf(line) === tag);
    this.#settle();
  }

  lines(): BookLines {
    return this.#lines;
  }

  inForce(): readonly Order[] {
    return this.#inForce;
  }

  failbacks(): readonly FailbackOrder[] {
    return this.#failbacks;
  }

  subscribe(listener: () => void): void {
    this.#subscribers.push(listener);
  }

  /** Any change but of who has what: ended orders, announcements and faults too. */
  onChange(listener: () => void): void {
    this.#listeners.push(listener);
  }

  statuses(): readonly OrderStatus[] {
    return [...this.#lines].flatMap(([key, line]): OrderStatus | [] => {
      const { order, text } = line;
      if (!order || !this.#counts(key, line)) return [];
      const lacks = this.#lacking(key, text);
      const has = [this.#options.tag, ...this.#peers.keys()].filter((tag) => !lacks.includes(tag)).sort();
      const state = order.withdrawn ? 'withdrawn' : this.#ended({ order, text }) ? 'expired' : 'inForce';
      return { order, state, has, lacks };
    });
  }

  announcements(): ReturnType<OrderRecord['announcements']> {
    return [...this.#lines].flatMap(([key, line]) =>
      line.announcement && this.#counts(key, line)
        ? { announcement: line.announcement, unseenBy: this.#lacking(key, line.text) }
        : [],
    );
  }

  summary(): ReturnType<OrderRecord['summary']> {
    return { highestVersion: this.#highestVersion, linked: [...this.#peers.keys()].sort(), faults: this.#faults };
  }

  /** Stops the timer. The orders stay as they are. */
  close(): void {
    this.#closed = true;
    this.#cancelTimer?.();
  }

  /** A local drain that expires makes room for another, so this follows the time too. */
  #listOwnNotices(): void {
    const { localDrains = [], told = [], announcements = [], faults = [] } = this.#stored;
    const announced = announcements.map((announcement) => ({ announcement, text: textOfOrder(announcement) }));
    const { listed, unlisted } = limitLocalDrains(localDrains, told, this.#ownNotices, this.#options.clock.now());
    this.#ownNotices = new Map([...listed.map(lineOf), ...announced].map((line) => [lineKey(line), line]));
    this.#storedFaults = [...faults, ...unlisted];
  }

  #lacking(key: string, text: string): string[] {
    return [...this.#peers].flatMap(([tag, { lines }]) => (lines.get(key)?.text === text ? [] : tag)).sort();
  }

  readonly #allows = (tag: string): boolean =>
    tag === this.#options.tag || (this.#options.ordersFrom?.includes(tag) ?? true);

  // A notice that does not count is still in the book, so that its origin need not wait for us to see it.
  #counts(key: string, line: BookLine): boolean {
    return this.#allows(originOf(line)) && !this.#surplus.has(key);
  }

  readonly #ended = ({ order, text }: OrderLine): boolean =>
    order.withdrawn === true || order.kind === 'failback' || this.#expired.has(text);

  /** Works everything out anew. There are few orders, and they seldom change. */
  #settle(stored = false): void {
    if (this.#closed) return;
    const { tag, clock } = this.#options;
    const now = clock.now();
    const { orders, needed, faults, wakes } = this.#merge(now);
    const books = new Map([...this.#peers].map(([peer, { lines }]) => [peer, lines])).set(tag, this.#ownNotices);
    const notices = this.#notices.review(books, this.#allows, now);
    const expired = new Set<string>();
    for (const { order, text } of [...orders.values(), ...notices.values()]) {
      if (order?.until === undefined || order.withdrawn) continue;
      if (order.until <= now || this.#expired.has(text)) expired.add(text);
      else wakes.push(order.until);
    }
    this.#expired = expired;
    this.#surplus = applyLimits(orders, this.#ended, needed);
    this.#wakeAt([...wakes, ...this.#notices.lapses()], now);

    const before = { lines: this.#lines, inForce: this.#inForce, failbacks: this.#failbacks, faults: this.#faults };
    this.#replaceLines([...orders, ...notices]);
    this.#faults = [...this.#storedFaults, ...faults, ...this.#surplus.values()];
    const inForce = [...this.#lines].flatMap(([key, line]) =>
      line.order && this.#counts(key, line) && !this.#ended(line) ? line.order : [],
    );
    const failbacks = [...this.#lines].flatMap(([key, line]) =>
      line.order?.kind === 'failback' && !line.order.withdrawn && this.#counts(key, line) ? line.order : [],
    );
    if (!sameList(inForce, before.inForce)) this.#inForce = inForce;
    if (!sameList(failbacks, before.failbacks)) this.#failbacks = failbacks;
    const moved = this.#inForce !== before.inForce || this.#failbacks !== before.failbacks;
    if (moved) for (const listener of this.#subscribers) listener();
    if (stored || moved || this.#lines !== before.lines || !sameJson(this.#faults, before.faults)) {
      for (const listener of this.#listeners) listener();
    }
  }

  /** The winner for each key. `needed` has the keys for which some source still holds an order that could return. */
  #merge(now: number) {
    const orders = new Map<string, OrderLine>();
    for (const [key, line] of this.#lines) if (line.order && !isNotice(line)) orders.set(key, line);
    const needed = new Set(
      this.#given.flatMap(({ order }) => (order.withdrawn || order.kind === 'failback' ? [] : orderKey(order))),
    );
    const faults = new Map<string, OrderFault>();
    const wakes: number[] = [];
    const refuse = (where: string, reason: string, message: string) => faults.set(where, { where, reason, message });
    const offer = (key: string, line: OrderLine, from: string) => {
      const { order, text } = line;
      if (now < believableFrom(order)) {
        wakes.push(believableFrom(order));
        return refuse(key, 'MalformedOrder', `its version, ${order.version}, cannot have been reached by counting`);
      }
      if (text.length > ORDER_LIMITS.textLength) {
        return refuse(key, 'MalformedOrder', `it is longer than ${ORDER_LIMITS.textLength} characters`);
      }
      // Even of an order that does not count here: ours must outbid it where it does.
      this.#highestVersion = Math.max(this.#highestVersion, order.version);
      if (!this.#allows(order.origin) || !this.#allows(from)) return;
      const rival = orders.get(key);
      if (rival?.text === text) return;
      const [winner, loser] = !rival || beats(line, rival) ? [line, rival] : [rival, line];
      orders.set(key, winner);
      if (loser && !loser.order.withdrawn) needed.add(key);
    };
    for (const line of [...this.#given, ...this.#kept]) offer(orderKey(line.order), line, this.#options.tag);
    for (const [tag, { lines }] of this.#peers) {
      for (const [key, line] of lines) if (line.order && !isNotice(line)) offer(key, line, tag);
    }
    const told = [...this.#peers.values()].flatMap((peer) => peer.faults);
    return { orders, needed, faults: [...faults.values(), ...told], wakes };
  }

  #replaceLines(entries: [string, BookLine][]): void {
    const before = this.#lines;
    const lines = new Map<string, BookLine>();
    for (const [key, line] of entries.sort(([a], [b]) => compareText(a, b))) {
      const old = before.get(key);
      if (old?.text !== line.text) lines.set(key, line);
      else lines.set(key, !old.hearsay === !line.hearsay ? old : { ...old, hearsay: line.hearsay });
    }
    if (lines.size !== before.size || [...lines].some(([key, line]) => before.get(key) !== line)) this.#lines = lines;
  }

  #wakeAt(times: readonly number[], now: number): void {
    const next = times.reduce((first, time) => (time > now ? Math.min(first, time) : first), Number.POSITIVE_INFINITY);
    const waitMs = Math.min(Math.ceil(next - now), LONGEST_WAIT_MS);
    this.#cancelTimer?.();
    const wake = () => {
      this.#listOwnNotices();
      this.#settle();
    };
    this.#cancelTimer = Number.isFinite(next) ? this.#options.clock.after(waitMs, wake) : undefined;
  }
}
