import { expect, it, onTestFinished } from 'vitest';
import { LATER, type Respond } from '../../../../src/dns/server/authority.ts';
import { listen } from '../../../../src/dns/server/transport/listen.ts';
import { authorityWith, fullName, ZONE } from '../../support/authority.ts';
import { framed, query } from '../../support/packets.ts';
import { checkSigned, DO, newKey, signingWith } from '../../support/signed.ts';
import { tcpClient } from '../../support/sockets.ts';
import { CONTENT } from './zone.ts';

const KEY = newKey();

/** A connection to a server whose budget for strangers is spent. Its clock moves only when a query is put off. */
async function spent(msForEachWait: number) {
  let now = 0;
  const { authority, ask } = authorityWith(CONTENT, { now: () => now });
  authority.setSigning(ZONE.name, signingWith([KEY]));
  for (let index = 0; index < 1000; index++) ask(`${index}.wild`, 'A', { ...DO, tcp: true });
  const respond: Respond = (...given) => {
    const size = authority.answer(...given);
    if (size === LATER) now += msForEachWait;
    return size;
  };
  const addresses = [{ host: '127.0.0.1', port: 0 }];
  const server = await listen({ addresses, respond, maxConnections: 1, idleMs: 30_000, onError: expect.unreachable });
  const client = await tcpClient(server.addresses[0]);
  onTestFinished(server.close);
  const sendAndEnd = (names: string[]) =>
    client.socket.end(Buffer.concat(names.map((name, id) => framed(query(fullName(name), 'A', { ...DO, id })))));
  return { authority, client, sendAndEnd };
}

it('answers a TCP query once there is budget, and those behind it meanwhile', async () => {
  const { client, sendAndEnd } = await spent(1);
  sendAndEnd(['new.wild', 'app']);
  await client.closed;
  expect(client.replies.map((reply) => checkSigned(reply, [KEY]).answer)).toEqual([['app A'], ['new.wild A']]);
});

it('lets 32 queries of a connection wait, then fails them, and counts each once', async () => {
  const { authority, client, sendAndEnd } = await spent(0);
  sendAndEnd(Array.from({ length: 33 }, (_, index) => `new-${index}.wild`));
  const replies = await client.received(33);
  expect(replies.map(({ id }) => id)).toEqual([32, ...Array(32).keys()]);
  expect(new Set(replies.map(({ rcode, answers }) => `${rcode} ${answers.length}`))).toEqual(new Set(['SERVFAIL 0']));
  const { signatures, queries, answers } = authority.counters.snapshot();
  expect(signatures).toContainEqual({ budget: 'other', outcome: 'refused', count: 33 });
  expect(queries).toContainEqual({ type: 'A', rcode: 'SERVFAIL', count: 33 });
  expect(answers).toEqual([{ cluster: 'eu', count: 1000 }]);
});
