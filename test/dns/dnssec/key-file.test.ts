import { expect, it } from 'vitest';
import { readKeyPair } from '../../../src/dns/dnssec/key-file.ts';
import { keyTexts, leaks, START, ZONE } from './key-texts.ts';

const texts = keyTexts('one');
const { publicKey, secret } = texts;
const SECRET = secret.toString('base64');
const plain = readKeyPair(texts.key, texts.private);
const same = (text) => text;
const swap = (from, to) => (text) => text.replace(from, to);
const windows = (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`;

it('reads a pair', () => {
  const times = { publish: START, activate: START };
  expect(plain).toEqual({ zone: ZONE, flags: 257, algorithm: 13, publicKey, times, privateKey: expect.any(String) });
});

it.each([
  ['CRLF and a byte order mark', windows, windows],
  ['comments', (text) => `; a DNSKEY (old)\n${text.trim()} ; KSK\n`, (text) => `; note\n# note\n\n${text}`],
  ['brackets', swap(/(257 3 13) (.{40})(.*)/, '(\n\t$1\n\t$2 ; half\n\t$3 )'), swap(/Key: (.{20})/, 'Key:\n $1\n  ')],
  [
    'any case',
    swap(/.* 13/, 'Cloud.Example.COM dnskey 257 3 ecdsap256sha256'),
    swap(/^[\w-]+:/gm, (s) => s.toUpperCase()),
  ],
  ['no padding and no last newline', swap(/=*\n/, ''), (text) => text.replace('=', '').trim()],
  ['a time copied from a comment', same, swap(/Publish: \d+/, '$& (Tue Jan  1 00:00:00 2030)')],
  ['fields that it does not know', same, (text) => `${text}DSPublish: 20300101000000\n`],
  ['a sign byte', same, swap(SECRET, Buffer.concat([Buffer.of(0), secret]).toString('base64'))],
])('takes %s', (_, editKey, editPrivate) => {
  expect(readKeyPair(editKey(texts.key), editPrivate(texts.private))).toEqual(plain);
});

it.each([
  ['600 IN', 600],
  ['IN 1h30m', 5400],
  ['60', 60],
  ['0 IN', undefined],
])('takes the TTL in "%s"', (words, ttl) => {
  expect(readKeyPair(texts.key.replace(' IN ', ` ${words} `), texts.private)).toEqual({ ...plain, ttl });
});

it('takes a scalar without its leading zero', () => {
  const whole = keyTexts('', { scalar: Buffer.concat([Buffer.of(0), secret.subarray(1)]) });
  const short = keyTexts('', { scalar: secret.subarray(1) });
  expect(readKeyPair(whole.key, short.private)).toEqual(readKeyPair(whole.key, whole.private));
  expect(readKeyPair(whole.key, short.private).privateKey).toBeDefined();
});

it.each([
  ['key', () => '', 'holds no record'],
  ['key', () => texts.private, 'holds no record'],
  ['key', (text) => text + text, 'more than one record'],
  ['key', (text) => text + ' '.repeat(16_384), 'larger than 16 KiB'],
  ['key', swap(' 13 ', ' 8 '), 'its algorithm, 8, is not one of 13'],
  ['key', swap(' 13 ', ` ${SECRET} `), 'its algorithm is not one of 13'],
  ['key', swap('257', '1'), 'flags'],
  ['key', swap(' 3 ', ' 2 '), 'protocol'],
  ['key', swap(' IN', ' 5x IN'), 'TTL'],
  ['key', swap(publicKey, SECRET), 'not the base64'],
  ['private', () => '', 'Private-key-format'],
  ['private', () => SECRET, 'line 1 is not of the form'],
  ['private', () => keyTexts('other').private, 'not the other half'],
  ['private', (text) => text + text, 'line 6 repeats'],
  ['private', (text) => text + ' '.repeat(16_384), 'larger than 16 KiB'],
  ['private', swap('13 ', '14 '), 'Algorithm is not 13'],
  ['private', swap('PrivateKey', 'Label'), 'no PrivateKey'],
  ['private', swap(SECRET, `!${SECRET}`), 'not the base64'],
  ['private', swap(SECRET, 'AAAA'), 'not the base64'],
  ['private', swap(SECRET, '/'.repeat(64)), 'not the base64'],
  ['private', swap('Activate: 20300101', 'Activate: 20300231'), 'Activate is not a time'],
  ['private', swap(/Publish: .*/, `Publish: ${SECRET}`), 'Publish is not a time'],
])('refuses bad .%s file %#, and quotes none of it', (half, edit, cause) => {
  const edited = { ...texts, [half]: edit(texts[half]) };
  const refusal = readKeyPair(edited.key, edited.private);
  expect(refusal).toMatchObject({ half, cause: expect.stringContaining(cause) });
  expect(leaks(JSON.stringify(refusal), secret)).toEqual([]);
});
