import { condition } from '@temporalio/workflow';
import type { Wait } from '../core/task.js';
import type { Prompt, Verdict } from '../core/work.js';
import type { Task } from './task.js';
import { waitUntil } from './time.js';

export function expiryIn(milliseconds: number | undefined): string | undefined {
  return milliseconds === undefined ? undefined : new Date(Date.now() + milliseconds).toISOString();
}

export function raise(task: Task, wait: Wait): Prompt {
  const message = wait.kind === 'question' ? wait.question : wait.message;
  task.log('waiting', message, { stepId: wait.stepId, data: { id: wait.id, kind: wait.kind } });
  task.changed = true;
  return { wait };
}

export function question(task: Task, text: string, stepId?: string, timeout?: number): Prompt {
  const id = `${task.path}question-${task.serial()}`;
  return raise(task, { id, kind: 'question', taskId: task.id, stepId, question: text, expiresAt: expiryIn(timeout) });
}

/** Returns nothing where the request expired first. */
export async function awaitVerdict(prompt: Prompt): Promise<Verdict | undefined> {
  const decided = (): boolean => prompt.verdict !== undefined;
  if (prompt.wait.expiresAt === undefined) await condition(decided);
  else await waitUntil(Date.parse(prompt.wait.expiresAt), decided);
  return prompt.verdict;
}
