import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { constants, createGzip, gunzip } from 'node:zlib';
import { Registry } from 'prom-client';
import type { DnsTotals } from '../../dns/server/totals.ts';
import type { ProbeStats } from '../../probes/prober.ts';
import type { DelegationObserver } from '../../publish/delegation/status.ts';
import type { Settings } from '../../runtime/settings/settings.ts';
import type { Sources } from '../admin/sources.ts';
import { Activity } from './activity.ts';
import { renderAnswerSeries } from './answer-series.ts';
import { series } from './exposition.ts';
import { countInfoblox } from './infoblox.ts';
import { keySeries } from './key-series.ts';
import { orderGauges } from './order-series.ts';
import { delegationSeries, dnsSeries, peerSeries, probeSeries, processSeries, viewSeries } from './part-series.ts';
import { renderRouteSeries } from './route-series.ts';

export type MetricsOptions = Pick<
  Sources,
  'view' | 'source' | 'peers' | 'isLeader' | 'delegation' | 'clock' | 'orders' | 'quorum' | 'dnssec' | 'answersOf'
> & {
  readonly settings: Pick<Settings, 'tag' | 'peerTags' | 'namespace' | 'metricsAnswerHosts'>;
  readonly dnsStats: () => Promise<DnsTotals>;
  readonly queueDepth: () => number;
  readonly probes: () => ProbeStats;
  readonly droppedLogLines: () => number;
};

export type Metrics = {
  readonly contentType: string;
  /**
   * The text is compressed as it is made, so its megabytes are never held at once. Prometheus always accepts gzip.
   * Scrapes that overlap share one rendering, so that their cost does not add up.
   */
  renderGzipped(): Promise<Buffer>;
  render(): Promise<string>;
  onWrite(write: { readonly route: string; readonly ok: boolean }): void;
  readonly delegationObserver: DelegationObserver;
};

export function createMetrics(options: MetricsOptions): Metrics {
  const { settings, view, isLeader, clock } = options;
  const registry = new Registry();
  const activity = new Activity(view, [settings.tag, ...settings.peerTags], registry);
  const orderSeries = orderGauges(options);
  const startedAt = clock.now();

  async function* pieces(): AsyncGenerator<string> {
    // The other series matter most when the responder is in trouble.
    const dnsCounts = await options.dnsStats().catch(() => undefined);
    const keys = options.dnssec?.();
    const canSign = keys?.every(({ signing }) => signing);
    yield [
      series('gslb_lite_leader', '1 on the replica that writes to the API server.', isLeader()),
      series('gslb_lite_write_queue_depth', 'Routes whose writes are waiting.', options.queueDepth()),
      series('gslb_lite_log_lines_dropped_total', 'Log lines that stdout did not take.', options.droppedLogLines()),
      ...(await viewSeries(view, options.source, canSign)),
      ...orderSeries(),
      ...dnsSeries(dnsCounts),
      ...(keys ? keySeries(keys) : []),
      ...peerSeries(options.peers(), startedAt, clock.now()),
      ...probeSeries(options.probes()),
      // A former leader still holds the outcome of its last attempt, which nothing would ever clear.
      ...delegationSeries(isLeader() ? options.delegation() : []),
      ...processSeries(settings.namespace),
    ].join('');
    yield `${await registry.metrics()}\n`;
    yield* renderRouteSeries(view, settings.tag, activity);
    yield* renderAnswerSeries(options);
  }

  let rendering: Promise<Buffer> | undefined;
  function renderGzipped(): Promise<Buffer> {
    rendering ??= pipeline(pieces, createGzip({ level: constants.Z_BEST_SPEED }), buffer).finally(() => {
      rendering = undefined;
    });
    return rendering;
  }

  return {
    contentType: registry.contentType,
    renderGzipped,
    render: async () => String(await promisify(gunzip)(await renderGzipped())),
    onWrite: ({ route, ok }) => activity.wrote(route, ok),
    delegationObserver: countInfoblox(registry, settings.namespace),
  };
}
