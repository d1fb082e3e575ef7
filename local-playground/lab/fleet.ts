import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { type Controller, type ControllerPorts, controllerPorts } from './controller.ts';
import { addressesOf, type DigOptions } from './dns.ts';
import type { Lab } from './lab.ts';
import { Relay } from './relay.ts';
import type { Site } from './site.ts';

export type FleetOptions = {
  /** Peers use the link. Otherwise they poll. */
  readonly linked?: boolean;
  /** Peers talk through relays, so that a pair can be cut. */
  readonly relayed?: boolean;
  /** By tag; 1 unless given. */
  readonly replicas?: Readonly<Record<string, number>>;
  /** For sites of one replica, in place of a free port. */
  readonly httpPort?: (site: Site) => number;
  /** By tag: another copy of the command, such as the release's. */
  readonly cli?: Readonly<Record<string, string>>;
  readonly env?: (site: Site, ports: ControllerPorts) => Record<string, string | undefined>;
};

/** The controllers of several sites, each the others' peer. */
export class Fleet {
  readonly sites: readonly Site[];
  readonly #controllers: Controller[] = [];
  readonly #relays: { from: string; to: string; relay: Relay }[] = [];

  private constructor(sites: readonly Site[]) {
    this.sites = sites;
  }

  /** Resolves when every controller is ready. */
  static async start(lab: Lab, sites: readonly Site[], options: FleetOptions = {}): Promise<Fleet> {
    const fleet = new Fleet(sites);
    const key = options.linked ? randomBytes(32).toString('hex') : undefined;
    const replicas: { site: Site; ports: ControllerPorts }[] = [];
    for (const site of sites) {
      const count = options.replicas?.[site.tag] ?? 1;
      for (let index = 0; index < count; index++) {
        const free = await controllerPorts();
        replicas.push({ site, ports: { ...free, http: options.httpPort?.(site) ?? free.http } });
      }
    }

    for (const { site, ports } of replicas) {
      const peers: Record<string, ControllerPorts[]> = {};
      for (const peer of replicas.filter((each) => each.site !== site)) {
        const seen = options.relayed ? await fleet.#relay(lab, site.tag, peer.site.tag, peer.ports) : peer.ports;
        peers[peer.site.tag] = [...(peers[peer.site.tag] ?? []), seen];
      }
      const controller = await lab.controller({
        tag: site.tag,
        kubeconfig: site.apiServer?.kubeconfig,
        manifests: site.folder?.path,
        ports,
        peers,
        cli: options.cli?.[site.tag],
        env: { PEER_KEY: key, ...options.env?.(site, ports) },
        logFile: join(lab.directory, site.tag, 'controller.log'),
        start: false,
      });
      fleet.#controllers.push(controller);
    }
    await Promise.all(fleet.#controllers.map((controller) => controller.start()));
    return fleet;
  }

  get controllers(): readonly Controller[] {
    return this.#controllers;
  }

  replicas(tag: string): Controller[] {
    return this.#controllers.filter((controller) => controller.tag === tag);
  }

  /** A cluster's first replica. */
  controller(tag: string): Controller {
    const [controller] = this.replicas(tag);
    if (controller === undefined) throw new Error(`no cluster has the tag ${tag}`);
    return controller;
  }

  /** The tags of the clusters whose addresses one DNS query gets. An address of no cluster stands for itself. */
  async ask(controller: Controller, host: string, options?: DigOptions): Promise<string[]> {
    const addresses = await addressesOf(controller.ports.dns, host, options);
    return addresses.map((address) => this.sites.find((site) => site.address === address)?.tag ?? address);
  }

  /** How often each answer comes in `count` queries. */
  async sample(controller: Controller, host: string, count: number): Promise<Record<string, number>> {
    const counts: Record<string, number> = {};
    for (let query = 0; query < count; query++) {
      const answer = (await this.ask(controller, host)).join();
      counts[answer] = (counts[answer] ?? 0) + 1;
    }
    return counts;
  }

  /** What passes between two clusters' controllers, both ways. Probes do not go through these. */
  relaysBetween(one: string, other: string): Relay[] {
    const pair = [one, other];
    return this.#relays.filter(({ from, to }) => pair.includes(from) && pair.includes(to)).map(({ relay }) => relay);
  }

  cut(one: string, other: string): void {
    for (const relay of this.relaysBetween(one, other)) relay.cut();
  }

  /** Loses all that `sender` sends to `receiver`, whichever of them dialled. The other way stays open. */
  mute(sender: string, receiver: string): void {
    for (const { from, to, relay } of this.#relays) {
      if (from === sender && to === receiver) relay.cut('requests');
      if (from === receiver && to === sender) relay.cut('replies');
    }
  }

  /** As a firewall does: cuts what `dialler` opens to `listener`, and leaves what `listener` opens. */
  block(dialler: string, listener: string): void {
    for (const { from, to, relay } of this.#relays) if (from === dialler && to === listener) relay.cut();
  }

  heal(one: string, other: string): void {
    for (const relay of this.relaysBetween(one, other)) relay.heal();
  }

  async stop(): Promise<void> {
    await Promise.all(this.#controllers.map((controller) => controller.stop()));
  }

  async #relay(lab: Lab, from: string, to: string, ports: ControllerPorts): Promise<ControllerPorts> {
    const dns = await Relay.start(ports.dns);
    const link = await Relay.start(ports.link);
    for (const relay of [dns, link]) {
      this.#relays.push({ from, to, relay });
      lab.defer(() => relay.close());
    }
    return { ...ports, dns: dns.port, link: link.port };
  }
}
