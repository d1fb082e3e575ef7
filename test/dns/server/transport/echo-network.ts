// Runs in a network namespace of its own, and prints what its clients received.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { program } from '../../../../local-playground/lab/programs.ts';
import { loadLinux, OPTION } from '../../../../src/dns/server/transport/linux.ts';
import { echoClient, echoServer } from './echo.ts';

const PORT = 5300;
const run = (name: string, args: string) => execFileSync(program(name), args.split(' '));
const at = (host: string) => ({ addresses: [{ host, port: PORT }] });

async function sourceOfReply(bound: string, from: string, asked: string) {
  const [server, client] = [await echoServer(at(bound)), await echoClient(from)];
  client.socket.send('a', PORT, asked);
  const [reply] = await client.received(1);
  await server.close();
  return reply.from;
}

async function silentPorts() {
  const server = await echoServer(at('127.0.0.1'));
  const clients = await Promise.all([7, 13, 19, 37, 38].map((port) => echoClient('127.0.0.1', port)));
  for (const { socket } of clients) socket.send('a', PORT, '127.0.0.1');
  await clients[4].received(1);
  await server.close();
  return clients.map(({ replies }) => replies.length);
}

async function unreachable() {
  const server = await echoServer(at('127.0.0.1'));
  const [near, lost] = [await echoClient(), await echoClient('127.0.0.9')];
  for (const [id, { socket }] of [lost, near, lost, lost, near, lost, near].entries())
    socket.send(`${id}`, PORT, '127.0.0.1');
  run('ip', 'route add unreachable 127.0.0.9 table local');
  await near.received(3);
  await server.close();
  return [near, lost].map(({ replies }) => replies.map(({ text }) => text));
}

/** A slow link keeps replies charged to a send buffer that has room for two or three. */
async function fullSendBuffer() {
  const server = await echoServer({
    ...at('127.0.0.1'),
    respond: (packet, size, _source, _transport, reply) => reply.fill(packet.subarray(0, size), 0, 1200) && 1200,
  });
  const row = readFileSync('/proc/net/udp', 'utf8').match(new RegExp(`:${PORT.toString(16)} .*`, 'i'));
  const link = `socket:[${row?.[0].split(/ +/)[8]}]`;
  const fd = readdirSync('/proc/self/fd')
    .map((name) => `/proc/self/fd/${name}`)
    .find((path) => statSync(path, { throwIfNoEntry: false }) && readlinkSync(path) === link);
  (await loadLinux()).setOption(Number(fd?.split('/').at(-1)), OPTION.SO_SNDBUF, 1);
  run('tc', 'qdisc add dev lo root tbf rate 2mbit burst 4000 limit 1000000');
  const client = await echoClient();
  for (let id = 10; id < 60; id++) client.socket.send(`${id}`, PORT, '127.0.0.1');
  const replies = await client.received(50);
  await server.close();
  const [names, values] = (readFileSync('/proc/net/snmp', 'utf8').match(/^Udp: .*/gm) ?? []).map((l) => l.split(' '));
  return {
    ids: replies.map(({ text }) => Number(text.slice(-2))).sort(),
    refusals: Number(values[names.indexOf('SndbufErrors')]),
  };
}

run('ip', 'link set lo up');
for (const address of ['fd00::1', 'fd00::2', 'fe80::1', 'fe80::2']) run('ip', `address add ${address}/64 dev lo nodad`);
const results = {
  sources: [
    await sourceOfReply('::', 'fd00::1', 'fd00::2'),
    await sourceOfReply('::', 'fe80::1%lo', 'fe80::2%lo'),
    await sourceOfReply('::', 'fd00::1', 'fe80::2%lo'),
    await sourceOfReply('fe80::2%lo', 'fe80::1%lo', 'fe80::2%lo'),
  ],
  silentPorts: await silentPorts(),
  unreachable: await unreachable(),
  fullSendBuffer: await fullSendBuffer(),
};
process.stdout.write(JSON.stringify(results));
