import { openGeoDatabase } from '../../dns/server/geo/database.ts';
import type { GeoDatabase } from '../../dns/server/geo/locator.ts';
import type { Decision } from '../../model/decision.ts';
import { messageOf } from '../../model/log.ts';
import type { HostState } from '../../model/state.ts';
import { needsDatabase } from '../../strategies/steering.ts';
import type { ClientJson } from './api.ts';
import { clientJson } from './client-json.ts';
import { answerJson } from './host-json.ts';
import { HttpError } from './request.ts';
import type { Sources } from './sources.ts';

/** The responder's copy is in another thread. This one may be large, so it is kept only while questions come. */
const KEEP_MS = 10_000;

const UNPLACED = 'CoreDNS places the client. GEOIP_DATABASE is not set here, so where is not known.';
const NO_DATABASE = 'GEOIP_DATABASE is not set, so no client has a location.';
const BY_COREDNS = 'That is for our own responder, which is off here: CoreDNS serves the nearest thing that it can.';

/** Makes the function that narrows a Decision to what one client gets, as the responder does. */
export function clientLocator({
  settings,
  clock,
}: Sources): (state: HostState, decision: Decision, address: string) => Promise<ClientJson> {
  let opened: { readonly at: number; readonly database: WeakRef<Promise<GeoDatabase>> } | undefined;
  function open(file: string): Promise<GeoDatabase> {
    const kept = opened && clock.now() - opened.at < KEEP_MS ? opened.database.deref() : undefined;
    const database = kept ?? openGeoDatabase(file);
    if (!kept) opened = { at: clock.now(), database: new WeakRef(database) };
    return database.catch((error) => {
      throw new HttpError(409, 'GeoIpUnreadable', messageOf(error));
    });
  }

  return async ({ host, policy }, decision, address) => {
    const { type } = decision.answer;
    const { geoip, locations, addresses } = settings.dns;
    if (type === 'geo' && !geoip) return { address, answer: answerJson(decision), rule: UNPLACED };
    const placed = needsDatabase(policy) && (type === 'geo' || type === 'steered');
    const geo = placed && geoip ? { database: await open(geoip.database), fields: geoip.fields } : undefined;
    const json = clientJson({ host, client: address, geo, locations }, policy, decision);
    const sentences = [placed && !geo && NO_DATABASE, json.rule, type === 'steered' && !addresses.length && BY_COREDNS];
    return { ...json, rule: sentences.filter(Boolean).join(' ') };
  };
}
