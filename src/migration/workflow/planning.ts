import { workflowInfo } from '@temporalio/workflow';
import { backgroundOf } from '../core/decisions/activity-inputs.js';
import { askQuestion } from '../core/decisions/input-requests.js';
import { adoptPlan } from '../core/decisions/planning.js';
import { reasonOf } from './activities.js';
import { awaitVerdict } from './human-input.js';
import { storeCommandEffects } from './storing.js';
import type { Task } from './task.js';

/** Has the request checked, and reads the agent's limits and its tools' policies. */
export async function begin(task: Task): Promise<void> {
  const { state } = task;
  const { request, startedAt, lineage } = state;
  try {
    const { firstExecutionRunId: firstRunId, cronSchedule } = workflowInfo();
    const { planned, sessionUntrusted, ...begun } = await task.runAlways(
      'beginTask',
      { request, firstRunId, startedAt, lineage, cronSchedule, messageId: state.messageId },
      { summary: 'Check the request' },
    );
    state.begun = begun;
    state.sessionUntrusted = sessionUntrusted;
    state.request = {
      agent: begun.profile.agent,
      priority: request.priority ?? undefined,
      interactive: request.interactive,
    };
    task.moveTo('planning', 'The request is sound.');
    if (planned) adoptPlan(task, planned);
    if (state.inbox?.length || state.arrivals?.length) void storeCommandEffects(task);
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
      state.answers.push({ question: prompt.wait.question, answer: verdict.value, stored: verdict.stored });
    }
    state.prompt = undefined;
  }
  const { messages = 0 } = state;
  const input = { position: `plan:${state.answers.length}`, background: backgroundOf(task), mayAsk: task.interactive };
  const reply = await task.runWhenActive('planTask', input, { summary: 'Plan' });
  // The question may be one that a message has answered meanwhile.
  if (reply.kind === 'question' && (state.messages ?? 0) > messages) return;
  if (reply.kind === 'question') state.prompt = askQuestion(task, reply.question);
  else adoptPlan(task, reply);
}
