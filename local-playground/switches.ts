import { applicationPods } from './examples.ts';
import type { Fleet } from './lab/fleet.ts';
import type { LabProcess } from './lab/process.ts';
import type { Site, WebServer } from './lab/site.ts';

/** One thing that can be broken and mended. */
export class Switch {
  broken = false;
  busy = false;
  readonly #words: readonly [whole: string, broken: string];
  readonly #change: (broken: boolean) => unknown;

  constructor(words: readonly [whole: string, broken: string], change: (broken: boolean) => unknown) {
    this.#words = words;
    this.#change = change;
  }

  get state(): string {
    return this.busy ? 'wait...' : this.#words[this.broken ? 1 : 0];
  }

  async set(broken: boolean): Promise<void> {
    if (this.busy || broken === this.broken) return;
    this.busy = true;
    try {
      await this.#change(broken);
      this.broken = broken;
    } finally {
      this.busy = false;
    }
  }
}

export type SiteSwitches = Readonly<Record<'application' | 'ingress' | 'cluster' | 'drain', Switch>>;

/** `processes` are the cluster's own, in the order in which they start. */
export function siteSwitches(
  site: Site,
  web: WebServer | undefined,
  processes: readonly LabProcess[],
): Omit<SiteSwitches, 'drain'> {
  const whileRunning = (change: (broken: boolean) => unknown) => (broken: boolean) => {
    if (cluster.broken || cluster.busy) throw new Error(`Start the cluster ${site.tag} first.`);
    return change(broken);
  };

  const application = new Switch(
    ['running', 'stopped'],
    whileRunning(async (stopped) => {
      await site.objects.apply(applicationPods(!stopped));
      if (web) web.behaviour = stopped ? 'no-pods' : 'serving';
    }),
  );
  const ingress = new Switch(
    ['running', 'stopped'],
    whileRunning((stopped) => {
      if (!web) throw new Error(`No ingress runs, because this machine cannot listen on ${site.address}.`);
      return stopped ? web.stop() : web.start();
    }),
  );
  const cluster: Switch = new Switch(['running', 'stopped'], async (stopped) => {
    if (stopped) {
      await Promise.all([web?.stop(), ...processes.map((each) => each.kill())]);
      return;
    }
    if (!ingress.broken) await web?.start();
    for (const each of processes) await each.start();
  });
  return { application, ingress, cluster };
}

export function networkSwitch(fleet: Fleet, one: string, other: string): Switch {
  return new Switch(['up', 'cut'], (cut) => (cut ? fleet.cut(one, other) : fleet.heal(one, other)));
}
