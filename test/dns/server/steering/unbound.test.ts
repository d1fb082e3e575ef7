// Real clients, each from a loopback address of its own, behind one Unbound with its subnet cache.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { dig } from '../../../../local-playground/lab/dns.ts';
import { Lab } from '../../../../local-playground/lab/lab.ts';
import { freePort } from '../../../../local-playground/lab/ports.ts';
import { LabProcess } from '../../../../local-playground/lab/process.ts';
import { program } from '../../../../local-playground/lab/programs.ts';
import { describeWith } from '../../../support/requires.ts';
import { alias, fill, fullName, serving, ZONE } from '../../support/authority.ts';
import { query, readReply } from '../../support/packets.ts';
import { responderWith } from '../../support/sockets.ts';
import { city, databaseFile, FIELDS, ipv4Of, rule, steered, tagsOf } from '../../support/world.ts';

describeWith(['unbound'], 'behind Unbound’s subnet cache', () => {
  const database = databaseFile({ '127.8.0.0/17': city('EU', 'DE'), '127.8.128.0/17': city('NA', 'US') });
  const rules = ['127.4.0.0/14=eu', '127.5.2.0/23=de', 'country:DE=de', '127.16.0.0/16=jp,stop'].map(rule);
  const answer = steered(
    { de: 1, eu: 1, us: 1 },
    { rules, ranking: { by: 'tiers', tiers: [['us']] }, fallback: { type: 'alias', hostname: fullName('sorry') } },
  );
  let lab: Lab;
  let ours: Awaited<ReturnType<typeof responderWith>>;
  let port: number;
  let hosts = 0;

  beforeAll(async () => {
    lab = new Lab();
    ours = await responderWith({ geoip: { database, fields: FIELDS } });
    fill(ours.responder, { hosts: { sorry: serving(ipv4Of('za')), ready: alias('sorry') } });
    await ours.responder.setPhase('ready');
    port = await freePort();
    const file = join(lab.directory, 'unbound.conf');
    writeFileSync(
      file,
      `server:
        interface: 127.0.0.1@${port}
        directory: "${lab.directory}"
        username: ""
        chroot: ""
        pidfile: ""
        use-syslog: no
        do-ip6: no
        do-not-query-localhost: no
        module-config: "subnetcache iterator"
        send-client-subnet: 127.0.0.1
      stub-zone:
        name: "."
        stub-addr: 127.0.0.1@${ours.address.port}
      stub-zone:
        name: "${ZONE.name}"
        stub-addr: 127.0.0.1@${ours.address.port}
      `,
    );
    const isReady = async () => (await dig(port, fullName('ready'), { timeoutMs: 500 })).addresses.length > 0;
    await lab
      .own(new LabProcess({ name: 'unbound', command: program('unbound'), args: ['-d', '-c', file], isReady }))
      .start();
  });
  afterAll(() => Promise.all([lab.close(), ours.responder.close()]));

  async function gets(name: string, client: string): Promise<string> {
    const socket = createSocket('udp4').bind(0, client);
    socket.send(query(fullName(name), 'A', { flags: 0x0100 }), port, '127.0.0.1');
    const [reply] = await once(socket, 'message').finally(() => socket.close());
    return tagsOf(readReply(reply).values);
  }
  const queries = async () => (await ours.responder.stats()).queries.reduce((sum, { count }) => sum + count, 0);

  // A side is a client at the edge, what it gets, and a client in another /24 on the same side.
  const edges = [
    ['a network and no rule', ['127.4.0.1', 'eu', '127.4.9.1'], ['127.3.255.1', 'us', '127.1.0.1']],
    ['a network and one within it', ['127.5.1.1', 'eu', '127.5.0.1'], ['127.5.2.1', 'de', '127.5.3.1']],
    ['a country and the next', ['127.8.127.1', 'de', '127.8.0.1'], ['127.8.128.1', 'us', '127.8.200.1']],
    ['a stop rule’s CNAME and no rule', ['127.16.255.1', 'za', '127.16.0.1'], ['127.17.0.1', 'us', '127.17.9.1']],
  ] as const;

  it.each(edges.flatMap(([what, a, b]) => [[what, a, b] as const, [`${what}, the other first`, b, a] as const]))(
    'keeps apart %s, and caches each side',
    async (_, first, second) => {
      const name = `app-${hosts++}`;
      ours.responder.set(fullName(name), { ttl: 300, answer });
      const before = await queries();
      for (const [client, tags] of [first, second]) expect(await gets(name, client)).toBe(tags);
      const asked = await queries();
      for (const [client, tags, neighbour] of [first, second])
        expect([await gets(name, client), await gets(name, neighbour)]).toEqual([tags, tags]);
      expect([asked - before >= 2, await queries()]).toEqual([true, asked]);
    },
  );
});
