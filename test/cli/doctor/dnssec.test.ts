// BIND is the parent and both name servers, with a zone for each case. test/e2e/dnssec.test.ts has our own signer.
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { dig } from '../../../local-playground/lab/dns.ts';
import { Lab } from '../../../local-playground/lab/lab.ts';
import { freePort } from '../../../local-playground/lab/ports.ts';
import { LabProcess } from '../../../local-playground/lab/process.ts';
import { program } from '../../../local-playground/lab/programs.ts';
import { checkSigning } from '../../../src/cli/doctor/dnssec.ts';
import { DnsClient } from '../../../src/dns/client/client.ts';
import { ServerList } from '../../../src/dns/client/servers.ts';
import { systemClock } from '../../../src/runtime/clock.ts';
import { configureBind, parentZoneFile, writeFiles } from '../../publish/delegation/support/real-servers.ts';
import { BIND_TOOLS, bindKey, dsOf, signZone } from '../../support/bind-tools.ts';
import { describeWith } from '../../support/requires.ts';

/** The keys that have a DS, then eu's and us's. `a` and `b` are KSKs and `y` and `z` ZSKs. A capital does not sign. */
const CASES: [name: string, ds: string, eu: string, us: string, findings: RegExp[]][] = [
  ['no-dnssec', '', '', '', []],
  ['one-key', 'a', 'a', 'a', []],
  ['ksk-and-zsk', 'a', 'az', 'az', []],
  ['second-ds-for-the-next-key', 'ab', 'aB', 'aB', []],
  ['no-ds-yet', '', 'a', 'a', [/^DsMissing: .*gslb-lite dnssec ds --zone no-ds-yet/]],
  ['too-early-for-a-ds', '', 'a', '', [/^NameServerNotSigning: us .*Add no DS.*k8gb cannot sign/]],
  ['own-keys-and-no-ds', '', 'a', 'b', [/^KeysDiffer: /]],
  ['ds-and-no-signer', 'a', '', '', [/^ZoneNotSigned: .* eu .*Delete the DS/, /^ZoneNotSigned: .* us /]],
  ['one-does-not-sign', 'a', 'a', '', [/^ZoneNotSigned: .* us .*k8gb cannot sign.*upgrade/]],
  ['ds-of-another-key', 'b', 'a', 'a', [/^DsMatchesNoKey: .* eu /, /^DsMatchesNoKey: .* us /]],
  ['ds-of-an-idle-key', 'b', 'aB', 'aB', [/^DsMatchesNoKey: .* eu /, /^DsMatchesNoKey: .* us /]],
  ['mistyped-digest', 'a', 'a', 'a', [/^DsMatchesNoKey: .*key (\d+)\).* eu .*\(\1\)/, /^DsMatchesNoKey: /]],
  ['next-key-in-one-cluster', 'a', 'az', 'azY', [/^KeysDiffer: .* us .*publishes \d+, \d+, \d+ and/]],
  ['rolled-in-one-cluster', 'a', 'az', 'ayZ', [/^KeyNotPublished: us .*which eu /]],
];

describeWith(['named', ...BIND_TOOLS], 'doctor, on DNSSEC', () => {
  const lab = new Lab();
  const dns = new DnsClient();
  const addresses = {};
  const zoneOf = (name: string) => `${name}.example.com`;

  async function serve(server: string, zones: string[]) {
    const address = { host: '127.0.0.1', port: await freePort() };
    const args = configureBind(join(lab.directory, server), zones, address);
    const answers = async (zone) => (await dig(address.port, zone, { type: 'SOA', timeoutMs: 500 })).authoritative;
    const isReady = async () => (await Promise.all(zones.map(answers))).every(Boolean);
    await lab.own(new LabProcess({ name: server, command: program('named'), args, isReady })).start();
    addresses[server] = address;
  }

  /** Writes both servers' zone files, and returns the parent's records. */
  async function prepare([name, ds, eu, us]: (typeof CASES)[number]) {
    const zone = zoneOf(name);
    const keys = {};
    for (const letter of new Set((ds + eu + us).toLowerCase())) {
      keys[letter] = await bindKey(join(lab.directory, 'keys'), zone, ...(letter < 'y' ? ['-f', 'KSK'] : []));
    }
    const text = '$TTL 60\n@ SOA ns.example.com. hostmaster 1 60 60 600 1\n@ NS ns.example.com.\n';
    for (const [server, letters] of Object.entries({ eu, us })) {
      const folder = join(lab.directory, server);
      const signers = [...letters].flatMap((letter) => keys[letter] ?? []);
      const published = [...letters.toLowerCase()].map((letter) => keys[letter]);
      if (letters) await signZone(folder, zone, text, signers, published);
      else writeFiles(folder, { [zone]: text });
    }
    const records = await Promise.all(
      [...ds].map((key) => dsOf(keys[key], name === 'one-key' ? 'SHA-384' : 'SHA-256')),
    );
    const typed = (record: string) => (name === 'mistyped-digest' ? record.replace(/.{8}$/, '00000000') : record);
    return [`${name} NS ns`, ...records.map(typed)];
  }

  beforeAll(async () => {
    const records = (await Promise.all(CASES.map(prepare))).flat();
    writeFiles(join(lab.directory, 'parent'), { 'example.com': parentZoneFile(records) });
    const zones = CASES.map(([name]) => zoneOf(name));
    await Promise.all([serve('parent', ['example.com']), serve('eu', zones), serve('us', zones)]);
  });
  afterAll(() => {
    dns.close();
    return lab.close();
  });

  it.each(CASES)('judges %s', async (name, _ds, _eu, _us, patterns) => {
    const exam = { zone: { name: zoneOf(name), parent: 'example.com' }, network: { dns, clock: systemClock } };
    const parent = new ServerList({ client: dns, servers: [addresses.parent], clock: systemClock });
    const servers = ['eu', 'us'].map((server) => ({ name: server, address: addresses[server] }));
    const [{ claim, findings }, ...others] = await checkSigning(exam, parent, servers);
    const lines = findings.map(({ reason, message, remedy }) => `${reason}: ${message} → ${remedy}`);
    expect([lines, others]).toEqual([patterns.map((pattern) => expect.stringMatching(pattern)), []]);
    expect(claim).toMatch(name === 'no-dnssec' ? /has no DS record/ : /sign with the same keys/);
  });
});
