import { expect, it } from 'vitest';
import { HOLDS_ANNOTATION, writeHolds } from '../../src/model/hold.ts';
import { holdsIn, unroutedHolds } from '../../src/snapshot/holds.ts';

const holds = [{ cluster: 'eu', by: 'us', serial: 7, cause: 'silent' }];
const holdRecord = { holds, served: ['us'] };

it('keeps the holds of hosts that only peers have, and of those that have not appeared again', () => {
  const hosts = [
    { host: 'theirs', routes: [], holdRecord },
    { host: 'ours', routes: ['Ingress/shop/db'], holdRecord },
    { host: 'free', routes: [], holdRecord: { holds: [] } },
  ];
  const objects = unroutedHolds(hosts, new Map([['absent', holdRecord]]));
  expect(Object.fromEntries(holdsIn(objects))).toEqual({ theirs: holdRecord, absent: holdRecord });
});

it('takes only the holds from a DNSEndpoint', () => {
  const annotations = { [HOLDS_ANNOTATION]: writeHolds([{ host: 'ours', holdRecord }]) };
  expect(Object.fromEntries(holdsIn([{ kind: 'DNSEndpoint', metadata: { annotations } }]))).toEqual({
    ours: { holds },
  });
});
