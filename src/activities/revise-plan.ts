import type { JudgementActivities } from '../core/activities.js';
import { YnuoError } from '../core/errors.js';
import { clip } from '../core/json.js';
import { logDecision } from '../judgement/log-decision.js';
import { reviseByCaller } from '../judgement/revise-by-caller.js';
import { reviseByModel } from '../judgement/revise-by-model.js';
import type { TaskContext } from './task-context.js';

type RevisePlan = JudgementActivities['revisePlan'];

export async function revisePlan(task: TaskContext, input: Parameters<RevisePlan>[0]): ReturnType<RevisePlan> {
  const { cause } = input;
  // Clients in other languages send null for a field that they leave out.
  if (input.plan !== undefined && input.plan !== null) {
    const plan = await reviseByCaller(task, input, input.plan);
    const reason = `The caller's steps passed the checks. ${clip(input.reason, 400)}`;
    const details = { cause, steps: plan.steps.slice(0, 100).map((step) => step.id) };
    await logDecision(task, input, {
      role: 'planner',
      by: 'rule',
      action: 'replan',
      reason,
      confidence: 1,
      input: details,
    });
    return { plan };
  }

  const { finished, reason, confidence } = await reviseByModel(task, input);
  const action = finished ? 'replan' : 'give_up';
  const details = { cause, steps: finished?.plan.steps.map((step) => step.id) ?? [] };
  await logDecision(task, input, { role: 'planner', by: 'model', action, reason, confidence, input: details });
  if (!finished) throw new YnuoError('gave_up', reason);
  return finished;
}
