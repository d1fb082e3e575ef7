import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import { formatHostPort, type HostPort } from '../../../model/addresses.ts';
import { messageOf } from '../../../model/log.ts';
import { loadBatched } from './batched.ts';
import { TcpConnections, type TcpOptions } from './tcp.ts';
import { type ListenUdp, listenDgram, type UdpOptions } from './udp.ts';

type DnsListenOptions = TcpOptions & {
  readonly addresses: readonly HostPort[];
  readonly onError: (error: Error) => void;
  /** `auto`, the default, is `batched` where that can load. */
  readonly transport?: 'auto' | 'batched' | 'dgram';
  readonly lookahead?: UdpOptions['lookahead'];
  /** Among the threads on one port. A `further` one serves only UDP, at the addresses that the `first` was given. */
  readonly role?: 'alone' | 'first' | 'further';
};

type DnsListeners = {
  readonly addresses: HostPort[];
  readonly transport: 'batched' | 'dgram';
  /** Why `auto` came to `dgram`. */
  readonly why?: string;
  close(): Promise<void>;
};

type DnsListener = { readonly address: HostPort; close(): Promise<void> };
type ListenAt = (address: HostPort) => Promise<DnsListener>;

const EVERY_ADDRESS = ['0.0.0.0', '::'];
const NO_IPV6 = ['EAFNOSUPPORT', 'EADDRNOTAVAIL', 'EPROTONOSUPPORT'];
const FREE_PORT_ATTEMPTS = 20;
/** One to leave the turn in progress, one to accept a waiting connection, and one to read from it. */
const ACCEPTING_TURNS = 3;
const HINTS: Readonly<Record<string, string>> = {
  EADDRINUSE: 'another program has that port',
  EACCES: 'a port below 1024 needs the NET_BIND_SERVICE capability',
  EADDRNOTAVAIL: 'this machine does not have that address',
};

/** Listens on UDP and TCP at each address, or at none. `0.0.0.0` and `::` each stand for both families. */
export async function listen(options: DnsListenOptions): Promise<DnsListeners> {
  const { listenUdp, ...chosen } = await chooseTransport(options);
  const { respond, lookahead, onError, role = 'alone' } = options;
  const connections = new TcpConnections(options);
  const onUdp: ListenAt = async (address) => ({
    address,
    ...(await listenUdp(address, { respond, lookahead, onError, sharesPort: role !== 'alone' })),
  });
  const listenAt: ListenAt =
    role === 'further' ? onUdp : (address) => listenOnBoth(address, connections, onUdp, onError);
  const listeners: DnsListener[] = [];
  async function close(): Promise<void> {
    await Promise.all(listeners.map((listener) => listener.close()));
    await connections.close();
  }

  const wanted = options.addresses.map(({ host, port }) => ({ host: host === '::' ? '0.0.0.0' : host, port }));
  for (const [text, address] of new Map(wanted.map((each) => [formatHostPort(each), each]))) {
    try {
      listeners.push(...(await listenOnOnePort(address, listenAt)));
    } catch (error) {
      await close();
      const cause = HINTS[codeOf(error)] ?? messageOf(error);
      throw new Error(`cannot listen for DNS on ${text}: ${cause}. Set DNS_ADDRESS to another address, or to off`);
    }
  }
  return { addresses: listeners.map(({ address }) => address), ...chosen, close };
}

async function chooseTransport({
  transport = 'auto',
  role,
}: DnsListenOptions): Promise<Pick<DnsListeners, 'transport' | 'why'> & { listenUdp: ListenUdp }> {
  if (transport === 'dgram') {
    if (role === 'further') throw new Error('threads cannot share a port on dgram');
    return { transport, listenUdp: listenDgram };
  }
  try {
    return { transport: 'batched', listenUdp: await loadBatched() };
  } catch (error) {
    const why = `batched UDP cannot load: ${messageOf(error).split('\n')[0]}`;
    if (transport === 'auto' && role !== 'further') return { transport: 'dgram', why, listenUdp: listenDgram };
    throw new Error(`${why}. Set DNS_TRANSPORT to auto or dgram`);
  }
}

/** With port 0 the system picks one that is free for the first socket, which may be taken for another. */
async function listenOnOnePort(wanted: HostPort, listenAt: ListenAt) {
  for (let attempt = 1; ; attempt++) {
    const listeners: DnsListener[] = [];
    try {
      for (const host of EVERY_ADDRESS.includes(wanted.host) ? EVERY_ADDRESS : [wanted.host]) {
        const port = listeners[0]?.address.port ?? wanted.port;
        listeners.push(await listenAt({ host, port }));
      }
      return listeners;
    } catch (error) {
      if (listeners.length > 0 && NO_IPV6.includes(codeOf(error))) return listeners;
      await Promise.all(listeners.map((listener) => listener.close()));
      if (wanted.port !== 0 || codeOf(error) !== 'EADDRINUSE' || attempt === FREE_PORT_ATTEMPTS) throw error;
    }
  }
}

async function listenOnBoth(
  wanted: HostPort,
  connections: TcpConnections,
  onUdp: ListenAt,
  onError: (error: Error) => void,
): Promise<DnsListener> {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => connections.accept(socket));
  await once(server.listen({ ...wanted, ipv6Only: true, exclusive: true }), 'listening');
  server.on('error', onError);
  const { address: host, port } = server.address() as AddressInfo;
  const udp = await onUdp({ host, port }).catch((error) => {
    server.close();
    throw error;
  });
  return {
    address: { host, port },
    async close() {
      for (let turn = 0; turn < ACCEPTING_TURNS; turn++) await setImmediate();
      await udp.close();
      server.close();
    },
  };
}

function codeOf(error: unknown): string {
  return (error as NodeJS.ErrnoException).code ?? '';
}
