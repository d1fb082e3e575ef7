import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** The files that take longest, roughly in that order. A folder stands for all of its files. */
const LONGEST = [
  'e2e/orders',
  'compat/upgrade',
  'chart/install',
  'simulation/simulation',
  'e2e/',
  'cli/migrate/migrate',
  'cli/drain/',
  'cli/doctor/cluster',
  'chart/image',
  'http/admin/page',
  'http/admin/fleets',
  'cli/orders/commands',
  'kube/api/',
  'publish/',
  'controller/',
];

function rank({ moduleId }: TestSpecification): number {
  const index = LONGEST.findIndex((start) => moduleId.includes(`/test/${start}`));
  return index < 0 ? LONGEST.length : index;
}

/** A fresh clone has no times from an earlier run, and a long file that starts last would leave a core idle. */
export class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    return (await super.sort(files)).sort((one, other) => rank(one) - rank(other));
  }
}
