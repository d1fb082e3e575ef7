import type { Policy } from '../../model/policy.ts';
import { type Probe, shownProbe, statusText } from '../../model/probe.ts';
import { policyDetails } from '../../strategies/steering.ts';
import type { PolicyJson } from './api.ts';

/** For one host's explanation, and for `plan`. It may hold 1,000 rules, so no list of hosts carries it. */
export function policyJson(policy: Policy): Omit<PolicyJson, 'from'> {
  const { whenAllDown, probe, failbackDelaySeconds, splitBrainSeconds } = policy;
  return {
    ...policyDetails(policy),
    probe: probe && probeText(probe),
    probeOptions: probe && probeOptions(probe),
    whenAllDown: whenAllDown.type === 'empty' || whenAllDown.type === 'all' ? whenAllDown.type : 'fallback',
    ...(whenAllDown.type === 'addresses' && { fallback: whenAllDown.addresses }),
    ...(whenAllDown.type === 'alias' && { fallback: [whenAllDown.hostname] }),
    failbackDelaySeconds,
    ...(policy.manualFailback && { failback: 'manual' }),
    ...(policy.group && { group: policy.group }),
    ...(policy.quorum && { quorum: true }),
    splitBrainSeconds,
    ...(policy.revision && { revision: policy.revision }),
  };
}

/** A probe's query string may hold a token, and these routes have no login. */
function probeText({ protocol, port, path, service }: Probe): string {
  if (protocol.startsWith('http')) return `${protocol}:${port}${path.replace(/\?.*/, '?…')}`;
  return `${protocol}:${port}${service ? `/${service}` : ''}`;
}

function probeOptions(probe: Probe): PolicyJson['probeOptions'] {
  const { status, body, headers, host, verify } = shownProbe(probe);
  const options = { status: status && statusText(status), body, headers, host, tlsVerify: verify };
  return Object.values(options).some((value) => value !== undefined) ? options : undefined;
}
