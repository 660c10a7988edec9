import type { Value } from '../contracts/common.js';
import type { Planned } from '../contracts/model-activities.js';
import { toMilliseconds } from '../durations.js';
import { noteWait, type State } from '../machine/state.js';
import type { InputRequest, Verdict } from '../machine/work.js';
import type { Plan } from '../plans/plan.js';
import { fromModel, joinTaints } from '../plans/taint.js';
import { applyVerdict, expiryIn, openRequest, refusedCalls } from './input-requests.js';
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

// With `approvePlan`, a plan is adopted as any other, and none of its steps starts until a person has approved it.

export function planRequestOf({ prompt }: State): InputRequest | undefined {
  return prompt?.wait.kind === 'plan' ? prompt : undefined;
}

/** Asks about the plan that has just been adopted. That voids a request about the plan before it. */
export function askAboutPlan(task: TaskMachine, shown: Value | undefined): void {
  const { state } = task;
  const earlier = planRequestOf(state);
  // A rejection that came while the plan was being revised still counts.
  if (earlier?.verdict) applyPlanVerdict(task, earlier.verdict);
  else if (earlier) {
    const reason = 'The plan was revised.';
    applyVerdict(task, earlier.wait.id, { kind: 'approval', approved: false, by: 'Ynuo', reason, withdrawn: true });
  }
  state.prompt = undefined;
  if (!shown || state.ending) return;
  const message =
    state.plan?.origin === 'mode'
      ? 'The plan needs approval. It has one step, in which a model chooses its calls as it goes.'
      : `The ${state.counts.revisions > 0 ? 'revised ' : ''}plan needs approval.`;
  if (!task.interactive) {
    task.fail({ code: 'needs_approval', message: `${message} The task is not interactive, so nobody was asked.` });
    return;
  }
  const { approvalTimeout } = task.limits;
  state.prompt = openRequest(task, {
    id: `${task.path}plan-${task.nextSerial()}`,
    kind: 'plan',
    taskId: task.id,
    message,
    ...('inline' in shown ? { plan: shown.inline as unknown as Plan } : { planRef: shown.ref }),
    expiresAt: expiryIn(task, approvalTimeout === undefined ? undefined : toMilliseconds(approvalTimeout)),
  });
}

/** `verdict` is absent where the request expired. */
export function applyPlanVerdict(task: TaskMachine, verdict: Verdict | undefined): void {
  task.state.prompt = undefined;
  task.changed = true;
  if (verdict?.kind !== 'approval') {
    const message = 'Nobody approved the plan in time.';
    task.log('rejected', message, { data: refusedCalls(task, {}) });
    task.fail({ code: 'rejected', message });
  } else if (!verdict.approved) {
    const why = verdict.reason ? `: ${verdict.reason}` : '.';
    task.fail({ code: 'rejected', message: `${verdict.by ?? 'A person'} rejected the plan${why}` });
  }
}
