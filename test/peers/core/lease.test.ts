import { expect, it } from 'vitest';
import { Leases } from '../../../src/peers/core/lease.ts';
import { LEASE_MS, Voter } from '../../../src/peers/core/votes.ts';
import { HOST } from '../facts.ts';

// A replica hears its own cluster's voter through every peer, so replies can overtake each other.
it('does not revive a vote that it gave up, when a reply of an earlier term comes late', () => {
  const leases = new Leases(new Map([[HOST, 'eu']]), 1, { changed() {}, setLease() {}, inForce() {} });
  const ask = (voter, at, holder = 'eu/1', known = leases.known('eu')) =>
    voter.answer({ type: 'ask', holder, from: 'eu', to: 'eu', at, ...known }, at);
  const choices = new Map([[HOST, 'eu']]);
  const first = new Voter('first', 0, choices);
  const late = ask(first, LEASE_MS);
  leases.take(late);
  expect(leases.endOf(leases.leaseOf(HOST))).toBeGreaterThan(LEASE_MS + 1000);

  choices.set(HOST, 'us');
  first.choiceChanged(HOST);
  leases.take(ask(first, LEASE_MS + 100));
  ask(first, LEASE_MS + 200);
  expect(ask(first, LEASE_MS + 300, 'us/1', { term: '', version: 0 })).toMatchObject({
    changes: [[HOST, 'us']],
    leased: true,
  });

  leases.take(ask(new Voter('second', LEASE_MS + 400, choices), LEASE_MS + 500));
  leases.take(late);
  expect([leases.leaseOf(HOST), leases.known('eu').term]).toEqual([undefined, 'second']);
});
