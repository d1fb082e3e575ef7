// The same zone in BIND and in ours, the same questions through dig, the same rcode, flags and records.
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { dig } from '../../../local-playground/lab/dns.ts';
import { Lab } from '../../../local-playground/lab/lab.ts';
import { freePort } from '../../../local-playground/lab/ports.ts';
import { LabProcess } from '../../../local-playground/lab/process.ts';
import { program } from '../../../local-playground/lab/programs.ts';
import { canonicalValue, type StaticType } from '../../../src/dns/forms/forms.ts';
import { describeWith } from '../../support/requires.ts';
import { alias, fill, fullName, manyAddresses, NAME_SERVERS, record, serving, ZONE } from '../support/authority.ts';
import { responderWith } from '../support/sockets.ts';
import { TRANSPORTS } from '../support/transports.ts';

/** Both servers read the same text. */
const TYPED: [name: string, type: StaticType, ...values: string[]][] = [
  ['@', 'CAA', '0 issue "ca.example.net; account=1"', '0 issuewild ";"', String.raw`128 note "a\"b\200"`],
  ['@', 'MX', '10 mail.example.com.', '20 app.cloud.example.com.'],
  ['dual', 'MX', '0 .'],
  ['dual', 'HTTPS', '0 cdn.example.net.'],
  ['*.web', 'HTTPS', '1 . alpn=h2'],
  ['_sip._tcp', 'SRV', '10 5 5060 app.cloud.example.com.', '65535 0 1 sip.example.net.'],
  ['_none._tcp', 'SRV', '0 0 0 .'],
  [
    'exact.shop',
    'HTTPS',
    '1 . port=8443 no-default-alpn alpn="h3,h2" mandatory=port,alpn ech=AAQBAgME',
    '2 b.example.net. ipv6hint=2001:db8::1,2001:db8::53:1 ipv4hint=192.0.2.1,192.0.2.2',
  ],
  ['_8443._foo', 'SVCB', String.raw`16 foo.example.org. key667="a b\210" key9 alpn="f\\\\oo\\,bar,h2"`],
];

function typedRecords(name: string) {
  const canonical = (type: StaticType, text: string) => (canonicalValue(type, text) as { value: string }).value;
  return TYPED.filter(([owner]) => owner === name).map(([, type, ...values]) =>
    record(type, ...values.map((text) => canonical(type, text))),
  );
}

const CONTENT = {
  hosts: {
    '@': serving('127.0.1.9'),
    app: serving('127.0.1.1', '127.0.1.2'),
    dual: serving('127.0.1.1', '2001:db8::1'),
    'web.team.corp': serving('127.0.1.3'),
    '*.shop': serving('127.0.1.4'),
    'exact.shop': serving('127.0.1.5'),
    'a.empty.shop': serving('127.0.1.6'),
    '*.away': alias('app'),
    cdn: alias('cdn.example.net.'),
    sorry: alias('page'),
    dangling: alias('missing'),
    big: serving(...manyAddresses(100)),
  },
  statics: {
    ...Object.fromEntries(TYPED.map(([name]) => [name, typedRecords(name)])),
    app: [record('TXT', 'beside', 'x'.repeat(300))],
    '_acme-challenge.app': [record('TXT', 'token')],
    page: [record('CNAME', 'any.shop.cloud.example.com')],
    '*.docs': [record('AAAA', '2001:db8::2')],
    'sub.*.odd': [record('TXT', 'under a wildcard')],
  },
};

const ZONE_FILE = `
@ 5 SOA ${NAME_SERVERS[0]}. hostmaster 1 7200 1800 1209600 5
${NAME_SERVERS.map((server) => `@ 300 NS ${server}.`).join('\n')}
@ 30 A 127.0.1.9
app 30 A 127.0.1.1
app 30 A 127.0.1.2
dual 30 A 127.0.1.1
dual 30 AAAA 2001:db8::1
web.team.corp 30 A 127.0.1.3
*.shop 30 A 127.0.1.4
exact.shop 30 A 127.0.1.5
a.empty.shop 30 A 127.0.1.6
*.away 30 CNAME app
cdn 30 CNAME cdn.example.net.
sorry 30 CNAME page
dangling 30 CNAME missing
$GENERATE 0-99 big 30 A 127.0.1.$
app 60 TXT "beside"
app 60 TXT "${'x'.repeat(255)}" "${'x'.repeat(45)}"
_acme-challenge.app 60 TXT "token"
page 60 CNAME any.shop
*.docs 60 AAAA 2001:db8::2
sub.*.odd 60 TXT "under a wildcard"
${TYPED.flatMap(([name, type, ...values]) => values.map((text) => `${name} 60 ${type} ${text}`)).join('\n')}
`;

const NAMES = [
  ...Object.keys({ ...CONTENT.hosts, ...CONTENT.statics }),
  ...['missing', 'x.app', 'corp', 'team.corp', 'x.team.corp', 'shop', 'any.shop', 'a.b.shop', 'x.exact.shop'],
  ...[
    'empty.shop',
    'x.empty.shop',
    'x.*.shop',
    'x.away',
    'v1.docs',
    'x.web',
    'x.odd',
    'x.cdn',
    'a\\.b.shop',
    '\\200\\000',
  ],
  ...['aPP.cLOUD.eXAMPLE.cOM.', 'example.com.', 'notcloud.example.com.', 'example.org.'],
];
const TYPES = ['A', 'AAAA', 'CNAME', 'TXT', 'NS', 'SOA', 'CAA', 'MX', 'SRV', 'HTTPS', 'SVCB', 'TYPE4242'];
const everything = (options: string) =>
  NAMES.flatMap((name) => TYPES.map((type) => `${fullName(name)} ${type} ${options}`));
