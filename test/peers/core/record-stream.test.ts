import { expect, it } from 'vitest';
import { MAX_FRAME_BYTES } from '../../../src/peers/core/protocol.ts';
import { RecordReader, RecordSender } from '../../../src/peers/core/record-stream.ts';
import { entry, sharingSite, staticEndpoint } from '../../dns/static/sharing-site.ts';
import { Stage } from './stage.ts';

const challenge = (shared = true) => staticEndpoint('acme', [entry('x', 'TXT', 'token')], shared);
const textAt = (...sites) => sites.map(({ ask }) => ask('x', 'TXT').values.join());

function fleet(tags, tamper = (frame) => frame) {
  const stage = new Stage();
  const frames = [];
  stage.network.tamper = (frame) => frames.push(frame) && tamper(frame);
  const start = (tag, objects = [], options = {}) => {
    const site = sharingSite(...objects);
    return { ...site, node: stage.start(tag, tags, { records: site.records, ...options }) };
  };
  const pass = (ms = 1000) => stage.clock.advance(ms);
  return { stage, start, pass, sent: () => frames.filter((frame) => frame.includes('"records"')).length };
}

it('sends no frame until a record is shared, and withdraws one that loses its label', () => {
  const { start, pass, sent } = fleet(['eu', 'us']);
  const [eu, us] = [start('eu', [challenge(false)]), start('us')];
  pass();
  expect([sent(), textAt(eu, us)]).toEqual([0, ['token', '']]);
  eu.put(challenge());
  pass();
  eu.put(challenge());
  pass(20_000);
  expect([sent(), textAt(eu, us), eu.lines]).toEqual([1, ['token', 'token'], []]);
  eu.put(challenge(false));
  pass();
  expect([sent(), textAt(eu, us)]).toEqual([2, ['token', '']]);
});

it('gives a starting replica every record before it has settled', () => {
  const { stage, start, pass } = fleet(['eu', 'us']);
  const many = Array.from({ length: 200 }, (_, at) => entry(`n${at}`, 'TXT', 'text'));
  start('eu', [staticEndpoint('many', many), challenge()]);
  pass();
  const us = start('us');
  const seen = [];
  const setPeer = us.records.setPeer.bind(us.records);
  us.records.setPeer = (tag, names, faults) => {
    seen.push([names.size, us.node.fleet.settled()]);
    setPeer(tag, names, faults);
  };
  stage.timeUntil(() => us.node.fleet.settled());
  expect([seen, textAt(us)]).toEqual([[[201, false]], ['token']]);
});

it.each([
  ['still has them', [challenge()], 'token'],
  ['no longer has them', [], ''],
])('keeps the records of a peer that restarts, until it has synced and %s', (_, objects, after) => {
  const { start, pass } = fleet(['eu', 'us']);
  const [eu, us] = [start('eu', [challenge()]), start('us')];
  pass();
  const served = [];
  const setStatic = us.names.setStatic.bind(us.names);
  us.names.setStatic = (name, records) => served.push(records) && setStatic(name, records);
  eu.node.fleet.close();
  const next = start('eu', [], { open: false });
  pass(5000);
  expect([us.node.status('eu').error.reason, textAt(us)]).toEqual(['LinkNotReady', ['token']]);
  for (const object of objects) next.put(object);
  next.node.fleet.open();
  pass();
  expect([us.node.status('eu').transport, textAt(us), served]).toEqual(['link', [after], after ? [] : [undefined]]);
});

it('passes nothing through a relay, says so, and delivers a removal after the partition', () => {
  const { stage, start, pass } = fleet(['eu', 'us', 'za']);
  const [eu, us, za] = [start('eu', [challenge()]), start('us'), start('za')];
  pass();
  stage.network.cut('eu', 'us');
  stage.network.cut('us', 'eu');
  pass(15_000);
  expect(eu.lines).toMatchObject([{ reason: 'StaticRecordNotShared', msg: expect.stringContaining('of us do not') }]);
  eu.remove('acme');
  pass(5000);
  expect([us.node.status('eu').transport, textAt(eu, us, za)]).toEqual(['relay', ['', 'token', '']]);
  stage.network.heal('eu', 'us');
  stage.network.heal('us', 'eu');
  pass(5000);
  expect(textAt(us)).toEqual(['']);
});

it('keeps a lost peer’s records until it is taken off the list', () => {
  const { stage, start, pass } = fleet(['eu', 'us']);
  const [, us] = [start('eu', [challenge()]), start('us')];
  pass();
  stage.network.cut('eu', 'us');
  stage.network.cut('us', 'eu');
  pass(60_000);
  expect([us.node.status('eu').state, textAt(us)]).toEqual(['expired', ['token']]);
  us.node.fleet.setTags([]);
  expect(textAt(us)).toEqual(['']);
});

it.each([
  ['link', true],
  ['poll', false],
])(
  'sends nothing to an older peer, heard by %s, and names it once there is something to share',
  (transport, linked) => {
    const { start, pass, sent } = fleet(['eu', 'us'], (frame) => frame.replace('[1,2]', '[1]'));
    const [eu, us] = [start('eu'), start('us', [], { linked })];
    pass(15_000);
    expect(eu.lines).toEqual([]);
    eu.put(challenge());
    pass(5000);
    expect([sent(), textAt(us), eu.node.status('us').transport]).toEqual([0, [''], transport]);
    expect(eu.lines).toMatchObject([{ reason: 'StaticRecordNotShared', msg: expect.stringContaining('of us do not') }]);
  },
);

it('fits the largest names into frames, and has room for all that a cluster may send', () => {
  const texts = [...'123456789abc'].map((mark) => mark + '€'.repeat(1350));
  const many = Array.from({ length: 300 }, (_, at) => entry(`n${at}`, 'TXT', ...texts));
  const { records } = sharingSite(staticEndpoint('many', many));
  const shown = [];
  const sender = new RecordSender(records);
  const reader = new RecordReader('eu', { setPeer: (_, names, faults) => shown.push([names.size, faults]) });
  for (let frame = sender.next(); frame; frame = sender.next()) {
    expect(Buffer.byteLength(JSON.stringify(frame))).toBeLessThan(MAX_FRAME_BYTES);
    reader.take(frame);
  }
  expect(records.lines().size).toBeGreaterThan(200);
  expect(shown).toEqual([[records.lines().size, []]]);
});

it('refuses what is malformed or over a limit, and keeps the rest', () => {
  const sized = (length) => [{ recordType: 'TXT', recordTTL: 30, targets: ['a'.repeat(length)] }];
  const many = Array.from({ length: 258 }, (_, at) => [`n${at}`, sized(16_000)]);
  const shown = [];
  const reader = new RecordReader('eu', { setPeer: (_, names, faults) => shown.push([names.size, faults]) });
  reader.take({ type: 'records', changes: [['bad', 7], ['big', sized(17_000)], ...many], more: false });
  const faults = ['bad are not a list', 'big come to over 16384', 'n256 they come to over 4 MiB', 'n257 they'];
  expect(shown).toEqual([[256, faults.map((fault) => expect.stringContaining(fault))]]);
});
