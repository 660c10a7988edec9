// The way to a task's answer: it is written, checked by the observer, corrected if need be, and delivered.

import type { Value } from '../contracts/common.js';
import { reopenForMessages, replanForMessages } from '../decisions/messages.js';
import type { State } from '../machine/state.js';
import type { Verification } from '../task.js';
import { progressOf } from './continuing.js';
import { passOverAnswer } from './rehearsing.js';
import { activityJob, type Task } from './task.js';

type Draft = NonNullable<State['draft']>;

const owner = 'answer';

const writeAnswer = activityJob('writeAnswer', {
  done({ state }, answer) {
    state.draft = { answer, revisions: 0 };
  },
  failed: (task, reason) => task.fail(reason),
});

/** A caller's plan states its own output, so no model is needed unless that is at fault. */
const takeOutput = { ...writeAnswer, name: 'takeOutput', leavesLog: true };

const correctAnswer = activityJob('writeAnswer', {
  name: 'correctAnswer',
  done({ state }, answer) {
    state.draft = { answer, revisions: (state.draft as Draft).revisions + 1 };
  },
  // An answer marked as unverified is worth more than none.
  failed: (task, { message }) => giveUp(task, `The answer could not be corrected: ${message}`),
});

const observe = activityJob('observe', {
  done({ state }, { findings }) {
    (state.draft as Draft).findings = findings;
  },
  failed: (task, { message }) => giveUp(task, `The observer could not check the result: ${message}`),
});

export const finalizingJobs = [writeAnswer, takeOutput, correctAnswer, observe];

function giveUp({ state, limits }: Task, finding: string): void {
  const { answer, findings = [] } = state.draft as Draft;
  state.draft = { answer, findings: [...findings, finding], revisions: limits.maxRevisions };
}

export function finalize(task: Task): void {
  const { state } = task;
  if (state.phase !== 'finalizing' || !task.mayStart || task.isBusy(owner) || state.inbox?.length) return;
  if (reopenForMessages(task)) return;
  replanForMessages(task);
  if (state.ending) return;
  if (state.replans.length > 0) return void task.enterPhase('executing', 'A replan came before the answer.');
  if (passOverAnswer(task)) return;
  const { answer, findings, revisions = 0 } = state.draft ?? {};
  const observed = task.profile.observed || state.brief?.observed === true;

  if (!answer) write(task);
  else if (observed && !findings) {
    const position = `observe:${state.counts.revisions}:${revisions}`;
    const input = { position, value: answer, path: task.path, answers: state.answers };
    task.run(owner, observe, input, { summary: 'Check the result', stops: 'read' });
  } else if (findings?.length && revisions < task.limits.maxRevisions) write(task, { answer, findings });
  // A review, or a command that has just arrived, may yet call for a replan.
  else if (!state.reviewing && task.hasSynced()) {
    const all = [...state.findings, ...(findings ?? [])];
    const verification: Verification = { status: all.length > 0 ? 'unverified' : 'verified', findings: all };
    task.moveTo('finalizing', 'The task was resumed.');
    task.end({ status: 'done', output: answer, verification: observed || all.length > 0 ? verification : undefined });
  }
}

function write(task: Task, redo?: { answer: Value; findings: string[] }): void {
  const { counts, draft, plan, batch } = task.state;
  const progress = progressOf(task);
  if (!progress) return;
  const position = `answer:${counts.revisions}:${redo ? (draft?.revisions ?? 0) + 1 : 0}`;
  const needsAnswer = plan?.needsAnswer ?? false;
  // A command that came during local calls is heard only once an ordinary activity has ended their workflow task.
  const local = !redo && !needsAnswer && !plan?.byModel && !batch;
  const job = redo ? correctAnswer : local ? takeOutput : writeAnswer;
  task.run(
    owner,
    job,
    { ...progress, position, needsAnswer, byModel: plan?.byModel, redo },
    { summary: 'Write the answer', stops: 'read', local },
  );
}
