import { describe, expect, it } from 'vitest';
import { application, k8gbAnnotations } from '../../../local-playground/lab/objects.ts';
import { parseAnnotations } from '../../../src/core/policy/parse.ts';
import { isReleasedProbe, probeSchema, shownProbe } from '../../../src/model/probe.ts';
import { renderDnsEndpoint } from '../../../src/publish/records/render.ts';
import { World } from '../reconciler/world.ts';

const SECRET = 's3cret';
const parse = (more) => parseAnnotations(k8gbAnnotations({ strategy: 'roundRobin', probe: 'https', ...more }), []);
const probeOf = (more) => parse(more).config.policy.probe;
const range = (from, to = from) => ({ from, to });
const header = (name, value) => ({ name, value });

describe("a probe's options", () => {
  it.each([
    [{ 'probe-status': '401, 200,204' }, { status: [range(200), range(204), range(401)] }],
    [{ 'probe-status': '[200 - 204, 2xx, 300]' }, { status: [range(200, 300)] }],
    [{ 'probe-body': '"status":"ok"\n' }, { body: '"status":"ok"' }],
    [
      { 'probe-headers': 'X-B:b: c;\r\n\r\n  x-a: "a"\r\n' },
      { headers: [header('x-a', '"a"'), header('x-b', 'b: c;')] },
    ],
    [{ 'probe-headers': '"X-A: a\\r\\nX-B: b"' }, { headers: [header('x-a', 'a\\r\\nX-B: b')] }],
    [{ 'probe-host': 'Health.example.com.' }, { host: 'health.example.com' }],
    [{ 'probe-tls-verify': 'False' }, { verify: false }],
    [{ probe: 'grpc:50051/' }, { protocol: 'grpc', port: 50051 }],
    [{ probe: 'GRPCS/shop.v1.Cart' }, { protocol: 'grpcs', service: 'shop.v1.Cart' }],
  ])('are read from %j, and reach a peer unchanged', (annotations, fields) => {
    const probe = probeOf(annotations);
    expect(probe).toStrictEqual({ ...probeOf({}), ...fields });
    expect(JSON.stringify(probeSchema.parse(probe))).toBe(JSON.stringify(probe));
    expect([isReleasedProbe(probe), parse(annotations).problems]).toEqual([false, []]);
  });

  it('leave no trace at their defaults', () => {
    const probe = probeOf({ 'probe-status': '2xx,3xx', 'probe-tls-verify': 'true', 'probe-headers': ' ' });
    expect([JSON.stringify(probe), isReleasedProbe(probe)]).toEqual([JSON.stringify(probeOf({})), true]);
  });

  it.each([
    ...['ok', '99', '600', '299-200', '200-', '1xx'].map((text) => ['probe-status', text, '"200-299"']),
    ['probe-body', 'x'.repeat(1025), '1024'],
    ...['a.example:80', '192.0.2.1', '*.example.com', 'a\r\nX: y'].map((text) => ['probe-host', text, 'one hostname']),
    ['probe-tls-verify', 'never', 'true or false'],
    ...['grpc', 'grpc:1//a', 'grpc:1/a?b'].map((text) => ['probe', text, '"grpc:50051"']),
    ['probe', 'grpc:1/a,tcp:2', 'more than one probe'],
    ...[
      [SECRET, 'line 1 does not start with a name'],
      ['(withheld)', 'stands for headers that were not stored'],
      [`A: b\nBearer ${SECRET}: c`, 'line 2 does not start with a name'],
      [`{"A": "${SECRET}"}`, 'does not start with a name'],
      [`A: ${SECRET}\rB: c`, 'control character'],
      [`A: ${SECRET}\0`, 'control character'],
      [`A: ${SECRET}\u010d\u010aB: c`, 'not ASCII'],
      [`${SECRET}:`, 'no value'],
      [`A: ${SECRET}\na: b`, 'repeats'],
      [`Host: ${SECRET}`, 'k8gb.io/probe-host'],
      [`Content-Length: ${SECRET}`, 'may not set'],
      [`A: ${SECRET.repeat(2000)}`, 'too long'],
      [Array.from({ length: 17 }, (_, at) => `A${at}: ${SECRET}`).join('\n'), 'too many'],
    ].map((row) => ['probe-headers', ...row]),
  ])('refuse a bad %s (%#)', (key, text, words) => {
    const { type, problems } = parse({ [key]: text });
    expect([type, problems.map(({ message }) => message)]).toEqual(['invalid', [expect.stringContaining(words)]]);
    expect(JSON.stringify(problems)).not.toContain(SECRET);
  });

  it.each([
    ['', ['status', 'body', 'headers', 'host', 'tls-verify']],
    ['tcp:1', ['status', 'body', 'headers', 'host', 'tls-verify']],
    ['tls', ['status', 'body', 'headers']],
    ['http', ['tls-verify']],
    ['https', []],
    ['grpc:1', ['status', 'body', 'tls-verify']],
    ['grpcs', ['status', 'body']],
  ])('that have no effect on %j are warned of', (probe, ignored) => {
    const options = { status: '401', body: 'ok', headers: 'A: b', host: 'a.example', 'tls-verify': 'false' };
    const annotations = Object.fromEntries(Object.entries(options).map(([key, text]) => [`probe-${key}`, text]));
    const { problems, config } = parse({ probe, ...annotations });
    expect(problems.map(({ message }) => /probe-(\S+) has no effect/.exec(message)[1])).toEqual(ignored);
    expect(ignored.filter((key) => config.policy.probe?.[key.replace('tls-', '')] !== undefined)).toEqual([]);
  });

  it.each([
    ...['a\r\nb: c', 'a\n', 'a\0', ' a', '', 'é'].map((value) => ({ headers: [header('a', value)] })),
    ...['a\r\nb', ':path', 'A', 'host', 'transfer-encoding'].map((name) => ({ headers: [header(name, 'a')] })),
    { headers: [header('a', 'a'), header('a', 'b')] },
    { host: 'a\r\nb: c' },
    { status: [range(300, 200)] },
    { service: 'a b' },
    { verify: true },
    { method: 'POST' },
  ])('are refused from a peer: %j', (fields) => {
    expect(probeSchema.safeParse({ ...probeOf({}), ...fields }).success).toBe(false);
  });

  it('are shown with only the names of headers', () => {
    expect(shownProbe(probeOf({ 'probe-headers': `A: ${SECRET}` }))).toEqual({ ...probeOf({}), headers: ['a'] });
  });
});

