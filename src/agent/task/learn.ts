import { LearnedTemplates } from '../../platform/store/memory/learned-templates.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { judgeGoals } from '../answer/goals.js';
import { generalise } from '../memory/generalise.js';
import { type LearnRequest, learnNotes } from '../memory/learn-notes.js';
import { isMemoryEnabled, ownerOf, recall } from '../memory/recall.js';
import { couldWrite, digestOfGuidance, fingerprintTools } from '../memory/templates.js';

/** Updates memory from an ended task. Every write's key derives from the task, so a retry adds nothing. */
export async function learn(task: TaskContext, ended: LearnRequest): Promise<void> {
  const { record } = task;
  await task.loadAttachments();
  // A sub-agent's goal is a model's words, not a user's.
  const isRoot = record.path === '';
  if (isRoot && isMemoryEnabled(task.agent.definition, 'templates')) await learnTemplate(task, ended);
  // Last, because only this can need a model.
  if (isMemoryEnabled(task.agent.definition, 'notes')) await learnNotes(task, ended);
}

function wentAsPlanned({ ending, revisions, deviations, steps, background }: LearnRequest): boolean {
  return (
    ending.status === 'done' &&
    ending.verification?.status !== 'unverified' &&
    revisions + deviations.length + background.answers.length === 0 &&
    steps.every(({ status, error }) => !error && (status === 'completed' || status === 'skipped'))
  );
}

async function learnTemplate(task: TaskContext, ended: LearnRequest): Promise<void> {
  const { agent, record } = task;
  const templates = new LearnedTemplates(task.store);
  if (ended.template !== undefined && (ended.ending.status === 'failed' || ended.revisions > 0)) {
    await templates.setStatus(ended.template, 'demoted');
  }
  // A plan may hold what a model read in an attachment, or what a stranger told it.
  if (
    task.attachments.length > 0 ||
    task.strangersInConversation.length > 0 ||
    ended.origin !== 'model' ||
    !wentAsPlanned(ended)
  )
    return;
  const writes = await task.store.ledger.list(record.root, record.path, ['write']);
  if ((await judgeGoals(task, { ...ended, writes })).some(({ met }) => !met)) return;
  const { session, notes } = await recall(task, record.goal);
  // "Do the same for March" has another plan in every session.
  if (session.length > 0) return;
  const plan = { goals: ended.goals, steps: ended.steps.map(({ step }) => step), output: ended.output };
  const general = generalise(await task.redactor.mask({ goal: record.goal, inputs: record.inputs, plan }), agent);
  if (!general) return;
  await templates.put(ownerOf(record), record.startedAt, {
    ...general,
    mode: record.mode,
    needsAnswer: ended.needsAnswer,
    observed: ended.background.brief?.observed === true,
    writes: couldWrite(general.plan, agent),
    tools: fingerprintTools(general.plan, agent),
    notes: digestOfGuidance(task, notes),
  });
}
