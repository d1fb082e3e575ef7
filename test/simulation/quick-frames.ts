// For the long run alone: the frames that are repeated several times a second are handed over as objects, and not as JSON.
// Equal texts of the others are decoded once.
import * as protocol from '../../src/peers/core/protocol.ts';
import { remembering } from './remembering.ts';

export * from '../../src/peers/core/protocol.ts';

const isRepeated = ({ type }) => type === 'ask' || type === 'votes' || type === 'heartbeat';
const readRequest = remembering(protocol.decodeRequest);
const readNotice = remembering(protocol.decodeNotice);

export const encode = (frame) => (isRepeated(frame) ? { frame, length: 0 } : protocol.encode(frame));
export const decodeRequest = (sent) => sent.frame ?? readRequest(sent);
export const decodeNotice = (sent) => sent.frame ?? readNotice(sent);
