// How steered answers read to an operator, and to CoreDNS's k8s_crd plugin.
import { describe, expect, it } from 'vitest';
import { application } from '../../../local-playground/lab/objects.ts';
import { asServed, conditionOf, sharesOf, takenOverBy } from '../../../src/core/health/condition.ts';
import { renderDnsEndpoint } from '../../../src/publish/records/render.ts';
import { down, HOST, up, World } from './world.ts';

const [EU, US, ZA] = ['127.0.1.1', '127.0.2.1', '127.0.3.1'];
const FAILOVER = { strategy: 'failover', 'primary-geotag': 'eu' };
const TIERS = { strategy: 'failover', 'primary-geotag': 'us+za,eu' };
const OFF = { DNS_ADDRESS: 'off' };

const stateOf = (world) => world.reconciler.hosts.get(HOST);
const started = (annotations, env = {}) =>
  new World({ env })
    .put(application({ name: 'app', addresses: [EU], annotations }))
    .hear('us', up(US))
    .hear('za', up(ZA))
    .start();

function recordOf({ reconciler }) {
  const { endpoints } = renderDnsEndpoint(reconciler.routes.get('Ingress/default/app'), reconciler).spec;
  const record = endpoints.find(({ dnsName }) => dnsName === HOST);
  return (
    record && [record.targets, Object.entries(record.labels).map(([key, value]) => (key === 'strategy' ? value : key))]
  );
}

describe('k8s_crd', () => {
  it.each([
    [TIERS, [US, ZA], ['failover'], []],
    [{ ...TIERS, weights: 'us:3,za:1' }, [US, ZA], ['roundRobin', 'weight-us-0-3', 'weight-za-0-1'], []],
    [{ ...FAILOVER, 'geo-map': '10.0.0.0/8=za' }, [EU], ['failover'], ['no rule names']],
    [{ ...FAILOVER, 'geo-map': '10.0.0.0/8=za,stop; *=us' }, [US], ['failover'], ['stop is not kept']],
    [{ strategy: 'roundRobin', 'geo-map': '*=us+za,stop' }, [US, ZA], ['roundRobin'], []],
    [{ strategy: 'nearest' }, [EU, US, ZA], ['geoip'], ['as geoip']],
    [{ strategy: 'geoip', weights: 'eu:1,us:2,za:3' }, [EU, US, ZA], ['geoip'], ['no weights']],
    [
      { strategy: 'roundRobin', weights: 'eu:1,us:2,za:0', 'weight-mode': 'sticky' },
      [EU, US],
      ['roundRobin', 'weight-eu-0-1', 'weight-us-0-2'],
      ['no sticky'],
    ],
  ])('is given the nearest to %j, and what is lost is said', (annotations, targets, labels, lost) => {
    const world = started(annotations, OFF);
    expect(recordOf(world)).toEqual([targets, labels]);
    const warnings = (one) => one.problems().filter(({ reason }) => reason === 'NotServedByCoreDNS');
    expect(warnings(world).map(({ message }) => message)).toEqual(lost.map((words) => expect.stringContaining(words)));
    expect(warnings(started(annotations))).toEqual([]);
  });

  it('keeps to a stop for all clients when its members are down', () => {
    const annotations = { ...FAILOVER, 'geo-map': '10.0.0.0/8=eu; *=us,stop' };
    expect(recordOf(started(annotations).hear('us', down(US)))[0]).toEqual([US]);
    expect(recordOf(started({ ...annotations, fallback: '127.0.9.9' }).hear('us', down(US)))[0]).toEqual(['127.0.9.9']);
  });
});

