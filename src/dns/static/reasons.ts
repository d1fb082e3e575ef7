import { problemsFrom } from '../../model/problem.ts';

export const DNS_REASONS = {
  StaticRecordInvalid: ['error', 'spec.endpoints must be a list'],
  'StaticRecordInvalid.name': ['error', 'endpoints[{index}]: dnsName {given} is not a DNS name'],
  'StaticRecordInvalid.zone': ['error', 'endpoints[{index}]: {host} is outside {zones}'],
  'StaticRecordInvalid.reserved': ['error', 'endpoints[{index}]: {host} starts with the reserved {prefix}'],
  'StaticRecordInvalid.type': ['error', 'endpoints[{index}]: recordType {given} of {host} is not one of {types}'],
  'StaticRecordInvalid.apex': [
    'error',
    'endpoints[{index}]: {host} is the apex of the zone, which cannot have a CNAME',
  ],
  'StaticRecordInvalid.ttl': [
    'error',
    'endpoints[{index}]: recordTTL {given} of {host} is not a whole number from 0 to {max}',
  ],
  'StaticRecordInvalid.alias': ['error', 'endpoints[{index}]: the CNAME record of {host} needs a list of one target'],
  'StaticRecordInvalid.list': [
    'error',
    'endpoints[{index}]: the {type} record of {host} needs a list of 1 to {max} targets',
  ],
  'StaticRecordInvalid.target': ['error', 'endpoints[{index}]: target {given} of {host} is not {expected}'],
  StaticRecordConflict: [
    'error',
    'the {type} record of {host} is not served: a CNAME must stand alone, and the {firstType} record in {first} came first',
  ],
  StaticRecordNotShared: [
    'warning',
    'the name servers of {tags} do not get the shared static records, which need version 2 of the peer link: upgrade or link them, or apply the records there too',
  ],
  'StaticRecordNotShared.name': ['warning', 'the records of {host} are not shared: they come to over {max} characters'],
  'StaticRecordNotShared.cluster': [
    'warning',
    'the shared records come to over {max} MiB, so {count} names are not shared, among them {names}',
  ],
  SharedRecordRefused: ['warning', 'some of the records that {tag} shares are not served: {cause}'],
} as const;

export const dnsProblem = problemsFrom(DNS_REASONS);
