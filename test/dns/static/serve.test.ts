import { expect, it } from 'vitest';
import { serveStaticRecords } from '../../../src/dns/static/serve.ts';
import { ObjectStore } from '../../../src/kube/store/store.ts';
import { DNS_ENDPOINT, MANAGED_BY_LABEL, MANAGER } from '../../../src/model/kinds/dns-endpoint.ts';
import { recordingLog } from '../../support/log.ts';
import { authorityWith, fullName, ZONE } from '../support/authority.ts';

const MARKED = { 'k8gb.io/dnstype': 'local' };
const entry = (name: string, recordType: unknown, targets: unknown, more = {}) => ({
  dnsName: fullName(name),
  recordType,
  targets,
  ...more,
});

function endpoint(name: string, endpoints, metadata = {}) {
  return {
    apiVersion: 'externaldns.k8s.io/v1alpha1',
    kind: 'DNSEndpoint',
    metadata: { name, namespace: 'k8gb', labels: MARKED, ...metadata },
    spec: { endpoints },
  };
}

function start(...existing) {
  const { authority, ask } = authorityWith({});
  const { log, lines } = recordingLog();
  const store = new ObjectStore();
  const put = (object) => store.put(DNS_ENDPOINT, object);
  for (const object of existing) put(object);
  serveStaticRecords({ store, responder: authority.names, namespaces: ['k8gb'], zones: [ZONE], log });
  return { ask, lines, put, remove: (name: string) => store.remove(DNS_ENDPOINT, 'k8gb', name) };
}

it('serves two ACME challenges for one name, and takes each away alone', () => {
  const { ask, put, remove } = start(endpoint('one', [entry('_acme-challenge.app', 'TXT', ['first'])]));
  put(endpoint('two', [entry('_acme-challenge.app', 'TXT', ['second'], { recordTTL: 10 })]));
  expect(ask('_acme-challenge.app', 'TXT').answers).toEqual([
    '_acme-challenge.app.cloud.example.com 10 TXT first',
    '_acme-challenge.app.cloud.example.com 10 TXT second',
  ]);
  remove('two');
  expect(ask('_acme-challenge.app', 'TXT').answers).toEqual(['_acme-challenge.app.cloud.example.com 30 TXT first']);
  remove('one');
  expect([ask('_acme-challenge.app', 'TXT').rcode, ask('app').rcode]).toEqual(['NXDOMAIN', 'NXDOMAIN']);
});

it('follows a change of name, and the loss of the marker', () => {
  const { ask, put } = start(endpoint('one', [entry('old', 'A', ['127.0.2.1'])]));
  put(endpoint('one', [entry('new', 'A', ['127.0.2.1'])]));
  expect([ask('old').rcode, ask('new').rcode]).toEqual(['NXDOMAIN', 'NOERROR']);
  put(endpoint('one', [entry('new', 'A', ['127.0.2.1'])], { labels: {} }));
  expect(ask('new').rcode).toBe('NXDOMAIN');
});

it.each([
  ['in a tenant’s namespace', { namespace: 'shop' }],
  ['meant for ExternalDNS', { labels: { 'k8gb.io/dnstype': 'extdns' } }],
  ['of our own', { labels: { ...MARKED, [MANAGED_BY_LABEL]: MANAGER } }],
])('ignores a DNSEndpoint %s', (_, metadata) => {
  const { ask, put } = start(endpoint('before', [entry('a', 'A', ['127.0.2.1'])], metadata));
  put(endpoint('after', [entry('b', 'A', ['127.0.2.1'])], metadata));
  expect([ask('a').rcode, ask('b').rcode]).toEqual(['NXDOMAIN', 'NXDOMAIN']);
});

it.each([
  [{ dnsName: ' X.Cloud.Example.Com. ', recordType: ' a ', targets: [' 127.0.2.1 ', '127.0.2.1'] }, 'A', '127.0.2.1'],
  [entry('x', 'AAAA', ['2001:DB8:0::1']), 'AAAA', '2001:db8::1'],
  [entry('x', 'CNAME', ['CDN.example.net.']), 'CNAME', 'cdn.example.net'],
  [entry('x', 'TXT', ['"v=spf1 " "say \\"hi\\""']), 'TXT', 'v=spf1 say "hi"'],
  [entry('x', 'TXT', [' Kept "as" it is ']), 'TXT', ' Kept "as" it is '],
])('reads %j as people and tools write it', (written, type, value) => {
  const { ask, lines } = start(endpoint('one', [written]));
  expect(ask('x', type).values).toEqual([value]);
  expect(lines).toEqual([]);
});

it.each([
  [null, 'dnsName "" is not a DNS name'],
  [entry('a b', 'A', ['127.0.2.1']), 'is not a DNS name'],
  [entry('x.example.org.', 'A', ['127.0.2.1']), 'x.example.org is outside cloud.example.com'],
  [entry('localtargets-app', 'A', ['127.0.2.1']), 'reserved'],
  [entry('x', 'PTR', ['a.example']), 'recordType "PTR" of x.cloud.example.com is not one of A, AAAA, CNAME, TXT, CAA'],
  [entry('x', 'MX', ['10 mail']), 'such as "10 mail.example.com": the host "mail" must be written in full'],
  [entry('@', 'CNAME', ['cdn.example.net']), 'apex'],
  [entry('x', 'CNAME', ['a.example.net', 'b.example.net']), 'one target'],
  [entry('x', 'A', ['lb.example.net']), 'target "lb.example.net" of x.cloud.example.com is not an IPv4 address'],
  [entry('x', 'A', ['2001:db8::1']), 'not an IPv4 address'],
  [entry('x', 'A', '127.0.2.1'), 'needs a list'],
  [entry('x', 'A', Array(257).fill('127.0.2.1')), '1 to 256 targets'],
  [entry('x', 'TXT', [7]), 'is not text'],
  [entry('x', 'TXT', ['a'.repeat(4097)]), 'at most 4096 bytes'],
  [entry('x', 'A', ['127.0.2.1'], { recordTTL: -1 }), 'recordTTL -1'],
])('names what is wrong with entry %#, once, and serves the next', (bad, message) => {
  const endpoints = [bad, entry('good', 'A', ['127.0.2.1'])];
  const { ask, lines, put } = start(endpoint('one', endpoints));
  put(endpoint('one', endpoints, { resourceVersion: '2' }));
  expect(ask('good').values).toEqual(['127.0.2.1']);
  expect(lines).toMatchObject([
    { object: 'DNSEndpoint/k8gb/one', reason: 'StaticRecordInvalid', msg: expect.stringContaining(message) },
  ]);
});

it('says so when the endpoints are not a list', () => {
  expect(start(endpoint('one', { dnsName: 'x' })).lines).toMatchObject([{ msg: 'spec.endpoints must be a list' }]);
});

it('lets the oldest DNSEndpoint decide between a CNAME and other records, whichever arrives first', () => {
  const older = endpoint('z', [entry('x', 'CNAME', ['cdn.example.net'])], {
    creationTimestamp: '2030-01-01T00:00:00Z',
  });
  const newer = endpoint('a', [entry('x', 'A', ['127.0.2.1'])], { creationTimestamp: '2030-01-02T00:00:00Z' });
  for (const order of [
    [older, newer],
    [newer, older],
  ]) {
    const { ask, lines, put, remove } = start();
    for (const object of order) put(object);
    expect(ask('x').values).toEqual(['cdn.example.net']);
    expect(lines).toMatchObject([{ reason: 'StaticRecordConflict' }]);
    remove('z');
    expect(ask('x').values).toEqual(['127.0.2.1']);
  }
});
