// The ConfigMaps of a site on manifests. Hidden files are not manifests, so the lock and half-written files are hidden.
import { randomUUID } from 'node:crypto';
import { realpath, rename, rm, writeFile } from 'node:fs/promises';
import { userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { dump } from 'js-yaml';
import { announcementEntry } from '../../core/orders/stored.ts';
import type { Cluster } from '../../http/admin/api.ts';
import type { OrderPreview } from '../../http/admin/orders-api.ts';
import { listFolder, readText } from '../../kube/manifests/files.ts';
import { parseManifests } from '../../kube/manifests/read.ts';
import { type ConfigMap, DRAIN_CONFIG_MAP } from '../../model/kinds/drain.ts';
import type { Labels } from '../../model/object.ts';
import type { AdminClient } from '../admin-client.ts';
import { type EntryChanges, newConfigMap, type Shelf, withChanges } from './shelf.ts';

/** Begins the id of an announcement that only tests a folder, and is no drain's rival. */
export const PROBE_PREFIX = 'probe-';
const POLL_MS = 50;
const PATIENCE_MS = { controller: 5000, lock: 20_000 };

type Filed = { readonly file: string; readonly map: ConfigMap; readonly isNew?: true };

export class FolderShelf implements Shelf {
  readonly #folder: string;
  readonly #namespace: string;

  constructor(folder: string, namespace: string) {
    this.#folder = folder;
    this.#namespace = namespace;
  }

  async read(name: string): Promise<Labels> {
    return (await this.#find(name)).map.data ?? {};
  }

  update(name: string, change: (entries: Labels) => EntryChanges): Promise<Labels> {
    return this.#locked(async () => {
      const { file, map } = await this.#find(name);
      const changes = change(map.data ?? {});
      const data = withChanges(map.data ?? {}, changes);
      if (Object.keys(changes).length > 0) await replace(file, { ...map, data });
      return data;
    });
  }

  async author(): Promise<string> {
    return userInfo().username;
  }

  /**
   * Announces the drain of a host that cannot exist, and looks for that in the controller. A cluster takes its own
   * announcements from no peer, so it has this one only if it reads this folder.
   */
  async isReadBy(admin: AdminClient, { tag, now }: Cluster): Promise<boolean> {
    const id = PROBE_PREFIX + randomUUID();
    const drain = { subject: 'host/probe.invalid', cluster: tag };
    const { key, value } = announcementEntry({ id, ...drain, origin: tag, at: Date.parse(now) });
    const { isNew } = await this.#find(DRAIN_CONFIG_MAP);
    await this.update(DRAIN_CONFIG_MAP, () => ({ [key]: value }));
    let seen = false;
    try {
      for (const end = performance.now() + PATIENCE_MS.controller; !seen && performance.now() < end; ) {
        await setTimeout(POLL_MS);
        const preview = await admin.get<OrderPreview>('orders/preview', { kind: 'drain', ...drain, announcement: id });
        seen = preview.announcement?.known === true;
      }
      return seen;
    } finally {
      await this.#locked(async () => {
        const { file, map } = await this.#find(DRAIN_CONFIG_MAP);
        const data = withChanges(map.data ?? {}, { [key]: null });
        if (isNew && !seen && Object.keys(data).length === 0) await rm(file, { force: true });
        else await replace(file, { ...map, data });
      });
    }
  }

  /** Of several definitions the controller takes the last. */
  async #find(name: string): Promise<Filed> {
    const usual = join(this.#folder, `${name}.yaml`);
    const { files } = await listFolder(this.#folder);
    for (const file of [...files.keys()].sort().reverse()) {
      const text = await readText(file);
      if (!text.includes(name)) continue;
      const { objects, problems } = await parseManifests(text, file);
      if (problems[0]) throw new Error(`${file} names ${name}, and cannot be read: ${problems[0].message}`);
      const map = objects.find(
        ({ object: { kind, metadata } }) =>
          kind === 'ConfigMap' && metadata.name === name && metadata.namespace === this.#namespace,
      )?.object;
      if (!map) continue;
      if (objects.length > 1) throw new Error(`${file} holds ${name} among other objects: give it a file of its own`);
      return { file: await realpath(file), map };
    }
    if (files.has(usual))
      throw new Error(`${usual} is not the ConfigMap ${this.#namespace}/${name}: mend or rename it`);
    const map = newConfigMap(name);
    return { file: usual, map: { ...map, metadata: { ...map.metadata, namespace: this.#namespace } }, isNew: true };
  }

  async #locked<T>(work: () => Promise<T>): Promise<T> {
    const lock = join(this.#folder, '.gslb-lite.lock');
    for (const end = performance.now() + PATIENCE_MS.lock; ; await setTimeout(POLL_MS)) {
      try {
        await writeFile(lock, `${process.pid}\n`, { flag: 'wx' });
        break;
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
        if (performance.now() > end) throw new Error(`another command holds ${lock}. If none is running, remove it`);
      }
    }
    try {
      return await work();
    } finally {
      await rm(lock, { force: true });
    }
  }
}

async function replace(file: string, map: ConfigMap): Promise<void> {
  const draft = join(dirname(file), `.${randomUUID()}.tmp`);
  const text = /\.json$/i.test(file) ? `${JSON.stringify(map, null, 2)}\n` : dump(map, { lineWidth: -1 });
  try {
    await writeFile(draft, text, { flush: true });
    await rename(draft, file);
  } finally {
    await rm(draft, { force: true });
  }
}
