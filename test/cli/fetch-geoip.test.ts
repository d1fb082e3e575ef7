import { expect, it } from 'vitest';
import { gslbLite } from '../support/command.ts';

const UNWRITABLE = `${import.meta.filename}/geoip.mmdb`;

it.each([
  [['--optional'], 0],
  [[], 1],
])('fetch-geoip %j exits with %i on a volume that it cannot write', async (flags, code) => {
  const source = ['--url', 'never-read', '--fallback', import.meta.filename];
  expect(await gslbLite(['fetch-geoip', UNWRITABLE, ...source, ...flags])).toMatchObject({
    code,
    stderr: expect.stringMatching(/is not copied.*\n.*is not updated/),
  });
});
