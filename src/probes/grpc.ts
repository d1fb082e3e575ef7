// grpc.health.v1.Health/Check. Each of its two messages has one field, which is too little to load a gRPC library for.
import { connect, type IncomingHttpHeaders } from 'node:http2';
import type { ProbeExchange } from './exchange.ts';

/** A flag for compression, and a length. */
const PREFIX_BYTES = 5;
const MAX_REPLY_BYTES = 1024;
/** Protobuf's tags for field 1, as a string and as a number. */
const [SERVICE_TAG, STATUS_TAG] = [0x0a, 0x08];
const SERVING_STATUSES = ['UNKNOWN', 'SERVING', 'NOT_SERVING', 'SERVICE_UNKNOWN'];
const CODES = new Map([
  [5, 'NOT_FOUND: the server knows no such service'],
  [7, 'PERMISSION_DENIED'],
  [12, 'UNIMPLEMENTED: the server has no health service'],
  [14, 'UNAVAILABLE'],
  [16, 'UNAUTHENTICATED'],
]);

/** The socket is connected. */
export function askGrpc(exchange: ProbeExchange): void {
  const { socket, probe, authority } = exchange;
  const scheme = probe.protocol === 'grpcs' ? 'https' : 'http';
  const session = connect(`${scheme}://gslb-probe`, {
    createConnection: () => socket,
    settings: { enablePush: false },
  });
  const judge = (got: string): void => {
    if (got === 'SERVING') exchange.pass();
    else exchange.fail(`expected gRPC SERVING, got ${got}`);
    session.destroy();
  };
  const broken = (error: NodeJS.ErrnoException): void => judge(`no gRPC reply (${error.code})`);
  exchange.takeOver((seconds) => `no reply in ${seconds} s`);
  session.on('error', broken);

  const stream = session.request({
    ...exchange.headers,
    ':method': 'POST',
    ':authority': authority,
    ':path': '/grpc.health.v1.Health/Check',
    'content-type': 'application/grpc',
    te: 'trailers',
  });
  let reply = Buffer.alloc(0);
  // The status is in the trailers, or in the headers when there is no message.
  let metadata: IncomingHttpHeaders = {};
  stream
    .on('response', (headers) => {
      metadata = headers;
      if (headers[':status'] !== 200) judge(`HTTP ${headers[':status']}`);
    })
    .on('trailers', (trailers) => {
      metadata = trailers;
    })
    .on('data', (chunk: Buffer) => {
      reply = Buffer.concat([reply, chunk]);
      if (reply.length > MAX_REPLY_BYTES) judge(`a reply of over ${MAX_REPLY_BYTES} bytes`);
    })
    .on('error', broken)
    .on('close', () => judge(statusOf(metadata, reply)))
    .end(requestFor(probe.service ?? ''));
}

function requestFor(service: string): Buffer {
  const { length } = service;
  const varint = length < 0x80 ? [length] : [0x80 | (length & 0x7f), length >> 7];
  const message = Buffer.from(length > 0 ? [SERVICE_TAG, ...varint, ...Buffer.from(service)] : []);
  const prefix = Buffer.alloc(PREFIX_BYTES);
  prefix.writeUInt32BE(message.length, 1);
  return Buffer.concat([prefix, message]);
}

/** `grpc-message` is left out, since it may echo a header. */
function statusOf(metadata: IncomingHttpHeaders, reply: Buffer): string {
  const code = String(metadata['grpc-status']);
  if (!/^\d{1,2}$/.test(code)) return 'no gRPC reply';
  if (Number(code) !== 0) return CODES.get(Number(code)) ?? `gRPC status ${code}`;
  const isWhole = reply.length >= PREFIX_BYTES && reply.readUInt32BE(1) === reply.length - PREFIX_BYTES;
  if (!isWhole || reply[0] !== 0) return 'a reply that cannot be read';
  const [tag, status = 0] = reply.subarray(PREFIX_BYTES);
  return SERVING_STATUSES[tag === STATUS_TAG ? status : 0] ?? 'UNKNOWN';
}
