// A rehearsal leaves out what rests on a result that it doesn't have. A dry run also waits for nothing and nobody.
import { recordsWithin } from '../decisions/rounds.js';
import type { Work } from '../machine/work.js';
import { dependenciesOf, referringParts, stepsReferencedBy } from '../plans/references.js';
import type { Task } from './task.js';
import { workOwner } from './work-jobs.js';

export function rehearse(task: Task): void {
  const { state } = task;
  const { dryRun } = task.profile;
  if (state.ending || !(dryRun || state.hasUnrehearsed)) return;
  if (dryRun && state.prompt?.wait.kind === 'question') {
    const message = `The planner would ask: ${state.prompt.wait.question}`;
    task.log('not_rehearsed', message, { data: { path: task.path } });
    task.fail({ code: 'needs_input', message });
  }
  for (const work of state.works) {
    if (task.isBusy(workOwner(work))) continue;
    if (dryRun && work.stage.at === 'sleep') {
      work.stage = { at: 'completed', value: { inline: null } };
      task.changed = true;
    }
    const why = whyNotRehearsed(task, work);
    if (why) passOver(task, work, why);
  }
}

function whyNotRehearsed(task: Task, { stage, stepId }: Work): string | undefined {
  if (task.profile.dryRun && stage.at === 'event')
    return `It would wait for the event ${JSON.stringify(stage.wait.name)}.`;
  if (task.profile.dryRun && stage.at === 'ask' && stage.prompt.wait.kind === 'question')
    return `It would ask: ${stage.prompt.wait.question}`;
  if (stage.at !== 'open' && stage.at !== 'start' && stage.at !== 'round') return undefined;
  const { step } = task.schedule.record(stepId);
  // A model is shown the results of all the steps that its own needs.
  const used = 'instruction' in step ? dependenciesOf(step) : stepsReferencedBy(referringParts(step));
  const lacking = used.find((id) => id !== stepId && task.schedule.record(id).isUnrehearsed);
  return lacking && `It uses the result of step "${lacking}", which the rehearsal does not have.`;
}

export function passOver(task: Task, work: Work, message: string): void {
  const { stepId, item } = work;
  const record = task.schedule.record(stepId);
  for (const member of recordsWithin(task, record)) member.isUnrehearsed = true;
  task.noteUnrehearsed(stepId);
  task.log('not_rehearsed', message, { stepId, data: { path: task.path, item } });
  work.stage = { at: 'skipped', reason: { code: 'not_rehearsed', message } };
  task.changed = true;
}

/** Ends the task without an output, where that would rest on such a result. */
export function passOverAnswer(task: Task): boolean {
  const { plan, steps, hasUnrehearsed } = task.state;
  if (!hasUnrehearsed) return false;
  const used = plan?.needsAnswer || plan?.output === undefined ? undefined : stepsReferencedBy(plan.output as never);
  const lacking = steps.find(({ step, isUnrehearsed }) => isUnrehearsed && (used?.includes(step.id) ?? true));
  if (!lacking) return false;
  const message = `The output may use the result of step "${lacking.step.id}", which the rehearsal does not have.`;
  task.log('not_rehearsed', message, { data: { path: task.path, isOutput: true } });
  task.moveTo('finalizing', 'The task was resumed.');
  task.end({ status: 'done', output: { inline: null }, isUnrehearsed: true });
  return true;
}
