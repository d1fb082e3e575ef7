// One of the responder's threads, which nothing imports. It owns its sockets, and obeys the controller between packets.

import { once } from 'node:events';
import { write } from 'node:fs';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import type { Answer } from '../../model/decision.ts';
import { messageOf } from '../../model/log.ts';
import type { GeoRule } from '../../model/steering.ts';
import { monotonicMs } from '../../runtime/clock.ts';
import { backgroundDemotion, killProcess } from '../../runtime/process.ts';
import { Authority, type Respond } from './authority.ts';
import { CommandQueue } from './command-queue.ts';
import { watchGeoDatabase } from './geo/database.ts';
import { type GeoDatabase, GeoLocator } from './geo/locator.ts';
import { followDatabase, shareDatabase } from './geo/sharing.ts';
import type { ThreadCommand, ThreadNotice, WorkerData } from './messages.ts';
import { FROZEN_MS, HOPELESS_MS, watchPulse } from './pulse.ts';
import { MARK_EVERY_MS } from './tallies.ts';
import { listen } from './transport/listen.ts';
import type { ServedAnswer } from './zone/records.ts';

const TCP_IDLE_MS = 10_000;
const ERROR_LOG_INTERVAL_SECONDS = 60;
const LAST_WORDS_MS = 200;

const tell = (notice: ThreadNotice) => parentPort?.postMessage(notice);
const log = (level: 'info' | 'warn' | 'error', message: string) => tell({ type: 'log', level, message });

const maps = new Map<number, readonly GeoRule[]>();
/** The database in use, while it has no locations and that has not been said. */
let unlocated: string | undefined;
let nearestHost: string | undefined;
const lastEntries = new Map<Answer['type'], ServedAnswer>();

/** Resolves when told to close, once the sockets are. */
async function serve(port: MessagePort, data: WorkerData): Promise<void> {
  const { settings, zones, pulse, ownsProcess, role, rateTable, budgetTable } = data;
  const demote = ownsProcess ? backgroundDemotion() : undefined;
  const authority = new Authority({
    ...settings,
    zones,
    rateTable,
    budgetTable,
    now: monotonicMs,
    random: Math.random,
  });
  const stop = new AbortController();
  await watchGeo(data, authority, stop.signal);
  const commands = new CommandQueue(port, data.newest, (command) => {
    // Any sooner, and the compiler's jobs pile up while the table fills: 15 MB a thread in bench/dns-threads.ts.
    if (command.type === 'phase' && command.phase === 'ready') demote?.();
    if (command.type === 'close') stop.abort();
    else apply(command, authority);
  });

  const onError = errorLog(data.errorLoggedAt);
  const respond: Respond = (packet, size, source, transport, reply, mayWait) => {
    if (role !== 'alone') catchUpOrDie(commands);
    try {
      return authority.answer(packet, size, source, transport, reply, mayWait);
    } catch (error) {
      // One packet must never stop the service.
      onError(error);
      return 0;
    }
  };
  const { lookahead } = authority;
  const listeners = await listen({ ...settings, role, idleMs: TCP_IDLE_MS, respond, lookahead, onError });
  tell({ type: 'listening', addresses: listeners.addresses, transport: listeners.transport, why: listeners.why });

  function onLook(missingMs: number): void {
    if (missingMs === FROZEN_MS && role !== 'further')
      log('error', `the reconciler stood still for over ${FROZEN_MS / 1000} s, and polls got SERVFAIL`);
    authority.frozen = missingMs >= FROZEN_MS;
    if (ownsProcess && missingMs === HOPELESS_MS) giveUp();
  }
  watchPulse(pulse, onLook, stop.signal);
  setInterval(() => authority.counters.answers.mark(), MARK_EVERY_MS).unref();

  if (!stop.signal.aborted) await once(stop.signal, 'abort');
  await listeners.close();
  port.close();
}

/** The log belongs to the thread that is stuck. Stderr may be stuck too, so the end does not wait for the write. */
function giveUp(): void {
  write(2, `gslb-lite: the reconciler has stood still for ${HOPELESS_MS / 1000} s; exiting\n`, () => {});
  setTimeout(killProcess, LAST_WORDS_MS);
}

/** A command that fails ends the thread, as it does between queries, whatever a transport makes of an exception. */
function catchUpOrDie(commands: CommandQueue): void {
  try {
    commands.catchUp();
  } catch (error) {
    log('error', `a DNS thread could not obey a command: ${messageOf(error)}`);
    process.exit(1);
  }
}

function apply(command: ThreadCommand, authority: Authority): void {
  switch (command.type) {
    case 'set': {
      const { name, entry, map } = command;
      if (entry?.answer.type === 'steered') {
        if (map !== undefined) Object.assign(entry.answer, { rules: maps.get(map) });
        if (entry.answer.ranking.by === 'distance') warnOfNearest(name);
      }
      if (entry) lastEntries.set(entry.answer.type, entry);
      authority.names.set(name, entry);
      break;
    }
    case 'again':
      authority.names.set(command.name, lastEntries.get(command.of));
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
    case 'signing':
      try {
        authority.setSigning(command.zone, command.signing);
      } catch (error) {
        log('error', `cannot sign ${command.zone}, so its queries with DO get SERVFAIL: ${messageOf(error)}`);
      }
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
    case 'report': {
      const hosts = command.hosts?.flatMap((host) =>
        authority.names.answersOf(host).map((each) => ({ host, ...each })),
      );
      tell({ type: 'stats', stats: { ...authority.counters.snapshot(), hosts } });
      break;
    }
  }
}

async function watchGeo({ settings, role, geoPorts }: WorkerData, authority: Authority, signal: AbortSignal) {
  if (!settings.geoip) return;
  const { database: file, fields } = settings.geoip;
  const use = (database: GeoDatabase) => authority.useGeo(new GeoLocator(database, fields, settings.locations));
  if (role === 'further' && geoPorts[0]) return followDatabase(geoPorts[0], use);
  let meanwhile = 'geoip hosts get every cluster until it is mended';
  return watchGeoDatabase({
    file,
    signal,
    shared: role === 'first',
    onLoad(database, bytes) {
      shareDatabase(bytes, geoPorts);
      use(database);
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
function errorLog(loggedAt: Int32Array): (error: unknown) => void {
  return (error) => {
    const [last, now] = [Atomics.load(loggedAt, 0), Math.ceil(monotonicMs() / 1000)];
    if (last !== 0 && now - last < ERROR_LOG_INTERVAL_SECONDS) return;
    if (Atomics.compareExchange(loggedAt, 0, last, now) !== last) return;
    log('error', `a DNS query went unanswered: ${messageOf(error)}`);
  };
}

if (parentPort) await serve(parentPort, workerData);
