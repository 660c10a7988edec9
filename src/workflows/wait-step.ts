import { asText } from '../core/json.js';
import type { WaitStep } from '../core/plan.js';
import { keepLatest } from '../core/state.js';
import { nameOf, type Stage, type Work } from '../core/work.js';
import { stepInput } from './activity-inputs.js';
import { awaitVerdict, question } from './human-input.js';
import { noteDeviation } from './recovery.js';
import type { Task } from './task.js';

export async function startWait(task: Task, work: Work): Promise<void> {
  const wait = await task.act('prepareWait', stepInput<WaitStep>(task, work), { summary: `${nameOf(work)}: wait` });
  if (wait.question === undefined) {
    work.stage = { at: 'sleep', until: wait.until ?? Date.now() + (wait.milliseconds ?? 0) };
  } else if (task.interactive) {
    work.stage = { at: 'ask', prompt: question(task, wait.question, work.stepId, wait.milliseconds) };
  } else {
    const message = `The task is not interactive, and needs an answer to: ${wait.question}`;
    work.stage = { at: 'failed', reason: { code: 'needs_input', message }, final: true };
  }
}

/** The answer is a wait step's result, or else what reflection lacked to go on. */
export async function awaitAnswer(task: Task, work: Work, { prompt, trouble }: Stage & { at: 'ask' }): Promise<void> {
  const verdict = await awaitVerdict(prompt);
  const asked = prompt.wait.kind === 'question' ? prompt.wait.question : '';
  if (verdict?.kind !== 'question') {
    work.stage = { at: 'failed', reason: { code: 'no_answer', message: `Nobody answered in time: ${asked}` } };
  } else if (!trouble) {
    work.stage = { at: 'completed', value: { inline: verdict.value } };
  } else {
    keepLatest(task.state.answers, { question: asked, answer: verdict.value }, 10);
    noteDeviation(task, work, {
      cause: trouble.reason.message,
      impact: `A person was asked: ${asked}`,
      fix: `They said: ${asText(verdict.value)}`,
    });
    // The person may have mended what made a call wrong.
    task.state.wrongCalls = [];
    work.failures = task.limits.reflectionThreshold;
    work.stage = work.react ? { at: 'turn' } : { at: 'reflect', trouble };
  }
}
