import { sortedUnique } from '../../../model/collections.ts';
import { nameServerName, type Zone } from '../../../model/names.ts';
import type { InfobloxSettings } from '../../../runtime/settings/settings.ts';
import { ownNameServer, peerTagsIn, witnessNames } from '../names.ts';
import type { Provider, ProviderOptions, Published } from '../provider.ts';
import { Grid, type GridEntry, isRefusal, replaceEntries, sameEntries } from './grid.ts';
import { Heartbeats } from './heartbeats.ts';
import { PeerCheck } from './peer-check.ts';

type InfobloxOptions = ProviderOptions & { readonly infoblox: InfobloxSettings };

/** Asserts this cluster's entries in a delegation that all clusters share. WAPI has no compare-and-swap. */
export class Infoblox implements Provider {
  readonly intervalMs: number;
  readonly #options: InfobloxOptions;
  readonly #grid: Grid;
  readonly #heartbeats = new Map<string, Heartbeats>();
  readonly #peerChecks = new Map<string, PeerCheck>();
  readonly #ttlAsserted = new Set<string>();

  constructor(options: InfobloxOptions) {
    const { settings, infoblox, view, clock, log, observer } = options;
    const grid = new Grid({ settings: infoblox, clock, observer });
    const intervalMs = infoblox.intervalSeconds * 1000;
    const enabled = infoblox.splitBrainCheck;
    for (const zone of settings.zones) {
      const { parent } = zone;
      this.#heartbeats.set(parent, new Heartbeats({ grid, view, settings, parent, enabled, clock }));
      if (enabled) this.#peerChecks.set(zone.name, new PeerCheck({ grid, view, zone, intervalMs, clock, log }));
    }
    this.intervalMs = intervalMs;
    this.#options = options;
    this.#grid = grid;
  }

  async publish(zone: Zone, glue: readonly string[], signal: AbortSignal, partial = false): Promise<Published> {
    const { observer } = this.#options;
    const assert = () => this.#assert(zone, glue, signal, partial);
    try {
      const published = await assert().catch((error) => {
        // Another cluster created or deleted the delegation between our read and our write.
        if (isRefusal(error, 'Conflict') || isRefusal(error, 'NotFound')) return assert();
        throw error;
      });
      this.#ttlAsserted.add(zone.name);
      observer?.({ type: 'zoneUpdate', zone: zone.name, ok: true });
      return published;
    } catch (error) {
      this.#peerChecks.get(zone.name)?.reset();
      if (!signal.aborted) observer?.({ type: 'zoneUpdate', zone: zone.name, ok: false });
      throw error;
    }
  }

  async beat(parent: string, signal: AbortSignal): Promise<void> {
    const { observer } = this.#options;
    try {
      if (await this.#heartbeats.get(parent)?.beat(signal)) observer?.({ type: 'heartbeat', zone: parent, ok: true });
    } catch (error) {
      // What keeps us from writing may keep every peer from it too.
      for (const check of this.#peerChecks.values()) check.reset();
      if (!signal.aborted) observer?.({ type: 'heartbeat', zone: parent, ok: false });
      throw error;
    }
  }

  async release(routeName: string, signal: AbortSignal): Promise<void> {
    for (const heartbeats of this.#heartbeats.values()) await heartbeats.release(routeName, signal);
  }

  async rest(): Promise<void> {
    for (const check of this.#peerChecks.values()) check.reset();
    await this.#grid.close();
  }

  async #assert(zone: Zone, glue: readonly string[], signal: AbortSignal, partial: boolean): Promise<Published> {
    const { settings, log } = this.#options;
    let found = await this.#grid.findDelegation(zone.name, signal);
    const dead = await this.#deadNameServers(zone, found?.entries ?? [], signal);
    // The peer check took time. The shorter the gap between read and write, the fewer updates are lost.
    if (this.#peerChecks.has(zone.name)) found = await this.#grid.findDelegation(zone.name, signal);

    const lame = [...dead, ...witnessNames(settings, zone)];
    const kept = (found?.entries ?? []).filter(({ name }) => !lame.includes(name));
    const own = ownNameServer(settings, zone);
    const staying = partial ? kept.filter(({ name }) => name === own).map(({ address }) => address) : [];
    const entries = replaceEntries(kept, own, sortedUnique([...glue, ...staying]));
    const nameServers = sortedUnique(entries.map(({ name }) => name));
    // Set once for each start, or clusters with different values would overwrite each other for ever.
    const ttl = (this.#ttlAsserted.has(zone.name) ? found?.ttl : undefined) ?? settings.delegation.ttl;
    if (found?.ttl === ttl && sameEntries(found.entries, entries)) return { nameServers, wrote: false };

    if (found) await this.#grid.updateDelegation(found.ref, entries, ttl, signal);
    else await this.#grid.createDelegation(zone.name, entries, ttl, signal);
    if (dead.length > 0) log.warn({ zone: zone.name, nameServers: dead }, 'dropped peers whose heartbeat is too old');
    return { nameServers, wrote: true };
  }

  async #deadNameServers(zone: Zone, entries: readonly GridEntry[], signal: AbortSignal): Promise<string[]> {
    const { settings } = this.#options;
    const names = entries.map(({ name }) => name);
    const peers = peerTagsIn(names, settings, zone).filter(
      (tag) => settings.peerTags.length === 0 || settings.peerTags.includes(tag),
    );
    const dead = (await this.#peerChecks.get(zone.name)?.deadAmong(peers, signal)) ?? [];
    return dead.map((tag) => nameServerName(settings.delegation.gluePrefix, tag, zone));
  }
}
