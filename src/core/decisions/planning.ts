import type { Planned } from '../contracts/model-activities.js';
import { noteWait } from '../state.js';
import { fromModel, joinTaints } from '../taint.js';
import { askAboutPlan } from './plan-approval.js';
import type { TaskMachine } from './task-machine.js';

export function adoptPlan(
  task: TaskMachine,
  { plan, origin, brief, needsAnswer = false, template, reused, partial, messagesSeen, toApprove }: Planned,
): void {
  const { state } = task;
  const taints = new Map(reused?.taint?.steps);
  const kept = new Map(reused?.steps.map(({ id, status, error }) => [id, { status, error, taint: taints.get(id) }]));
  const byModel = origin === 'model' || origin === 'learned' || reused?.byModel === true;
  state.plan = {
    goals: plan.goals,
    output: plan.output,
    origin,
    needsAnswer,
    template,
    byModel,
    partial,
  };
  state.plan.messagesSeen = messagesSeen ?? state.lineage?.messagesSeen;
  state.planTaint = joinTaints(state.planTaint, reused?.taint?.plan, byModel || brief ? [fromModel] : undefined);
  state.brief = brief;
  state.steps = plan.steps.map((step) => ({ step, status: 'pending', ...kept.get(step.id) }));
  if (reused) state.archives = [reused.archive];
  // What a rerun reuses was read some time ago.
  if (reused) noteWait(state);
  task.reschedule();
  task.log('plan', `A plan of ${plan.steps.length} steps, from the ${origin}.`, { data: { origin } });
  task.enterPhase('executing', brief ? `Mode ${brief.mode}. ${brief.reason}` : 'The plan passed its checks.');
  askAboutPlan(task, toApprove);
}
