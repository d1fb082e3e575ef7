import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { application, ZONE } from '../../../local-playground/lab/objects.ts';
import { ParentZone, type RecordSet } from '../../../local-playground/lab/parent-zone.ts';
import { freePort } from '../../../local-playground/lab/ports.ts';
import { serveAnswers } from '../../../src/controller/answers.ts';
import { type Responder, startResponder } from '../../../src/dns/server/responder.ts';
import { FAILOVER, gslb, Site } from '../../http/admin/site.ts';
import { findingsAt } from './findings.ts';

const nameOf = (tag: string) => `gslb-ns-${tag}-cloud.example.com`;
const GLUE = { [nameOf('eu')]: '127.0.1.53', [nameOf('us')]: '127.0.2.53', [nameOf('za')]: '127.0.2.53' };
const UNUSED_ADDRESS = '127.0.9.53';

const stop = new AbortController();
let parent: ParentZone;
let site: Site;
let port: number;
let ours: Responder;
let theirs: Responder;

function delegate(glue: Record<string, string | undefined>): void {
  const addresses = Object.entries(glue).map(
    ([dnsName, address]): RecordSet => ({ dnsName, recordType: 'A', targets: address ? [address] : [] }),
  );
  parent.sync('test', [{ dnsName: ZONE, recordType: 'NS', targets: Object.keys(glue) }, ...addresses]);
}

beforeAll(async () => {
  parent = await ParentZone.start(await freePort());
  port = await freePort();
  site = new Site({
    EDGE_DNS_SERVERS: `127.0.0.1:9,127.0.0.1:${parent.port}`,
    PEER_DNS_PORT: String(port),
    NAMESERVER_IPS: '127.0.1.53',
  });
  const respondAt = async (host: string) => {
    const settings = { ...site.settings.dns, addresses: [{ host, port }], rateLimit: 0 };
    const responder = await startResponder({
      settings,
      zones: site.settings.zones,
      log: site.logged.log,
      signal: stop.signal,
      onFatal: expect.unreachable,
    });
    serveAnswers(site.reconciler, responder);
    return responder;
  };
  [ours, theirs] = await Promise.all([respondAt('127.0.1.53'), respondAt('127.0.2.53')]);
  const addresses = ['127.0.1.1'];
  await site.start([
    ...application({ name: 'app', addresses, annotations: FAILOVER }),
    ...application({ name: 'all', hosts: [`*.all.${ZONE}`], addresses, annotations: { strategy: 'roundRobin' } }),
    ...application({ name: 'six', addresses: ['2001:db8::1'], annotations: FAILOVER }),
    ...application({ name: 'split', addresses, annotations: { strategy: 'roundRobin', weights: 'eu:1,us:1' } }),
  ]);
});

beforeEach(async () => {
  delegate(GLUE);
  await Promise.all([ours.setPhase('ready'), theirs.setPhase('ready')]);
});

afterAll(async () => {
  await Promise.all([ours.close(), theirs.close(), parent.close(), site.close()]);
  stop.abort();
});

const matching = (...patterns: RegExp[]) => patterns.map((pattern) => expect.stringMatching(pattern));

