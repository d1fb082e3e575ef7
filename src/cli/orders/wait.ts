import { setTimeout } from 'node:timers/promises';
import type { Order } from '../../model/order.ts';
import type { AdminClient } from '../admin-client.ts';
import { printNote } from '../output.ts';
import { isSameOrder, listOrders } from './listing.ts';
import type { OrderRequest } from './request.ts';

const POLL_MS = 200;
const PATIENCE_MS = 60_000;
const HERE = 'the controller';

/** `--wait`: until the linked clusters have the orders, and then until answers from before have left the caches. */
export async function waitForEffect(
  { admin, signal }: OrderRequest,
  orders: readonly Order[],
  ttl: number | undefined,
  patienceMs = PATIENCE_MS,
): Promise<void> {
  const failure = (why: string) => new Error(`the change was made, but ${why}`);
  const rest = (ms: number) =>
    setTimeout(ms, undefined, { signal }).catch(() => Promise.reject(failure('the wait was interrupted')));
  if (!admin || ttl === undefined) throw failure('the controller did not say how long to wait');
  const end = performance.now() + patienceMs;
  for (const order of orders) {
    for (;;) {
      const lacking = await whoLacks(admin, order).catch(() => [`${HERE}, which does not answer`]);
      if (!lacking) throw failure('another order has replaced it: see `gslb-lite orders`');
      if (lacking.length === 0) break;
      if (performance.now() > end) throw failure(`after ${patienceMs / 1000} s ${lackingText(order, lacking)}`);
      await rest(POLL_MS);
    }
  }
  if (process.stderr.isTTY) printNote(`waiting ${ttl} s for cached answers to expire`);
  await rest(ttl * 1000);
}

/** The link does not carry a peer's ORDERS_FROM, so a peer that leaves an order out looks like one that is slow. */
function lackingText({ origin }: Order, lacking: readonly string[]): string {
  const names = lacking.join(', ');
  if (names.startsWith(HERE)) return `it has not reached ${names}`;
  return (
    `it is not followed by ${names}, though linked. A cluster whose ORDERS_FROM leaves out ${origin} never will: ` +
    'check that setting there, or give the order in that cluster too'
  );
}

/** Undefined when another version has won. */
async function whoLacks(admin: AdminClient, order: Order): Promise<readonly string[] | undefined> {
  const { items } = await listOrders(admin, { kind: order.kind, subject: order.subject, ended: 'true' });
  const listed = items.find((item) => isSameOrder(item, order));
  const here = [HERE];
  // A local drain leaves no withdrawal behind.
  if (order.version === 0 && order.withdrawn) return listed?.state === 'inForce' ? here : [];
  if (!listed || listed.version < order.version) return here;
  if (order.version === 0) return Date.parse(listed.at ?? '') === order.at ? listed.lacks : here;
  return listed.version === order.version && listed.origin === order.origin ? listed.lacks : undefined;
}
