// Commands for an operator to paste into a shell. Subjects and tags can come from peers, so every word is quoted.
import { EVERYTHING, type Subject } from '../../model/order.ts';

export function shellCommand(...words: readonly string[]): string {
  return words.map((word) => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(' ');
}

export function orderCommand(verb: string, subject: Subject, ...options: readonly string[]): string {
  // A host keeps its prefix where it would be read as an option.
  const word = subject === EVERYTHING ? '--all' : subject.replace(/^host\/(?!-)/, '');
  return shellCommand('gslb-lite', verb, word, ...options);
}
