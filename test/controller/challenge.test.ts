import { afterAll, describe, expect, it } from 'vitest';
import { dig } from '../../local-playground/lab/dns.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import { application } from '../../local-playground/lab/objects.ts';
import { soon } from '../support/wait.ts';

const lab = new Lab();
afterAll(() => lab.close());

async function start(name: string, env = {}) {
  const folder = lab.folder(name);
  await folder.apply(
    ...application({ name: 'app', addresses: ['127.0.1.1'], annotations: { strategy: 'roundRobin' } }),
  );
  return lab.controller({
    tag: 'eu',
    manifests: folder.path,
    env: { ACME_CHALLENGE_ZONE: 'Acme.Example.org.', ...env },
  });
}

describe.concurrent('ACME_CHALLENGE_ZONE', () => {
  it('gives a route’s host its alias', async () => {
    const { ports, output } = await start('on');
    const reply = await dig(ports.dns, '_acme-challenge.app.cloud.example.com', { type: 'TXT' });
    expect(JSON.stringify(reply)).toContain('app.cloud.example.com.acme.example.org');
    expect(output).not.toContain('has no effect');
  });

  it('is said to have no effect without the responder', async () => {
    const controller = await start('off', { DNS_ADDRESS: 'off' });
    await soon(() => expect(controller.output).toContain('ACME_CHALLENGE_ZONE has no effect'));
  });
});
