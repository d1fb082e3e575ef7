import type { Log } from '../../model/log.ts';
import type { Zone } from '../../model/names.ts';
import type { Store } from '../../model/object.ts';
import type { Responder } from '../server/responder.ts';
import { type StaticChange, StaticIndex } from './index.ts';

type StaticRecordOptions = {
  readonly store: Store;
  readonly responder: Pick<Responder, 'setStatic'>;
  /** Only DNSEndpoints in these namespaces count. */
  readonly namespaces: readonly string[];
  readonly zones: readonly Zone[];
  readonly log: Log;
};

/** Keeps the responder's static records equal to the DNSEndpoints that are marked `local` and are not ours. */
export function serveStaticRecords({ store, responder, namespaces, zones, log }: StaticRecordOptions): void {
  const index = new StaticIndex(namespaces, zones);
  const logged = new Map<string, Set<string>>();

  function follow({ names, keys }: StaticChange): void {
    for (const name of names) {
      const records = index.recordsOf(name);
      responder.setStatic(name, records.length > 0 ? records : undefined);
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
}
