// Where a command keeps what it writes: the ConfigMaps of a cluster. folder.ts does the same for a site on manifests.
import { setTimeout } from 'node:timers/promises';
import { type ApiClient, hasStatus, ignoreNotFound } from '../../kube/api/client.ts';
import { resourcePath, withQuery } from '../../kube/api/paths.ts';
import { MANAGED_BY_LABEL, MANAGER } from '../../model/kinds/dns-endpoint.ts';
import { CONFIG_MAP, type ConfigMap } from '../../model/kinds/drain.ts';
import type { Labels } from '../../model/object.ts';

/** Null removes a key. */
export type EntryChanges = Readonly<Record<string, string | null>>;

export interface Shelf {
  read(name: string): Promise<Labels>;
  /** Applies all the changes at once, to the very entries that `change` was given, and returns the result. */
  update(name: string, change: (entries: Labels) => EntryChanges): Promise<Labels>;
  author(): Promise<string | undefined>;
}

const ATTEMPTS = 30;

export function clusterShelf(client: ApiClient, namespace: string): Shelf {
  return {
    read: async (name) => (await readConfigMap(client, namespace, name))?.data ?? {},
    async update(name, change) {
      for (let attempt = 1; ; attempt++) {
        const found = await readConfigMap(client, namespace, name);
        const data = change(found?.data ?? {});
        const after = withChanges(found?.data ?? {}, data);
        if (Object.keys(found ? data : after).length === 0) return after;
        try {
          const metadata = { resourceVersion: found?.metadata.resourceVersion };
          if (found) await patch(client, namespace, name, { metadata, data });
          else await createConfigMap(client, namespace, name, after);
          return after;
        } catch (error) {
          if (!hasStatus(error, 409) || attempt === ATTEMPTS) throw error;
          await setTimeout(Math.random() * 20 * attempt);
        }
      }
    },
    async author() {
      const apiVersion = 'authentication.k8s.io/v1';
      const { status } = await client.request<{ status?: { userInfo?: { username?: string } } }>({
        method: 'POST',
        path: `/apis/${apiVersion}/selfsubjectreviews`,
        body: { apiVersion, kind: 'SelfSubjectReview' },
      });
      return status?.userInfo?.username;
    },
  };
}

export function withChanges(entries: Labels, changes: EntryChanges): Labels {
  const merged = Object.entries({ ...entries, ...changes });
  return Object.fromEntries(merged.filter((entry): entry is [string, string] => entry[1] !== null));
}

export function newConfigMap(name: string, data: Labels = {}) {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, labels: { [MANAGED_BY_LABEL]: MANAGER } }, data };
}

/** Reads by a patch that changes nothing, since those who may drain need not have the right to `get`. */
export function readConfigMap(client: ApiClient, namespace: string, name: string): Promise<ConfigMap | undefined> {
  return patch(client, namespace, name, {}, 'All').catch(ignoreNotFound);
}

export function createConfigMap(client: ApiClient, namespace: string, name: string, data?: Labels): Promise<ConfigMap> {
  const path = resourcePath(CONFIG_MAP, 'v1', namespace);
  return client.request<ConfigMap>({ method: 'POST', path, body: newConfigMap(name, data) });
}

function patch(client: ApiClient, namespace: string, name: string, body: object, dryRun?: 'All'): Promise<ConfigMap> {
  const path = withQuery(resourcePath(CONFIG_MAP, 'v1', namespace, name), { dryRun });
  return client.request<ConfigMap>({ method: 'PATCH', path, body });
}
