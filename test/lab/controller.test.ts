import { expect, it } from 'vitest';
import { Controller } from '../../local-playground/lab/controller.ts';
import { readSettings } from '../../src/runtime/settings/read.ts';

it('gives a controller one DNS thread on any machine, unless told otherwise', () => {
  const threads = (env = {}) =>
    readSettings(new Controller({ tag: 'eu', ports: { dns: 5301, http: 5302, link: 5303 }, env }).env).dns.threads;
  expect([threads(), threads({ DNS_THREADS: '3' })]).toEqual([1, 3]);
});