describe('doctor, on the delegation', () => {
  it('finds a witness among the name servers, and asks it nothing', async () => {
    const witness = { WITNESS_TAGS: 'w', PEER_LINK_ADDRESSES: 'w=127.0.0.9', PEER_KEY: 'k'.repeat(32) };
    const told = new Site({ EDGE_DNS_SERVERS: `127.0.0.1:${parent.port}`, PEER_DNS_PORT: String(port), ...witness });
    onTestFinished(() => told.close());
    await told.start([]);
    expect(await findingsAt(told.url, 'delegation')).toEqual([]);
    delegate({ ...GLUE, [nameOf('w')]: UNUSED_ADDRESS });
    expect(await findingsAt(told.url, 'delegation')).toEqual(matching(/^WitnessDelegated: gslb-ns-w-/));
  });

  it('finds nothing in a sound chain whose first parent server is down, and exits with 0', async () => {
    const { code, stdout } = await gslb('doctor', '--strict', '--server', site.url);
    expect(stdout).toContain(`the name servers of ${ZONE} agree with eu (4 hosts asked)`);
    expect(stdout).toContain('0 errors, 0 warnings');
    expect(code).toBe(0);
  });

  it.each([
    ['no NS records', {}, [/^ZoneNotDelegated: .*gslb-ns-eu-cloud\.example\.com, gslb-ns-us/]],
    [
      'a cluster left out',
      { [nameOf('eu')]: '127.0.1.53', [nameOf('us')]: '127.0.2.53' },
      [/^NameServerMissing: .*never ask za/],
    ],
    ['a leftover name server', { ...GLUE, [nameOf('old')]: '127.0.2.53' }, [/^NameServerUnexpected: gslb-ns-old/]],
    ['no glue', { ...GLUE, [nameOf('us')]: undefined }, [/^GlueMissing: gslb-ns-us/]],
    [
      "another cluster's address as our glue",
      { ...GLUE, [nameOf('eu')]: '127.0.2.53' },
      [/^GlueWrong: .*is at 127\.0\.1\.53/],
    ],
    [
      'glue that leads nowhere',
      { ...GLUE, [nameOf('za')]: UNUSED_ADDRESS },
      [/^UdpUnreachable: gslb-ns-za/, /^TcpUnreachable: gslb-ns-za/],
    ],
    ['nothing in names chosen by hand', { 'ns1.example.com': '127.0.1.53' }, []],
  ])('finds %s', async (_, glue, patterns) => {
    delegate(glue);
    expect(await findingsAt(site.url)).toEqual(matching(...patterns));
  });

  it('finds a load balancer that passes only UDP', async () => {
    const [front, back] = [createSocket('udp4'), createSocket('udp4')];
    onTestFinished(() => void [front.close(), back.close()]);
    const clients = new Map<number, { port: number; address: string }>();
    front.on('message', (query, client) => {
      clients.set(query.readUInt16BE(0), client);
      back.send(query, port, '127.0.2.53');
    });
    back.on('message', (reply) => {
      const client = clients.get(reply.readUInt16BE(0));
      front.send(reply, client?.port, client?.address);
    });
    await Promise.all([
      once(front.bind(port, UNUSED_ADDRESS), 'listening'),
      once(back.bind(0, '127.0.0.1'), 'listening'),
    ]);
    delegate({ ...GLUE, [nameOf('za')]: UNUSED_ADDRESS });
    expect(await findingsAt(site.url)).toEqual(matching(/^TcpUnreachable: gslb-ns-za.*pass TCP port/));
  });

  it('finds a name server that is not ready', async () => {
    await ours.setPhase('syncing');
    expect(await findingsAt(site.url)).toEqual(matching(/^NameServerLame: gslb-ns-eu.*SERVFAIL/));
  });

  it.each([
    ['app', ['127.0.2.1'], /app\.\S+ is 127\.0\.2\.1, not 127\.0\.1\.1/],
    ['split', ['127.0.3.1'], /split\.\S+ is 127\.0\.3\.1/],
    ['app', undefined, /app\.\S+ is NXDOMAIN/],
  ])('finds a name server that answers %s with %j', async (name, addresses, pattern) => {
    const host = `${name}.${ZONE}`;
    ours.set(host, addresses && { ttl: 30, answer: { type: 'addresses', addresses } });
    onTestFinished(() => ours.set(host, site.reconciler.hosts.get(host)?.decision));
    await ours.setPhase('ready');
    expect(await findingsAt(site.url)).toEqual(matching(new RegExp(`^AnswersDiffer: gslb-ns-eu.*${pattern.source}`)));
  });

  it('finds a parent that cannot be reached, and exits with 1', async () => {
    const { code, stdout } = await gslb(
      'doctor',
      '--server',
      site.url,
      '--parent-server',
      `127.0.0.1:${await freePort()}`,
    );
    expect(stdout).toMatch(/error +ParentUnreachable: .*\n +→ Correct EDGE_DNS_SERVERS/);
    expect(code).toBe(1);
  });

  it('warns when it has no parent to ask, which fails only with --strict', async () => {
    const alone = await new Site({ EDGE_DNS_SERVERS: undefined, EXT_GSLB_CLUSTERS_GEO_TAGS: undefined }).start();
    onTestFinished(() => alone.close());
    const [lenient, strict] = await Promise.all([
      gslb('doctor', '--server', alone.url),
      gslb('doctor', '--strict', '-o', 'json', '--server', alone.url),
    ]);
    expect(lenient).toMatchObject({ code: 0, stdout: expect.stringContaining('ParentUnknown') });
    expect([strict.code, JSON.parse(strict.stdout)]).toMatchObject([1, { errors: 0, warnings: 1 }]);
  });

  it('finds a controller that is not there', async () => {
    const { code, stdout } = await gslb('doctor', '--server', `127.0.0.1:${await freePort()}`);
    expect([code, stdout]).toEqual([1, expect.stringMatching(/ControllerUnreachable: cannot reach .*ECONNREFUSED/)]);
  });
});
