import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { findProgram } from '../../../../local-playground/lab/programs.ts';
import { describeWith } from '../../../support/requires.ts';
import { fill, fullName, ZONE } from '../../support/authority.ts';
import { newKey, signingWith } from '../../support/signed.ts';
import { responderWith } from '../../support/sockets.ts';
import { ACME, CONTENT, longName, SHAPES } from './zone.ts';

describeWith(['delv'], 'a responder, as delv sees it', () => {
  const ksk = newKey();
  let started: Awaited<ReturnType<typeof responderWith>>;
  let folder: string;

  beforeAll(async () => {
    folder = await mkdtemp(join(tmpdir(), 'delv-'));
    for (const [file, { publicKey }] of Object.entries({ right: ksk, wrong: newKey() }))
      await writeFile(join(folder, file), `trust-anchors { ${ZONE.name}. static-key 257 3 13 "${publicKey}"; };`);
    started = await responderWith({ ...ACME, threads: 2 });
    fill(started.responder, CONTENT);
    started.responder.setSigning(ZONE.name, signingWith([ksk], [newKey(13, 256)]));
    await started.responder.setPhase('ready');
  }, 60_000);
  afterAll(async () => {
    await started.responder.close();
    await rm(folder, { recursive: true });
  });

  async function delv(name: string, type: string | number, anchor = 'right') {
    const server = ['@127.0.0.1', '-p', `${started.address.port}`, '-a', join(folder, anchor), `+root=${ZONE.name}`];
    const asked = ['-q', name, '-t', typeof type === 'number' ? `TYPE${type}` : type];
    const { stdout, stderr } = await promisify(execFile)(findProgram('delv'), [...server, ...asked]);
    return stdout + stderr;
  }

  it.concurrent.for(SHAPES)(
    'validates %s %s',
    { timeout: 30_000 },
    async ([name, type, answer, authority], { expect }) => {
      const said = await delv(fullName(name).toUpperCase(), type);
      // A heading stands for all the records below it, and comes again only where the trust changes.
      const headings = said.match(/^; [a-z ,]+$/gm);
      expect(headings).toEqual([answer.length > 0 ? '; fully validated' : '; negative response, fully validated']);
      expect(said.match(/(?<=resolution failed: ).*/g) ?? []).toEqual(authority.length > 0 ? ['ncache nxrrset'] : []);
    },
  );

  it.concurrent.for([253, 254, 255])(
    'validates the denial of a name of %i bytes',
    { timeout: 30_000 },
    async (size, { expect }) => {
      expect(await delv(longName('ab', size).join('.'), 'A')).toContain('; negative response, fully validated');
    },
  );

  it('validates nothing under another anchor', async () => {
    expect(await delv(fullName('app'), 'A', 'wrong')).toContain('broken trust chain');
  });

  it("adds up the threads' signatures", async () => {
    await delv(fullName('counted'), 'A');
    const { signatures } = await started.responder.stats();
    const rows = signatures.map(({ budget, outcome, count }) => `${budget} ${outcome} ${count > 0}`);
    expect(rows).toEqual(['known made true', 'known refused false', 'other made true', 'other refused false']);
  });
});
