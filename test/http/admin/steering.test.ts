import { afterEach, describe, expect, it } from 'vitest';
import { application, ingress, ZONE } from '../../../local-playground/lab/objects.ts';
import { adminAt } from '../../../src/cli/admin-client.ts';
import { couldGet } from '../../../src/cli/doctor/agreement.ts';
import { hostsOnlyHere } from '../../../src/cli/drain/command.ts';
import { validate } from '../../../src/http/webhook/validate.ts';
import { MAPPERS } from '../../../src/mappers/registry.ts';
import { kindOf } from '../../support/kinds.ts';
import { FAILOVER, gslb, Site } from './site.ts';

const HOST = `app.${ZONE}`;
const [EU, US, ZA, OLD] = ['127.0.1.1', '127.0.2.1', '127.0.3.1', '127.0.9.3'];
const MAPPED = {
  ...FAILOVER,
  'geo-map': '10.0.0.0/8=us+za,eu; 10.1.0.0/16=za,stop; 10.2.0.0/16=za',
  weights: 'eu:1,us:3,za:1',
};
const EXTERNAL = { ...FAILOVER, 'primary-geotag': 'eu,old', external: `old=${OLD}` };

let site: Site;
afterEach(() => site.close());

async function start(annotations, ...down) {
  site = await new Site().start(application({ name: 'app', addresses: [EU], annotations }));
  for (const tag of down) site.hear(tag, HOST, 'ProbeFailed');
}
const clientAt = async (query) => (await site.get(`hosts/${HOST}?client=${query}`)).client;

describe("a client's rule, tier and share", () => {
  it.each([
    ['10.9.0.1', { tier: ['us', 'za'], shares: { us: 0.75, za: 0.25 } }, /10\.0\.0\.0\/8.*tier 1 .*us 75%, za 25%/],
    ['10.9.0.1&without=us,za', { tier: ['eu'], answer: { addresses: [EU] } }, /tier 2 of the rule: eu/],
    ['10.1.0.1', { geoRule: { tiers: [['za']], stop: true }, scope: 16 }, /matches 10\.1\.0\.0\/16/],
    ['10.1.0.1&without=za', { answer: { addresses: [ZA] } }, /ends in stop.*last known addresses of za/],
    ['10.2.0.1&without=za', { tier: ['eu'] }, /the strategy decides/],
    ['192.0.2.1', { tier: ['eu'], shares: { eu: 1 } }, /^No rule.*first tier with an eligible member: eu/],
  ])('are given for %s', async (query, fields, rule) => {
    await start(MAPPED);
    expect(await clientAt(query)).toMatchObject({ ...fields, rule: expect.stringMatching(rule) });
  });

  it('name the member that a client sticks to', async () => {
    await start({ strategy: 'roundRobin', 'weight-mode': 'sticky' });
    const { sticky, answer, tier, scope } = await clientAt('192.0.2.1');
    expect([answer.clusters, tier, scope]).toEqual([[sticky], ['eu', 'us', 'za'], 24]);
  });

  it('say that there is no database, where one is needed', async () => {
    await start({ ...FAILOVER, 'geo-map': 'country:DE=za' });
    expect((await clientAt('192.0.2.1')).rule).toMatch(/^GEOIP_DATABASE is not set.*No rule/);
  });

  it('are printed by explain, with the Policy', async () => {
    await start({ ...MAPPED, 'primary-geotag': 'eu+us,za', external: `old=${OLD}` });
    const { stdout } = await gslb('explain', HOST, '--client', '10.9.0.1', '--server', site.url);
    expect(stdout).toMatch(
      /Tiers: +eu\+us,za\n[\s\S]*External: +old = 127\.0\.9\.3\n[\s\S]*10\.1\.0\.0\/16 = za,stop\n/,
    );
    expect(stdout).toMatch(/Rule: +10\.0\.0\.0\/8 = us\+za,eu\nTier: +us\+za\nShares: +us 75%, za 25%\n$/);
    expect((await gslb('status', '--server', site.url)).stdout).toMatch(/ANSWER +EXTERNAL\n.* old standby\n/);
  });
});

