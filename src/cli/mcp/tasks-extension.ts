// MCP's Tasks extension. The SDK's own class hides the request from its store, which needs the client's capabilities.
import {
  type CallToolResult,
  MissingRequiredClientCapabilityError,
  ProtocolError,
  ProtocolErrorCode,
  type ServerContext,
  type ServerExtension,
} from '@modelcontextprotocol/server';
import { declaresTasksExtension, TASKS_EXTENSION_ID } from '@modelcontextprotocol/server/ext/tasks';
import { z } from 'zod';
import type { Task } from '../../client/index.js';
import { applyReplies, capabilitiesIn, follow, formsFor, takesForms } from './call.js';
import { type CallerTasks, cancel } from './caller-tasks.js';
import { endedReport, progressOf, reasonFor } from './reports.js';

const params = z.object({ taskId: z.string() });

function commonFields(task: Task, createdAt: Date, updatedAt = new Date()): object {
  const times = { createdAt: createdAt.toISOString(), lastUpdatedAt: updatedAt.toISOString() };
  // An open task is kept for ever. Temporal's retention begins only at its end.
  return { taskId: task.id, ...times, ttlMs: null, pollIntervalMs: 2_000 };
}

/** What a call that starts a task returns to a client with the extension. */
export async function taskHandleFor(tasks: CallerTasks, task: Task): Promise<CallToolResult> {
  const { startedAt } = await tasks.timesOf(task);
  return { content: [], resultType: 'task', ...commonFields(task, startedAt), status: 'working' };
}

export function tasksExtension(tasksOf: (context: ServerContext) => Promise<CallerTasks>): ServerExtension {
  type Handler = (task: Task, tasks: CallerTasks, context: ServerContext) => Promise<object>;
  const handlers: Record<string, Handler> = {
    'tasks/get': snapshotOf,
    async 'tasks/update'(task, tasks, { mcpReq }) {
      await applyReplies(task, mcpReq.inputResponses ?? {}, tasks);
      return {};
    },
    'tasks/cancel': (task) => cancel(task).then(() => ({})),
  };
  return {
    id: TASKS_EXTENSION_ID,
    setup(server) {
      for (const [method, handle] of Object.entries(handlers)) {
        server.setRequestHandler(method, { params }, async ({ taskId }, context) => {
          requireExtension(method, context);
          try {
            const tasks = await tasksOf(context);
            return { resultType: 'complete', ...(await handle(await tasks.get(taskId), tasks, context)) };
          } catch (error) {
            const { code, message } = reasonFor(error, context);
            const isCallers = ['unknown_task', 'invalid_command', 'different_caller'].includes(code);
            throw new ProtocolError(
              isCallers ? ProtocolErrorCode.InvalidParams : ProtocolErrorCode.InternalError,
              message,
            );
          }
        });
      }
    },
  };
}

function requireExtension(method: string, context: ServerContext): void {
  if (declaresTasksExtension(context)) return;
  throw new MissingRequiredClientCapabilityError(
    { requiredCapabilities: { extensions: { [TASKS_EXTENSION_ID]: {} } } },
    `${method} needs the extension ${TASKS_EXTENSION_ID}. Declare it, or use the tools, such as get_task.`,
  );
}

async function snapshotOf(task: Task, tasks: CallerTasks, context: ServerContext): Promise<object> {
  const latest = await follow(task, { until: 0, signal: context.mcpReq.signal });
  const { startedAt, endedAt } = await tasks.timesOf(task);
  const common = commonFields(task, startedAt, endedAt);
  if ('result' in latest) {
    const { status, reason } = latest.result;
    if (status === 'aborted') return { ...common, status: 'cancelled', statusMessage: reason?.message };
    // The extension keeps `failed` for errors of the protocol.
    const result = { resultType: 'complete', ...(await endedReport(task, latest.result)) };
    return { ...common, status: 'completed', result };
  }
  const inputRequests = takesForms(capabilitiesIn(context)) ? formsFor(latest.status) : {};
  const asks = Object.keys(inputRequests).length > 0;
  const statusMessage = progressOf(latest.status);
  return { ...common, statusMessage, ...(asks ? { status: 'input_required', inputRequests } : { status: 'working' }) };
}
