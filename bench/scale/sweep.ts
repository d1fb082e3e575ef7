// Asks for thousands of names with very little CPU, since the benchmark shares the cores with what it measures.
import { createSocket } from 'node:dgram';
import { encode } from 'dns-packet';
import type { Controller } from '../../local-playground/lab/controller.ts';
import { hostOf } from './tenants.ts';

/** A default socket buffer holds twice this. */
const WINDOW = 128;
const TIMEOUT_MS = 120_000;
const queries = new Map<number, Buffer>();

function queryFor(tenant: number): Buffer {
  const query = queries.get(tenant) ?? encode({ type: 'query', questions: [{ type: 'A', name: hostOf(tenant) }] });
  queries.set(tenant, query);
  return query;
}

/** A reply echoes its question, whose first label is `tenant-N`. */
const tenantOf = (reply: Buffer) => Number(reply.toString('latin1', 13 + 'tenant-'.length, 13 + reply[12]));

/** Resolves once the controller has answered each of these tenants' hosts with the address, and with it alone. */
export function untilAnswered(controller: Controller, tenants: readonly number[], address: string): Promise<void> {
  const wanted = Buffer.from(address.split('.').map(Number)).readUInt32BE();
  const socket = createSocket('udp4');
  const askAgainMs = tenants.length > 1 ? 20 : 1;
  const unasked = tenants.toReversed();
  let [window, asking, answered] = [1, 0, 0];
  let pause: NodeJS.Timeout | undefined;
  const ask = () => {
    for (; !pause && asking < window && unasked.length > 0; asking++) socket.send(queryFor(unasked.pop()));
  };
  const resume = () => {
    pause = undefined;
    ask();
  };
  return new Promise<void>((resolve, reject) => {
    setTimeout(
      () => reject(new Error(`${controller.tag} gave ${address} for only ${answered} hosts`)),
      TIMEOUT_MS,
    ).unref();
    socket.on('error', reject).on('message', (reply) => {
      const isGiven = reply.readUInt16BE(6) === 1 && reply.readUInt32BE(reply.length - 4) === wanted;
      asking--;
      // While the old answer still comes, one query at a time is enough to see it change.
      window = isGiven ? Math.min(window * 2, WINDOW) : 1;
      if (!isGiven) {
        unasked.push(tenantOf(reply));
        pause ??= setTimeout(resume, askAgainMs);
      } else if (++answered === tenants.length) resolve();
      ask();
    });
    socket.connect(controller.ports.dns, '127.0.0.1', ask);
  }).finally(() => socket.close());
}
