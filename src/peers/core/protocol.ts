// The peer link's frames: one line of JSON each. The dialler subscribes and the listener streams.
// Unknown fields and frame types are skipped, so a later release may add some without a new version. The first
// release skips only fields, so version 1 has no further frame.
//
// The dialler sends `hello`, and gets `welcome` or `refuse`. From version 2, `orders` and `records` come next, if there
// are any, so that a starting replica has them before the peer counts as heard. Then `snapshot`, `facts` and `synced`
// give every host, and the dialler swaps them in whole. Later `facts` are changes: a slow reader gets only the last word
// on each host. `heartbeat` names the clusters that the listener hears first-hand, and `relay` asks for one's stream.
// `ping` shows that the dialler is still there. timing.ts has the intervals.
//
// A frame that breaks the protocol ends the connection. A Policy or Standing that is not valid affects only its hosts.
import * as z from 'zod/mini';
import { compiled, parseJson, tagSchema as tag } from '../../model/schemas.ts';

export const PROTOCOL_VERSION = 2;
/** The listener picks the highest that both sides speak. */
export const PROTOCOL_VERSIONS = [1, PROTOCOL_VERSION];
export const MAX_FRAME_BYTES = 1024 * 1024;
/** A dialler only ever sends a few words. */
export const MAX_REQUEST_BYTES = 4096;
export const MAX_HOSTS_PER_FRAME = 500;
export const MAX_HOSTS_PER_PEER = 200_000;
/** Of the `policy` frames that a connection remembers. One batch's may come on top. */
export const MAX_NUMBERED_LENGTH = 8 * MAX_FRAME_BYTES;
/** With the longest orders, at 3 bytes a character, a frame is still under MAX_FRAME_BYTES. */
export const MAX_ORDERS_PER_FRAME = 32;
/** Likewise for the names of shared records. */
export const MAX_NAMES_PER_FRAME = 16;
/** Of what is kept of one peer's orders. */
export const MAX_BOOK_LENGTH = 16 * MAX_FRAME_BYTES;
const MAX_PEERS = 1000;

const versions = z.array(z.int()).check(z.maxLength(16));
const index = z.nullable(z.int().check(z.nonnegative()));
const perHost = <Item extends z.ZodMiniType>(item: Item) => z.array(item).check(z.maxLength(MAX_HOSTS_PER_FRAME));

const id = z.string().check(z.maxLength(256));
const version = z.int().check(z.nonnegative());

/** From version 2, on a connection of its own with no `hello`. It also says that the holder obeys this version. */
const voteRequest = z.object({
  type: z.literal('ask'),
  holder: id,
  from: tag,
  to: tag,
  at: z.number(),
  term: id,
  version,
});

/** The changes between two versions. `at` is the request's, by the holder's clock, and a lease counts from it. */
const votes = z.object({
  type: z.literal('votes'),
  holder: id,
  from: tag,
  at: z.number(),
  term: id,
  since: version,
  upTo: version,
  changes: perHost(z.tuple([id, z.nullable(id)])),
  leased: z.boolean(),
});

// `hello` and `refuse` must keep their shape in every version, so that a mismatch can be reported.
const request = z.discriminatedUnion('type', [
  z.object({ type: z.literal('hello'), versions, from: tag, to: tag }),
  /** Starts or ends the stream of another cluster's Facts. */
  z.object({ type: z.literal('relay'), tag, wanted: z.boolean() }),
  z.object({ type: z.literal('ping') }),
  voteRequest,
]);

const batch = z.object({
  type: z.literal('facts'),
  tag,
  // Each is checked on its own when the batch is unpacked, so that a bad one affects only its hosts.
  /** From version 2, one may be the number of a `policy` frame. */
  policies: perHost(z.unknown()),
  standings: perHost(z.unknown()),
  /** From version 2, and only in a batch with a host that can have holds. */
  holds: z.optional(perHost(z.unknown())),
  /** A host, and the places of its Policy, its Standing and perhaps its holds in the lists above. */
  hosts: perHost(z.tuple([z.string(), index, index], z.unknown())),
  gone: perHost(z.string()),
});

const lineName = z.string().check(z.overwrite((key) => key.slice(0, 1024)));

/** From version 2. A key and its entry, or null when it is gone. Each entry is checked on its own. */
const round = z.object({
  type: z.enum(['orders', 'records']),
  changes: z.array(z.tuple([lineName, z.unknown()])),
  more: z.boolean(),
});

const sighting = z.object({ tag, agoMs: z.number().check(z.nonnegative()), linked: z.boolean() });

const refusal = z.object({
  type: z.literal('refuse'),
  /** A reason from a later release reads as a difference of versions. */
  reason: z.catch(z.enum(['WrongVersion', 'WrongPeer', 'NotListed', 'NotReady']), 'WrongVersion'),
  tag,
  versions,
});

const notice = z.discriminatedUnion('type', [
  z.object({ type: z.literal('welcome'), version: z.int(), tag }),
  refusal,
  votes,
  /** The batches from here to `synced` make up a snapshot. Those after it are changes. */
  z.object({ type: z.literal('snapshot'), tag, complete: z.boolean() }),
  /** From version 2. Numbers count up, and 0 gives up all earlier ones. They hold for every stream of the connection. */
  z.object({ type: z.literal('policy'), number: z.int(), policy: z.unknown() }),
  batch,
  z.object({ type: z.literal('synced'), tag }),
  /** What was relayed of this cluster is no longer kept up to date. */
  z.object({ type: z.literal('dropped'), tag }),
  round,
  z.object({ type: z.literal('heartbeat'), hears: z.array(sighting).check(z.maxLength(MAX_PEERS)) }),
]);

const anyFrame = z.object({ type: z.string() });

/** From the dialler. */
export type Request = z.infer<typeof request>;
/** From the listener. */
export type Notice = z.infer<typeof notice>;
export type VoteRequest = z.infer<typeof voteRequest>;
export type Votes = z.infer<typeof votes>;
export type Batch = z.infer<typeof batch>;
export type Round = z.infer<typeof round>;
export type Refusal = z.infer<typeof refusal>;
/** A cluster that the sender hears first-hand. */
export type Sighting = z.infer<typeof sighting>;

export class ProtocolError extends Error {}

export function encode(frame: Request | Notice): string {
  return JSON.stringify(frame);
}

export const decodeRequest = (text: string) => decode(request, text);
export const decodeNotice = (text: string) => decode(notice, text);

/** Undefined for a type of frame that we do not know. */
function decode<Frame>(schema: z.ZodMiniType<Frame>, text: string): Frame | undefined {
  const json = parseJson(text);
  if (json === undefined) throw new ProtocolError('a frame is not JSON');
  const result = compiled(schema).safeParse(json);
  if (result.success) return result.data;
  const where = result.error.issues[0]?.path.join('.');
  if (where === 'type' && anyFrame.safeParse(json).success) return undefined;
  throw new ProtocolError(`a frame is malformed at "${where}"`);
}
