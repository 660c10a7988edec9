// All that a caller can do to a task of theirs. Approving, rejecting and resolving are left out on purpose.
import type { Task } from '../../client/index.js';
import { hasCode, YnuoError } from '../../core/errors.js';
import { quote } from '../../core/suggest.js';
import { type CallerTasks, unknownTask } from './caller-tasks.js';

export async function answerQuestion(task: Task, id: string, answer: string, by: CallerTasks): Promise<void> {
  try {
    await by.answer(task, id, answer);
  } catch (error) {
    if (hasCode(error, 'unknown_task')) throw unknownTask(task.id);
    if (!hasCode(error, 'wrong_request') && !hasCode(error, 'unknown_request')) throw error;
    throw new YnuoError(
      'unknown_request',
      `The task has no open question ${quote(id)}. get_task shows its questions. Nothing else can be settled over MCP.`,
    );
  }
}

export async function cancel(task: Task): Promise<void> {
  try {
    await task.abort({ reason: 'The MCP client cancelled it.' });
  } catch (error) {
    if (hasCode(error, 'unknown_task')) throw unknownTask(task.id);
    if (!hasCode(error, 'task_ended')) throw error;
  }
}
