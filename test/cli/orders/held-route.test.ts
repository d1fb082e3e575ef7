import { afterAll, expect, it } from 'vitest';
import { Fleet } from '../../../local-playground/lab/fleet.ts';
import { Lab } from '../../../local-playground/lab/lab.ts';
import { application } from '../../../local-playground/lab/objects.ts';
import { apiSites } from '../../../local-playground/lab/site.ts';
import { describeWith } from '../../support/requires.ts';
import { eventually } from '../../support/wait.ts';

describeWith(['kube-apiserver'], 'a held route', () => {
  const lab = new Lab();
  afterAll(() => lab.close());

  it('has the command in its status and in an Event, and the hold is logged', { timeout: 120_000 }, async () => {
    const [eu, us] = await apiSites(lab, ['eu', 'us']);
    const annotations = { strategy: 'failover', 'primary-geotag': 'eu', failback: 'manual' };
    const deploy = (site, ready) =>
      site.objects.apply(...application({ name: 'db', annotations, addresses: [site.address], ready }));
    for (const site of [eu, us]) await deploy(site, true);
    const fleet = await Fleet.start(lab, [eu, us], { linked: true });
    for (const tag of ['eu', 'us']) {
      await eventually(() => fleet.controller(tag).json('/api/v1/cluster')).toMatchObject({ hosts: { Healthy: 1 } });
    }
    await deploy(eu, false);
    const command = 'gslb-lite failback db.cloud.example.com --cluster eu';
    const listed = async (version, kind) => JSON.stringify(await eu.apiServer.client.list(version, kind));
    await eventually(() => listed('networking.k8s.io/v1', 'Ingress')).toContain(command);
    await eventually(() => listed('v1', 'Event')).toContain(command);
    await eventually(() => fleet.controller('eu').output).toContain('hold placed');
  });
});
