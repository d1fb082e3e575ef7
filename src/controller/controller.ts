import { setMaxListeners } from 'node:events';
import { afterBursts } from '../core/reconciler/bursts.ts';
import { startAdmin } from '../http/admin/server.ts';
import { createMetrics, type Metrics } from '../http/metrics/metrics.ts';
import { ObjectStore } from '../kube/store/store.ts';
import type { Mapper } from '../mappers/mapper.ts';
import { withBuiltInMappers } from '../mappers/registry.ts';
import { formatHostPort, type HostPort } from '../model/addresses.ts';
import type { Log } from '../model/log.ts';
import type { ReconcilerView } from '../model/state.ts';
import { systemClock } from '../runtime/clock.ts';
import { LineWriter } from '../runtime/line-writer.ts';
import { createLog } from '../runtime/log.ts';
import { redirectWarnings } from '../runtime/process.ts';
import { readSettings } from '../runtime/settings/read.ts';
import type { Settings } from '../runtime/settings/settings.ts';
import { packageVersion } from '../runtime/version.ts';
import { startDeciding } from './deciding.ts';
import { keepJournal } from './journal.ts';
import { startKeys } from './keys.ts';
import { followStaleness, type Origin, startObjects } from './objects.ts';
import { startOrders } from './orders.ts';
import type { Runtime } from './runtime.ts';
import { Lifecycle } from './runtime.ts';
import { Snapshots } from './snapshot.ts';
import { prepareWriting } from './writing.ts';

export type ControllerOptions = Origin & {
  /** Read from the environment when absent. */
  readonly settings?: Settings;
  /** Mappers beside the built-in ones. One for a built-in kind replaces that. */
  readonly mappers?: readonly Mapper[];
  /** Stops the controller, as `stop` does. */
  readonly signal?: AbortSignal;
  readonly log?: Log;
};

export type Controller = {
  readonly view: ReconcilerView;
  readonly dnsAddresses: readonly HostPort[];
  readonly httpAddress: HostPort | undefined;
  /** Resolves once it answers clients. Never settles if it stops before that. */
  readonly ready: Promise<void>;
  /** Resolves once it has stopped, and rejects if a fault stopped it. */
  readonly stopped: Promise<void>;
  stop(): Promise<void>;
};

/** Starts the controller and its responder. Resolves once they are listening, which is before the first sync. */
export function startController(options: ControllerOptions = {}): Promise<Controller> {
  return launch(options, { ownsProcess: false });
}

/** As `startController`. One that owns its process tunes it (runtime/process.ts), and ends it after a long freeze. */
export async function launch(
  options: ControllerOptions,
  { ownsProcess }: Pick<Runtime, 'ownsProcess'>,
): Promise<Controller> {
  const settings = options.settings ?? readSettings(process.env);
  const lifecycle = new Lifecycle();
  const { closing: signal, stop, fail, defer } = lifecycle;
  setMaxListeners(0, signal);
  const output = new LineWriter();
  defer(() => output.close());
  const log = options.log ?? (await createLog(settings.log, output));
  if (ownsProcess) redirectWarnings((message) => log.warn(message));
  const mappers = withBuiltInMappers(options.mappers);
  const store = new ObjectStore();
  const runtime: Runtime = { settings, mappers, store, clock: systemClock, log, ownsProcess, signal, fail, defer };

  const parts = await assemble(runtime, options, lifecycle, output).catch(async (error) => {
    fail(error);
    await lifecycle.finish(() => 0);
    throw error;
  });
  if (options.signal?.aborted) stop();
  options.signal?.addEventListener('abort', stop);
  // The delay lets load balancers notice that we are unready. None sends anything to a replica that never was ready.
  const stopped = lifecycle.finish(() => (parts.view.phase === 'ready' ? settings.shutdownDelaySeconds * 1000 : 0));
  return {
    ...parts,
    stopped,
    stop() {
      stop();
      return stopped;
    },
  };
}

