import type { Planned } from '../../../core/contracts/model-activities.js';
import { askAboutPlan } from './plan-approval.js';
import type { TaskMachine } from './task-machine.js';

export function adoptPlan(
  task: TaskMachine,
  { plan, origin, brief, needsAnswer = false, template, reused, partial, messagesSeen, toApprove }: Planned,
): void {
  const { state } = task;
  const kept = new Map(
    reused?.steps.map(({ id, status, error }) => [
      id,
      { status, error, taint: reused.untrusted ? ('choice' as const) : undefined },
    ]),
  );
  state.plan = {
    goals: plan.goals,
    output: plan.output,
    origin,
    needsAnswer,
    template,
    byModel: origin === 'model',
    partial,
  };
  state.plan.messagesSeen = messagesSeen ?? state.lineage?.messagesSeen;
  if (origin === 'model' && state.sessionUntrusted) state.planUntrusted = true;
  state.brief = brief;
  state.steps = plan.steps.map((step) => ({ step, status: 'pending', ...kept.get(step.id) }));
  if (reused) state.archives = [reused.archive];
  task.reschedule();
  task.log('plan', `A plan of ${plan.steps.length} steps, from the ${origin}.`, { data: { origin } });
  task.enterPhase('executing', brief ? `Mode ${brief.mode}. ${brief.reason}` : 'The plan passed its checks.');
  askAboutPlan(task, toApprove);
}
