// For the long run alone: a Policy or a Standing is checked by the product once, however many replicas are told it.
import * as schemas from '../../src/peers/core/fact-schemas.ts';
import { remembering } from './remembering.ts';

export const readPolicy = remembering(schemas.readPolicy, JSON.stringify);
export const readStanding = remembering(schemas.readStanding, JSON.stringify);