const app = (...options: string[]) => options.map((each) => `app.cloud.example.com ${each}`);

describeWith(['named', 'dig'], 'beside BIND', () => {
  const lab = new Lab();
  const ports: Record<string, number> = {};
  afterAll(() => lab.close());

  beforeAll(async () => {
    for (const transport of TRANSPORTS) {
      const { responder, address } = await responderWith({ transport });
      lab.defer(() => responder.close());
      expect(responder.serving.transport).toBe(transport);
      fill(responder, CONTENT);
      await responder.setPhase('ready');
      ports[transport] = address.port;
    }
    ports.bind = await freePort();

    writeFileSync(join(lab.directory, 'zone'), ZONE_FILE);
    writeFileSync(
      join(lab.directory, 'named.conf'),
      `options {
        directory "${lab.directory}"; pid-file none; session-keyfile none;
        listen-on port ${ports.bind} { 127.0.0.1; }; listen-on-v6 { none; };
        recursion no; notify no; dnssec-validation no; allow-transfer { none; }; check-names primary ignore;
        minimal-responses yes; minimal-any yes; zero-no-soa-ttl no; max-records-per-type 0;
      };
      controls { };
      zone "${ZONE.name}" { type primary; file "zone"; };`,
    );
    const args = ['-g', '-n', '1', '-c', join(lab.directory, 'named.conf')];
    const isReady = async () => (await dig(ports.bind, ZONE.name, { timeoutMs: 500 })).authoritative;
    await lab.own(new LabProcess({ name: 'named', command: program('named'), args, isReady })).start();
  });

  async function transcript(port: number, questions: readonly string[]) {
    const file = join(lab.directory, `questions-${port}`);
    writeFileSync(file, questions.map((line) => `@127.0.0.1 -p ${port} ${line}\n`).join(''));
    const args = ['-r', '@127.0.0.1', '-p', String(port), '+nocookie', '+nocmd', '+timeout=20', '-f', file];
    const { stdout } = await promisify(execFile)(program('dig'), args, { maxBuffer: 2 ** 26 });
    expect(stdout).not.toMatch(/malformed|bad packet|extra bytes|mismatch/i);
    const replies = stdout.split(';; Got answer:').slice(1);
    expect(replies).toHaveLength(questions.length);
    return replies.map((reply, at) => ({ question: questions[at], ...readDig(reply) }));
  }

  const transcripts = (questions: readonly string[]) =>
    Promise.all(['bind', ...TRANSPORTS].map((server) => transcript(ports[server], questions)));

  it.each([
    ['every name and type', everything('')],
    ['every name and type, over TCP with no EDNS', everything('+tcp +noedns +norecurse')],
    [
      'ANY',
      ['web.team.corp', 'cdn', 'corp', 'missing', '_sip._tcp', '_8443._foo', 'x.shop'].map(
        (name) => `${fullName(name)} ANY +notcp`,
      ),
    ],
    ['the bytes of each type', TYPED.map(([name, type]) => `${fullName(name)} ${type} +unknownformat`)],
    ['flags', app('+norecurse', '+cdflag', '+noadflag', '+dnssec', '+zflag', '+aaflag', '+tcflag', '+raflag')],
    ['EDNS', app('+edns=1 +noednsnegotiation', '+ednsopt=65001:00ff', '+ednsflags=0x40', '+bufsize=0', '+nsid')],
    ['client subnets', app('+subnet=198.51.100.0/24', '+subnet=2001:db8::/56', '+subnet=0', '+ednsopt=8:000118')],
    ['other types and classes', app('MAILB', 'TYPE200', 'CH TXT', '+header-only')],
    // We echo the question, which BIND leaves out here.
    ['other opcodes', app(...[1, 2, 15].map((opcode) => `+opcode=${opcode} +noquestion`))],
  ])('agrees on %s', async (_, questions) => {
    const [bind, ...ours] = await transcripts(questions);
    for (const [at, transport] of TRANSPORTS.entries()) expect(ours[at], transport).toEqual(bind);
  });

  it('agrees on when to truncate', async () => {
    const questions = ['+noedns', '+bufsize=1232', '+bufsize=4096'].map(
      (size) => `big.${ZONE.name} ${size} +ignore +noadflag`,
    );
    // BIND may fill a truncated reply with records, which clients must then ignore. We send none.
    const [bind, ...ours] = (await transcripts(questions)).map((replies) =>
      replies.map(({ flags, edns }) => [flags, edns]),
    );
    for (const [at, transport] of TRANSPORTS.entries()) expect(ours[at], transport).toEqual(bind);
    expect(bind[0][0]).toContain('tc');
  });
});

/** Records are compared without their order or case. */
function readDig(reply: string) {
  const section = (name: string) =>
    (new RegExp(`;; ${name} SECTION:\n((?:.+\n)*)`).exec(reply)?.[1] ?? '')
      .replace(/[ \t]+/g, ' ')
      .split('\n')
      .filter(Boolean);
  const records = (name: string) =>
    section(name)
      .map((line) => line.toLowerCase())
      .sort();
  return {
    status: /opcode: \w+, status: \w+/.exec(reply)[0],
    flags: /;; flags: ([^;]*);/.exec(reply)[1],
    edns: reply.match(/^; (EDNS|CLIENT-SUBNET|OPT).*/gm),
    echoed: section('QUESTION'),
    answer: records('ANSWER'),
    authority: records('AUTHORITY'),
    additional: records('ADDITIONAL'),
  };
}
