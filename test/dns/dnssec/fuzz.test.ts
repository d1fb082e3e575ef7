// A short seeded run of the fuzzer's checks on signed replies and key files. `npm run fuzz` goes on for longer.
import { describe, expect, it } from 'vitest';
import { checkKeyFiles, KEY_SEEDS, mutateKeyFiles } from '../../fuzz/key-files.ts';
import { mutate } from '../../fuzz/mutate.ts';
import { createValidator } from '../../fuzz/signed.ts';
import { createAuthority, createSignedTarget, SIGNED_SEEDS } from '../../fuzz/target.ts';
import { makeZoneKey } from '../../fuzz/zone-key.ts';
import { fullName, seededRandom } from '../support/authority.ts';
import { query } from '../support/packets.ts';

describe('signed replies', () => {
  it('validate, for every seed', () => {
    const check = createSignedTarget();
    const proofs = SIGNED_SEEDS.map((seed) => check(seed, 'tcp').proof);
    expect(new Set(proofs)).toEqual(new Set(['answer', 'no data', 'no name', 'unsigned']));
  });

  it.each([
    ['within the budget', 10],
    ['as the budget runs out', 0],
  ])('validate for damaged queries, %s', (_, msPerQuery) => {
    const [check, random] = [createSignedTarget(msPerQuery), seededRandom(1)];
    const ask = (packet: Buffer, at: number) => check(packet, at % 2 ? 'tcp' : 'udp').proof;
    const strangers = Array.from({ length: msPerQuery ? 0 : 1100 }, (_, at) => withDo(`stranger-${at}`));
    expect(strangers.map(ask).includes('unsigned')).toBe(msPerQuery === 0);
    const proofs = Array.from({ length: 4000 }, () => mutate(SIGNED_SEEDS, random)).map(ask);
    expect(proofs.filter((proof) => proof !== 'unsigned').length).toBeGreaterThan(200);
  });

  it('are checked by a validator that a wrong reply fails', () => {
    const key = makeZoneKey(13);
    const validate = createValidator(fullName('@'), key);
    const signed = createAuthority(key, { wallClock: () => 1e12 });
    const replyTo = (packet: Buffer, authority = signed) => authority.respond(packet, '127.0.0.1', 'tcp');
    const answer = replyTo(withDo('a'));
    expect(validate(answer, 1e9)).toBe('answer');
    expect(() => validate(answer, 2e9)).toThrow('it is valid');
    answer[answer.indexOf(Buffer.from([127, 0, 1, 1]))]++;
    expect(() => validate(answer, 1e9)).toThrow('verifies');
    expect(() => validate(replyTo(withDo('a'), createAuthority()), 1e9)).toThrow('has an RRSIG');
    const denial = replyTo(withDo('a', 'AAAA'));
    expect(validate(denial, 1e9)).toBe('no data');
    denial.writeUInt16BE(1, denial.indexOf(0, 12) + 1);
    expect(() => validate(denial, 1e9)).toThrow('denies the type');
  });
});

describe('key files', () => {
  it('are read or refused soundly, however they are damaged', () => {
    expect(KEY_SEEDS.map((files) => checkKeyFiles(files))).toEqual(['accepted', 'accepted', 'accepted']);
    const random = seededRandom(1);
    const outcomes = Array.from({ length: 2000 }, () => checkKeyFiles(mutateKeyFiles(KEY_SEEDS, random)));
    expect(outcomes).toContain('accepted');
    expect(new Set(outcomes).size).toBeGreaterThan(15);
  });

  it('are checked in a way that a quoting reader fails', () => {
    const quoting = (_: string, text: string) => ({ half: 'private', cause: text.split('\n')[2] }) as const;
    expect(() => checkKeyFiles(KEY_SEEDS[0], quoting)).toThrow('no private key');
  });
});

function withDo(name: string, type = 'A'): Buffer {
  return query(fullName(name), type, { edns: { flags: 0x8000 } });
}
