// One fleet, taken through the recipes of docs/dnssec.md in order.
import { copyFileSync, mkdtempSync, readdirSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { Lab } from '../../local-playground/lab/lab.ts';
import { application, CONTROLLER_NAMESPACE, endpointSlice, ZONE } from '../../local-playground/lab/objects.ts';
import { BIND_TOOLS, bindKey, dsOf, runTool } from '../support/bind-tools.ts';
import { gslbLite } from '../support/command.ts';
import { describeWith } from '../support/requires.ts';
import { CLUSTERS, SignedChain, TTL } from './dnssec-chain.ts';

const NEEDS = ['root', 'unshare', 'nsenter', 'ip', 'named', 'unbound', 'dig', 'delv', 'dnssec-settime', ...BIND_TOOLS];
const SLOWLY = { timeout: 30_000, interval: 100 };
/** Signed with one key of dnssec-keygen's. Its denials are cached for five minutes. */
const SLOW = 'slow.example.com';
/** Signed with a KSK and a ZSK of dnssec-keygen's. */
const PAIR = 'pair.example.com';
/** Its DS is that of another key. */
const WRONG = 'wrong.example.com';

const FAILOVER = { strategy: 'failover', 'primary-geotag': 'eu,us,za' };
const ROUTES = {
  shop: FAILOVER,
  all: { strategy: 'roundRobin' },
  split: { strategy: 'roundRobin', weights: 'eu:50,us:50' },
  ordered: { strategy: 'roundRobin', weights: 'eu:50,us:50', 'weight-mode': 'order' },
  sticky: { strategy: 'roundRobin', 'weight-mode': 'sticky' },
  geo: { strategy: 'geoip' },
  near: { strategy: 'nearest' },
};
const LONG_TEXT = 'x'.repeat(2000);
const STATIC = [
  [`www.${ZONE}`, 'CNAME', `shop.${ZONE}`],
  [`long.${ZONE}`, 'TXT', LONG_TEXT],
  [`_sip._tcp.${ZONE}`, 'SRV', `10 5 5060 shop.${ZONE}`],
  [`shop.${ZONE}`, 'HTTPS', '1 . alpn=h2'],
  [ZONE, 'MX', '10 mail.example.com'],
  [ZONE, 'CAA', '0 issue "ca.example.net"'],
];

const answer = (data: string) => new RegExp(`^; fully validated\\n[^]*\\s${data}`);
const ADDRESS = answer('A\\s+127\\.0\\.[123]\\.1\\n');
const DENIAL = /^; negative response, fully validated\n/;
const VALIDATED: [name: string, type: string, output: RegExp][] = [
  ...Object.keys(ROUTES).map((name) => [`${name}.${ZONE}`, 'A', ADDRESS]),
  [`a.b.wild.${ZONE}`, 'A', ADDRESS],
  [`a.b.wild.${ZONE}`, 'AAAA', DENIAL],
  [`SHoP.${ZONE}`, 'A', ADDRESS],
  [`www.${ZONE}`, 'A', answer('CNAME[^]*\\sA\\s+127\\.0\\.1\\.1\\n')],
  [ZONE, 'A', ADDRESS],
  ...['SOA', 'NS', 'DNSKEY', 'CDS', 'CDNSKEY', 'MX', 'CAA'].map((type) => [ZONE, type, answer(`IN\\s+${type}\\s`)]),
  [ZONE, 'TXT', DENIAL],
  [`_sip._tcp.${ZONE}`, 'SRV', answer('10 5 5060')],
  [`shop.${ZONE}`, 'HTTPS', answer('alpn="h2"')],
  [`long.${ZONE}`, 'TXT', answer('"x{255}"')],
  [`shop.${ZONE}`, 'AAAA', DENIAL],
  [`shop.${ZONE}`, 'DS', DENIAL],
  [`_tcp.${ZONE}`, 'A', DENIAL],
  [`absent.${ZONE}`, 'A', DENIAL],
  [`far.below.absent.${ZONE}`, 'TXT', DENIAL],
];

describeWith(NEEDS, 'a signed fleet, under BIND and behind a validating Unbound', () => {
  const lab = new Lab();
  const keys = join(lab.directory, 'keys');
  const mount = join(lab.directory, 'mount');
  const clusters = CLUSTERS.map((cluster) => ({ ...cluster, folder: lab.folder(cluster.tag) }));
  const [eu, us] = clusters;
  let chain: SignedChain;
  let firstTag: string;
  let strangers = 0;

  async function dnssec(verb: string, ...options: string[]): Promise<string[]> {
    const { code, stdout, stderr } = await gslbLite(['dnssec', verb, '--zone', ZONE, '--dir', keys, ...options]);
    expect(code, stderr).toBe(0);
    return stdout.trim().split('\n');
  }

  /** The tags of the keys that it made. */
  async function keygen(...options: string[]): Promise<string[]> {
    const paths = await dnssec('keygen', '--secret-names', '--ttl', `${TTL}`, ...options);
    return paths.map((path) => String(Number(path.split('_').at(-1))));
  }

  /** As Kubernetes updates a Secret's volume: all at once, and with no `+` in a name. */
  function installKeys(): void {
    const version = mkdtempSync(`${mount}-`);
    for (const name of readdirSync(keys)) copyFileSync(join(keys, name), join(version, name.replaceAll('+', '_')));
    symlinkSync(version, `${mount}.next`);
    renameSync(`${mount}.next`, mount);
  }

  async function start(cluster, env = { DNSSEC_KEY_DIR: mount }) {
    const zones = [`${ZONE}:${TTL}`, `${SLOW}:300`, PAIR, WRONG].map((zone) => `example.com:${zone}`);
    cluster.controller = await chain.startController(cluster, cluster.folder.path, {
      DNS_ZONES: zones.join(';'),
      ...env,
    });
  }

  function objectsOf({ address }) {
    const route = (name, annotations, hosts?) =>
      application({ name, hosts, addresses: [address], annotations: { ...annotations, 'dns-ttl-seconds': `${TTL}` } });
    const metadata = { name: 'static', namespace: CONTROLLER_NAMESPACE, labels: { 'k8gb.io/dnstype': 'local' } };
    const endpoints = STATIC.map(([dnsName, recordType, data]) => ({
      dnsName,
      recordType,
      recordTTL: TTL,
      targets: [data],
    }));
    return [
      ...Object.entries(ROUTES).flatMap(([name, annotations]) => route(name, annotations)),
      ...route('others', FAILOVER, [ZONE, `*.wild.${ZONE}`, `app.${SLOW}`, `app.${PAIR}`, `app.${WRONG}`]),
      ...route('flaky', FAILOVER, [`flaky.${ZONE}`, `flaky.${SLOW}`]),
      { apiVersion: 'externaldns.k8s.io/v1alpha1', kind: 'DNSEndpoint', metadata, spec: { endpoints } },
    ];
  }

  const resolve = async (question: string) => (await chain.resolve(question))[0];
  const clientGets = (name: string, data: string[]) =>
    expect.poll(() => resolve(`${name}.${ZONE} A`), SLOWLY).toMatchObject({ status: 'NOERROR', secure: true, data });
  const allServe = (name: string, type: string, count: number) =>
    expect
      .poll(
        () => Promise.all(clusters.map(async ({ glue }) => (await chain.network.dig(glue, name, type)).length)),
        SLOWLY,
      )
      .toEqual([count, count, count]);
  const setReady = (name: string, ready: boolean, where = clusters) =>
    Promise.all(where.map(({ folder }) => folder.apply(endpointSlice({ name, ready }))));
  /** Unbound counts in whole seconds. */
  const outwaitCaches = () => setTimeout((TTL + 1) * 1000);

  /** The new names miss the cache, so every round reaches a name server. */
  function questions() {
    const names = ['shop', 'flaky', 'split', 'www', `new-${++strangers}.wild`, `absent-${strangers}`];
    return [...names.map((name) => `${name}.${ZONE} A`), `flaky.${ZONE} AAAA`];
  }

  async function staysSecure(work: () => Promise<void>) {
    const seen = await chain.askDuring(questions, work);
    const bad = seen.filter(({ status, secure }) => !secure || status !== 'NOERROR');
    expect(bad, chain.unbound.output).toEqual([]);
    expect(seen.length).toBeGreaterThan(questions().length);
  }

  async function expectValidated(cases: typeof VALIDATED) {
    for (const [name, type, output] of cases)
      expect.soft(await chain.delv(name, type), `${name} ${type}`).toMatch(output);
  }

  beforeAll(async () => {
    const [slow, pair, stranger] = await Promise.all([
      bindKey(keys, SLOW, '-f', 'KSK'),
      bindKey(keys, PAIR, '-f', 'KSK'),
      bindKey(join(lab.directory, 'unused'), WRONG, '-f', 'KSK'),
      bindKey(keys, WRONG, '-f', 'KSK'),
      bindKey(keys, PAIR, '-P', 'now', '-A', 'none').then((zsk) => runTool('dnssec-settime', '-A', 'now', zsk)),
    ]);
    [firstTag] = await keygen();
    installKeys();
    const ds = { [SLOW]: [await dsOf(slow)], [PAIR]: [await dsOf(pair)], [WRONG]: [await dsOf(stranger)] };
    chain = await new SignedChain(lab, { [ZONE]: [], ...ds }).start();
    for (const cluster of clusters) await cluster.folder.apply(...objectsOf(cluster));
    await Promise.all(clusters.map((cluster) => start(cluster)));
  });
  afterAll(() => lab.close());

  it('becomes secure when the parent gets the DS', async () => {
    await allServe(`all.${ZONE}`, 'A', 3);
    expect(await resolve(`shop.${ZONE} A`)).toMatchObject({ status: 'NOERROR', secure: false, data: [eu.address] });
    expect(await chain.doctor()).toEqual({ [ZONE]: ['DsMissing'], [WRONG]: Array(3).fill('DsMatchesNoKey') });
    await chain.setDs(ZONE, await dnssec('ds'));
    await outwaitCaches();
    await clientGets('shop', [eu.address]);
  });

  it('is refused by both validators under a wrong DS', async () => {
    expect(await resolve(`app.${WRONG} A`)).toMatchObject({ status: 'SERVFAIL', secure: false });
    expect(await chain.delv(`app.${WRONG}`, 'A')).not.toContain('validated');
    expect(await chain.network.dig(eu.glue, `app.${WRONG}`)).toMatchObject([{ data: eu.address }]);
  });

  it('has every kind of answer validated by delv, under one key', () => expectValidated(VALIDATED));

  it("validates with dnssec-keygen's one key, and with its KSK and ZSK", async () => {
    await allServe(PAIR, 'DNSKEY', 2);
    for (const zone of [SLOW, PAIR]) {
      await expectValidated([
        [`app.${zone}`, 'A', ADDRESS],
        [`absent.${zone}`, 'A', DENIAL],
      ]);
    }
  });

  it('truncates the long answer over UDP, so that it was validated by way of TCP', async () => {
    const reply = await chain.network.run('dig', '-r', `@${eu.glue}`, '+dnssec', '+ignore', `long.${ZONE}`, 'TXT');
    expect(reply).toMatch(/;; flags:[^;]* tc\b/);
    const { secure, data } = await resolve(`long.${ZONE} TXT`);
    expect([secure, data.join().replace(/[" ]/g, '')]).toEqual([true, LONG_TEXT]);
  });

  it('stays secure through a failover', () =>
    staysSecure(async () => {
      await setReady('shop', false, [eu]);
      await clientGets('shop', [us.address]);
    }));

  it('stays secure while a host is down everywhere, and no cached denial hides its return', () =>
    staysSecure(async () => {
      await setReady('flaky', false);
      await allServe(`flaky.${SLOW}`, 'A', 0);
      const denials = await chain.resolve(`flaky.${SLOW} TXT`, `flaky.${SLOW} AAAA`);
      expect(denials).toMatchObject(Array(2).fill({ status: 'NOERROR', secure: true, data: [] }));
      await clientGets('flaky', []);
      await setReady('flaky', true, [us]);
      await allServe(`flaky.${SLOW}`, 'A', 1);
      // Those denials have five minutes left, and Unbound would answer from their NSEC if it lacked A.
      expect(await resolve(`flaky.${SLOW} A`)).toMatchObject({ secure: true, data: [us.address] });
      await clientGets('flaky', [us.address]);
    }));

  it('stays secure through a rolling restart', () =>
    staysSecure(async () => {
      for (const { controller } of clusters) await controller.restart();
      await allServe(`all.${ZONE}`, 'A', 3);
    }));

  it('stays secure through a timed rollover from one key to a KSK and a ZSK', async () => {
    await staysSecure(async () => {
      const [ksk, zsk] = await keygen('--activate', 'none', '--ksk', '--zsk');
      installKeys();
      await chain.setDs(ZONE, await dnssec('ds'));
      await allServe(ZONE, 'DNSKEY', 3);

      // The commands, and the reading of the files, must be done before the first of these times.
      const from = Date.now() + 2000;
      const after = (ttls: number) => new Date(from + ttls * (TTL + 1) * 1000).toISOString().replace(/\.\d+/, '');
      await Promise.all([
        dnssec('settime', '--tag', ksk, '--activate', after(1)),
        dnssec('settime', '--tag', zsk, '--activate', after(1)),
        dnssec('settime', '--tag', firstTag, '--inactive', after(1), '--delete', after(2)),
      ]);
      installKeys();
      await allServe(ZONE, 'DNSKEY', 2);
      const ds = await dnssec('ds');
      expect(ds).toEqual([expect.stringContaining(` DS ${ksk} `)]);
      await chain.setDs(ZONE, ds);
      await outwaitCaches();
      const signer = new RegExp(`RRSIG\\s+A 13 .* ${zsk} ${ZONE}`);
      expect(await chain.delv(`shop.${ZONE}`, 'A')).toMatch(signer);
    });
    await setReady('shop', true, [eu]);
    await clientGets('shop', [eu.address]);
  });

  it('has every kind of answer validated by delv, under a KSK and a ZSK', () => expectValidated(VALIDATED));

  it('keeps resolving when the DS goes first, and then the keys', async () => {
    const seen = await chain.askDuring(questions, async () => {
      await chain.setDs(ZONE, []);
      await outwaitCaches();
      await us.controller.stop();
      await start(us, {});
      await allServe(`all.${ZONE}`, 'A', 3);
      expect(await chain.doctor()).toMatchObject({ [ZONE]: ['NameServerNotSigning'], [PAIR]: ['ZoneNotSigned'] });
    });
    expect(seen.filter(({ status }) => status !== 'NOERROR' && status !== 'NXDOMAIN')).toEqual([]);
    expect(await resolve(`shop.${ZONE} A`)).toMatchObject({ secure: false, data: [eu.address] });
  });
});
