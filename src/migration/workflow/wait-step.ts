import type { WaitStep } from '../../core/plans/plan.js';
import { stepInput } from '../core/decisions/activity-inputs.js';
import { askQuestion } from '../core/decisions/input-requests.js';
import { stageAfterAnswer } from '../core/decisions/recovery.js';
import { type EventWait, type Stage, type Work, workName } from '../core/work.js';
import { awaitVerdict } from './human-input.js';
import { awaitEvent } from './outside-events.js';
import type { Task } from './task.js';
import { waitUntil } from './time.js';

export async function startWait(task: Task, work: Work): Promise<void> {
  const wait = await task.runWhenActive('prepareWait', stepInput<WaitStep>(task, work), {
    summary: `${workName(work)}: wait`,
  });
  if (wait.event !== undefined) {
    const until = wait.milliseconds === undefined ? undefined : Date.now() + wait.milliseconds;
    work.stage = { at: 'event', wait: { name: wait.event, taker: task.path + workName(work), until } };
  } else if (wait.question === undefined) {
    work.stage = { at: 'sleep', until: wait.until ?? Date.now() + (wait.milliseconds ?? 0) };
  } else if (task.interactive) {
    work.stage = { at: 'ask', prompt: askQuestion(task, wait.question, work.stepId, wait.milliseconds) };
  } else {
    const message = `The task is not interactive, and needs an answer to: ${wait.question}`;
    work.stage = { at: 'failed', reason: { code: 'needs_input', message }, final: true };
  }
}

export async function sleep(work: Work, until: number): Promise<void> {
  await waitUntil(until);
  work.stage = { at: 'completed', value: { inline: null } };
}

export async function receiveEvent(task: Task, work: Work, wait: EventWait): Promise<void> {
  const value = await awaitEvent(task, wait);
  const reason = { code: 'no_event', message: `The event ${JSON.stringify(wait.name)} did not arrive in time.` };
  work.stage = value ? { at: 'completed', value } : { at: 'failed', reason };
}

export async function awaitAnswer(task: Task, work: Work, stage: Stage & { at: 'ask' }): Promise<void> {
  work.stage = stageAfterAnswer(task, work, stage, await awaitVerdict(stage.prompt));
}
