// Commands for the reader to copy. The page itself changes nothing.
import type { NextStep } from '../api.ts';
import { element } from './dom.ts';
import { button, note } from './parts.ts';

const CONFIRM_MS = 3000;

export function stepBlock({ label, command }: NextStep): HTMLElement {
  return element(
    'div',
    { class: 'command' },
    note(label),
    element('code', {}, ...command.split(/( )/).map((word) => (word === ' ' ? word : element('span', {}, word)))),
    button('copy', command, { 'aria-live': 'polite', 'aria-description': label }, 'Copy'),
  );
}

/** Over plain HTTP there is no clipboard API. Where the older way fails too, the command is left selected. */
export async function copy(command: string, pressed: HTMLElement): Promise<void> {
  let copied = true;
  try {
    await navigator.clipboard.writeText(command);
  } catch {
    getSelection()?.selectAllChildren(pressed.previousElementSibling as Element);
    copied = document.execCommand('copy');
  }
  pressed.textContent = copied ? 'Copied' : 'Copy it by hand';
  setTimeout(() => pressed.replaceChildren('Copy'), CONFIRM_MS);
}
