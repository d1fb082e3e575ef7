// The native boundary: every call into C is made here. The numbers and layouts are those of 64-bit little-endian Linux,
// and are the same on amd64 and arm64, with glibc and musl.
import { closeSync, openSync } from 'node:fs';
import { constants } from 'node:os';
import { getSystemErrorName } from 'node:util';
import { type HostPort, isIpv6 } from '../../../model/addresses.ts';
import { ipBytes } from '../../wire/ip.ts';

export type Linux = Awaited<ReturnType<typeof loadLinux>>;
export type SocketOption = readonly [level: number, name: number];

export const OPTION = {
  SO_SNDBUF: [1, 7],
  SO_RCVBUF: [1, 8],
  SO_REUSEPORT: [1, 15],
  IP_PKTINFO: [0, 8],
  IP_MTU_DISCOVER: [0, 10],
  IPV6_MTU_DISCOVER: [41, 23],
  IPV6_V6ONLY: [41, 26],
  IPV6_RECVPKTINFO: [41, 49],
} as const;
export const MMSGHDR_SIZE = 64;

const AF_INET = 2;
const AF_INET6 = 10;
const SOCK_DGRAM = 2;
const O_NONBLOCK = 0x800;
const O_CLOEXEC = 0x80000;

/** Throws where the calls cannot be had. What it gives belongs to the calling thread. */
export async function loadLinux() {
  if (process.platform !== 'linux' || !['x64', 'arm64'].includes(process.arch))
    throw new Error(`it needs Linux on amd64 or arm64, and this is ${process.platform} on ${process.arch}`);
  const { default: koffi } = await import('koffi');
  const self = koffi.load(null);
  const declare = (prototype: string): ((...args: unknown[]) => number) => self.func(prototype);
  const socket = declare('int socket(int, int, int)');
  const dup3 = declare('int dup3(int, int, int)');
  const close = declare('int close(int)');
  const setsockopt = declare('int setsockopt(int, int, int, void *, unsigned int)');
  const bind = declare('int bind(int, void *, unsigned int)');
  const interfaceIndex = declare('unsigned int if_nametoindex(const char *)');
  const recvmmsg = declare('int recvmmsg(int, void *, unsigned int, int, void *)');
  const sendmmsg = declare('int sendmmsg(int, void *, unsigned int, int)');
  const poll = declare('int poll(void *, unsigned long, int)');
  const updateTime = declare('void uv_update_time(void *)');
  const backendTimeout = declare('int uv_backend_timeout(void *)');

  const found = new BigUint64Array(1);
  if (declare('int napi_get_uv_event_loop(void *, void *)')(koffi.node.env, found) !== 0)
    throw new Error("it cannot find the thread's event loop");
  const [loop] = found;

  const orErrno = (result: number) => (result < 0 ? -koffi.errno() : result);
  function must(call: string, result: number): number {
    if (result >= 0) return result;
    const code = getSystemErrorName(orErrno(result));
    throw Object.assign(new Error(`${call} ${code}`), { code });
  }
  function checked(headers: Uint32Array, count: number): Uint32Array {
    if (!(count > 0 && count * MMSGHDR_SIZE <= headers.byteLength))
      throw new RangeError(`no room for ${count} messages`);
    return headers;
  }

  return {
    /** The caller keeps the memory alive for as long as the address is in use. */
    addressOf: (memory: ArrayBufferView): bigint => koffi.address(memory),

    /** Close it with `closeSync`. It takes over a number from `openSync`, so Node closes it if the thread is ended. */
    openUdp(host: string): number {
      const raw = must('socket', socket(isIpv6(host) ? AF_INET6 : AF_INET, SOCK_DGRAM | O_NONBLOCK | O_CLOEXEC, 0));
      let fd: number | undefined;
      try {
        fd = openSync('/dev/null', 'r');
        return must('dup3', dup3(raw, fd, O_CLOEXEC));
      } catch (error) {
        if (fd !== undefined) closeSync(fd);
        throw error;
      } finally {
        close(raw);
      }
    },

    setOption(fd: number, [level, name]: SocketOption, value: number): void {
      must('setsockopt', setsockopt(fd, level, name, Int32Array.of(value), Int32Array.BYTES_PER_ELEMENT));
    },

    bind(fd: number, { host, port }: HostPort): void {
      const [ip = host, zone] = host.split('%');
      const sockaddr = Buffer.alloc(isIpv6(ip) ? 28 : 16);
      sockaddr.writeUInt16LE(isIpv6(ip) ? AF_INET6 : AF_INET, 0);
      sockaddr.writeUInt16BE(port, 2);
      sockaddr.set(ipBytes(ip), isIpv6(ip) ? 8 : 4);
      if (zone) sockaddr.writeUInt32LE(interfaceIndex(zone) || Number(zone), 24);
      must('bind', bind(fd, sockaddr, sockaddr.length));
    },

    /** Gives the number of messages, or minus the error number. Never blocks. */
    receive: (fd: number, headers: Uint32Array, count: number) =>
      orErrno(recvmmsg(fd, checked(headers, count), count, 0, null)),

    /** As `receive`. An error is that of the first message. */
    send(fd: number, headers: Uint32Array, count: number): number {
      for (;;) {
        const sent = orErrno(sendmmsg(fd, checked(headers, count), count, 0));
        if (sent !== -constants.errno.EINTR) return sent;
      }
    },

    /** Takes an array of `struct pollfd`, two words each. Gives how many are ready, or -1 when interrupted. */
    poll: (pollfds: Int32Array, timeoutMs: number) => poll(pollfds, pollfds.length >> 1, timeoutMs),

    /** Readable when the thread's event loop has input. */
    loopFd: declare('int uv_backend_fd(void *)')(loop),

    /** How long the event loop itself would sleep now: 0 with work waiting, -1 for ever. */
    loopTimeoutMs(): number {
      updateTime(loop);
      return backendTimeout(loop);
    },
  };
}
