// Ways to take out a mechanism for applications with state. They have the form of those in sabotage.ts.
import { HostHolds } from '../../src/core/holds/host-holds.ts';
import { Groups } from '../../src/core/reconciler/groups.ts';
import { MAX_SERIAL } from '../../src/model/hold.ts';
import { Voter } from '../../src/peers/core/votes.ts';
import { Memory } from './memory.ts';

const patching = (type, method, replace) => () => {
  const original = type.prototype[method];
  type.prototype[method] = replace(original);
  return () => {
    type.prototype[method] = original;
  };
};

const withoutHolds = patching(HostHolds, 'around', () => (given, decide) => decide(given.members));

const manual = (plan) => plan.manual && !plan.quorum && !plan.group;
const quorum = (plan) => plan.quorum && !plan.manual && !plan.group;

export const BROKEN_STATE_RULES = [
  { invariant: 'staysAway', rule: 'no hold is placed', where: manual, patch: withoutHolds },
  {
    invariant: 'staysAway',
    rule: 'holds are not stored',
    where: manual,
    patch: patching(Memory, 'stored', () => () => []),
  },
  {
    invariant: 'staysAway',
    rule: 'a cluster that starts does not wait to hear of holds',
    where: manual,
    patch: patching(
      HostHolds,
      'around',
      (around) =>
        function (given, decide) {
          const outcome = around.call(this, given, decide);
          return outcome.awaitsHolds ? { ...decide(given.members), holdRecord: outcome.holdRecord } : outcome;
        },
    ),
  },
  {
    invariant: 'heldUnused',
    rule: 'a hold gives way when no other cluster is eligible',
    where: manual,
    patch: patching(
      HostHolds,
      'around',
      (around) =>
        function (given, decide) {
          const outcome = around.call(this, given, decide);
          const served = outcome.awaitsHolds || outcome.clusters.some(({ standing }) => standing.eligible);
          return served ? outcome : { ...outcome, decision: decide(given.members).decision };
        },
    ),
  },
  { invariant: 'delayFollows', rule: 'no hold is placed', where: (plan) => plan.delay, patch: withoutHolds },
  {
    invariant: 'laterHold',
    rule: 'a failback does not name its holds',
    where: manual,
    sabotage: {
      marks: ({ sites }) =>
        sites.map(({ tag }) => ({ by: tag, serial: MAX_SERIAL })).sort((a, b) => a.by.localeCompare(b.by)),
    },
  },
  {
    invariant: 'comesBack',
    rule: 'a failback ends no hold',
    where: manual,
    sabotage: { marks: () => [] },
  },
  {
    invariant: 'together',
    rule: 'each host is decided alone',
    where: (plan) => plan.group && !plan.quorum && !plan.manual,
    patch: patching(Groups, 'judge', () => () => undefined),
  },
  {
    invariant: 'oneCluster',
    rule: 'the responder does not end a lease',
    where: quorum,
    sabotage: { endlessLeases: true },
  },
  {
    invariant: 'oneCluster',
    rule: 'a voter does not wait for the leases that it gave',
    where: quorum,
    patch: patching(Voter, 'answer', (answer) => {
      let skippedMs = 0;
      return function (request, now) {
        skippedMs += 60_000;
        return answer.call(this, request, now + skippedMs);
      };
    }),
  },
  {
    invariant: 'oneCluster',
    rule: 'a cluster needs only its own vote',
    where: quorum,
    sabotage: { options: ({ ownTag }) => ({ voters: [ownTag] }) },
  },
];
