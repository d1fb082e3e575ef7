import { printLine } from '../src/cli/output.ts';
import type { Host } from '../src/http/admin/api.ts';
import { askFor } from './ask.ts';
import { FAILOVER_HOST, NEAREST_HOST, TIERED_HOST, WEIGHTED_HOST } from './examples.ts';
import { addressesOf, dig } from './lab/dns.ts';
import { ZONE } from './lab/objects.ts';
import { waitUntil } from './lab/wait.ts';
import { type City, CLIENTS } from './places.ts';
import { type Playground, TAGS, type Tag } from './playground.ts';
import { stepsUntil } from './progress.ts';
import { answerTable } from './table.ts';

/** Plays each fault that the keys offer, and checks the result by DNS. Rejects at the first wrong one. */
export async function playScript(playground: Playground, signal: AbortSignal): Promise<void> {
  const { switches, network, shift, fleet, httpPort } = playground;
  const { eu, us } = switches;
  const step = stepsUntil(signal);
  const check = new Checks(playground, signal);
  const printAnswers = async () => process.stdout.write(`\n${await answerTable(fleet.controllers)}\n\n`);

  printLine();
  try {
    await step('The parent zone delegates to all three clusters', () => check.delegation());
    await step('Every cluster answers failover with eu', () => check.failover('eu'));
    await step('Every cluster spreads weighted over eu, us and za', () => check.weighted(['eu', 'us', 'za']));
    await step('Every cluster answers tiered with its first tier, eu and us', () => check.tiered(['eu', 'us']));
    await step('nearest sends Paris to eu, Chicago to us and Nairobi to za', async () => {
      await check.nearest('Paris', 'eu');
      await check.nearest('Chicago', 'us');
      await check.nearest('Nairobi', 'za');
    });
    await printAnswers();

    await step('Stop the application in eu: us takes over', async () => {
      await eu.application.set(true);
      await check.failover('us');
      await check.weighted(['us', 'za']);
      await check.tiered(['us']);
      await check.nearest('Paris', 'us');
    });
    await printAnswers();
    await step('Stop it in us too: za takes over', async () => {
      await us.application.set(true);
      await check.failover('za');
      await check.tiered(['za']);
    });
    await step('Start both: eu takes it back', async () => {
      await us.application.set(false);
      await eu.application.set(false);
      await check.failover('eu');
    });

    for (const [title, control] of [
      ...(httpPort === undefined ? [] : [['Stop the ingress in eu', eu.ingress] as const]),
      ['Drain eu, from us', eu.drain] as const,
      ['Stop the whole cluster eu', eu.cluster] as const,
    ]) {
      await step(`${title}: us takes over`, () => control.set(true).then(() => check.failover('us')));
      await step('Undo that: eu takes it back', () => control.set(false).then(() => check.failover('eu')));
    }

    await step('Shift weighted to za, little by little', () => shift.set(true).then(() => check.weighted(['za'])));
    await step('Cancel that: its weights apply again', () => shift.set(false).then(() => check.weighted(TAGS)));

    await step('Cut eu from us: us hears of eu through za, and stays with it', async () => {
      await check.usHearsEuBy('link');
      await network['eu-us'].set(true);
      await check.usHearsEuBy('relay');
      await check.failover('eu');
    });
    await step('Heal it: the link returns', async () => {
      await network['eu-us'].set(false);
      await check.usHearsEuBy('link');
    });
  } catch (error) {
    signal.throwIfAborted();
    await printAnswers();
    for (const { tag, output } of fleet.controllers) {
      for (const line of output.trimEnd().split('\n').slice(-10)) printLine(`${tag}: ${line}`, 'dim');
    }
    throw error;
  }
  printLine();
  printLine('Every step passed. Run make playground in a terminal to drive it yourself.');
}

class Checks {
  readonly #playground: Playground;
  readonly #signal: AbortSignal;

  constructor(playground: Playground, signal: AbortSignal) {
    this.#playground = playground;
    this.#signal = signal;
  }

  delegation(): Promise<void> {
    return this.#expect('name servers with glue', String(TAGS.length), async () => {
      const { packet } = await dig(this.#playground.parentPort, ZONE, { type: 'NS', timeoutMs: 2000 });
      return String(packet.additionals.filter(({ address }) => address !== undefined).length);
    });
  }

  /** Every running cluster gives this one's address, and a client that goes there is greeted by it. */
  async failover(tag: Tag): Promise<void> {
    const { httpPort } = this.#playground;
    const address = this.#addressOf(tag);
    for (const asked of this.#running()) {
      await this.#expect(`${asked}'s answer`, address, () => this.#ask(asked, FAILOVER_HOST));
    }
    if (httpPort === undefined) return;
    await this.#expect('the greeting', `Hello from ${tag}\n`, async () => {
      return (await fetch(`http://${address}:${httpPort}/`, { signal: AbortSignal.timeout(2000) })).text();
    });
  }

  async weighted(tags: readonly Tag[]): Promise<void> {
    for (const asked of this.#running()) {
      await this.#expect(`${asked}'s answers`, tags.map((tag) => this.#addressOf(tag)).join(' '), async () => {
        const seen = new Set<string>();
        for (let query = 0; query < 40; query++) seen.add(await this.#ask(asked, WEIGHTED_HOST));
        return [...seen].sort().join(' ');
      });
    }
  }

  async tiered(tags: readonly Tag[]): Promise<void> {
    const addresses = tags.map((tag) => this.#addressOf(tag)).join();
    for (const asked of this.#running()) {
      await this.#expect(`${asked}'s answer for tiered`, addresses, () => this.#ask(asked, TIERED_HOST));
    }
  }

  async nearest(city: City, tag: Tag): Promise<void> {
    for (const asked of this.#running()) {
      const { host, port } = this.#playground.nameServers[asked];
      await this.#expect(`${asked}'s answer for ${city}`, this.#addressOf(tag), async () =>
        (await askFor(CLIENTS[city].network, NEAREST_HOST, port, host)).join(),
      );
    }
  }

  usHearsEuBy(way: 'link' | 'relay'): Promise<void> {
    return this.#expect('how us hears eu', way, async () => {
      const { clusters } = await this.#playground.fleet.controller('us').json<Host>(`/api/v1/hosts/${FAILOVER_HOST}`);
      return clusters.find(({ tag }) => tag === 'eu')?.heard;
    });
  }

  async #expect(what: string, expected: string, read: () => Promise<string | undefined>): Promise<void> {
    const matches = async () => {
      const actual = await read();
      if (actual !== expected) throw new Error(`got "${actual}"`);
      return true;
    };
    await waitUntil(`${what} to be "${expected}"`, matches, { signal: this.#signal });
  }

  async #ask(tag: Tag, name: string): Promise<string> {
    const { host, port } = this.#playground.nameServers[tag];
    return (await addressesOf(port, name, { host, timeoutMs: 2000 })).join();
  }

  #running(): Tag[] {
    return TAGS.filter((tag) => !this.#playground.switches[tag].cluster.broken);
  }

  #addressOf(tag: Tag): string {
    return this.#playground.sites[tag].address;
  }
}
