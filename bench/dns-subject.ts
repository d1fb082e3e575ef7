// A process that the DNS benchmark measures: `startOurs` gives its one argument, as JSON.
import assert from 'node:assert/strict';
import { createSocket } from 'node:dgram';
import { pino } from 'pino';
import { makeZoneKey } from '../test/fuzz/zone-key.ts';
import { timeChanges } from './dns-changes.ts';
import { answerOf, hostName, LOCATIONS, ZONE } from './dns-hosts.ts';

const { port, kind, hosts, database, transport, threads, signed, dist } = JSON.parse(process.argv[2]);
// The built responder is measured, since a loader's transform and thread would count against it.
const { startResponder } = await import(`${dist}/dns/server/responder.js`);

if (kind === 'echo') {
  // The least that a name server on Node's dgram could do: mark the query as a reply and send it back.
  const socket = createSocket({ type: 'udp4', lookup: (address, _options, callback) => callback(null, address, 4) });
  socket.on('message', (packet, from) => {
    packet[2] |= 0x80;
    socket.send(packet, from.port, from.address);
  });
  socket.bind(port, '127.0.0.1');
} else {
  const responder = await startResponder({
    settings: {
      addresses: [{ host: '127.0.0.1', port }],
      rateLimit: 1000,
      rateLimitExempt: [],
      maxConnections: 1000,
      transport,
      threads,
      locations: LOCATIONS,
      geoip: database ? { database, fields: ['country.iso_code', 'continent.code'] } : undefined,
    },
    zones: [ZONE],
    log: pino(),
    signal: new AbortController().signal,
    ownsProcess: true,
    onFatal: () => process.exit(1),
  });
  const { serving } = responder;
  assert.deepEqual([serving.transport, serving.threads], [transport, threads], 'it serves as it was asked to');
  process.on('SIGUSR2', async () => console.log(`changes ${JSON.stringify(await timeChanges(responder, port))}`));
  if (signed) responder.setSigning(ZONE.name, makeZoneKey(13).signing);
  let moves = 0;
  const setHosts = () => {
    for (let index = 0; index < hosts; index++) {
      responder.set(hostName(index), { ttl: 30, answer: answerOf(kind, index + moves) });
    }
    moves++;
  };
  setHosts();
  // Each host moves to the addresses of the next.
  process.on('SIGHUP', setHosts);
  await responder.setPhase('ready');
}
