// With `approvePlan`, a plan is adopted as any other, and none of its steps starts until a person has approved it.
import type { Value } from '../../../core/contracts/common.js';
import { toMilliseconds } from '../../../core/durations.js';
import type { Plan } from '../../../core/plans/plan.js';
import type { State } from '../state.js';
import type { InputRequest, Verdict } from '../work.js';
import { applyVerdict, expiryIn, openRequest } from './input-requests.js';
import type { TaskMachine } from './task-machine.js';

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
  if (verdict?.kind !== 'approval') task.fail({ code: 'rejected', message: 'Nobody approved the plan in time.' });
  else if (!verdict.approved) {
    const why = verdict.reason ? `: ${verdict.reason}` : '.';
    task.fail({ code: 'rejected', message: `${verdict.by ?? 'A person'} rejected the plan${why}` });
  }
}
