import type { Strategy } from '../model/policy.ts';
import type { StrategyDescriptor } from './descriptor.ts';
import { failover } from './failover.ts';
import { geoip } from './geoip.ts';
import { nearest } from './nearest.ts';
import { roundRobin } from './round-robin.ts';

/** A strategy is one descriptor, and one entry here. */
export const STRATEGIES: StrategyDescriptor[] = [failover, roundRobin, geoip, nearest];

/** Every Strategy comes from a descriptor's `read` or `schema`, so there always is one. */
export function descriptorOf({ type }: Strategy): StrategyDescriptor {
  return STRATEGIES.find(({ types }) => types.includes(type)) as StrategyDescriptor;
}

export function strategyNames(): string[] {
  return STRATEGIES.map(({ name }) => name);
}