describe('an operator', () => {
  it('sees a failover when the tier changes, and not when a member of it does', () => {
    const world = started(TIERS);
    const step = (change) => takenOverBy(stateOf(world), stateOf(change()));
    expect([step(() => world.hear('us', down(US))), conditionOf(stateOf(world))]).toEqual([[], 'Degraded']);
    const lone = stateOf(world);
    expect(takenOverBy(lone, stateOf(world.hear('us', up(US)).hear('za', down(ZA))))).toEqual([]);
    expect([step(() => world.hear('us', down(US))), conditionOf(stateOf(world))]).toEqual([['eu'], 'FailedOver']);
    expect(step(() => world.hear('za', up(ZA)))).toEqual(['za']);
  });

  it('sees a host as degraded when a stop rule has no member', () => {
    const absent = { eligible: false, reason: 'NotAdvertised', addresses: [] };
    const stateWith = (map) =>
      stateOf(started({ strategy: 'roundRobin', 'geo-map': map }).hear('za', absent, { heard: 'link' }));
    expect(['10.0.0.0/8=za', '10.0.0.0/8=za,stop'].map((map) => conditionOf(stateWith(map)))).toEqual([
      'Healthy',
      'Degraded',
    ]);
  });

  it('sees shares unless they depend on where the clients are', () => {
    function shares(annotations, geoip) {
      const found = sharesOf(asServed(stateOf(started(annotations)).decision, { addresses: [{}], geoip }).answer);
      return found && Object.fromEntries(found);
    }
    const weights = 'eu:1,us:3';
    expect(shares({ strategy: 'roundRobin', weights, 'weight-mode': 'sticky' })).toEqual({ eu: 0.25, us: 0.75 });
    expect(shares({ strategy: 'nearest', weights })).toEqual({ eu: 0.25, us: 0.75 });
    expect(shares({ strategy: 'nearest', weights }, {})).toBeUndefined();
    expect(shares({ ...FAILOVER, 'geo-map': '10.0.0.0/8=za' })).toBeUndefined();
  });

  it.each([
    [{ strategy: 'nearest' }, ['NoGeoDatabase']],
    [{ ...FAILOVER, 'geo-map': 'country:DE=us' }, ['NoGeoDatabase']],
    [{ ...FAILOVER, 'geo-map': '10.0.0.0/8=us; *=za' }, []],
  ])('is warned if %j needs the database that is missing', (annotations, reasons) => {
    expect(started(annotations).reasons()).toEqual(reasons);
  });
});

describe('a stop rule', () => {
  const warnings = (world) => world.problems().filter(({ reason }) => reason === 'StopLacksFamily');

  it.each([
    ['10.0.0.0/8=za,stop', [/za has no IPv6/]],
    ['10.0.0.0/8=za+eu,stop; 10.1.0.0/16=za,stop', [/eu, za has no IPv6/]],
    ['10.0.0.0/8=za,us,stop', []],
    ['10.0.0.0/8=za', []],
    ['*=za,stop', []],
  ])('in %s is warned of if it lacks a family that others have', (map, messages) => {
    const world = started({ strategy: 'roundRobin', 'geo-map': map });
    expect(warnings(world)).toEqual([]);
    const found = warnings(world.hear('us', up(US, '2001:db8::2')));
    expect(found.map(({ message }) => message)).toEqual(messages.map((words) => expect.stringMatching(words)));
  });

  it('may lack IPv4, and lacks nothing while it has no address at all', () => {
    const world = started({ strategy: 'roundRobin', 'geo-map': '10.0.0.0/8=za,stop' });
    expect(warnings(world.hear('za', up('2001:db8::3')))[0].message).toContain('no IPv4');
    expect(warnings(world.hear('za', down()))).toEqual([]);
  });
});

describe('among older peers', () => {
  const policyOf = (annotations) => stateOf(started(annotations)).policy;

  it("a host with no route here follows a version 2 holder's Policy, whatever its tag", () => {
    const world = new World().start().hear('us', up(US), { heard: 'link', policy: policyOf(FAILOVER), linkVersion: 1 });
    expect([stateOf(world).policyFrom, world.answer()]).toEqual(['us', [US]]);
    world.hear('za', up(ZA), { heard: 'link', policy: policyOf(TIERS) });
    expect([stateOf(world).policyFrom, world.answer()]).toEqual(['za', [US, ZA]]);
  });

  it('a change of link version alone is news for the route, and one of hearing is not', () => {
    const world = started({ strategy: 'roundRobin', 'geo-map': '10.0.0.0/8=za,stop' });
    function after(change) {
      world.events.length = 0;
      world.hear('us', up(US), change);
      return [world.events.filter(({ type }) => type === 'route').length, world.reasons()];
    }
    expect(after({ heard: 'link' })).toEqual([0, []]);
    expect(after({ heard: 'link', linkVersion: 1 })).toEqual([1, ['OlderPeer']]);
    expect(after({ heard: 'link' })).toEqual([1, []]);
  });
});
