import type { ModelActivities, Progress } from '../../core/contracts/model-activities.js';
import { noModel } from '../../core/decisions/replanning.js';
import { YnuoError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import { keepValue } from '../../platform/store/kept-values.js';
import { hasModel } from '../../runtime/ask-model.js';
import { logDecision } from '../../runtime/log-decision.js';
import { isUnfinished } from '../../runtime/step-progress.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { discardEarlyReads } from './early-reads.js';
import { logRevision } from './log-plan.js';
import { reviseByCaller } from './revise-by-caller.js';
import { reviseByModel } from './revise-by-model.js';
import { takenSteps } from './revision-rules.js';

type RevisePlan = ModelActivities['revisePlan'];

export async function revisePlan(task: TaskContext, input: Parameters<RevisePlan>[0]): ReturnType<RevisePlan> {
  const { cause } = input;
  const asked = { role: 'replanner', observation: input.reason } as const;
  // A step that has not started may have been read early, and the new steps may put a write before it.
  if (input.steps.some(isUnfinished))
    await discardEarlyReads(task, new Set(takenSteps(input).map(({ step }) => step.id)));
  // Clients in other languages send null for a field that they leave out.
  if (input.plan !== undefined && input.plan !== null) {
    const plan = await reviseByCaller(task, input, input.plan);
    await keepValue(task.store.db, task.record, input.position, { replan: input.reason, plan: input.plan as Json });
    const reason = "The caller's steps passed the checks.";
    const details = { cause, steps: plan.steps.map((step) => step.id) };
    await logDecision(task, input, { ...asked, by: 'rule', action: 'replan', reason, confidence: 1, input: details });
    await logRevision(task, input, { plan, origin: 'caller' });
    return { plan };
  }

  if (!hasModel(task)) throw new YnuoError(noModel.code, noModel.message);
  const { finished, reason, confidence } = await reviseByModel(task, input);
  const action = finished ? 'replan' : 'give_up';
  const details = { cause, steps: finished?.plan.steps.map((step) => step.id) ?? [] };
  await logDecision(task, input, { ...asked, by: 'model', action, reason, confidence, input: details });
  if (!finished) throw new YnuoError('gave_up', reason);
  await logRevision(task, input, { plan: finished.plan, origin: 'model' });
  return finished;
}

/** A step that runs now will have ended by the boundary, so the new steps may use its result. */
export async function checkReplan(task: TaskContext, input: Progress & { plan?: unknown }): Promise<void> {
  if (input.plan !== undefined) await reviseByCaller(task, input, input.plan);
  else if (!hasModel(task)) throw new YnuoError(noModel.code, noModel.message);
}
