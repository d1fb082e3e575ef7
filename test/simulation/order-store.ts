import { OrderBook } from '../../src/core/orders/book.ts';
import { orderKey } from '../../src/model/order.ts';

/** One cluster's ConfigMaps of orders, and its wall clock. */
export class OrderStore {
  /** What a backup holds. `ended` is for the invariants: the orders that the writer of `kept` had seen end. */
  contents = { given: [], kept: [], ended: [] };
  backup = this.contents;
  /** How far ahead the clock has been, and last how far it is. */
  skews;
  #site;

  constructor(site, skewMs) {
    this.#site = site;
    this.skews = [skewMs];
  }

  get skewMs() {
    return this.skews.at(-1);
  }

  /** Only the book gets the wrong time, as the other parts measure nothing but durations. */
  openBook(process) {
    const clock = { now: () => process.now() + this.skewMs, after: (ms, callback) => process.after(ms, callback) };
    return new OrderBook({ tag: this.#site.tag, clock });
  }

  read() {
    const { tag, drained } = this.#site;
    const local = { kind: 'drain', subject: 'all', cluster: tag, origin: tag, version: 0, local: true };
    return { ...this.contents, localDrains: drained ? [local] : [] };
  }

  give(order) {
    const others = this.contents.given.filter((each) => orderKey(each) !== orderKey(order));
    this.contents = { ...this.contents, given: [...others, order] };
  }

  keep(leader) {
    this.contents = { ...this.contents, kept: leader.book.toKeep(), ended: [...(leader.endedOrders ?? [])] };
  }
}