describe('a restart under an invalid annotation, with headers on the probe', () => {
  const [GOOD, BAD] = ['127.0.1.1', '127.0.1.2'];
  const valid = { strategy: 'roundRobin', probe: 'http', 'probe-headers': `A: ${SECRET}`, 'probe-header': SECRET };
  const app = (more) => application({ name: 'app', addresses: [GOOD, BAD], annotations: { ...valid, ...more } });

  function restarted(mistake) {
    const first = new World().put(app({}));
    first.probes.set(GOOD, { state: 'passing' });
    first.probes.set(BAD, { state: 'failing', detail: 'HTTP 503' });
    first.start().apply(app(mistake));
    const route = first.reconciler.routes.get('Ingress/default/app');
    expect(JSON.stringify(renderDnsEndpoint(route, first.reconciler))).not.toContain(SECRET);
    return first.successor().start();
  }

  it("goes on probing with the route's headers, if the mistake is elsewhere", () => {
    const world = restarted({ 'dns-ttl-seconds': 'soon' });
    expect([world.answer(), world.targets.at(-1).probe.headers]).toEqual([[GOOD], [header('a', SECRET)]]);
  });

  it('keeps a failing external out, and one on standby ready', () => {
    const [DEAD, SPARE] = ['127.0.3.1', '127.0.4.1'];
    const more = { strategy: 'failover', 'primary-geotag': 'dead,eu,spare', external: `dead=${DEAD}; spare=${SPARE}` };
    const first = new World().put(app(more));
    for (const address of [GOOD, BAD, SPARE]) first.probes.set(address, { state: 'passing' });
    first.probes.set(DEAD, { state: 'failing', detail: 'HTTP 503' });
    const world = first
      .start()
      .apply(app({ ...more, 'probe-headers': SECRET }))
      .successor();
    for (const address of [GOOD, BAD, DEAD, SPARE]) world.probes.set(address, { state: 'refused', detail: 'not sent' });
    expect(world.start().answer()).toEqual([GOOD, BAD]);
    expect(world.apply(app({ ...more, 'probe-headers': SECRET, drain: 'true' })).answer()).toEqual([SPARE]);
  });

  it.each([{ 'probe-headers': SECRET }, { 'probe-headers': 'B: c', probe: 'http:81', drain: '?' }])(
    'keeps each address as it was under %j, through further restarts, until it is mended',
    (mistake) => {
      let world = restarted(mistake);
      for (const address of [GOOD, BAD]) world.probes.set(address, { state: 'refused', detail: 'not sent' });
      expect([world.wait().answer(), world.targets.at(-1).probe.headers]).toEqual([[GOOD], []]);
      world = world.apply(app({ ...mistake, 'min-ready': '1' })).successor();
      for (const address of [GOOD, BAD]) world.probes.set(address, { state: 'refused', detail: 'not sent' });
      expect(world.start().answer()).toEqual([GOOD]);
      for (const address of [GOOD, BAD]) world.probes.set(address, { state: 'passing' });
      expect(world.apply(app({})).answer()).toEqual([GOOD, BAD]);
    },
  );
});
