import type { ToolAnnotations } from '@modelcontextprotocol/server';
import { declaresTasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import type { Task } from '../../client/index.js';
import type { JsonObject } from '../../core/json.js';
import { isFilledText } from '../../core/predicates.js';
import type { Agent } from '../../define/agents/agent.js';
import type { Call, CallResult } from './call.js';
import { answerQuestion, type CallerTasks, cancel } from './caller-tasks.js';
import { type Offer, offersOf } from './offers.js';
import { type Parameters, text, wholeNumber } from './parameters.js';
import { toolResult } from './reports.js';
import { taskHandleFor } from './tasks-extension.js';

export interface McpTool extends Omit<Offer, 'toRequest'> {
  annotations?: ToolAnnotations;
  run(call: Call, args: JsonObject): Promise<CallResult>;
}

/** Most clients give a call 60 s. */
const defaultWait = 30;
const maxListed = 50;

const taskId = { ...text('The taskId that an earlier call returned.'), required: true };
const waitSeconds = wholeNumber(
  `How long to wait for the task's end before returning where it stands. Default: ${defaultWait}.`,
  3_600,
);
const startParameters: Parameters = {
  idempotencyKey: text('A unique text of your choice. A repeat of the call with the same key starts no second task.'),
  waitSeconds,
};

const secondsIn = (args: JsonObject): number => (args.waitSeconds as number | undefined) ?? defaultWait;

/** Runs a command on the task that the arguments name, unless an earlier round of the call has, and awaits the task. */
function onTask(command?: (task: Task, args: JsonObject, by: CallerTasks) => Promise<void>): McpTool['run'] {
  return async (call, args) => {
    const resumed = await call.resume();
    const task = resumed ?? (await call.tasks.get(args.taskId as string));
    if (!resumed) await command?.(task, args, call.tasks);
    return call.await(task, { seconds: secondsIn(args), offset: args.offset as number | undefined });
  };
}

const taskTools: McpTool[] = [
  {
    name: 'get_task',
    description: 'Waits for a task that was started earlier, and returns its result or where it stands.',
    parameters: { taskId, waitSeconds, offset: wholeNumber('The nextOffset of an output that came in parts.') },
    annotations: { readOnlyHint: true },
    run: onTask(),
  },
  {
    name: 'answer_task',
    description: "Answers a task's question, and waits for the task. It cannot approve anything.",
    parameters: {
      taskId,
      questionId: { ...text("The questionId in the task's waitingFor."), required: true },
      answer: { ...text("The user's answer."), required: true },
      waitSeconds,
    },
    run: onTask((task, { questionId, answer }, by) => answerQuestion(task, questionId as string, answer as string, by)),
  },
  {
    name: 'cancel_task',
    description: 'Ends a task, and undoes its writes where they can be undone.',
    parameters: { taskId, waitSeconds },
    annotations: { destructiveHint: true, idempotentHint: true },
    async run(call, args) {
      const result = await onTask(cancel)(call, args);
      // An aborted task is what was asked for.
      return 'isError' in result ? { ...result, isError: false } : result;
    },
  },
  {
    name: 'list_tasks',
    description: `Lists up to ${maxListed} of the tasks that you have started: the open ones, then the latest.`,
    parameters: {},
    annotations: { readOnlyHint: true },
    run: async (call) => toolResult({ tasks: await call.tasks.list(maxListed) }),
  },
];

export async function toolsFor(agents: Agent[]): Promise<McpTool[]> {
  const reserved = taskTools.map(({ name }) => name);
  return [...(await offersOf(agents, reserved)).map(startTool), ...taskTools];
}

function startTool({ toRequest, ...offer }: Offer): McpTool {
  // A template's own input keeps its name.
  const added = Object.entries(startParameters).filter(([name]) => !Object.hasOwn(offer.parameters, name));
  const pick = (args: JsonObject, own: boolean): JsonObject =>
    Object.fromEntries(Object.entries(args).filter(([name]) => Object.hasOwn(offer.parameters, name) === own));
  return {
    ...offer,
    parameters: { ...offer.parameters, ...Object.fromEntries(added) },
    async run(call, args) {
      const options = pick(args, false);
      const resumed = await call.resume();
      // Ynuo's own MCP client sends this with every attempt at a call.
      const keys = [options.idempotencyKey, call.context.mcpReq._meta?.['ynuo/requestId']];
      const key = keys.find(isFilledText);
      const task = resumed ?? (await call.tasks.start(await toRequest(pick(args, true)), key));
      if (declaresTasksExtension(call.context)) return taskHandleFor(call.tasks, task);
      return call.await(task, { seconds: secondsIn(options) });
    },
  };
}
