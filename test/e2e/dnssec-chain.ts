// Client -> Unbound, validating -> BIND, the signed parent -> three clusters, on port 53 of a network namespace.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { CLI } from '../../local-playground/lab/controller.ts';
import type { Lab } from '../../local-playground/lab/lab.ts';
import { CONTROLLER_NAMESPACE, PARENT_ZONE } from '../../local-playground/lab/objects.ts';
import type { LabProcess } from '../../local-playground/lab/process.ts';
import { waitUntil } from '../../local-playground/lab/wait.ts';
import { Network } from '../publish/delegation/support/network.ts';
import {
  PARENT,
  parentZoneFile,
  RESOLVER,
  serveParent,
  startUnbound,
  writeFiles,
} from '../publish/delegation/support/real-servers.ts';
import { bindKey, signZone } from '../support/bind-tools.ts';

/** Of hosts, keys, DS records and denials, in seconds. */
export const TTL = 2;
export const CLUSTERS = ['eu', 'us', 'za'].map((tag, index) => ({
  tag,
  glue: `127.53.${index + 1}.1`,
  address: `127.0.${index + 1}.1`,
}));

type Seen = { question: string; status: string; secure: boolean; data: string[] };

export class SignedChain {
  network: Network;
  unbound: LabProcess;
  readonly #lab: Lab;
  readonly #folder: string;
  /** By zone, the parent's DS records. */
  readonly #ds: Record<string, string[]>;
  #key: string;
  #bind: LabProcess;
  #serial = 0;

  constructor(lab: Lab, ds: Record<string, string[]>) {
    this.#lab = lab;
    this.#folder = join(lab.directory, 'parent');
    this.#ds = ds;
  }

  async start(): Promise<this> {
    this.network = await Network.create(this.#lab);
    this.#key = await bindKey(this.#folder, PARENT_ZONE, '-f', 'KSK');
    const [, key] = /DNSKEY 257 3 13 (.*)/.exec(readFileSync(`${this.#key}.key`, 'utf8'));
    writeFiles(this.#folder, { anchor: `trust-anchors { ${PARENT_ZONE}. static-key 257 3 13 "${key}"; };` });
    await this.#sign();
    this.#bind = await serveParent(this.network, this.#folder);
    const trustAnchor = `${this.#key}.key`;
    this.unbound = await startUnbound(this.network, join(this.#lab.directory, 'unbound'), { trustAnchor });
    return this;
  }

  startController({ tag, glue }, manifests: string, env: Record<string, string>): Promise<LabProcess> {
    const peers = CLUSTERS.filter((peer) => peer.tag !== tag);
    return this.network.start({
      name: `controller ${tag}`,
      command: process.execPath,
      args: [CLI, 'run', '--manifests', manifests],
      env: {
        CLUSTER_GEO_TAG: tag,
        EDGE_DNS_SERVERS: PARENT,
        RESOLVERS: PARENT,
        NAMESERVER_IPS: glue,
        DNS_ADDRESS: `${glue}:53`,
        NS_RECORD_TTL: String(TTL),
        DNS_THREADS: '1',
        METRICS_ADDRESS: `${glue}:8080`,
        PEER_ADDRESSES: peers.map((peer) => `${peer.tag}=${peer.glue}`).join(),
        PEER_KEY: 'k'.repeat(32),
        PEER_LINK_ADDRESS: `${glue}:5380`,
        POD_NAMESPACE: CONTROLLER_NAMESPACE,
        LOG_FORMAT: 'json',
        ...env,
      },
      isReady: async () => (await this.network.dig(glue, Object.keys(this.#ds)[0], 'SOA')).length > 0,
    });
  }

  /** Resolves once the parent serves these in place of the zone's DS records. */
  async setDs(zone: string, records: string[]): Promise<void> {
    this.#ds[zone] = records;
    await this.#sign();
    process.kill(this.#bind.pid, 'SIGHUP');
    const serial = async () => (await this.network.dig(PARENT, `serial.${PARENT_ZONE}`, 'TXT'))[0]?.data;
    await waitUntil('the parent to reload', async () => (await serial()) === `"${this.#serial}"`);
  }

  /** Unbound's reply to each `name type`. One that it does not give has the status `silence`. */
  async resolve(...questions: string[]): Promise<Seen[]> {
    const options = [
      '-r',
      `@${RESOLVER}`,
      '+dnssec',
      '+noall',
      '+comments',
      '+question',
      '+answer',
      '+time=3',
      '+tries=4',
    ];
    const text = await this.network.run('dig', ...options, ...questions.flatMap((each) => each.split(' ')));
    const replies = text.split('->>HEADER<<-').slice(1);
    return questions.map((question, index) => {
      const reply = replies[index] ?? '';
      return {
        question,
        status: /status: (\w+)/.exec(reply)?.[1] ?? 'silence',
        secure: /;; flags:[^;]* ad\b/.test(reply),
        data: [...reply.matchAll(/^[^;\s]+\s+\d+\s+IN\s+(?!RRSIG)\w+\s+(.*)/gm)].map(([, data]) => data).sort(),
      };
    });
  }

  /** Every reply that a client gets, asking these questions over and over while `work` runs, and once after. */
  async askDuring(questions: () => string[], work: () => Promise<void>): Promise<Seen[]> {
    const seen: Seen[] = [];
    let working = true;
    const ask = async () => {
      for (; working; await setTimeout(100)) seen.push(...(await this.resolve(...questions())));
    };
    await Promise.all([ask(), work().finally(() => (working = false))]);
    return [...seen, ...(await this.resolve(...questions()))];
  }

  /** delv fetches through Unbound with checking disabled, and validates for itself from the parent's key. */
  delv(name: string, type: string): Promise<string> {
    const anchor = ['-a', join(this.#folder, 'anchor'), `+root=${PARENT_ZONE}`];
    return this.network.run('delv', `@${RESOLVER}`, ...anchor, '+nosplit', '-q', name, '-t', type);
  }

  /** The reasons that `doctor` gives in the delegation, by zone. */
  async doctor(): Promise<Record<string, string[]>> {
    const args = [CLI, 'doctor', '-o', 'json', '--server', `http://${CLUSTERS[0].glue}:8080`];
    // It exits with 1 when it finds an error.
    const { checks } = JSON.parse(await this.network.run('node', ...args).catch(({ stdout }) => stdout));
    const reasonsIn = (zone: string) =>
      checks
        .filter(({ area, claim }) => area === 'delegation' && claim.includes(zone))
        .flatMap(({ findings }) => findings.map(({ reason }) => reason));
    const entries = Object.keys(this.#ds).map((zone) => [zone, reasonsIn(zone)]);
    return Object.fromEntries(entries.filter(([, reasons]) => reasons.length > 0));
  }

  #sign(): Promise<void> {
    const delegations = Object.entries(this.#ds).flatMap(([zone, records]) => {
      const label = zone.split('.')[0];
      const servers = CLUSTERS.flatMap(({ tag, glue }) => [
        `${label} NS gslb-ns-${tag}-${label}`,
        `gslb-ns-${tag}-${label} A ${glue}`,
      ]);
      return [...servers, ...records.map((record) => record.replace(/\s+(\d+\s+)?IN\s/, ` ${TTL} IN `))];
    });
    const text = parentZoneFile([`serial TXT ${++this.#serial}`, ...delegations]);
    return signZone(this.#folder, PARENT_ZONE, text, [this.#key]);
  }
}
