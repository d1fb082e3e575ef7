// Ways to break the product's rules on purpose, to show that the invariants notice.

import { Ledger } from '../../src/peers/core/ledger.ts';
import { OrderSender } from '../../src/peers/core/order-stream.ts';
import { Silence } from '../../src/peers/core/silence.ts';
import { blamingPeers, SERVFAIL } from './replica.ts';

export const BLAMING_PEERS = { options: ({ ask }) => ({ ask: blamingPeers(ask) }) };

/** Replaces one method of a Fleet, as the reconciler sees it. */
const replacing = (method, replace) => ({
  fleet(fleet) {
    fleet[method] = replace(fleet[method].bind(fleet), fleet);
  },
});

const mapStandings = (change) => replacing('standings', (standings) => (host) => standings(host).map(change));

// Each tells its peers that it is out while it believes that one of them is in.
const sharingConclusions = replacing('announce', (announce, fleet) => {
  const reports = new Map();
  const conclude = (host) => {
    const report = reports.get(host);
    const defers = report?.standing && fleet.standings(host).some(({ standing }) => standing.eligible);
    announce(host, defers ? { ...report, standing: { ...report.standing, eligible: false } } : report);
  };
  fleet.subscribe(conclude);
  return (host, report) => {
    reports.set(host, report);
    conclude(host);
  };
});

// Three polls in a row that show nothing, for whatever reason, expire the host at the timeout.
function countingLostPolls() {
  const { takePoll } = Ledger.prototype;
  const { reject } = Silence.prototype;
  const counted = (reply) => (reply.type === 'unanswered' ? SERVFAIL : reply);
  Ledger.prototype.takePoll = function (host, { A, AAAA }) {
    return takePoll.call(this, host, { A: counted(A), AAAA: counted(AAAA) });
  };
  Silence.prototype.reject = function (...details) {
    const again = reject.apply(this, details);
    if (!again) this.withhold();
    return again;
  };
  return () => {
    Ledger.prototype.takePoll = takePoll;
    Silence.prototype.reject = reject;
  };
}

const has = (fault) => (plan) => plan.steps.some((step) => step.fault === fault);
const hasEpisode = (invariant) => (plan) => plan.steps.some((step) => step.harmless === invariant);
const crowded = (plan) => plan.roundMs > 0;

/** What the release is known to get wrong. */
export const FAULTS_OF_THE_RELEASE = [
  { invariant: 'loss', fault: 'a port is closed for a moment', where: (plan) => crowded(plan) && has('refuse')(plan) },
  { invariant: 'loss', fault: 'polls are lost', where: (plan) => crowded(plan) && !has('refuse')(plan) },
  { invariant: 'fall', fault: 'one probe of a silent peer is lost', where: hasEpisode('fall') },
  { invariant: 'ownFault', fault: 'it can open no socket', where: hasEpisode('ownFault') },
  { invariant: 'unsure', fault: 'its peers do not list it yet', where: (plan) => plan.newcomer },
];

/**
 * `sabotage` is for `playHistory`. What cannot be reached that way is broken by `patch`, which returns its undoing. Only
 * the histories whose plan satisfies `where` are tried.
 */
