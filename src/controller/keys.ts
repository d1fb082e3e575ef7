import type { KeyKeeper } from '../dns/dnssec/keeper.ts';
import type { Responder } from '../dns/server/responder.ts';
import type { Runtime } from './runtime.ts';

/** Resolves once the responder has been told of every zone that must be signed. Undefined when none must. */
export async function startKeys(runtime: Runtime, { setSigning }: Responder): Promise<KeyKeeper | undefined> {
  const { settings, log, signal, fail } = runtime;
  if (!settings.dnssec) return undefined;
  const { KeyKeeper } = await import('../dns/dnssec/keeper.ts');
  // Clusters roll together by the time of day, which the usual clock does not follow when it is corrected.
  const clock = { after: runtime.clock.after, now: Date.now };
  const keeper = new KeyKeeper({ ...settings.dnssec, setSigning, clock, log });
  await keeper.refresh();
  keeper.follow(signal).catch(fail);
  return keeper;
}
