import type { Cluster, HostDetail, OutcomeJson } from '../../http/admin/api.ts';
import {
  age,
  answerText,
  causesText,
  causeText,
  checksOf,
  heardText,
  holdText,
  moveText,
  orderText,
  outcomeFacts,
  policyFacts,
  ruleText,
  STALE_VIEW,
} from '../../http/admin/page/words.ts';
import { type Cell, paint, printable, printLine, printSection } from '../output.ts';
import { printProblems, STATE_COLORS, standingCell } from '../status/text.ts';

const LABEL_WIDTH = 16;
const RULES_SHOWN = 20;

export function printExplanation(asked: string, host: HostDetail, { tag, now, stale }: Cluster): void {
  if (asked !== host.host) printLine(`${asked} is answered by a wildcard.`);
  process.stdout.write(
    `${paint(host.host, 'bold')} is ${paint(host.state, STATE_COLORS[host.state])}, seen from ${printable(tag)}\n`,
  );
  if (stale) printLine(STALE_VIEW, 'yellow');
  printLine();
  printFact('Answer', answerText(host.answer));
  printFact('Why', `${host.answer.reason}: ${host.rule}`);
  for (const order of host.orders ?? []) printFact('Ordered', orderText(order));
  for (const hold of host.holds ?? []) {
    printFact('Hold', holdText(hold));
    printFact('To end it', hold.command);
  }
  printFact('Route', host.routes.join(', ') || 'none in this cluster');
  for (const [name, value] of policyFacts(host)) printFact(name, value);
  if (host.failbackAt) printFact('Failback in', age(now, host.failbackAt));

  const rules = host.policy.geoMap ?? [];
  const more = rules.length > RULES_SHOWN ? [`and ${rules.length - RULES_SHOWN} more, which -o json lists`] : [];
  printSection(
    ['GEO-MAP RULE'],
    [...rules.slice(0, RULES_SHOWN).map(ruleText), ...more].map((line) => [line]),
  );
  printSection(
    ['CLUSTER', 'STANDING', 'CHANGED', 'KNOWN', 'ADDRESSES', 'CAUSE'],
    host.clusters.map((cluster) => [
      cluster.tag,
      standingCell(cluster),
      cluster.since ? `${age(cluster.since, now)} ago` : '-',
      heardText(cluster),
      cluster.addresses.join(', ') || '-',
      causeText(cluster) ?? '',
    ]),
  );
  printAnswers(host);
  printSection(
    ['ROUTE', 'CHECK', 'RESULT'],
    host.local.flatMap((local) =>
      checksOf(local).map(({ subject, passes, result }): Cell[] => [
        local.route,
        subject,
        { text: result, color: passes ? 'green' : 'red' },
      ]),
    ),
  );
  printProblems(host.problems);
  printSection(
    ['CHANGED', 'ANSWER', 'CAUSE'],
    host.changes.map((change) => [
      `${age(change.at, now)} ago`,
      moveText(change),
      causesText(change) + (change.detail ? ` (${change.detail})` : ''),
    ]),
  );
  printSection(
    ['NEXT STEP', 'COMMAND'],
    (host.next ?? []).map(({ label, command }) => [label, command]),
  );
  if (host.without) printOutcome(`Without ${host.without.lost.join(', ')}`, host.without);
  if (host.client) printOutcome(`For the client ${host.client.address}`, host.client);
}

/** An answer that holds several members counts for each, so the real shares are of those counts. */
function printAnswers({ answers = {}, clusters }: HostDetail): void {
  const counts = Object.entries(answers);
  const recent = counts.reduce((sum, [, { lastMinute }]) => sum + lastMinute, 0);
  const percent = (share: number) => `${Math.round(share * 100)}%`;
  printSection(
    ['MEMBER', 'INTENDED', 'ANSWERS IN THE LAST MINUTE', 'SINCE THIS REPLICA STARTED'],
    counts.map(([tag, { total, lastMinute }]) => {
      const { share } = clusters.find((member) => member.tag === tag) ?? { share: 0 };
      const real = recent > 0 ? `${lastMinute} (${percent(lastMinute / recent)})` : '0';
      return [tag, share === undefined ? 'by location' : percent(share), real, String(total)];
    }),
  );
}

function printOutcome(title: string, outcome: OutcomeJson): void {
  printLine();
  printLine(title, 'bold');
  for (const [name, value] of outcomeFacts(outcome)) printFact(name, value);
}

function printFact(name: string, value: string): void {
  printLine(`${name}: `.padEnd(LABEL_WIDTH) + value);
}
