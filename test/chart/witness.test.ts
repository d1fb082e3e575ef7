import { expect, it } from 'vitest';
import { readSettings } from '../../src/runtime/settings/read.ts';
import { describeWith } from '../support/requires.ts';
import { environmentOf, notes, render, STATE_MOUNT, STATE_VOLUME, template } from './helm.ts';

const peerLink = { existingSecret: 'peer-key' };
const claim = { persistentVolumeClaim: { claimName: 'state' } };

describeWith(['helm'], 'a witness in the chart', () => {
  it('has no rights, no CRD and no DNS port, and settings that start', async () => {
    const { objects, one, pod } = await render({ uninstallHook: { enabled: true } }, 'witness');
    expect(
      objects
        .map(({ kind }) => kind)
        .sort()
        .join(),
    ).toBe('Deployment,NetworkPolicy,Service,Service,ServiceAccount');
    expect(pod.automountServiceAccountToken).toBe(false);
    expect(pod.containers[0].ports.map(({ name }) => name)).toEqual(['http', 'link']);
    expect(one('Service', 'gslb-lite-link').spec.ports).toMatchObject([{ port: 5380, targetPort: 'link' }]);
    expect(one('NetworkPolicy').spec.ingress.flatMap(({ ports }) => ports.map(({ port }) => port))).toEqual([
      8080, 5380,
    ]);
    expect(readSettings(environmentOf(pod.containers[0]))).toMatchObject({ tag: 'arbiter', witnessTags: ['arbiter'] });
    expect(await notes({}, 'witness')).toMatch(/^gslb-lite is installed as the witness.*arbiter=<address>:5380\s*$/s);
  });

  it('never has two pods, which could vote both ways', async () => {
    const { spec } = (await render({ replicas: 3 }, 'witness')).one('Deployment');
    expect([spec.replicas, spec.strategy]).toEqual([1, { type: 'Recreate' }]);
  });

  it('leaves a cluster that names it a name server', async () => {
    const settings = { WITNESS_TAGS: 'arbiter', PEER_LINK_ADDRESSES: ['arbiter=127.0.0.9'] };
    const [plain, named] = await Promise.all([render({ peerLink }), render({ peerLink, settings })]);
    const rest = ({ objects }) => objects.filter(({ kind }) => kind !== 'Deployment');
    expect(rest(named)).toEqual(rest(plain));
    expect(readSettings(environmentOf(named.pod.containers[0])).witnessTags).toEqual(['arbiter']);
  });

  it.each([
    ['witness', { peerLink: { existingSecret: '' } }, 'needs peerLink.existingSecret'],
    ['witness', { k8gb: { extGslbClustersGeoTags: ['arbiter'] } }, 'needs its clusters'],
    ['witness', { extdns: { enabled: true, deploy: false } }, 'remove extdns.enabled'],
    ['minimal', { peerLink, settings: { WITNESS_TAGS: 'w', PEER_ADDRESSES: 'new=127.0.0.9' } }, 'add w=host:port'],
  ])('is refused over %s values with %j', async (base, values, message) => {
    await expect(template(values, base)).rejects.toThrow(message);
  });
});

describeWith(['helm'], "the snapshot's volume", () => {
  it('is an emptyDir, also when an upgrade reuses values that lack it', async () => {
    const { pod } = await render({ stateVolume: null });
    expect([pod.volumes, pod.containers[0].volumeMounts]).toEqual([[STATE_VOLUME], [STATE_MOUNT]]);
    expect(readSettings(environmentOf(pod.containers[0])).stateDir).toBe(STATE_MOUNT.mountPath);
  });

  it('is left out when STATE_DIR is emptied', async () => {
    const { pod } = await render({ settings: { STATE_DIR: '' } });
    expect([pod.volumes, environmentOf(pod.containers[0]).STATE_DIR]).toEqual([undefined, undefined]);
  });

  it('is never given to two pods at once', async () => {
    const { pod, one } = await render({ stateVolume: claim, replicas: 1 });
    expect(pod.volumes).toEqual([{ name: STATE_VOLUME.name, ...claim }]);
    expect(one('Deployment').spec.strategy).toEqual({ type: 'Recreate' });
    await expect(template({ stateVolume: claim })).rejects.toThrow('set replicas to 1');
  });
});
