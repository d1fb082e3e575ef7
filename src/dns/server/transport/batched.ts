// DNS over UDP on Linux, many packets to a system call.
import { closeSync } from 'node:fs';
import { constants } from 'node:os';
import { getSystemErrorName } from 'node:util';
import { type HostPort, isIpv6 } from '../../../model/addresses.ts';
import type { Respond } from '../authority.ts';
import { BATCH_SIZE, DatagramBatch } from './batch.ts';
import { type Linux, loadLinux, OPTION, type SocketOption } from './linux.ts';
import { isSilentPort, type ListenUdp, SOCKET_BUFFER_BYTES, type UdpOptions } from './udp.ts';
import { type PolledSocket, SocketWaiter } from './waiter.ts';

const { EAGAIN, EINTR } = constants.errno;
const MAX_CLOSING_BATCHES = 256;
/** A smaller batch has too few cache misses to overlap. */
const MIN_LOOKAHEAD = 4;
/** Sets no DF bit, and ignores the path MTUs that ICMP reports, which anyone can forge. */
const PMTUDISC_OMIT = 5;

let loading: Promise<ListenUdp> | undefined;

/** Rejects, with the reason, where batched calls cannot be had. */
export function loadBatched(): Promise<ListenUdp> {
  loading ??= loadLinux().then((linux) => {
    const waiter = new SocketWaiter(linux);
    return async (address, options) => {
      const socket = new BatchedSocket(linux, address, options);
      let open = true;
      waiter.add(socket);
      return {
        async close() {
          if (!open) return;
          open = false;
          waiter.remove(socket);
          socket.close();
        },
      };
    };
  });
  return loading;
}

class BatchedSocket implements PolledSocket {
  readonly fd: number;
  readonly #linux: Linux;
  readonly #batch: DatagramBatch;
  readonly #respond: Respond;
  readonly #lookahead: UdpOptions['lookahead'];
  readonly #onError: (error: Error) => void;
  #received = 0;
  #replies = 0;
  #sent = 0;

  constructor(linux: Linux, address: HostPort, { respond, lookahead, onError, sharesPort }: UdpOptions) {
    this.#linux = linux;
    this.#batch = new DatagramBatch(linux, isIpv6(address.host));
    this.#respond = respond;
    this.#lookahead = lookahead;
    this.#onError = onError;
    this.fd = openBound(linux, address, sharesPort);
  }

  /** The send buffer is full. The replies in hand are kept, and further queries wait in the kernel. */
  get congested(): boolean {
    return this.#sent < this.#replies;
  }

  /** Says whether there may be more to do at once. */
  serve(): boolean {
    if (!this.congested && !this.#answerBatch()) return false;
    while (this.congested) {
      const sent = this.#linux.send(this.fd, this.#batch.reply(this.#sent).headers, this.#replies - this.#sent);
      if (sent === -EAGAIN) return false;
      // Any other error is about one client, such as one with no route, and costs the others nothing.
      this.#sent += Math.max(sent, 1);
    }
    return true;
  }

  /** Answers what the kernel has already received, as far as the send buffer allows. */
  close(): void {
    try {
      for (let batch = 0; batch < MAX_CLOSING_BATCHES; batch++) if (!this.serve()) break;
    } finally {
      closeSync(this.fd);
    }
  }

  #answerBatch(): boolean {
    const batch = this.#batch;
    for (let slot = 0; slot < this.#received; slot++) batch.query(slot).reset();
    const count = this.#linux.receive(this.fd, batch.queryHeaders, BATCH_SIZE);
    this.#received = Math.max(count, 0);
    this.#replies = 0;
    this.#sent = 0;
    if (count < 0 && count !== -EAGAIN && count !== -EINTR)
      this.#onError(new Error(`recvmmsg ${getSystemErrorName(count)}`));
    if (count >= MIN_LOOKAHEAD) this.#lookAhead(count);
    for (let slot = 0; slot < count; slot++) {
      const query = batch.query(slot);
      if (isSilentPort(query.port)) continue;
      const size = this.#respond(query.packet, query.size, query.source, 'udp', query.packet);
      if (size === 0) continue;
      batch.reply(this.#replies).address(size, query);
      this.#replies++;
    }
    return count > 0;
  }

  #lookAhead(count: number): void {
    for (let slot = 0; slot < count; slot++) {
      const { packet, size } = this.#batch.query(slot);
      this.#lookahead?.note(packet, size);
    }
    this.#lookahead?.fetch();
  }
}

function openBound(linux: Linux, address: HostPort, sharesPort: boolean): number {
  const ipv6 = isIpv6(address.host);
  const fd = linux.openUdp(address.host);
  function prefer(option: SocketOption, value: number): void {
    try {
      linux.setOption(fd, option, value);
    } catch {
      // A sandbox's kernel may lack it, and the default serves.
    }
  }
  try {
    if (ipv6) linux.setOption(fd, OPTION.IPV6_V6ONLY, 1);
    if (sharesPort) linux.setOption(fd, OPTION.SO_REUSEPORT, 1);
    // A socket with one address replies from it without being told.
    if (address.host === (ipv6 ? '::' : '0.0.0.0'))
      linux.setOption(fd, ipv6 ? OPTION.IPV6_RECVPKTINFO : OPTION.IP_PKTINFO, 1);
    prefer(ipv6 ? OPTION.IPV6_MTU_DISCOVER : OPTION.IP_MTU_DISCOVER, PMTUDISC_OMIT);
    prefer(OPTION.SO_RCVBUF, SOCKET_BUFFER_BYTES);
    prefer(OPTION.SO_SNDBUF, SOCKET_BUFFER_BYTES);
    linux.bind(fd, address);
    return fd;
  } catch (error) {
    closeSync(fd);
    throw error;
  }
}
