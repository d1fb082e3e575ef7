import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { parse } from 'yaml';
import { Lab } from '../../../local-playground/lab/lab.ts';
import { REPOSITORY } from '../../../local-playground/lab/programs.ts';
import { render, run } from '../../chart/helm.ts';
import { describeWith } from '../../support/requires.ts';
import { createWorld } from './world.ts';

const ALERT_TESTS = join(import.meta.dirname, 'alerts.test.yaml');

describeWith(['helm', 'promtool'], 'the alerts and the dashboard', () => {
  const lab = new Lab();
  afterAll(() => lab.close());
  let scraped: string;
  let rules: { alert: string; expr: string }[];
  let queries: string[];

  beforeAll(async () => {
    const key = { flags: 257, algorithm: 13, publicKey: 'AAAA', endsAt: 2e12 };
    const { deploy, peerHosts, view, metrics, orders } = createWorld(
      { dnssec: () => [{ zone: 'cloud.example.com', signing: true, keys: [key], endsAt: 2e12, problems: [] }] },
      { METRICS_ANSWER_HOSTS: 'cloud.example.com' },
    );
    orders.setStored({ given: [{ kind: 'drain', subject: 'all', cluster: 'us', origin: 'eu', version: 1 }] });
    orders.setPeer('us', { lines: new Map(), faults: [] });
    deploy('down', { strategy: 'roundRobin' }, { ready: false });
    deploy('mistyped', { strategy: 'sideways' });
    peerHosts.set('drifted.cloud.example.com', { policy: view.hosts.get('down.cloud.example.com').policy });
    deploy('drifted', { strategy: 'failover', 'primary-geotag': 'eu' });
    deploy('drained', { strategy: 'geoip', drain: 'true' });
    scraped = await metrics.render();

    const { one } = await render({ prometheusRule: { enabled: true }, grafanaDashboard: { enabled: true } });
    const { spec } = one('PrometheusRule');
    writeFileSync(join(lab.directory, 'alerts.yaml'), JSON.stringify(spec));
    rules = spec.groups[0].rules;
    const { panels } = JSON.parse(one('ConfigMap', 'gslb-lite-dashboard').data['gslb-lite.json']);
    queries = panels.flatMap(({ targets }) => targets.map(({ expr }) => expr.replaceAll('$__rate_interval', '5m')));
  });

  it('read a scrape that promtool accepts', async () => {
    const findings = await run('promtool', ['check', 'metrics'], { input: scraped }).catch(({ message }) => message);
    // The names are k8gb's.
    expect(findings.split('\n').filter((line) => !/^(promtool failed:|k8gb_\w+ .*"_count".*|)$/.test(line))).toEqual(
      [],
    );
  });

  it('fire when they should, and not before', async () => {
    const file = join(lab.directory, 'alerts.test.yaml');
    writeFileSync(file, readFileSync(ALERT_TESTS));
    expect(await run('promtool', ['test', 'rules', file])).toContain('SUCCESS');
    const fired = parse(readFileSync(file, 'utf8'))
      .tests.flatMap((test) => test.alert_rule_test)
      .flatMap(({ alertname, exp_alerts }) => (exp_alerts ? [alertname] : []));
    expect(new Set(fired)).toEqual(new Set(rules.map(({ alert }) => alert)));
  });

  it('name only metrics, labels and values that a scrape has', () => {
    const expressions = [...queries, ...rules.map(({ expr }) => expr)];
    expect(expressions.length).toBeGreaterThan(25);
    for (const expression of expressions) {
      const selectors = [
        ...expression.replace(/(without|by) \([^)]*\)/g, '').matchAll(/\b([a-z0-9]+_\w+)(\{[^}]*\})?/g),
      ];
      expect(selectors, expression).not.toEqual([]);
      for (const [, name, matchers = ''] of selectors) {
        const series = scraped.match(new RegExp(`^${name}[{ ].*`, 'gm'))?.join('\n');
        expect(series, name).toBeDefined();
        for (const matcher of matchers.match(/\w+="[^"]*"/g) ?? []) expect(series, name).toContain(matcher);
        const grouped = [...expression.matchAll(/by \(([^)]*)\)/g)].flatMap(([, labels]) => labels.split(', '));
        for (const label of grouped.filter((each) => each !== 'instance')) expect(series, name).toContain(`${label}="`);
      }
    }
  });

  it('show every metric on the dashboard, but for a few details', () => {
    const names = [...scraped.matchAll(/^# TYPE gslb_lite_(\w+)/gm)].map(([, name]) => name);
    const unseen = names.filter((name) => !queries.some((query) => query.includes(`gslb_lite_${name}{`)));
    expect(unseen.sort()).toEqual([
      'delegation_last_success_timestamp_seconds',
      ...['peer_error', 'peer_hosts', 'peer_transport', 'probes_late_total', 'probes_sent_total', 'watch_state'],
    ]);
  });

  it('has dashboard queries that Prometheus can parse', async () => {
    const file = join(lab.directory, 'dashboard.yaml');
    const recorded = queries.map((expr, index) => ({ record: `panel${index}`, expr }));
    writeFileSync(file, JSON.stringify({ groups: [{ name: 'dashboard', rules: recorded }] }));
    expect(await run('promtool', ['check', 'rules', file])).toContain(`SUCCESS: ${queries.length} rules found`);
  });

  it('can be trimmed and labelled', async () => {
    const { spec } = (await render({}, 'everything')).one('PrometheusRule');
    expect(spec.groups[0].rules).toHaveLength(rules.length - 1);
    expect(spec.groups[0].rules[0].labels).toEqual({ severity: 'critical', team: 'platform' });
  });

  it('are all in the manual, with every metric', () => {
    const manual = readFileSync(join(REPOSITORY, 'docs/operations.md'), 'utf8');
    const names = [...scraped.matchAll(/^# TYPE (?:k8gb_|gslb_lite_)?(\w+)/gm)].map(([, name]) => name);
    const missing = [...names, ...rules.map(({ alert }) => alert)].filter((name) => !manual.includes(`\`${name}\``));
    expect(missing).toEqual([]);
  });
});