async function assemble(
  runtime: Runtime,
  origin: Origin,
  lifecycle: Lifecycle,
  output: Pick<LineWriter, 'dropped'>,
): Promise<Omit<Controller, 'stop' | 'stopped'>> {
  const { settings, mappers, store, clock, log, fail, defer } = runtime;
  const tracing = settings.tracing && (await (await import('../runtime/tracing.ts')).startTracing(settings.tracing));
  defer(() => tracing?.shutdown());
  const { source: watches, client } = await startObjects(runtime, origin, tracing);
  const snapshots = settings.stateDir ? await Snapshots.open(runtime, settings.stateDir, watches, !client) : undefined;
  const source = snapshots?.source ?? watches;
  const reading = {
    ...runtime,
    store: snapshots?.store ?? store,
    restoredHolds: (host: string) => snapshots?.holds.get(host),
    isLeader: (): boolean => writing.isLeader(),
  };
  const orders = startOrders(reading, source);
  const deciding = await startDeciding(reading, orders.book, tracing);
  const { reconciler: view, responder, peers, prober, ownGlueResolver: resolver } = deciding;
  const keys = await startKeys(runtime, responder);
  const lateView = afterBursts(view, runtime);

  keepJournal(lateView, log, orders.book);

  const writing = prepareWriting(
    runtime,
    { view: lateView, resolver, orders, onTerm: (until) => peers.quorum.lead(until) },
    client,
    {
      onWrite: (write) => metrics.onWrite(write),
      delegationObserver: (event) => metrics.delegationObserver(event),
    },
  );
  const { isLeader, queueDepth, delegation } = writing;
  const observed = {
    settings,
    view,
    source,
    peers: () => peers.status(),
    isLeader,
    delegation,
    clock,
    orders: orders.book,
    ordersDisabled: orders.disabled,
    quorum: peers.quorum,
    answersOf: responder.serving && responder.answersOf,
    dnssec: keys && (() => keys.status()),
  };
  const metrics: Metrics = createMetrics({
    ...observed,
    view: lateView,
    queueDepth,
    dnsStats: responder.stats,
    probes: () => prober.stats(),
    droppedLogLines: () => output.dropped,
  });

  let answering = false;
  const admin =
    settings.metricsAddress &&
    (await startAdmin({
      ...observed,
      lateView,
      address: settings.metricsAddress,
      store,
      mappers,
      client,
      dns: responder.serving,
      snapshot: snapshots && (() => snapshots.status()),
      extraProblems: writing.problemsOf,
      isReady: () => answering && !lifecycle.stopping.aborted && !keys?.whyUnready(),
      whyUnready: () => keys?.whyUnready(),
      isLive: () => !lifecycle.failed,
      metrics,
      log,
    }));
  defer(() => admin?.close());
  if (settings.webhook) {
    const { startWebhook } = await import('../http/webhook/server.ts');
    const judging = { scope: settings, hasLink: settings.peers.link !== undefined, mappers, store, view };
    const hook = await startWebhook({ ...judging, settings: settings.webhook, client, log });
    defer(hook.close);
  }

  const ready = new Promise<void>((resolve) => {
    view.subscribe((event) => {
      if (event.type === 'phase')
        responder.setPhase(event.phase).then(() => event.phase === 'ready' && resolve(), fail);
    });
  });
  void ready.then(async () => {
    if (lifecycle.stopping.aborted) return;
    answering = true;
    log.info({ routes: view.routes.size, hosts: view.hosts.size }, 'ready');
    orders.startLogging(client !== undefined);
    if (snapshots) await snapshots.current();
    if (lifecycle.stopping.aborted) return;
    snapshots?.keep(view, orders.book);
    const written = writing.run(lifecycle.stopping).catch(fail);
    defer(() => written);
  });
  void Promise.all([snapshots?.usable(view) ?? source.synced, deciding.peersKnown]).then(() => {
    if (lifecycle.stopping.aborted) return;
    view.start();
    followStaleness(source, view, runtime);
  });

  const where = {
    dns: responder.addresses.map(formatHostPort).join(','),
    dnsTransport: responder.serving?.transport,
    dnsThreads: responder.serving?.threads,
    http: admin && formatHostPort(admin.address),
  };
  const zones = settings.zones.map(({ name }) => name).join(',');
  log.info(
    { version: packageVersion(), tag: settings.tag, zones, peers: settings.peerTags.join(','), ...where },
    'started',
  );
  return { view, ready, dnsAddresses: responder.addresses, httpAddress: admin?.address };
}
