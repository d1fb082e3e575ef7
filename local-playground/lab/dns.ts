import { type Packet, TCPClient, UDPClient } from 'dns2';

const RCODES = ['NOERROR', 'FORMERR', 'SERVFAIL', 'NXDOMAIN', 'NOTIMP', 'REFUSED'];
/** A query is sent once, so this must outlast a stall of the machine. Where silence is expected, give a shorter one. */
const PATIENT_MS = 10_000;

export type DigOptions = { type?: keyof typeof Packet.TYPE; tcp?: boolean; host?: string; timeoutMs?: number };

export type Reply = {
  readonly rcode: string;
  readonly authoritative: boolean;
  /** The A and AAAA answers, in the order received. */
  readonly addresses: string[];
  readonly ttl: number | undefined;
  readonly packet: Packet;
};

/** Asks one server on loopback, with dns2: a client that shares no code with the responder. Rejects on silence. */
export async function dig(port: number, name: string, options: DigOptions = {}): Promise<Reply> {
  const { type = 'A', tcp = false, host = '127.0.0.1', timeoutMs = PATIENT_MS } = options;
  const ask = tcp ? TCPClient({ dns: host, port }) : UDPClient({ dns: host, port, timeout: timeoutMs });
  const packet = await ask(name, type);
  return {
    rcode: RCODES[packet.header.rcode] ?? String(packet.header.rcode),
    authoritative: packet.header.aa === 1,
    addresses: packet.answers.flatMap(({ address }) => address ?? []),
    ttl: packet.answers[0]?.ttl,
    packet,
  };
}

/** The sorted addresses of a NOERROR reply. Any other reply rejects, so that it cannot pass for "no address". */
export async function addressesOf(port: number, name: string, options: DigOptions = {}): Promise<string[]> {
  const { rcode, addresses } = await dig(port, name, options);
  if (rcode !== 'NOERROR') throw new Error(`${name}: ${rcode}`);
  return addresses.sort();
}
