import * as current from './current.ts';

/** Where the release has what current.ts lists. */
const RELEASED_MODULES = [
  'controller/answers',
  'reconciler/reconciler',
  'objects/store',
  'mappers/ingress',
  'mappers/registry',
  'model/decision',
  'objects/dns-endpoint',
  'objects/drain',
  'objects/endpoint-slice',
  'objects/service',
  'objects/trim',
  'peers/core/fleet',
  'probes/prober',
  'publish/render',
];

/** All that a replica of the release runs. `load` gets a module's path, with no extension. */
export async function loadRelease(load) {
  return Object.assign({}, ...(await Promise.all(RELEASED_MODULES.map((path) => load(path)))));
}

export const CURRENT = { ...current };
