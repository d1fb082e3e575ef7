// The responder's thread, which nothing imports. It owns the sockets, and obeys the controller between packets.

import { on } from 'node:events';
import { write } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { messageOf } from '../../model/log.ts';
import type { GeoRule, Locations } from '../../model/steering.ts';
import { monotonicMs } from '../../runtime/clock.ts';
import { demoteBackgroundThreads, killProcess } from '../../runtime/process.ts';
import { Authority, type Respond } from './authority.ts';
import { watchGeoDatabase } from './geo/database.ts';
import { GeoLocator } from './geo/locator.ts';
import type { CommandBatch, ThreadCommand, ThreadNotice, WorkerData } from './messages.ts';
import { FROZEN_MS, HOPELESS_MS, watchPulse } from './pulse.ts';
import { listen } from './transport/listen.ts';
import type { ServedAnswer } from './zone/records.ts';

const TCP_IDLE_MS = 10_000;
const ERROR_LOG_INTERVAL_MS = 60_000;
const LAST_WORDS_MS = 200;

const tell = (notice: ThreadNotice) => parentPort?.postMessage(notice);
const log = (level: 'info' | 'warn' | 'error', message: string) => tell({ type: 'log', level, message });

const maps = new Map<number, readonly GeoRule[]>();
/** The database in use, while it has no locations and that has not been said. */
let unlocated: string | undefined;
let nearestHost: string | undefined;
let lastEntry: ServedAnswer | undefined;

/** Resolves when told to close, once the sockets are. */
async function serve(port: MessagePort, { settings, zones, pulse, ownsProcess }: WorkerData): Promise<void> {
  if (ownsProcess) demoteBackgroundThreads();
  const authority = new Authority({ ...settings, zones, now: monotonicMs, random: Math.random });
  const stop = new AbortController();
  if (settings.geoip) await watchGeo(settings.geoip, settings.locations, authority, stop.signal);

  const onError = errorLog();
  const respond: Respond = (packet, size, source, transport, reply) => {
    try {
      return authority.answer(packet, size, source, transport, reply);
    } catch (error) {
      // One packet must never stop the service.
      onError(error);
      return 0;
    }
  };
  const listeners = await listen({ ...settings, idleMs: TCP_IDLE_MS, respond, onError });
  tell({ type: 'listening', addresses: listeners.addresses });

  function onLook(missingMs: number): void {
    if (missingMs === FROZEN_MS)
      log('error', `the reconciler stood still for over ${FROZEN_MS / 1000} s, and polls got SERVFAIL`);
    authority.frozen = missingMs >= FROZEN_MS;
    if (ownsProcess && missingMs === HOPELESS_MS) giveUp();
  }
  watchPulse(pulse, onLook, stop.signal);

  for await (const batch of batchesFrom(port)) {
    const commands: ThreadCommand[] = JSON.parse(batch);
    for (const command of commands) apply(command, authority);
    if (commands.at(-1)?.type === 'close') break;
    // Queries are answered between batches, however many are waiting.
    await setImmediate();
  }
  stop.abort();
  await listeners.close();
  port.close();
}

/** The log belongs to the thread that is stuck. Stderr may be stuck too, so the end does not wait for the write. */
function giveUp(): void {
  write(2, `gslb-lite: the reconciler has stood still for ${HOPELESS_MS / 1000} s; exiting\n`, () => {});
  setTimeout(killProcess, LAST_WORDS_MS);
}

async function* batchesFrom(port: MessagePort): AsyncGenerator<CommandBatch> {
  for await (const [batches] of on(port, 'message') as AsyncIterable<[CommandBatch[]]>) yield* batches;
}

function apply(command: ThreadCommand, authority: Authority): void {
  switch (command.type) {
    case 'set': {
      const { name, entry, map } = command;
      if (entry?.answer.type === 'steered') {
        if (map !== undefined) Object.assign(entry.answer, { rules: maps.get(map) });
        if (entry.answer.ranking.by === 'distance') warnOfNearest(name);
      }
      lastEntry = entry ?? lastEntry;
      authority.names.set(name, entry);
      break;
    }
    case 'again':
      authority.names.set(command.name, lastEntry);
      break;
    case 'map':
      if (command.rules) maps.set(command.map, command.rules);
      else maps.delete(command.map);
      break;
    case 'static':
      authority.names.setStatic(command.name, command.records);
      break;
    case 'nameServers':
      authority.names.setNameServers(command.zone, command.names, command.ttl);
      break;
    case 'peers':
      authority.limiter.setPeerAddresses(command.addresses);
      break;
    case 'lease':
      authority.names.setLease(command.lease, command.until);
      break;
    case 'phase':
      authority.phase = command.phase;
      break;
    case 'unsure':
      authority.setUnsure(command.unsure);
      break;
    case 'report':
      tell({ type: 'stats', stats: authority.counters.snapshot() });
      break;
  }
}

function watchGeo(
  { database: file, fields }: NonNullable<WorkerData['settings']['geoip']>,
  locations: Locations | undefined,
  authority: Authority,
  signal: AbortSignal,
): Promise<void> {
  let meanwhile = 'geoip hosts get every cluster until it is mended';
  return watchGeoDatabase({
    file,
    signal,
    onLoad(database) {
      authority.useGeo(new GeoLocator(database, fields, locations));
      meanwhile = 'the last good one stays in use';
      log('info', `loaded the geoip database ${file}`);
      unlocated = database.hasLocations ? undefined : file;
      warnOfNearest();
    },
    onError: (message) => log('error', `${message}; ${meanwhile}`),
  });
}

/** Once for each version of the file, whether it or the host comes first. */
function warnOfNearest(host = nearestHost): void {
  nearestHost = host;
  if (!host || !unlocated) return;
  const effect = `nearest hosts such as ${host} are answered as under geoip`;
  log('warn', `the geoip database ${unlocated} has no locations, so ${effect}; use a City database`);
  unlocated = undefined;
}

/** Strangers may be able to cause these, so they must not be able to fill the log. */
function errorLog(): (error: unknown) => void {
  let quietUntil = 0;
  return (error) => {
    if (performance.now() < quietUntil) return;
    quietUntil = performance.now() + ERROR_LOG_INTERVAL_MS;
    log('error', `a DNS query went unanswered: ${messageOf(error)}`);
  };
}

if (parentPort) await serve(parentPort, workerData);
