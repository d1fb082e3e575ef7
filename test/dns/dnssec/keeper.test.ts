import { mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { KeyKeeper } from '../../../src/dns/dnssec/keeper.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { recordingLog } from '../../support/log.ts';
import { day, keyTexts, START, ZONE } from './key-texts.ts';

const KEYS = { one: keyTexts('one'), two: keyTexts('two'), zsk: keyTexts('zsk', { flags: 256 }) };
const { one, two, zsk } = KEYS;
const broken = (texts) => ({ ...texts, private: 'broken' });

/** A keeper over a folder that `mount` changes as the kubelet does. */
function setUp() {
  const dir = mkdtempSync(join(tmpdir(), 'keys-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  const [clock, told, { log, lines }] = [new FakeClock(), [], recordingLog()];
  const keeper = new KeyKeeper({ dir, zones: [ZONE], setSigning: (_, state) => told.push(state), clock, log });
  const nameOf = ({ publicKey }) => Object.keys(KEYS).find((name) => KEYS[name].publicKey === publicKey);
  async function mount(pairs) {
    const version = mkdtempSync(join(dir, '..version'));
    for (const [stem, texts] of Object.entries(pairs))
      for (const half of ['key', 'private'])
        if (texts[half]) writeFileSync(join(version, `${stem}.${half}`), texts[half]);
    symlinkSync(version, join(dir, '..next'));
    renameSync(join(dir, '..next'), join(dir, '..data'));
    for (const name of readdirSync(dir)) if (!name.startsWith('..')) rmSync(join(dir, name));
    for (const name of readdirSync(version)) symlinkSync(join('..data', name), join(dir, name));
    await keeper.refresh();
    return keeper.status()[0].keys.map(nameOf).sort().join();
  }
  const errors = () => lines.filter(({ level }) => level === 50);
  return { dir, clock, told, keeper, mount, errors, reasons: () => errors().map(({ reason }) => reason) };
}

it('follows a Secret, whatever the stems, and tells only of changes', async () => {
  const { mount, told, reasons } = setUp();
  expect(await mount({ a: one, other: keyTexts('x', { zone: 'example.org' }) })).toBe('one');
  expect(await mount({ b: one, copy: one })).toBe('one');
  expect(await mount({ b: two })).toBe('two');
  expect([told.length, reasons()]).toEqual([2, []]);
});

it('keeps the last good keys beside a bad file, takes new good ones, and reports it once', async () => {
  const { mount, keeper, errors } = setUp();
  await mount({ a: one });
  expect(await mount({ a: broken(one) })).toBe('one');
  expect(await mount({ a: broken(one), b: two })).toBe('one,two');
  await keeper.refresh();
  expect(errors()).toMatchObject([{ msg: expect.stringContaining('a.private cannot be used') }]);
  expect(await mount({ b: two })).toBe('two');
  expect(keeper.status()[0].problems).toEqual([]);
});

it.each([
  ['every file', {}, 'one,zsk'],
  ['its KSK', { z: zsk }, 'one,zsk'],
  ['all but a key of the future', { b: keyTexts('two', { days: { Publish: 5, Activate: 5 } }) }, 'one,two,zsk'],
])('keeps signing when the folder loses %s', async (_, left, keys) => {
  const { mount, keeper, reasons } = setUp();
  await mount({ a: one, z: zsk });
  expect([await mount(left), keeper.whyUnready(), reasons()]).toEqual([keys, undefined, ['DnssecKeysKept']]);
});

it.each([
  [{}, 'has no usable key'],
  [{ a: { key: one.key } }, 'a.private cannot be used: it does not exist'],
  [{ a: { ...one, key: ' '.repeat(20_000) } }, 'a.key cannot be used: it is larger than 16 KiB'],
  [{ a: broken(one), z: zsk }, 'has no KSK'],
  [{ a: one, z: broken(zsk) }, 'has no active ZSK'],
  [{ a: one, z: { key: zsk.key } }, 'has no active ZSK'],
  [{ a: keyTexts('one', { days: { Activate: 1 } }) }, 'none of its keys is both published and activated'],
  [Object.fromEntries(Array.from({ length: 33 }, (_, at) => [at, keyTexts(`${at}`)])), 'more than 32 keys'],
])('starts unready with folder %#, says why, and recovers', async (pairs, why) => {
  const { mount, keeper, told } = setUp();
  await mount(pairs);
  expect([told, keeper.whyUnready()]).toEqual([['unusable'], expect.stringContaining(why)]);
  await mount({ a: one });
  expect([told[1].zoneSigners.length, keeper.whyUnready()]).toEqual([1, undefined]);
});

it('waits for a folder that is not there', async () => {
  const { dir, keeper, mount } = setUp();
  rmSync(dir, { recursive: true });
  await keeper.refresh();
  expect(keeper.whyUnready()).toContain(`${dir} cannot be used: it does not exist`);
  mkdirSync(dir);
  expect(await mount({ a: one })).toBe('one');
});

it('refuses one key with two schedules, and prefers its revoked form', async () => {
  const { mount, keeper, reasons } = setUp();
  await mount({ a: one, b: keyTexts('one', { flags: 385 }), c: two });
  expect(
    keeper
      .status()[0]
      .keys.map(({ stage }) => stage)
      .sort(),
  ).toEqual(['active', 'revoked']);
  await mount({ c: two, d: keyTexts('two', { days: { Activate: 3 } }) });
  expect(reasons()).toEqual(['DnssecKeyInvalid']);
});

it('signs on past Inactive with an error, and is unready from Delete', async () => {
  const { mount, keeper, clock, told, reasons } = setUp();
  await mount({ a: keyTexts('one', { days: { Activate: 0, Inactive: 1, Delete: 2 } }) });
  clock.advance(day(1) - START);
  await keeper.refresh();
  expect([told.length, keeper.whyUnready(), reasons()]).toEqual([1, undefined, ['DnssecKeyEnded']]);
  clock.advance(day(1) - START);
  await keeper.refresh();
  expect([told[1], keeper.whyUnready()]).toEqual(['unusable', expect.stringContaining('DnssecNoKey')]);
});
