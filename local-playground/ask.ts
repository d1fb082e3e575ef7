import { Packet, UDPClient } from 'dns2';

/** The sorted addresses that a name server gives a resolver that asks for a client in this network. */
export async function askFor(network: string, name: string, port: number, host = '127.0.0.1'): Promise<string[]> {
  const ask = UDPClient({ dns: host, port, timeout: 2000 });
  const { answers } = await ask(name, 'A', Packet.CLASS.IN, { clientIp: network });
  return answers.flatMap(({ address, domain }) => address ?? domain ?? []).sort();
}
