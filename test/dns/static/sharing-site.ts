import { serveStaticRecords } from '../../../src/dns/static/serve.ts';
import { ObjectStore } from '../../../src/kube/store/store.ts';
import { DNS_ENDPOINT } from '../../../src/model/kinds/dns-endpoint.ts';
import { trimObject } from '../../../src/model/kinds/trim.ts';
import { recordingLog } from '../../support/log.ts';
import { authorityWith, fullName, ZONE } from '../support/authority.ts';

export const entry = (name: string, recordType: string, ...targets: string[]) => ({
  dnsName: fullName(name),
  recordType,
  targets,
});

export const staticEndpoint = (name: string, endpoints, shared = true, metadata = {}) => ({
  apiVersion: 'externaldns.k8s.io/v1alpha1',
  kind: 'DNSEndpoint',
  metadata: {
    name,
    namespace: 'k8gb',
    labels: { 'k8gb.io/dnstype': 'local', ...(shared && { 'k8gb.io/shared': 'true' }) },
    ...metadata,
  },
  spec: { endpoints },
});

/** One replica's static records, from its store to its replies. */
export function sharingSite(...existing) {
  const { authority, ask } = authorityWith({});
  const { log, lines } = recordingLog();
  const store = new ObjectStore();
  const put = (object) => store.put(DNS_ENDPOINT, trimObject(DNS_ENDPOINT, object));
  for (const object of existing) put(object);
  const { names } = authority;
  const records = serveStaticRecords({ store, responder: names, namespaces: ['k8gb'], zones: [ZONE], log });
  return { ask, lines, names, records, put, remove: (name: string) => store.remove(DNS_ENDPOINT, 'k8gb', name) };
}
