// Run in a network namespace whose loopback has ADDRESS: limited-threads.ts ADDRESS RATE CLIENTS
// Each client socket asks three threads once. Prints their counters, and the seconds that it took.
import { createSocket } from 'node:dgram';
import { pino } from 'pino';
import { startResponder } from '../../../src/dns/server/responder.ts';
import { query } from './packets.ts';

const [host, rate, clients] = process.argv.slice(2);
const responder = await startResponder({
  settings: { addresses: [{ host, port: 53 }], rateLimit: +rate, rateLimitExempt: [], maxConnections: 1, threads: 3 },
  zones: [],
  log: pino({ enabled: false }),
  signal: new AbortController().signal,
  onFatal: () => process.exit(1),
});
const started = performance.now();
for (let sent = 0; sent < Number(clients); sent++) {
  const socket = createSocket('udp4').unref();
  await new Promise((resolve) => socket.send(query('example.com'), 53, host, resolve));
}
let stats = await responder.stats();
while (stats.threads.reduce((sum, count) => sum + count) < Number(clients)) stats = await responder.stats();
console.log(JSON.stringify({ ...stats, seconds: (performance.now() - started) / 1000 }));
await responder.close();
