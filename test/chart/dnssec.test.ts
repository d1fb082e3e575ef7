import { expect, it } from 'vitest';
import { readSettings } from '../../src/runtime/settings/read.ts';
import { describeWith } from '../support/requires.ts';
import { environmentOf, render, template } from './helm.ts';

const dnssec = { existingSecret: 'zone-keys' };

describeWith(['helm'], 'DNSSEC in the chart', () => {
  it.each([[[]], [['Cloud.Example.com.']]])('mounts the whole Secret for its group, with zones %j', async (zones) => {
    const { pod } = await render({ dnssec: { ...dnssec, zones } });
    const settings = readSettings(environmentOf(pod.containers[0])).dnssec;
    expect(settings.zones).toEqual(['cloud.example.com']);
    const mount = { name: 'dnssec-keys', mountPath: settings.dir, readOnly: true };
    expect(pod.containers[0].volumeMounts).toContainEqual(mount);
    expect(pod.volumes).toContainEqual({ name: mount.name, secret: { secretName: 'zone-keys', defaultMode: 0o440 } });
    expect(pod.securityContext.fsGroup).toBe(65532);
  });

  it('gives no key to a witness, or when reused values lack the section', async () => {
    const texts = await Promise.all([template({ dnssec }, 'witness'), template({ dnssec: null })]);
    expect(texts.join()).not.toMatch(/dnssec/i);
  });

  it.each([
    [{ dnssec, dns: { server: 'k8s_crd' } }, 'k8s_crd cannot sign'],
    [{ dnssec: { zones: ['cloud.example.com'] } }, 'needs dnssec.existingSecret'],
    [{ dnssec: { ...dnssec, zones: ['example.org'] } }, 'example.org, which is not in k8gb.dnsZones'],
  ])('refuses %j', async (values, message) => {
    await expect(template(values)).rejects.toThrow(message);
  });
});
