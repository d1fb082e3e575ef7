// For the long run alone: the frames that are repeated several times a second are handed over as objects, and not as JSON.
import * as protocol from '../../src/peers/core/protocol.ts';

export * from '../../src/peers/core/protocol.ts';

const isRepeated = ({ type }) => type === 'ask' || type === 'votes' || type === 'heartbeat';

export const encode = (frame) => (isRepeated(frame) ? { frame, length: 0 } : protocol.encode(frame));
export const decodeRequest = (sent) => sent.frame ?? protocol.decodeRequest(sent);
export const decodeNotice = (sent) => sent.frame ?? protocol.decodeNotice(sent);
