// Serves on its main thread, or on a worker that it ends in the way that its parent names.
import { createHook } from 'node:async_hooks';
import { once } from 'node:events';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { echoClient, echoServer } from './echo.ts';

const [mode, load] = isMainThread ? process.argv.slice(2) : workerData;

if (!isMainThread) {
  const { addresses } = await echoServer();
  parentPort?.on('message', () => {
    throw new Error('asked to');
  });
  parentPort?.postMessage(addresses[0].port);
} else if (mode === 'auto' || mode === 'batched') {
  const { addresses, transport, why, close } = await echoServer({ transport: mode });
  let turns = 0;
  createHook({ init: (_id, type) => void (type === 'Immediate' && turns++) }).enable();
  process.on('message', () => process.send?.(turns));
  process.on('SIGUSR2', () => process.send?.('interrupted'));
  process.on('SIGTERM', () => close().then(() => process.disconnect()));
  process.send?.({ port: addresses[0].port, transport, why });
} else {
  const { entryPoint } = await import('../../../../src/runtime/entry-point.ts');
  const { url, execArgv } = entryPoint('./echo-process', import.meta.url);
  const worker = new Worker(url, { execArgv, workerData: [] });
  const [port] = await once(worker, 'message');
  const client = await echoClient();
  const ask = () => client.socket.send('a', port, '127.0.0.1');
  const count = load === 'busy' ? 100 : 1;
  if (load === 'busy') client.socket.on('message', ask);
  for (let sent = 0; sent < count; sent++) ask();
  await client.received(count ** 2);
  if (mode === 'exit') process.exit(0);
  const ended = new Promise((resolve) => worker.on('error', () => {}).once('exit', resolve));
  if (mode === 'throw') worker.postMessage('throw');
  else void worker.terminate();
  await ended;
  client.socket.close();
  // Fails if the thread has left its socket open.
  await echoClient('127.0.0.1', port);
}