export const BROKEN_RULES = [
  {
    invariant: 'agreement',
    rule: 'a peer is not told that a host has failed',
    sabotage: replacing('announce', (announce) => (host, report) => {
      if (report?.standing?.reason !== 'BackendUnhealthy') announce(host, report);
    }),
  },
  {
    invariant: 'primary',
    rule: 'heartbeats do not say whom the sender hears',
    sabotage: { frame: (text) => text.replace(/"hears":\[.*\]/, '"hears":[]') },
  },
  {
    invariant: 'name',
    rule: 'a Policy is forgotten when the link is lost',
    sabotage: mapStandings((peer) => (peer.heard === 'link' ? peer : { ...peer, policy: undefined })),
  },
  {
    invariant: 'restart',
    rule: 'a restarted replica forgets who was in the answer',
    where: (plan) => plan.steps.some((step) => step.harmless === 'restart' && step.waitMs === 0),
    sabotage: replacing('follow', (follow) => (host, policy) => follow(host, policy)),
  },
  {
    invariant: 'restart',
    rule: 'a silent peer is not held',
    where: hasEpisode('restart'),
    sabotage: mapStandings((peer) => (peer.heard === 'held' ? { ...peer, heard: 'expired' } : peer)),
  },
  { invariant: 'oscillation', rule: 'peers share conclusions', sabotage: sharingConclusions },
  {
    invariant: 'agreement',
    rule: 'a peer is not told that a route is deleted',
    where: has('retire'),
    sabotage: replacing('announce', (announce) => (host, report) => report && announce(host, report)),
  },
  {
    invariant: 'sibling',
    rule: "only the first of a peer's replicas is tried",
    where: hasEpisode('sibling'),
    sabotage: {
      options: ({ addressesOf }) => ({
        addressesOf: (tag) => ({ dns: addressesOf(tag).dns.slice(0, 1), link: addressesOf(tag).link.slice(0, 1) }),
      }),
    },
  },
  { invariant: 'loss', rule: 'lost polls count against their host', where: crowded, patch: countingLostPolls },
  {
    invariant: 'fall',
    rule: 'the first probe of a silent peer decides',
    where: hasEpisode('fall'),
    sabotage: {
      options: ({ prober }) => ({
        prober: { watch: (target, onChange) => prober.watch({ ...target, presumedUp: false }, onChange) },
      }),
    },
  },
  {
    invariant: 'ownFault',
    rule: 'a poll that was not sent counts as unanswered',
    where: hasEpisode('ownFault'),
    sabotage: BLAMING_PEERS,
  },
  {
    invariant: 'unsure',
    rule: 'a cluster that its peers do not list yet is sure',
    where: (plan) => plan.newcomer,
    sabotage: replacing('unsure', () => () => false),
  },
  {
    invariant: 'agreement',
    rule: 'a replica stays unsure for good',
    where: has('retire'),
    sabotage: replacing('unsure', () => () => true),
  },
];

/** Lets a replica's book hear only some of its peers' lines. */
const hearingOnly = (wanted) => ({
  book(book) {
    const setPeer = book.setPeer.bind(book);
    const filtered = (tag, { lines }) => new Map([...lines].filter(([, { order }]) => wanted(order, tag)));
    book.setPeer = (tag, told) => setPeer(tag, told && { ...told, lines: filtered(tag, told) });
  },
});

const keeping = (change) => ({
  book(book) {
    const toKeep = book.toKeep.bind(book);
    book.toKeep = () => toKeep().flatMap(change);
  },
});

function sendingOrdersLate() {
  const { next } = OrderSender.prototype;
  OrderSender.prototype.next = function () {
    if (this.begun) return next.call(this);
    this.begun = true;
  };
  return () => Object.assign(OrderSender.prototype, { next });
}

export const BROKEN_ORDER_RULES = [
  {
    invariant: 'same',
    rule: 'orders are not passed on',
    where: (plan) => plan.apart,
    sabotage: hearingOnly((order, tag) => order.origin === tag),
  },
  { invariant: 'same', rule: 'withdrawals do not spread', sabotage: hearingOnly((order) => !order.withdrawn) },
  { invariant: 'lastWord', rule: 'the clock gives the version', sabotage: { version: (now) => Math.round(now) } },
  {
    invariant: 'ended',
    rule: 'withdrawals are not kept',
    where: ({ steps }) => steps[1].withdraw,
    sabotage: keeping((order) => (order.withdrawn ? [] : order)),
  },
  {
    invariant: 'ended',
    rule: 'an expiry is not kept',
    where: ({ steps }) => steps[0].forMs,
    sabotage: keeping(({ expired: _, ...order }) => order),
  },
  { invariant: 'expiry', rule: 'the book has no timer', sabotage: { timers: false } },
  { invariant: 'informed', rule: 'orders follow the hosts', patch: sendingOrdersLate },
  {
    invariant: 'obeyed',
    rule: 'the reconciler is not told',
    sabotage: { view: { inForce: () => [], subscribe() {} } },
  },
];
