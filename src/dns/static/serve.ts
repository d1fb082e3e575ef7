import type { Log } from '../../model/log.ts';
import type { Zone } from '../../model/names.ts';
import type { Store } from '../../model/object.ts';
import type { RecordExchange } from '../../model/shared-records.ts';
import type { Responder } from '../server/responder.ts';
import { type StaticChange, StaticIndex } from './index.ts';
import { SharedRecords } from './shared.ts';

type StaticRecordOptions = {
  readonly store: Store;
  readonly responder: Pick<Responder, 'setStatic'>;
  /** Only DNSEndpoints in these namespaces count. */
  readonly namespaces: readonly string[];
  readonly zones: readonly Zone[];
  readonly log: Log;
};

/**
 * Keeps the responder's static records equal to the DNSEndpoints that are marked `local` and are not ours, joined with
 * what peers share through the exchange that it returns.
 */
export function serveStaticRecords({ store, responder, namespaces, zones, log }: StaticRecordOptions): RecordExchange {
  const index = new StaticIndex(namespaces, zones);
  const shared = new SharedRecords({ zones, log, onName: serve });
  const logged = new Map<string, Set<string>>();

  function serve(name: string): void {
    const records = shared.join(name, index.recordsOf(name));
    responder.setStatic(name, records.length > 0 ? records : undefined);
  }

  function follow({ names, keys }: StaticChange): void {
    for (const name of names) {
      shared.offer(name, index.offerOf(name));
      serve(name);
    }
    for (const object of keys) {
      const problems = index.problemsOf(object);
      const known = logged.get(object);
      for (const { reason, message } of problems) if (!known?.has(message)) log.warn({ object, reason }, message);
      if (problems.length > 0) logged.set(object, new Set(problems.map(({ message }) => message)));
      else logged.delete(object);
    }
  }

  for (const object of index.candidates(store)) follow(index.put(object));
  store.subscribe((change) => follow(index.apply(change)));
  return shared;
}
