import { workflowInfo } from '@temporalio/workflow';
import type { Planned } from '../core/contracts/judgement.js';
import { reasonOf } from './activities.js';
import { backgroundOf } from './activity-inputs.js';
import { awaitVerdict, question } from './human-input.js';
import type { Task } from './task.js';

/** Has the request checked, and reads the agent's limits and policies once for the task's whole life. */
export async function begin(task: Task): Promise<void> {
  const { state } = task;
  const { request, startedAt, lineage } = state;
  try {
    const firstRunId = workflowInfo().firstExecutionRunId;
    const { planned, ...begun } = await task.chore(
      'beginTask',
      { request, firstRunId, startedAt, lineage },
      { summary: 'Check the request' },
    );
    state.begun = begun;
    state.request = {
      agent: begun.profile.agent,
      priority: request.priority ?? undefined,
      interactive: request.interactive,
    };
    task.move('planning', 'The request is sound.');
    if (planned) adopt(task, planned);
  } catch (error) {
    task.fail(reasonOf(error));
  }
}

/** One try of the planner, which gives a plan or a question. */
export async function plan(task: Task): Promise<void> {
  const { state } = task;
  const { prompt } = state;
  if (prompt) {
    const verdict = await awaitVerdict(prompt);
    if (verdict?.kind === 'question' && prompt.wait.kind === 'question') {
      state.answers.push({ question: prompt.wait.question, answer: verdict.value });
    }
    state.prompt = undefined;
  }
  const input = { position: `plan:${state.answers.length}`, background: backgroundOf(task), mayAsk: task.interactive };
  const reply = await task.act('planTask', input, { summary: 'Plan' });
  if (reply.kind === 'question') state.prompt = question(task, reply.question);
  else adopt(task, reply);
}

function adopt(task: Task, { plan, origin, brief, needsAnswer = false, template, reused }: Planned): void {
  const { state } = task;
  const kept = new Map(
    reused?.steps.map(({ id, status, error }) => [
      id,
      { status, error, taint: reused.untrusted ? ('choice' as const) : undefined },
    ]),
  );
  state.plan = { goals: plan.goals, output: plan.output, origin, needsAnswer, template, byModel: origin === 'model' };
  state.brief = brief;
  state.steps = plan.steps.map((step) => ({ step, status: 'pending', ...kept.get(step.id) }));
  if (reused) state.archives = [reused.archive];
  task.reschedule();
  task.log('plan', `A plan of ${plan.steps.length} steps, from the ${origin}.`, { data: { origin } });
  task.enter('executing', brief ? `Mode ${brief.mode}. ${brief.reason}` : 'The plan passed its checks.');
}
