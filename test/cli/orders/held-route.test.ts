import { afterAll, expect, it } from 'vitest';
import { Fleet } from '../../../local-playground/lab/fleet.ts';
import { Lab } from '../../../local-playground/lab/lab.ts';
import { application, ingress } from '../../../local-playground/lab/objects.ts';
import { apiSites, folderSites, optionsFor } from '../../../local-playground/lab/site.ts';
import { gslbLite } from '../../support/command.ts';
import { describeWith } from '../../support/requires.ts';
import { eventually } from '../../support/wait.ts';

const annotations = { strategy: 'failover', 'primary-geotag': 'eu', failback: 'manual', group: 'orders' };
const deploy = (site, ready) =>
  site.objects.apply(...application({ name: 'db', annotations, addresses: [site.address], ready }));
const HOST = 'db.cloud.example.com';

describeWith(['kube-apiserver'], 'a held route', () => {
  const lab = new Lab();
  afterAll(() => lab.close());

  it('has a command that works in its status and in an Event, and the hold is logged', async () => {
    const [eu] = await apiSites(lab, ['eu']);
    const [, us] = folderSites(lab, ['eu', 'us']);
    const { client } = eu.apiServer;
    for (const site of [eu, us]) await deploy(site, true);
    const fleet = await Fleet.start(lab, [eu, us], { linked: true });
    for (const controller of fleet.controllers) {
      await eventually(() => controller.json('/api/v1/cluster')).toMatchObject({ hosts: { Healthy: 1 } });
    }
    const controller = fleet.controller('eu');
    const held = async () => {
      const { metadata } = await client.get(ingress({ name: 'db', addresses: [] }));
      const { problems = [] } = JSON.parse(metadata.annotations['k8gb.io/status'] ?? '{}');
      return problems.find(({ reason }) => reason === 'Held')?.message ?? 'not held';
    };

    await deploy(eu, false);
    const words = 'failback group/default/orders --cluster eu';
    await eventually(held).toContain(`run: gslb-lite ${words}`);
    expect(await client.list('v1', 'Event')).toContainEqual(
      expect.objectContaining({ type: 'Warning', reason: 'Held', message: await held() }),
    );
    await eventually(() => controller.output).toContain('hold placed');

    await deploy(eu, true);
    const given = await gslbLite([...words.split(' '), ...optionsFor(eu, controller)]);
    expect(given).toMatchObject({ code: 0, stdout: expect.stringContaining('Ended: eu held by us') });
    await eventually(held).toBe('not held');
    await eventually(() => controller.output).toMatch(/an order from .*hold ended/);
    for (const each of fleet.controllers) await eventually(() => fleet.ask(each, HOST)).toEqual(['eu']);
  });
});
