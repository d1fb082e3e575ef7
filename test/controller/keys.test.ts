import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { Lab } from '../../local-playground/lab/lab.ts';
import { day, keyTexts, leaks, ZONE } from '../dns/dnssec/key-texts.ts';
import { eventually } from '../support/wait.ts';

const lab = new Lab();
afterAll(() => lab.close());

it('is ready only while it can sign, shows its keys, and never a private one', async () => {
  const dir = join(lab.directory, 'keys');
  mkdirSync(dir);
  const write = (half, text) => {
    writeFileSync(join(dir, 'draft'), text);
    renameSync(join(dir, 'draft'), join(dir, `a.${half}`));
  };
  const good = keyTexts('one', { days: { Activate: -9000, Inactive: 20_000 } });
  write('key', good.key);
  write('private', good.private);
  const env = { DNSSEC_KEY_DIR: dir, LOG_LEVEL: 'trace' };
  const controller = await lab.controller({ tag: 'eu', manifests: lab.folder('none').path, env });
  let seen = '';
  const get = async (path) => {
    const response = await fetch(controller.url + path);
    const text = await response.text();
    seen += text;
    return { status: response.status, text };
  };
  const dnssec = async () => JSON.parse((await get('/api/v1/cluster')).text).zones[0].dnssec;

  const endsAt = new Date(day(20_000)).toISOString();
  const key = { publicKey: good.publicKey, role: 'KSK', stage: 'active', signsZone: true, times: { inactive: endsAt } };
  const shown = await dnssec();
  expect(shown).toMatchObject({ signing: true, endsAt, nextChangeAt: endsAt, problems: [], keys: [key] });
  const { text } = await get('/metrics');
  const seconds = day(20_000) / 1000;
  expect(text).toContain(`gslb_lite_dnssec_signing_end_timestamp_seconds{zone="${ZONE}"} ${seconds}\n`);
  expect(text).toContain(
    `_key_end_timestamp_seconds{zone="${ZONE}",key_tag="${shown.keys[0].tag}",role="KSK"} ${seconds}`,
  );

  write('private', good.private.replace('PrivateKey:', 'PrivateKey'));
  await eventually(dnssec).toMatchObject({ signing: true, problems: [{ reason: 'DnssecKeyInvalid' }] });
  expect((await get('/readyz')).status).toBe(200);

  write('private', `${good.private}Delete: 20200101000000\n`);
  await eventually(() => get('/readyz')).toEqual({
    status: 503,
    text: expect.stringContaining(`DnssecNoKey: ${ZONE}`),
  });
  expect((await get('/metrics')).text).toContain('\ngslb_lite_ready 0\n');

  write('private', good.private);
  await eventually(() => get('/readyz')).toMatchObject({ status: 200 });
  await controller.stop();
  expect(controller.output.match(/DnssecKeyInvalid/g)).toHaveLength(1);
  expect(leaks(seen + controller.output, good.secret)).toEqual([]);
  expect(leaks(good.private, good.secret)).not.toEqual([]);
});
