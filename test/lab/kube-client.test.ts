import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { KubeClient } from '../../local-playground/lab/kube-client.ts';
import { Lab } from '../../local-playground/lab/lab.ts';
import { selfSigned } from '../support/certificate.ts';
import { describeWith } from '../support/requires.ts';

describeWith(['openssl'], "the lab's client", () => {
  const lab = new Lab();
  afterAll(() => lab.close());

  it('trusts a certificate whose file was still empty at its first request', async () => {
    const { cert, key } = selfSigned(lab.directory, 'server', 'IP:127.0.0.1');
    const server = createServer({ cert, key }, (_, response) => response.end('ok'));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const caFile = join(lab.directory, 'apiserver.crt');
    const client = new KubeClient({ url: `https://127.0.0.1:${server.address().port}`, token: '', caFile });
    lab.defer(() => server.close());
    lab.defer(() => client.close());

    writeFileSync(caFile, '');
    await expect(client.request('GET', '/readyz')).rejects.toThrow('self-signed');
    writeFileSync(caFile, cert);
    expect(await client.request('GET', '/readyz')).toBe('ok');
  });
});
