import { gunzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { application, gateway, httpRoute, ingress } from '../../../local-playground/lab/objects.ts';
import { label } from '../../../src/http/metrics/exposition.ts';
import { slicesOf } from '../../../src/runtime/slices.ts';
import { createWorld } from './world.ts';

const APP = 'namespace="default",name="app",kind="Ingress"';
const HOST = 'app.cloud.example.com';
const FAILOVER = { strategy: 'failover', 'primary-geotag': 'eu' };

describe('the series of a route', () => {
  it("follow a failover under k8gb's names", async () => {
    const { deploy, peerHosts, scrape } = createWorld();
    peerHosts.set(HOST, {});
    deploy('app', FAILOVER);
    expect(await scrape()).toMatchObject({
      [`k8gb_gslb_healthy_records{${APP}}`]: 2,
      [`k8gb_gslb_healthy_local_records{${APP},geotag="eu"}`]: 2,
      [`k8gb_gslb_service_status_num{${APP},status="Healthy"}`]: 1,
      [`k8gb_gslb_status_count_for_failover{${APP},status="Healthy_primary"}`]: 2,
      [`k8gb_endpoint_status_num{${APP},dns_name="${HOST}"}`]: 2,
      [`k8gb_endpoint_status_num{${APP},dns_name="localtargets-${HOST}"}`]: 2,
      'gslb_lite_hosts{reason="Primary"}': 1,
      'gslb_lite_failovers_total{to="eu"}': 0,
      'gslb_lite_failovers_total{to="us"}': 0,
    });

    deploy('app', FAILOVER, { ready: false });
    const after = await scrape();
    expect(after).toMatchObject({
      [`k8gb_gslb_healthy_records{${APP}}`]: 1,
      [`k8gb_gslb_healthy_local_records{${APP},geotag="eu"}`]: 0,
      [`k8gb_gslb_service_status_num{${APP},status="Healthy"}`]: 0,
      [`k8gb_gslb_service_status_num{${APP},status="Unhealthy"}`]: 1,
      [`k8gb_gslb_status_count_for_failover{${APP},status="Unhealthy_primary"}`]: 1,
      'gslb_lite_local_hosts{reason="BackendUnhealthy"}': 1,
      'gslb_lite_failovers_total{to="us"}': 1,
    });
    expect(Object.keys(after).join()).not.toContain('localtargets-');
  });

  it('show an external like a cluster, under at most 1,000 names', async () => {
    const { deploy, scrape } = createWorld();
    deploy('app', FAILOVER);
    for (let at = 0; at <= 1000; at++) deploy('app', { ...FAILOVER, external: `old${at}=127.0.9.1` }, { ready: false });
    const series = await scrape();
    expect(series).toMatchObject({
      [`k8gb_gslb_healthy_records{${APP}}`]: 1,
      [`k8gb_gslb_healthy_local_records{${APP},geotag="eu"}`]: 0,
      'gslb_lite_failovers_total{to="old999"}': 1,
      'gslb_lite_failovers_total{to="_other"}': 1,
    });
    expect(series).not.toHaveProperty(['gslb_lite_failovers_total{to="old1000"}']);
  });

  it.each([
    [{ strategy: 'failover', 'primary-geotag': 'us' }, 'failover', 'Healthy_secondary'],
    [{ strategy: 'roundRobin' }, 'roundrobin', 'Healthy'],
    [{ strategy: 'roundRobin', weights: 'eu:1,us:1' }, 'roundrobin', 'Healthy'],
    [{ strategy: 'geoip' }, 'geoip', 'Healthy'],
  ])('count %j under its own strategy alone', async (annotations, family, status) => {
    const { deploy, scrape } = createWorld();
    deploy('app', annotations);
    const counts = Object.entries(await scrape()).filter(([name, value]) => name.includes('count_for') && value > 0);
    expect(counts).toEqual([[`k8gb_gslb_status_count_for_${family}{${APP},status="${status}"}`, 2]]);
  });

  it('name a host that is down everywhere, until it is back', async () => {
    const { deploy, scrape } = createWorld();
    deploy('app', FAILOVER, { ready: false });
    expect((await scrape())[`gslb_lite_host_all_down{host="${HOST}"}`]).toBe(1);
    deploy('app', FAILOVER);
    expect(Object.keys(await scrape()).join()).not.toContain('all_down');
  });

  it('count errors and failed writes, and name the problem', async () => {
    const { deploy, metrics, scrape } = createWorld();
    deploy('app', { strategy: 'sideways' });
    const before = await scrape();
    expect(before[`k8gb_gslb_reconciliation_loops_total{${APP}}`]).toBe(0);
    expect(before[`k8gb_gslb_errors_total{${APP}}`]).toBeGreaterThan(0);
    expect(Object.keys(before).join()).toContain(`gslb_lite_route_problems{${APP},severity="error",reason="`);

    deploy('app', FAILOVER);
    metrics.onWrite({ route: 'Ingress/default/app', ok: false });
    const after = await scrape();
    expect(after[`k8gb_gslb_reconciliation_loops_total{${APP}}`]).toBeGreaterThan(0);
    expect(after[`k8gb_gslb_errors_total{${APP}}`]).toBe(before[`k8gb_gslb_errors_total{${APP}}`] + 1);
    expect(after['gslb_lite_writes_total{result="error"}']).toBe(1);
    expect(Object.keys(after).join()).not.toContain('route_problems');
  });

  it('go with the route, and start afresh with one of the same name', async () => {
    const { deploy, remove, metrics, scrape } = createWorld();
    deploy('app', FAILOVER);
    metrics.onWrite({ route: 'Ingress/default/app', ok: false });
    remove(ingress({ name: 'app', addresses: [] }));
    metrics.onWrite({ route: 'Ingress/default/app', ok: false });
    expect(await metrics.render()).not.toMatch(/"app"|app\.cloud/);
    deploy('app', FAILOVER);
    expect((await scrape())[`k8gb_gslb_errors_total{${APP}}`]).toBe(0);
  });

  it('stay apart for two kinds of one name that share a host', async () => {
    const { deploy, apply, metrics } = createWorld();
    deploy('app', FAILOVER);
    apply(
      gateway({ name: 'edge', addresses: ['127.0.1.3'] }),
      httpRoute({ name: 'app', gateway: { name: 'edge' }, annotations: FAILOVER }),
    );
    const series = (await metrics.render()).match(/^\w+\{.*\}/gm);
    expect(new Set(series).size).toBe(series.length);
    expect(series.filter((name) => name.startsWith('k8gb_gslb_healthy_records'))).toHaveLength(2);
    expect(series.filter((name) => name.includes(`dns_name="${HOST}"`))).toHaveLength(1);
  });

  it('keep a label to its line and its quotes', () => {
    expect(label('name', 'a"b\\c\nd')).toBe('name="a\\"b\\\\c\\nd"');
  });

  it('are all there in a large scrape, which overlapping scrapes share', async () => {
    const { apply, metrics } = createWorld();
    const routes = Array.from({ length: 1200 }, (_, index) => `app-${index}`);
    apply(...routes.flatMap((name) => application({ name, annotations: FAILOVER, addresses: ['127.0.1.1'] })));
    const rendering = metrics.renderGzipped();
    expect(metrics.renderGzipped()).toBe(rendering);
    expect(String(gunzipSync(await rendering)).match(/^k8gb_gslb_healthy_records\{/gm)).toHaveLength(1200);
  });

  it('are worked through in slices, with a turn for other work between them', async () => {
    const order = [];
    for await (const _ of slicesOf(Array(1200))) {
      order.push('slice');
      setImmediate(() => order.push('other work'));
    }
    expect(order.slice(0, 3)).toEqual(['slice', 'other work', 'slice']);
  });
});

describe("the controller's own series", () => {
  it('copy the figures of its parts, and do not add them up over scrapes', async () => {
    const { scrape } = createWorld();
    await scrape();
    expect(await scrape()).toMatchObject({
      gslb_lite_ready: 1,
      gslb_lite_leader: 1,
      gslb_lite_write_queue_depth: 4,
      gslb_lite_log_lines_dropped_total: 7,
      gslb_lite_watch_stale_seconds: 1.5,
      'gslb_lite_watch_state{kind="Service",state="watching"}': 1,
      'gslb_lite_dns_queries_total{type="A",rcode="NOERROR"}': 9,
      'gslb_lite_dns_thread_queries_total{thread="1"}': 5,
      'gslb_lite_dns_answers_total{geotag="eu"}': 8,
      'gslb_lite_dns_rate_limited_total{action="dropped"}': 2,
      'gslb_lite_peer_state{peer="us",state="up"}': 1,
      'gslb_lite_peer_state{peer="us",state="silent"}': 0,
      'gslb_lite_peer_last_heard_age_seconds{peer="us"}': 0.25,
      'gslb_lite_probes{state="failing"}': 1,
      gslb_lite_probes_late_total: 2,
      'gslb_lite_delegation_failing{zone="cloud.example.com"}': 0,
      'gslb_lite_delegation_last_success_timestamp_seconds{zone="cloud.example.com"}': 1_700_000_000,
    });
  });

  it('age a peer that was never heard from the start, and drop one that is gone', async () => {
    const peers = [{ tag: 'us', state: 'expired', transport: 'none', hosts: 0, error: { reason: 'LinkWrongKey' } }];
    const { clock, scrape, metrics } = createWorld({ peers: () => peers });
    clock.advance(60_000);
    expect(await scrape()).toMatchObject({
      'gslb_lite_peer_last_heard_age_seconds{peer="us"}': 60,
      'gslb_lite_peer_error{peer="us",reason="LinkWrongKey"}': 1,
    });
    peers.pop();
    expect(await metrics.render()).not.toContain('peer="us"');
  });

  it("report a delegation's failure only while leading", async () => {
    let leading = true;
    const delegation = () => [{ zone: 'cloud.example.com', error: { reason: 'Any' } }];
    const { metrics } = createWorld({ delegation, isLeader: () => leading });
    expect(await metrics.render()).toContain('gslb_lite_delegation_failing{zone="cloud.example.com"} 1');
    leading = false;
    expect(await metrics.render()).not.toContain('gslb_lite_delegation_failing{');
  });

  it("count Infoblox's calls under k8gb's names", async () => {
    const { metrics, scrape } = createWorld();
    metrics.delegationObserver({ type: 'request', request: 'ZoneRead', ok: true, seconds: 0.5 });
    metrics.delegationObserver({ type: 'zoneUpdate', zone: 'cloud.example.com', ok: false });
    metrics.delegationObserver({ type: 'heartbeat', zone: 'example.com', ok: true });
    expect(await scrape()).toMatchObject({
      'k8gb_infoblox_request_duration_bucket{le="0.2",request="ZoneRead",success="true"}': 0,
      'k8gb_infoblox_request_duration_bucket{le="0.8",request="ZoneRead",success="true"}': 1,
      'k8gb_infoblox_zone_updates_total{namespace="k8gb",name="gslb-lite"}': 0,
      'k8gb_infoblox_zone_update_errors_total{namespace="k8gb",name="gslb-lite"}': 1,
      'k8gb_infoblox_heartbeats_total{namespace="k8gb",name="gslb-lite"}': 1,
    });
  });

  it.each([
    ['has failed', () => Promise.reject(new Error('the worker is gone'))],
    ['is off', async () => ({ queries: [], answers: [], rateLimited: { dropped: 0, slipped: 0 } })],
  ])('are served when the responder %s', async (_, dnsStats) => {
    const text = await createWorld({ dnsStats }).metrics.render();
    expect(text).toContain('gslb_lite_ready 1');
    expect(text).not.toContain('gslb_lite_dns_queries_total{');
  });
});
