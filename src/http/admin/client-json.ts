// What one client gets and why, in the API's fields and in sentences. `plan` says it the same way.
import { type SteeredClient, type SteerQuestion, steerClient } from '../../dns/server/steering/explain.ts';
import { type Answer, clustersOf, type Decision } from '../../model/decision.ts';
import type { Policy } from '../../model/policy.ts';
import { ruleOf } from '../../strategies/decide.ts';
import type { ClientJson } from './api.ts';
import { answerJson } from './host-json.ts';
import { sharesText } from './page/words.ts';

type ClientQuestion = Omit<SteerQuestion, 'answer' | 'family'>;

export function clientJson(question: ClientQuestion, policy: Policy, decision: Decision): ClientJson {
  const { answer } = decision;
  const steered = steerClient({ ...question, answer });
  const { members, sticky, scope } = steered;
  const shares = Object.fromEntries(members.map(({ tag, share }) => [tag, Math.round(share * 10_000) / 10_000]));
  const same = answer.type !== 'steered' && answer.type !== 'geo';
  const rule = same
    ? `This answer does not depend on the client. ${ruleOf(policy, [], decision)}`
    : [ruleSentence(steered, policy), tierSentence(steered, question, answer), shareSentence(steered, shares, answer)]
        .filter(Boolean)
        .join(' ');
  return {
    address: question.client,
    answer: {
      ...answerJson(same ? decision : { ...decision, answer: narrowed(question, answer, steered) }),
      ...(!same && steered.outcome === 'servfail' && { stranded: [] }),
    },
    rule,
    geoRule: steered.rule && policy.geoMap?.[steered.rule.index],
    tier: members.length > 0 ? members.map(({ tag }) => tag) : undefined,
    shares,
    sticky,
    scope,
  };
}

/** Every address that the client's queries could get, for A or for AAAA. */
function narrowed(question: ClientQuestion, answer: Answer, { outcome }: SteeredClient): Answer {
  if (outcome === 'servfail') return { type: 'unknown' };
  if (outcome === 'fallback' && answer.type === 'steered' && answer.fallback) return answer.fallback;
  const given = ([4, 6] as const).flatMap((family) => {
    const { members, sticky } = steerClient({ ...question, answer, family });
    return members.filter(({ tag }) => tag === (sticky ?? tag));
  });
  const clusters = [...new Set(given.map(({ tag }) => tag))].sort().map((tag) => {
    return { tag, addresses: given.flatMap((member) => (member.tag === tag ? member.addresses : [])).sort() };
  });
  return { type: 'clusters', clusters };
}

function ruleSentence({ rule }: SteeredClient, { geoMap }: Policy): string | undefined {
  if (rule) return `The client matches ${rule.client}, in rule ${rule.index + 1} of the geo-map.`;
  return geoMap && 'No rule of the geo-map matches the client.';
}

function tierSentence(
  { outcome, rule, tier, members }: SteeredClient,
  { geo }: ClientQuestion,
  answer: Answer,
): string {
  const tags = members.map(({ tag }) => tag).join(', ');
  const stopped = rule?.stop ? 'The rule ends in stop, and none of its members is eligible' : 'No member is eligible';
  if (outcome === 'fallback') return `${stopped}, so the fallback is answered.`;
  if (outcome === 'lastKnown') return `${stopped}, so the last known addresses of ${tags} are answered.`;
  if (outcome === 'servfail') return `${stopped}. No address is known for it, so it gets SERVFAIL.`;
  if (outcome === 'empty') return 'Its tier has addresses of the other family only.';
  if (tier.from === 'rule') return `It gets tier ${(tier.index ?? 0) + 1} of the rule: ${tags}.`;
  const lead = rule ? 'No member of the rule can answer, so the strategy decides. ' : '';
  if (tier.distanceKm !== undefined) return `${lead}The nearest tier is ${tags}, ${tier.distanceKm} km away.`;
  if (tier.field) return `${lead}The client's ${tier.field} is "${tier.value}", which matches ${tags}.`;
  if (!geo || (answer.type === 'steered' && answer.ranking.by === 'tiers')) {
    return `${lead}It gets the strategy's first tier with an eligible member: ${tags}.`;
  }
  if (clustersOf(answer).length === 1) return `${lead}Only ${tags} is eligible.`;
  return `${lead}No eligible cluster matches the client on ${geo.fields.join(' or ')}, so it gets them all.`;
}

function shareSentence({ members, sticky, outcome }: SteeredClient, shares: ClientJson['shares'], answer: Answer) {
  if (members.length < 2 || outcome !== 'members' || answer.type !== 'steered') return undefined;
  if (sticky) return `Its network sticks to ${sticky}; over all networks the shares are ${sharesText(shares)}.`;
  const weighed = answer.clusters.some(({ tag, weight }) => weight > 0 && tag === members[0]?.tag);
  if (answer.mode === 'all' || !weighed) return 'Every address of the tier is answered.';
  const how = answer.mode === 'order' ? 'The addresses are ordered by weight' : 'Each query draws one by weight';
  return `${how}: ${sharesText(shares)}.`;
}
