import { emitKeypressEvents } from 'node:readline';
import { stripVTControlCharacters } from 'node:util';
import { type Cell, formatTable, paint } from '../src/cli/output.ts';
import type { Page, PeerJson } from '../src/http/admin/api.ts';
import { messageOf } from '../src/model/log.ts';
import { pause } from '../src/runtime/waits.ts';
import type { Controller } from './lab/controller.ts';
import type { Playground } from './playground.ts';
import type { Switch } from './switches.ts';
import { answerTable, headerOf } from './table.ts';

type Button = { readonly key: string; readonly label: string; readonly control: Switch };
type Row = { readonly title: string; readonly buttons: readonly Button[] };

const REFRESH_MS = 200;
const SITE_KEYS = { application: '123', ingress: '456', cluster: '789', drain: 'abc' } as const;
const NETWORK_KEYS = 'xyz';

/** Redraws the last lines of the terminal and reads keys, until the user quits. What is above can be copied. */
export async function showScreen(playground: Playground, stopping: AbortController): Promise<void> {
  const { signal } = stopping;
  const { controllers } = playground.fleet;
  const rows = rowsOf(playground);
  let message = 'Press 1 to stop the application in eu, and 1 again to start it. q quits.';

  function press(text: string | undefined, { name, ctrl }: { name?: string; ctrl?: boolean }): void {
    const key = text?.toLowerCase();
    const control = rows.flatMap(({ buttons }) => buttons).find((button) => button.key === key)?.control;
    if (key === 'q' || (ctrl && (name === 'c' || name === 'd'))) stopping.abort();
    if (control === undefined) return;
    message = 'The same key undoes it. q quits.';
    control.set(!control.broken).catch((error) => {
      message = messageOf(error).split('\n')[0] ?? '';
    });
  }

  emitKeypressEvents(process.stdin);
  process.stdin.setRawMode(true).on('keypress', press);
  process.stdin.on('error', () => stopping.abort());

  let shown = '';
  while (!signal.aborted) {
    const [answers, peers] = await Promise.all([answerTable(controllers), Promise.all(controllers.map(peersCell))]);
    const header = headerOf(
      'KEYS',
      controllers.map(({ tag }) => tag),
    );
    const cells = rows.map(({ title, buttons }) => [title, ...buttons.map(cellOf)]);
    const text = ['', answers, '', formatTable(header, [...cells, ['hears', ...peers]]), paint(message, 'bold')];
    if (!signal.aborted) shown = redraw(shown, text.join('\n'));
    await pause(REFRESH_MS, signal);
  }
}

function rowsOf({ switches, network, shift }: Playground): Row[] {
  const siteRow = (title: keyof typeof SITE_KEYS): Row => ({
    title,
    buttons: Object.values(switches).map((site, index) => ({
      key: SITE_KEYS[title].charAt(index),
      label: '',
      control: site[title],
    })),
  });
  const buttons = Object.entries(network).map(([pair, control], index) => ({
    key: NETWORK_KEYS.charAt(index),
    label: `${pair} `,
    control,
  }));
  return [
    siteRow('application'),
    siteRow('ingress'),
    siteRow('cluster'),
    siteRow('drain'),
    { title: 'shift', buttons: [{ key: 's', label: 'weighted ', control: shift }] },
    { title: 'network', buttons },
  ];
}

function cellOf({ key, label, control }: Button): Cell {
  return { text: `[${key}] ${label}${control.state}`, color: control.broken ? 'red' : undefined };
}

/** Such as `us (via za), za`. */
async function peersCell(controller: Controller): Promise<Cell> {
  const page = await controller.json<Page<PeerJson>>('/api/v1/peers').catch(() => undefined);
  if (page === undefined) return '';
  const heard = page.items.filter(({ state }) => state === 'up');
  const text = heard.map(({ tag, via }) => (via === undefined ? tag : `${tag} (via ${via})`)).join(', ') || 'nobody';
  return { text, color: page.items.every(({ transport }) => transport === 'link') ? undefined : 'yellow' };
}

/** Only on a change, which would undo a selection. The text is cut to the window, so that its lines can be counted. */
function redraw(shown: string, text: string): string {
  const { rows, columns } = process.stdout;
  const lines = text.split('\n').slice(1 - (rows || 24));
  const fitting = lines.map((line) => clip(line, columns || 80)).join('\n');
  if (fitting === shown) return shown;
  const up = shown === '' ? '' : `\u001b[${shown.split('\n').length}F`;
  process.stdout.write(`${up}\u001b[J${fitting}\n`);
  return fitting;
}

/** A line that is too long loses its colours too. */
function clip(line: string, columns: number): string {
  const plain = stripVTControlCharacters(line);
  return plain.length <= columns ? line : `${plain.slice(0, columns - 1)}>`;
}
