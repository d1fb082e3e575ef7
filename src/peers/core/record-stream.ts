// A cluster's shared static records on one connection.
import * as z from 'zod/mini';
import {
  type RecordExchange,
  SHARING_LIMITS,
  type SharedName,
  sharedName,
  sharingCost,
} from '../../model/shared-records.ts';
import { MAX_NAMES_PER_FRAME } from './protocol.ts';
import { RoundReader, RoundSender } from './rounds.ts';

const entriesSchema = z.array(
  z.object({ recordType: z.string(), recordTTL: z.number(), targets: z.array(z.string()) }),
);

export class RecordSender extends RoundSender<SharedName> {
  constructor(records: Pick<RecordExchange, 'lines'>) {
    super({
      type: 'records',
      perFrame: MAX_NAMES_PER_FRAME,
      lines: () => records.lines(),
      entryOf: ({ entries }) => entries,
    });
  }
}

/** What it has shown outlasts the connection, until the next one shows a whole table. */
export class RecordReader extends RoundReader<SharedName, string> {
  constructor(tag: string, records: Pick<RecordExchange, 'setPeer'>) {
    super({
      room: SHARING_LIMITS.cluster,
      costOf: sharingCost,
      read(name, entry) {
        const entries = entriesSchema.safeParse(entry).data;
        if (!entries) return { fault: `those of ${name} are not a list of records` };
        const line = sharedName(entries);
        if (line.length <= SHARING_LIMITS.name) return { line };
        return { fault: `those of ${name} come to over ${SHARING_LIMITS.name} characters` };
      },
      noRoomFor: (name) => `with ${name} they come to over ${SHARING_LIMITS.cluster / 2 ** 20} MiB`,
      show: (names, faults) => records.setPeer(tag, names, faults),
    });
  }
}
