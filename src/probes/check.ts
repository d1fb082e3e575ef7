import { createSocket } from 'node:dgram';
import { readFileSync } from 'node:fs';
import { connect as connectTcp, type Socket } from 'node:net';
import { connect as connectTls, createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import type { Outcome } from '../core/health/damping.ts';
import { isIpv6, isShortage } from '../model/addresses.ts';
import type { ProbeTarget } from '../model/ports.ts';
import { usesTls } from '../model/probe.ts';
import { trusting } from '../runtime/trust.ts';
import type { ProbeExchange } from './exchange.ts';
import { askGrpc } from './grpc.ts';
import { askHttp } from './http.ts';

/** Sends one probe. Undefined means that the fault was ours, so nothing was learnt. Never rejects. */
export type ProbeCheck = (target: ProbeTarget) => Promise<Outcome | undefined>;

/** A timeout that fires this late shows that our process was paused or busy; the reply may well be waiting. */
const LATE_TIMER_MS = 250;
const NO_SOURCE = ['EADDRNOTAVAIL', 'EAFNOSUPPORT'];
const NO_ROUTE = ['ENETUNREACH', ...NO_SOURCE];
const DISCARD_PORT = 9;

export function networkCheck(caFile: string | undefined): ProbeCheck {
  const ca = caFile === undefined ? undefined : [...rootCertificates, readFileSync(caFile, 'utf8')];
  let secureContext: SecureContext | undefined;
  const context = (): SecureContext => {
    secureContext ??= createSecureContext(trusting(ca));
    return secureContext;
  };
  return (target) => new Promise((resolve) => send(target, context, resolve));
}

type Settle = (outcome: Outcome | undefined | Promise<Outcome | undefined>) => void;

function send(target: ProbeTarget, context: () => SecureContext, settle: Settle): void {
  const { probe, address } = target;
  const { protocol, port, timeoutSeconds } = probe;
  const host = probe.host ?? target.host.replace(/^\*/, 'gslb-probe');
  const secure = usesTls(protocol);
  const socket: Socket = secure
    ? connectTls({
        host: address,
        port,
        servername: host,
        secureContext: context(),
        ...(probe.verify === false && { rejectUnauthorized: false }),
        ...(protocol === 'grpcs' && { ALPNProtocols: ['h2'] }),
      })
    : connectTcp({ host: address, port });

  let onTimeout: ((seconds: number) => string) | undefined;
  const due = performance.now() + timeoutSeconds * 1000;
  const timer = setTimeout(() => {
    const detail = onTimeout?.(timeoutSeconds) ?? `no reply in ${timeoutSeconds} s`;
    settle(performance.now() - due > LATE_TIMER_MS ? undefined : failure(detail));
    socket.destroy();
  }, timeoutSeconds * 1000).unref();
  const conclude: Settle = (outcome) => {
    settle(outcome);
    onTimeout = undefined;
    if (socket.destroyed) clearTimeout(timer);
  };
  const exchange: ProbeExchange = {
    socket,
    probe,
    authority: probe.host !== undefined || port === (secure ? 443 : 80) ? host : `${host}:${port}`,
    headers: {
      'user-agent': 'gslb-lite',
      ...(probe.headers && Object.fromEntries(probe.headers.map(({ name, value }) => [name, value]))),
    },
    pass: () => conclude({ state: 'passing' }),
    fail: (detail) => conclude(failure(detail)),
    onError: (error) => conclude(outcomeOfError(error.code ?? error.message, address)),
    takeOver(describe) {
      onTimeout = describe;
    },
  };
  socket.unref().on('error', exchange.onError);
  socket.once('close', () => onTimeout ?? exchange.fail('the connection was closed'));

  const ask = (how: (exchange: ProbeExchange) => void): void => {
    try {
      how(exchange);
    } catch {
      // Node refuses to send it, which says nothing of the target.
      conclude(undefined);
      socket.destroy();
    }
  };
  if (protocol === 'http' || protocol === 'https') ask(askHttp);
  else socket.once(secure ? 'secureConnect' : 'connect', () => ask(protocol.startsWith('grpc') ? askGrpc : hangUp));
}

function hangUp({ socket, pass }: ProbeExchange): void {
  pass();
  socket.destroySoon();
}

function failure(detail: string): Outcome {
  return { state: 'failing', detail };
}

/**
 * What a socket's error says of the target; undefined if nothing. ENETUNREACH may also be a distant router's word, and
 * EADDRNOTAVAIL a shortage of ports, so our own routing table is asked before the probe counts as refused.
 */
export async function outcomeOfError(code: string, address: string, isRouted = hasRoute): Promise<Outcome | undefined> {
  if (NO_ROUTE.includes(code) && !(await isRouted(address))) {
    return { state: 'refused', detail: `the controller has no IPv${isIpv6(address) ? 6 : 4} route to it` };
  }
  return isShortage(code, address) || NO_SOURCE.includes(code) ? undefined : failure(code);
}

/** Connecting a UDP socket looks up the route, and sends nothing. */
function hasRoute(address: string): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = createSocket(isIpv6(address) ? 'udp6' : 'udp4').unref();
    const settle = (error?: NodeJS.ErrnoException): void => {
      resolve(!NO_ROUTE.includes(error?.code ?? ''));
      socket.close();
    };
    socket.once('error', settle).connect(DISCARD_PORT, address, settle);
  });
}
