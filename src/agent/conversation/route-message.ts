// `send`. A workflow ID lets only one `routeMessage` run for a session at a time.

import { setTimeout as sleep } from 'node:timers/promises';
import { activityInfo, Context } from '@temporalio/activity';
import {
  ApplicationFailure,
  WorkflowExecutionAlreadyStartedError,
  type WorkflowHandle,
  WorkflowNotFoundError,
  WorkflowUpdateFailedError,
} from '@temporalio/client';
import type { ConversationActivities, IncomingMessage } from '../../core/contracts/conversation.js';
import { differentCaller, type SessionKey } from '../../core/conversation.js';
import { YnuoError } from '../../core/errors.js';
import { taskWorkflowType } from '../../core/names.js';
import { hasEnded, type TaskState } from '../../core/task.js';
import { findAgent } from '../../define/agents/load-agent.js';
import { startOptionsFor } from '../../define/plans/start-options.js';
import { callerKey, digest } from '../../platform/digest.js';
import { refuseOtherContext, type SessionOwner } from '../../platform/store/owners.js';
import type { Runtime } from '../../runtime/task-context.js';
import { findUnfinishedTask } from './history.js';

type RouteMessage = ConversationActivities['routeMessage'];

function ownerFor({ agents }: Runtime, { agent, session, principal }: SessionKey): SessionOwner {
  return { agent: findAgent(agents, agent).definition.name, principal: principal?.id, session };
}

export async function routeMessage(
  runtime: Runtime,
  input: Parameters<RouteMessage>[0],
  signal: AbortSignal,
): ReturnType<RouteMessage> {
  const { messages } = runtime.store;
  const { id, text, ...options } = input;
  const session = ownerFor(runtime, input);
  const { workflow } = Context.current().client;
  await refuseOtherContext(runtime.store.db, { ...input, agent: session.agent });
  const known = await messages.find(session, id);
  if (known) return { taskId: known.taskId };
  // A task that has recorded its ending has its turn in the session, so the next need not wait for its workflow.
  const open = await findUnfinishedTask(runtime.store, session);
  const message = { id, text, untrusted: input.untrusted, fromUser: input.fromUser, attachments: input.attachments };
  if (open && callerKey(open) !== callerKey(input)) await refuseUnlessEnding(workflow.getHandle(open.taskId));
  else if (open && (await giveTo(workflow.getHandle(open.taskId), message))) return { taskId: open.taskId };

  // The ID follows from the message, so a retry of this activity starts no second task.
  const taskId = `task-${digest(runtime.store.id, session, id).slice(0, 16)}`;
  const request = { ...options, agent: session.agent, goal: text };
  const start = startOptionsFor(request, { id: taskId, taskQueue: activityInfo().taskQueue });
  await workflow.start(taskWorkflowType, { ...start, args: [request, { messageId: id }] }).catch((error) => {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  });
  // The next message must find this task, which it can once the task has begun.
  for (let polls = 1; !(await messages.find(session, id)); polls += 1) {
    if (polls % 25 === 0 && (await workflow.getHandle(taskId).describe()).status.name !== 'RUNNING') break;
    await sleep(10, undefined, { signal });
  }
  return { taskId };
}

/** For a task that must not get the message. The store can't tell that one was terminated, or is rolling back. */
async function refuseUnlessEnding(task: WorkflowHandle): Promise<void> {
  const run = await task.describe().catch((error) => {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
  });
  if (run?.status.name !== 'RUNNING') return;
  const state = (run.memo?.state ?? 'created') as TaskState;
  if (state !== 'rolling_back' && !hasEnded(state)) throw differentCaller(task.workflowId);
  await task.result().catch(() => {});
}

/** Returns false, once the task is over, if it takes no more messages. */
async function giveTo(task: WorkflowHandle, message: IncomingMessage): Promise<boolean> {
  try {
    await task.executeUpdate('message', { args: [message] });
    return true;
  } catch (error) {
    const refusal =
      error instanceof WorkflowUpdateFailedError && error.cause instanceof ApplicationFailure ? error.cause : undefined;
    if (!refusal && !(error instanceof WorkflowNotFoundError)) throw error;
    if (refusal && !['task_ended', 'AcceptedUpdateCompletedWorkflow'].includes(refusal.type ?? ''))
      throw new YnuoError(refusal.type ?? 'refused', refusal.message);
    await task.result().catch(() => {});
    return false;
  }
}
