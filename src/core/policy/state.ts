// The annotations for applications with state. A promise of safety that cannot be kept is an error, and never dropped.
import { ANNOTATION_KEYS as KEYS } from '../../model/annotations.ts';
import { BOOLEAN, type Form, oneOf } from '../../model/forms.ts';
import { isGroupName, type Policy, type WhenAllDown } from '../../model/policy.ts';
import { tidy } from '../../model/text.ts';
import { descriptorOf } from '../../strategies/registry.ts';
import { type AnnotationReader, policyProblem } from './annotation-reader.ts';
import type { SteeringFields } from './steering.ts';

const GROUP: Form<string> = {
  expected: 'one name of up to 63 letters, digits, dashes and dots, such as "orders-db"',
  read(text) {
    const name = tidy(text).toLowerCase();
    return isGroupName(name) ? name : undefined;
  },
};

/** Without `steering`, which could not be read, only the forms are checked. */
export function readState(
  reader: AnnotationReader,
  steering: SteeringFields | undefined,
  whenAllDown: WhenAllDown,
): Pick<Policy, 'manualFailback' | 'group' | 'quorum'> {
  function granted(asked: string, obstacle: string | undefined): boolean {
    if (obstacle) reader.problems.push(policyProblem('ConflictingAnnotations', { asked, obstacle }));
    return !obstacle;
  }
  const manual = reader.optional(KEYS.failback, oneOf('auto', 'manual')) === 'manual';
  const group = reader.optional(KEYS.group, GROUP);
  const quorum = reader.optional(KEYS.quorum, BOOLEAN);
  if (!steering) return {};
  const notFailover = descriptorOf(steering.strategy).oneSite ? undefined : `it needs ${KEYS.strategy}: failover`;
  return {
    ...(manual && granted(`${KEYS.failback}: manual`, notFailover) && { manualFailback: true }),
    ...(group && { group }),
    ...(quorum && granted(KEYS.quorum, notFailover ?? secondAnswer(steering, whenAllDown)) && { quorum: true }),
  };
}

/** What could have two members answered at one time, whatever the majority says. */
function secondAnswer({ strategy, geoMap, externals }: SteeringFields, { type }: WhenAllDown): string | undefined {
  if ('tiers' in strategy) return `a tier with "+" in ${KEYS.primaryGeotag} answers several clusters at once`;
  if (geoMap) return `${KEYS.geoMap} gives different clients different clusters`;
  if (externals) return `each name server judges a member in ${KEYS.external} by itself`;
  return type === 'all' ? `${KEYS.whenAllDown}: all answers every cluster at once` : undefined;
}
