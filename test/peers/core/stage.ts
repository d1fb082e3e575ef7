import { isIpv6 } from '../../../src/model/addresses.ts';
import { Fleet } from '../../../src/peers/core/fleet.ts';
import { Network } from '../../simulation/network.ts';
import { Process } from '../../simulation/process.ts';
import { Random } from '../../simulation/random.ts';
import { SERVFAIL, ZONES } from '../../simulation/site.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { recordingLog } from '../../support/log.ts';
import { HOST, POLICY } from '../facts.ts';
import { simulatedProber } from './prober.ts';

/** Real Fleets on the simulation's network, with the test in place of the reconciler. */
export class Stage {
  clock = new FakeClock();
  network = new Network(this.clock, new Random(1));
  /** What a probe of an address finds. */
  probeOutcome = () => 'passes';

  /** `name` is the node's address, and `at` gives the addresses of peers that are not found under their tag. */
  start(tag, peerTags, { name = tag, linked = true, required = false, open = true, at = {}, ...more } = {}) {
    const process = new Process(this.clock);
    const { log, lines } = recordingLog();
    const prober = more.prober ?? simulatedProber(process, (target) => this.probeOutcome(target));
    const ask = this.network.asker(name, process);
    const dial = this.network.dialler(name, process);
    const noAsk = (_server, _name, _type, done) => process.after(0, () => done({ type: 'unsent', detail: 'EMFILE' }));
    const noDial = (_address, { closed }) => ({
      send: () => false,
      close: process.after(0, () => closed({ reason: 'LinkUnreachable', message: 'EMFILE', ours: true })),
    });
    const unsure = [];
    const fleet = new Fleet({
      ownTag: tag,
      witnessTags: more.witnessTags,
      zones: ZONES,
      settings: { pollQps: 200, maxPollWaitSeconds: 30, timeoutSeconds: 10, link: { required }, ...more.settings },
      clock: process,
      prober,
      ask: (...given) => (node.outOfSockets || given[0].host === 'unsendable' ? noAsk : ask)(...given),
      dial: linked ? (...given) => (node.outOfSockets ? noDial : dial)(...given) : undefined,
      log,
      random: () => 0.5,
      orders: more.orders,
      records: more.records,
      voters: more.voters,
      onUnsure: (value) => unsure.push(value),
      addressesOf(peer) {
        const addresses = (at[peer] ?? [peer]).map((host) => ({ host, port: 53 }));
        return { dns: addresses, link: addresses, problem: addresses.length === 0 ? 'no glue' : undefined };
      },
    });
    const reports = new Map();
    const changes = [];
    const node = {
      process,
      fleet,
      prober,
      lines,
      unsure,
      outOfSockets: false,
      /** Each host that the subscriber was told of, with its Standings at that moment. */
      changes,
      accept: linked ? (channel) => fleet.accept(channel) : undefined,
      answer(query, type) {
        const report = reports.get(query.replace('localtargets-', ''));
        if (report && !report.standing) return SERVFAIL;
        const addresses = report?.standing.eligible ? report.standing.addresses : [];
        return { type: 'answer', addresses: addresses.filter((address) => isIpv6(address) === (type === 'AAAA')) };
      },
      announce(standing, host = HOST, policy = POLICY) {
        reports.set(host, { policy, standing });
        fleet.announce(host, { policy, standing });
      },
      sees: (peer, host = HOST) => fleet.standings(host).find((each) => each.tag === peer),
      status: (peer) => fleet.status().find((each) => each.tag === peer),
    };
    fleet.subscribe((host) => changes.push({ host, standings: fleet.standings(host) }));
    fleet.setTags(peerTags);
    if (open) fleet.open();
    this.network.nodes.set(name, node);
    return node;
  }

  /** eu follows HOST, for which us has announced the Standing, and both have settled. */
  pair(standing, { policy = POLICY, ...options } = {}) {
    const us = this.start('us', ['eu'], options);
    const eu = this.start('eu', ['us'], options);
    us.announce(standing, HOST, policy);
    eu.fleet.follow(HOST, policy);
    this.clock.advance(2000);
    return { eu, us };
  }

  /** Simulated milliseconds until the condition holds. */
  timeUntil(condition, limitMs = 60_000) {
    for (let ms = 0; ms <= limitMs; ms += 10) {
      if (condition()) return ms;
      this.clock.advance(10);
    }
    throw new Error(`not within ${limitMs} ms: ${condition}`);
  }
}
