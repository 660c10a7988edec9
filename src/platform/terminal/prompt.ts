import { createInterface } from 'node:readline/promises';
import { setStatusLine } from './output.js';

export function canPrompt(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

/** One line from the terminal, or nothing where the input ends or the signal fires first. */
export async function prompt(question: string, signal?: AbortSignal): Promise<string | undefined> {
  setStatusLine('');
  // The terminal edits the line itself, so Ctrl-C stays a signal and other output can't garble the editor.
  const reader = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const closed = new Promise<undefined>((resolve) => reader.once('close', () => resolve(undefined)));
  const reply = await Promise.race([reader.question(question, { signal }).catch(() => undefined), closed]);
  reader.close();
  if (reply === undefined) process.stderr.write('\n');
  return reply?.trim();
}

/** Whether a person says yes. Without a terminal, nobody does. */
export async function confirm(question: string): Promise<boolean> {
  return canPrompt() && /^y(es)?$/i.test((await prompt(`${question} [yes/no] `)) ?? '');
}
