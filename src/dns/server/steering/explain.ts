import ipaddr from 'ipaddr.js';
import { isInNetworks, isIpv6 } from '../../../model/addresses.ts';
import { type Answer, addressesOf, clustersOf } from '../../../model/decision.ts';
import type { Locations } from '../../../model/steering.ts';
import { toWireName } from '../../wire/names.ts';
import { type GeoDatabase, GeoLocator } from '../geo/locator.ts';
import { AnswerPreparer } from '../zone/answers.ts';
import { isNetwork, Whereabouts } from './client.ts';
import { Choice } from './steer.ts';

export type SteerQuestion = {
  /** As it is served, so a wildcard with its `*`. */
  readonly host: string;
  readonly answer: Answer;
  /** A valid IP address. It is both the query's source and its client subnet. */
  readonly client: string;
  readonly geo?: { readonly database: GeoDatabase; readonly fields: readonly string[] };
  readonly locations?: Locations;
  /** By default 4, unless the host has only IPv6 addresses. */
  readonly family?: 4 | 6;
};

/** Indexes start at 0. */
export type SteeredClient = {
  /** `client` is the entry of the rule that matched. */
  readonly rule?: { readonly index: number; readonly client: string; readonly stop: boolean };
  readonly tier: {
    readonly from: 'rule' | 'strategy';
    readonly index?: number;
    readonly field?: string;
    readonly value?: string;
    readonly distanceKm?: number;
  };
  /** Those in use in the tier, with their addresses in the family. Shares add up to 1, over all the tier's clients. */
  readonly members: readonly { readonly tag: string; readonly addresses: readonly string[]; readonly share: number }[];
  /** The one of `members` that this client gets. */
  readonly sticky?: string;
  readonly outcome: 'members' | 'fallback' | 'lastKnown' | 'empty' | 'servfail';
  readonly scope: number;
};

/** What one client gets and why, from the code that answers its queries. */
export function steerClient({ host, answer, client, geo, locations, family }: SteerQuestion): SteeredClient {
  const all = addressesOf(answer);
  const ipv6 = family ? family === 6 : all.length > 0 && all.every(isIpv6);
  const ip = ipaddr.process(client);
  const address = Uint8Array.from(ip.toByteArray());
  const subnet = { family: address.length === 4 ? 1 : 2, prefixLength: address.length * 8, address };
  const where = new Whereabouts();
  where.geo = geo && new GeoLocator(geo.database, geo.fields, locations);
  where.setClient(address, subnet);
  const choice = new Choice(where);
  choice.make(new AnswerPreparer().prepare(answer, toWireName(host)), ipv6 ? 'ipv6' : 'ipv4');

  const steered = answer.type === 'steered' ? answer : undefined;
  const known = choice.outcome === 'lastKnown' ? (steered?.lastKnown ?? []) : clustersOf(answer);
  const parts = choice.tier.toArray().map(({ tag, member, weight }) => {
    const addresses = known[member]?.addresses.filter((each) => isIpv6(each) === ipv6) ?? [];
    return { tag, addresses, share: choice.mode === 'all' ? addresses.length : weight };
  });
  const total = parts.reduce((sum, { share }) => sum + share, 0);
  const { rule: index, region, tierFrom, tierIndex, field, value } = choice;
  const distanceKm = Number.isFinite(choice.distanceKm) ? Math.round(choice.distanceKm) : undefined;
  const rule = index === undefined ? undefined : steered?.rules?.[index];
  return {
    rule: rule && {
      index: index ?? 0,
      client: region ?? entryFor(ip.toString(), rule.clients),
      stop: rule.stop ?? false,
    },
    tier: { from: tierFrom, index: tierIndex, field, value, distanceKm },
    members: parts.map((part) => ({ ...part, share: part.share / total })),
    sticky: choice.stuck?.tag,
    outcome: outcomeOf(answer, choice),
    scope: choice.scope,
  };
}

function entryFor(ip: string, clients: readonly string[]): string {
  const length = (network: string) => Number(network.split('/')[1]);
  const around = clients.filter((client) => isNetwork(client) && isInNetworks(ip, [client]));
  return around.sort((a, b) => length(b) - length(a))[0] ?? '*';
}

function outcomeOf({ type }: Answer, { outcome, tier }: Choice): SteeredClient['outcome'] {
  if (type === 'unknown') return 'servfail';
  if (type === 'addresses' || type === 'alias') return 'fallback';
  return tier.count === 0 && (outcome === 'members' || outcome === 'lastKnown') ? 'empty' : outcome;
}
