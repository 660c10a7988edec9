import type { Value } from '../../core/contracts/common.js';
import type { Verification } from '../../core/task.js';
import { reopenForMessages, replanForMessages } from '../core/decisions/messages.js';
import { reasonOf } from './activities.js';
import { progressOf } from './activity-inputs.js';
import { observe } from './observing.js';
import type { Task } from './task.js';
import { runWork } from './work.js';

/** Takes the next step toward the task's answer: write it, have the observer check it, correct it, or deliver it. */
export async function finalize(task: Task): Promise<void> {
  const { state } = task;
  await task.waitFor(() => task.mayRun() && !state.inbox?.length);
  const reopened = reopenForMessages(task);
  if (reopened) return void runWork(task, reopened);
  replanForMessages(task);
  if (state.ending) return;
  if (state.replans.length > 0) return task.enterPhase('executing', 'A replan came before the answer.');
  state.draft ??= { revisions: 0 };
  const { draft } = state;
  const observed = task.profile.observed || state.brief?.observed === true;

  if (!draft.answer) {
    draft.answer = await writeAnswer(task);
  } else if (observed && !draft.findings) {
    const { findings, down } = await observe(
      task,
      `observe:${state.counts.revisions}:${draft.revisions}`,
      draft.answer,
    );
    draft.findings = findings;
    if (down) draft.revisions = task.limits.maxRevisions;
  } else if (draft.findings?.length && draft.revisions < task.limits.maxRevisions) {
    await rewrite(task, draft.answer, draft.findings);
  } else if (state.reviewing || state.inbox?.length) {
    // Either may yet call for a replan.
    await task.waitFor(() => !state.reviewing && !state.inbox?.length);
  } else {
    const findings = [...state.findings, ...(draft.findings ?? [])];
    const verification: Verification = { status: findings.length > 0 ? 'unverified' : 'verified', findings };
    task.moveTo('finalizing', 'The task was resumed.');
    task.end({
      status: 'done',
      output: draft.answer,
      verification: observed || findings.length > 0 ? verification : undefined,
    });
  }
}

async function writeAnswer(task: Task, redo?: { answer: Value; findings: string[] }): Promise<Value> {
  const { counts, draft, plan } = task.state;
  const position = `answer:${counts.revisions}:${redo ? (draft?.revisions ?? 0) + 1 : 0}`;
  const input = { ...(await progressOf(task)), position, needsAnswer: plan?.needsAnswer ?? false, redo };
  return task.runWhenActive('writeAnswer', input, { summary: 'Write the answer' });
}

async function rewrite(task: Task, answer: Value, findings: string[]): Promise<void> {
  const revisions = task.state.draft?.revisions ?? 0;
  try {
    task.state.draft = { answer: await writeAnswer(task, { answer, findings }), revisions: revisions + 1 };
  } catch (error) {
    // An answer marked as unverified is worth more than none.
    const problem = `The answer could not be corrected: ${reasonOf(error).message}`;
    task.state.draft = { answer, findings: [...findings, problem], revisions: task.limits.maxRevisions };
  }
}
