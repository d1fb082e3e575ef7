import { type Cell, formatTable } from '../src/cli/output.ts';
import type { Host, Page } from '../src/http/admin/api.ts';
import type { Controller } from './lab/controller.ts';
import { ZONE } from './lab/objects.ts';

const MAX_HOSTS = 7;
const COLUMN_WIDTH = 20;

/** What each cluster answers for each host, as its own controller tells it. */
export async function answerTable(controllers: readonly Controller[]): Promise<string> {
  const lists = await Promise.all(controllers.map(hostsOf));
  const names = [...new Set(lists.flatMap((hosts) => hosts ?? []).map(({ host }) => host))].sort();
  const rows = names
    .slice(0, MAX_HOSTS)
    .map((name): Cell[] => [
      name.replace(`.${ZONE}`, ''),
      ...lists.map((hosts) => (hosts ? cellOf(hosts.find(({ host }) => host === name)) : NO_REPLY)),
    ]);
  if (names.length === 0) rows.push(['(none)', ...lists.map((hosts) => (hosts ? '' : NO_REPLY))]);
  if (names.length > MAX_HOSTS) rows.push([`and ${names.length - MAX_HOSTS} more`]);
  return formatTable(
    headerOf(
      'HOST',
      controllers.map(({ tag }) => `${tag} answers`),
    ),
    rows,
  );
}

/** Padded, so that columns stay still as cells change. */
export function headerOf(first: string, rest: readonly string[]): string[] {
  return [first.padEnd(11), ...rest.map((text) => text.padEnd(COLUMN_WIDTH))];
}

const NO_REPLY: Cell = { text: '(no reply)', color: 'dim' };

async function hostsOf(controller: Controller): Promise<readonly Host[] | undefined> {
  try {
    await controller.text('/readyz');
    return (await controller.json<Page<Host>>('/api/v1/hosts')).items;
  } catch {
    return undefined;
  }
}

function cellOf(host: Host | undefined): Cell {
  if (host === undefined) return { text: '(unknown host)', color: 'dim' };
  const serving = host.clusters.filter(({ serving }) => serving);
  if (serving.length === 0) return { text: host.answer.cname ?? host.answer.addresses[0] ?? 'nothing', color: 'red' };
  const parts = serving.map(({ tag, share, addresses }) => {
    if (serving.length === 1) return `${tag} ${addresses[0]}`;
    return share === undefined ? tag : `${tag} ${Math.round(share * 100)}%`;
  });
  const placed = serving.some(({ share }) => share === undefined) ? ' by client' : '';
  return { text: parts.join(' ') + placed, color: host.state === 'Healthy' ? 'green' : 'yellow' };
}