describe('the API', () => {
  it('gives the rules for one host, and not in the list', async () => {
    const rules = Array.from({ length: 1000 }, (_, n) => `10.${n >> 8}.${n & 255}.0/24=us`);
    await start({ ...FAILOVER, 'geo-map': rules.join(';') });
    expect(JSON.stringify((await site.get(`hosts/${HOST}`)).policy.geoMap)).toContain('10.3.231.0/24');
    expect(JSON.stringify(await site.get('hosts'))).not.toContain('/24');
  });

  it("names a probe's headers, and gives no value", async () => {
    const probe = { probe: 'https:443/up', 'probe-headers': 'X-Token: opensesame', 'probe-status': '200-204,401' };
    await start({ ...FAILOVER, ...probe, 'probe-tls-verify': 'false' });
    const detail = await site.get(`hosts/${HOST}`);
    expect(detail.policy.probeOptions).toEqual({ status: '200-204,401', headers: ['x-token'], tlsVerify: false });
    expect(JSON.stringify(detail)).not.toContain('opensesame');
  });

  it('takes an external where it takes a cluster, and counts it as no peer', async () => {
    await start(EXTERNAL);
    const { clusters, without } = await site.get(`hosts/${HOST}?without=eu`);
    expect(clusters[1]).toMatchObject({ tag: 'old', external: 'address', eligible: true, addresses: [OLD] });
    expect(without.answer.clusters).toEqual(['old']);
    expect((await site.get(`hosts/${HOST}?without=eu,old`)).without.answer.clusters).toEqual(['us']);
    expect((await site.get('hosts?serving=old')).total).toBe(0);
    expect((await site.get('cluster')).clusters.map(({ tag }) => tag)).toEqual(['eu', 'us', 'za']);
  });
});

describe('drain', () => {
  it.each([
    ['an eligible external remains', EXTERNAL, ['us', 'za'], 0],
    ['a stop rule has only this cluster left', { ...FAILOVER, 'geo-map': '10.0.0.0/8=eu,za,stop' }, ['za'], 1],
    ['a stop rule has another member', { ...FAILOVER, 'geo-map': '10.0.0.0/8=eu,za,stop' }, ['us'], 0],
  ])('knows whether it is the last when %s', async (_, annotations, down, objections) => {
    await start(annotations, ...down);
    expect(await hostsOnlyHere(adminAt(site.url))).toHaveLength(objections);
  });
});

describe('doctor', () => {
  const stopped = { ...FAILOVER, 'geo-map': '10.0.0.0/8=za,stop' };
  it.each([
    ['one draw within a tier', { ...FAILOVER, 'primary-geotag': 'eu+us', weights: 'eu:1,us:1' }, [], [US], true],
    ['a later tier', { ...FAILOVER, 'primary-geotag': 'eu+us', weights: 'eu:1,us:1' }, [], [ZA], false],
    ['half of a tier with no weights', { ...FAILOVER, 'primary-geotag': 'eu+us' }, [], [US], false],
    ["one rule's member", stopped, [], [ZA], true],
    ['a member that no client gets', stopped, [], [US], false],
    ['no records', stopped, [], [], false],
    ["a stop rule's last known address", stopped, ['za'], [ZA], true],
    ["a stop rule's fallback", { ...stopped, fallback: 'sorry.example.org' }, ['za'], ['sorry.example.org'], true],
    ['a sticky member', { strategy: 'roundRobin', 'weight-mode': 'sticky' }, [], [US], true],
  ])('judges %s', async (_, annotations, down, given, agrees) => {
    await start(annotations, ...down);
    expect(couldGet((await site.get('hosts')).items[0], given, false)).toBe(agrees);
  });

  it("allows other addresses for an external's hostname, but not those of a member that is out", async () => {
    await start({ ...EXTERNAL, 'primary-geotag': 'old,eu' });
    const [host] = (await site.get('hosts')).items;
    const named = {
      ...host,
      clusters: host.clusters.map((each) => ({ ...each, external: each.external && 'hostname' })),
    };
    const verdicts = [
      couldGet(host, ['127.0.9.4'], false),
      couldGet(named, ['127.0.9.4'], false),
      couldGet(named, [EU], false),
    ];
    expect(verdicts).toEqual([false, true, false]);
  });
});

describe('the webhook', () => {
  const rule = (annotations) => {
    const object = ingress({ name: 'new', addresses: [], annotations: { ...FAILOVER, ...annotations } });
    const options = { scope: site.settings, mappers: MAPPERS, store: site.store, view: site.reconciler };
    return validate({ operation: 'CREATE', kind: kindOf(object), object }, options);
  };

  it.each([
    ['primary-geotag', 'eu+,us+eu'],
    ['geo-map', 'country:Germany=eu'],
    ['external', 'old'],
    ['weight-by', 'cpu'],
    ['weight-mode', 'glue'],
    ['probe-status', '2xx-'],
    ['probe-headers', 'X-Token opensesame'],
    ['probe-tls-verify', 'maybe'],
  ])('refuses a mistake in %s', async (key, value) => {
    await start(FAILOVER);
    const ruling = rule({ probe: 'https:443/', 'primary-geotag': 'eu+us', weights: 'eu:1,us:1', [key]: value });
    expect(ruling.refusal).toContain(`k8gb.io/${key}`);
    expect(JSON.stringify(ruling)).not.toContain('opensesame');
  });

  it('lets the right forms through', async () => {
    await start(FAILOVER);
    expect(rule({ ...MAPPED, ...EXTERNAL, 'weight-mode': 'sticky' })).toEqual({ warnings: [] });
  });
});
