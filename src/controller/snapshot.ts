import type { OrderBook } from '../core/orders/book.ts';
import type { Reconciler } from '../core/reconciler/reconciler.ts';
import type { SnapshotStatus } from '../http/admin/sources.ts';
import type { Source } from '../kube/store/source.ts';
import type { ObjectStore } from '../kube/store/store.ts';
import type { HoldRecord } from '../model/hold.ts';
import { DNS_ENDPOINT, dnsEndpointName } from '../model/kinds/dns-endpoint.ts';
import { messageOf } from '../model/log.ts';
import { type KubeObject, kindId, type Store } from '../model/object.ts';
import { parseRouteKey } from '../model/state.ts';
import { STALE_MS } from '../model/time.ts';
import { sleep } from '../runtime/waits.ts';
import { type Snapshot, SnapshotFile } from '../snapshot/file.ts';
import { holdsIn } from '../snapshot/holds.ts';
import { SnapshotKeeper } from '../snapshot/keeper.ts';
import { isWrittenByLeader, RecallingStore, storeOf } from '../snapshot/stores.ts';
import { watchRequests } from './objects.ts';
import type { Runtime } from './runtime.ts';

/** How long the API server may give nothing before the snapshot is served. */
const PATIENCE_MS = 10_000;
const CHECK_MS = 250;
const MAX_AGE_MS = 86_400_000;
/** The clock may have been set back by this much since the snapshot was written. */
const CLOCK_MARGIN_MS = 300_000;

/** STATE_DIR in one running controller: what is taken from the snapshot, and when it is written. */
export class Snapshots {
  /** What answers are decided from. */
  readonly store: Store;
  /** The watches. While the snapshot is served, they count as stale. */
  readonly source: Source;
  /** By host, the snapshot's holds. They count whatever its age, since a hold that has ended is kept as such. */
  readonly holds: Map<string, HoldRecord>;
  readonly #runtime: Runtime;
  readonly #file: SnapshotFile;
  readonly #recalling: RecallingStore;
  /** On manifests, what a leader would have written. */
  readonly #written: ObjectStore | undefined;
  readonly #loadedAt: number | undefined;
  /** On a cluster, until the first sync. */
  #reserve: readonly KubeObject[] | undefined;
  #serving = false;
  #handedOver: Promise<void> = Promise.resolve();
  #keeper: SnapshotKeeper | undefined;

  static async open(runtime: Runtime, directory: string, source: Source, onManifests: boolean): Promise<Snapshots> {
    const file = new SnapshotFile(directory, runtime.settings.tag);
    const loaded = await file
      .read()
      .catch((error) => void runtime.log.error({ reason: 'SnapshotUnused' }, messageOf(error)));
    return new Snapshots(runtime, file, source, onManifests, loaded);
  }

  private constructor(runtime: Runtime, file: SnapshotFile, source: Source, onManifests: boolean, loaded?: Snapshot) {
    const { settings, mappers, store, clock } = runtime;
    const kinds = watchRequests(settings, mappers).map(({ kind }) => kind);
    this.#runtime = runtime;
    this.#file = file;
    this.#loadedAt = loaded?.at;
    this.holds = holdsIn(loaded?.objects ?? []);
    if (onManifests) this.#written = storeOf(loaded?.objects.filter(isWrittenByLeader) ?? []);
    else this.#reserve = loaded?.objects;
    this.#recalling = new RecallingStore(store, kinds, this.#written);
    this.store = this.#recalling;
    this.source = {
      synced: source.synced,
      kinds: () => source.kinds(),
      isForbidden: source.isForbidden?.bind(source),
      staleMs: () => (this.#serving ? Math.max(STALE_MS, clock.now() - (this.#loadedAt ?? 0)) : source.staleMs()),
    };
  }

  status(): SnapshotStatus {
    return { serving: this.#serving, at: this.#keeper?.at ?? this.#loadedAt, error: this.#keeper?.error };
  }

  /** Resolves when the reconciler may start: at the first sync, or when the snapshot has been put in its place. */
  async usable(reconciler: Reconciler): Promise<void> {
    const { clock, log } = this.#runtime;
    const synced = this.source.synced.then(() => {
      this.#reserve = undefined;
    });
    await Promise.race([synced, this.#unreachable()]);
    const [objects, at] = [this.#reserve, this.#loadedAt ?? 0];
    if (!objects) return synced;
    this.#reserve = undefined;
    const [ageMs, from] = [clock.now() - at, new Date(at).toISOString()];
    if (ageMs >= MAX_AGE_MS || ageMs < -CLOCK_MARGIN_MS) {
      const why = ageMs > 0 ? 'is over a day old' : 'is dated in the future';
      log.error({ reason: 'SnapshotUnused', from }, `the API server cannot be reached, and the snapshot ${why}`);
      return synced;
    }
    log.error(
      { reason: 'ServingSnapshot', from },
      'the API server cannot be reached: answering from the snapshot, but for hosts with manual failback or quorum',
    );
    this.#serving = true;
    reconciler.enterSnapshot();
    this.#recalling.show(storeOf(objects));
    this.#handedOver = synced.then(async () => {
      this.#recalling.show(undefined);
      await new Promise<void>((resolve) => reconciler.leaveSnapshot(resolve));
      this.#serving = false;
      log.info('the API server is back: no longer answering from the snapshot');
    });
  }

  /** Resolves when no answer rests on the snapshot. Nothing may be written before. */
  current(): Promise<void> {
    return this.#handedOver;
  }

  /** Call when the view is ready and `current`. */
  keep(view: Reconciler, book: OrderBook): void {
    const { settings: scope, clock, log, signal, defer, fail } = this.#runtime;
    const carried = this.#written?.list(DNS_ENDPOINT) ?? [];
    const { staleMs } = this.source;
    const keeper = new SnapshotKeeper({
      file: this.#file,
      store: this.store,
      view,
      book,
      scope,
      carried,
      restored: this.holds,
      staleMs,
      clock,
      log,
    });
    this.#keeper = keeper;
    const kept = keeper.run(signal).catch(fail);
    defer(() => kept);
    if (this.#written) forgetWithRoutes(this.#written, carried, view);
  }

  /** A long list is no silence, and a refusal comes from a server that was reached. */
  async #unreachable(): Promise<void> {
    const { settings, mappers, store, clock, signal } = this.#runtime;
    const needed = watchRequests(settings, mappers).flatMap(({ kind, required, awaited }) =>
      required || awaited ? kindId(kind) : [],
    );
    const isUnanswered = () =>
      this.source.kinds().some(({ kind, state }) => needed.includes(kind) && ['syncing', 'failing'].includes(state));
    let heardAt = clock.now();
    store.subscribe(() => {
      if (this.#reserve) heardAt = clock.now();
    });
    while (this.#reserve && (clock.now() - heardAt < PATIENCE_MS || !isUnanswered())) {
      await sleep(clock, CHECK_MS, signal);
      if (signal.aborted) this.#reserve = undefined;
    }
  }
}

/** As on a cluster, a route that is deleted and made again inherits nothing. */
function forgetWithRoutes(written: ObjectStore, carried: readonly KubeObject[], view: Reconciler): void {
  if (carried.length === 0) return;
  view.subscribe((event) => {
    if (event.type !== 'route' || view.routes.has(event.key)) return;
    const { kind, namespace, name } = parseRouteKey(event.key);
    written.remove(DNS_ENDPOINT, namespace, dnsEndpointName(kind, name));
  });
}
