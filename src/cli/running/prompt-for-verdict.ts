import type { Task } from '../../client/index.js';
import type { Wait } from '../../core/task.js';
import { prompt } from '../../platform/terminal/prompt.js';
import { readValue } from '../arguments/values.js';
import { currentUser } from '../arguments/verdicts.js';

/** Asks until the reply is one of the choices or its first letter. A bare Enter decides nothing. */
async function choose(question: string, choices: string[], signal: AbortSignal): Promise<string | undefined> {
  for (;;) {
    const reply = (await prompt(`${question} [${choices.join('/')}] `, signal))?.toLowerCase();
    const choice = choices.find((choice) => reply === choice || reply === choice[0]);
    if (choice || reply === undefined) return choice;
  }
}

/** Settles a request at the prompt. Returns false where the person gave no reply. */
export async function promptForVerdict(task: Task, { id, kind }: Wait, signal: AbortSignal): Promise<boolean> {
  const by = currentUser();
  if (kind === 'question') {
    let answer: string | undefined;
    do answer = await prompt('> ', signal);
    while (answer === '');
    if (answer !== undefined) await task.answer(id, readValue(answer), { by });
    return answer !== undefined;
  }
  if (kind !== 'unknown_outcome') {
    const choice = await choose('Approve?', ['yes', 'no'], signal);
    if (choice === 'yes') await task.approve(id, { by });
    if (choice === 'no') await task.reject(id, { by, reason: (await prompt('Why not? ', signal)) || undefined });
    return choice !== undefined;
  }
  const outcome = await choose('What became of it?', ['happened', 'absent', 'skip'], signal);
  if (outcome === 'absent' || outcome === 'skip') await task.resolve(id, { outcome, by });
  if (outcome !== 'happened') return outcome !== undefined;
  const output = await prompt('Its result, as JSON or text (Enter for none): ', signal);
  if (output !== undefined) await task.resolve(id, { outcome, by, output: output ? readValue(output) : undefined });
  return output !== undefined;
}
