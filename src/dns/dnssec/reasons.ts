import { problemsFrom } from '../../model/problem.ts';

export const DNSSEC_REASONS = {
  DnssecKeyInvalid: ['error', '{file} cannot be used: {cause}'],
  DnssecKeysKept: ['error', '{dir} has lost the keys that {zone} needs, so the last good ones stay until a restart'],
  DnssecNoKey: ['error', '{zone} must be signed, and {dir} has no usable key for it'],
  'DnssecNoKey.times': ['error', '{zone} must be signed, and none of its keys is both published and activated'],
  'DnssecNoKey.ksk': ['error', '{zone} has no KSK, and a file that cannot be used may hold it'],
  'DnssecNoKey.zsk': [
    'error',
    '{zone} has no active ZSK, and other replicas may sign with the one that cannot be used',
  ],
  DnssecKeyEnded: ['error', '{zone} has had no active key, or no active KSK, since {since}: add a successor'],
} as const;

export const keyProblem = problemsFrom(DNSSEC_REASONS);
