import { createRequire } from 'node:module';
import {
  McpServer,
  type ServerContext,
  type StandardSchemaWithJSON,
  type ToolAnnotations,
} from '@modelcontextprotocol/server';
import { declaresTasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import type { Task } from '../../client/index.js';
import type { JsonObject } from '../../core/json.js';
import { isFilledText } from '../../core/predicates.js';
import type { Agent } from '../../define/agents/agent.js';
import { Call, type CallResult, capabilitiesIn, takesForms } from './call.js';
import { answerQuestion, CallerTasks, cancel, type McpCaller, type TaskService } from './caller-tasks.js';
import { type Offer, offersOf, type Parameters, readArguments, schemaOf, text, wholeNumber } from './offers.js';
import { reasonFor, toolResult } from './reports.js';
import { taskHandleFor, tasksExtension } from './tasks-extension.js';

export interface Service extends TaskService {
  tools: McpTool[];
  /** Starts this process's workers, unless that has been done, and resolves once they run. */
  ready(): Promise<unknown>;
}

const { version } = createRequire(import.meta.url)('../../../package.json');

const instructions = `These tools hand work to durable agents. A call starts a task, and returns its result, or its taskId and where it stands. A task goes on after the call has returned, so ask after it with get_task, and never start it again. Only a person outside MCP can approve what a task wants to do.`;

/** A server for one connection or one HTTP request. It keeps nothing: all that is known of a task is in Temporal. */
export function createServer(service: Service, callerOf: (context: ServerContext) => McpCaller): McpServer {
  const tasksOf = async (context: ServerContext): Promise<CallerTasks> => {
    await service.ready();
    return new CallerTasks(service, callerOf(context));
  };
  const server = new McpServer(
    { name: 'ynuo', version },
    { instructions, capabilities: { tools: { listChanged: false } }, extensions: [tasksExtension(tasksOf)] },
  );
  for (const { name, description, parameters, definitions, annotations, run } of service.tools) {
    const inputSchema = described(schemaOf(parameters, definitions));
    server.registerTool(name, { description, inputSchema, annotations }, async (args, context) => {
      const capabilities = capabilitiesIn(context) ?? server.server.getClientCapabilities();
      let call: Call | undefined;
      try {
        call = new Call(await tasksOf(context), context, takesForms(capabilities));
        return await run(call, readArguments(name, parameters, args));
      } catch (error) {
        const reason = reasonFor(error, context);
        return toolResult({ taskId: reason.code === 'unknown_task' ? undefined : call?.task?.id, error: reason }, true);
      }
    });
  }
  return server;
}

/** A schema that the SDK lists and doesn't enforce. Ynuo's own checks decode more, and say what was meant. */
function described(schema: JsonObject): StandardSchemaWithJSON<JsonObject> {
  const jsonSchema = { input: () => schema, output: () => schema };
  return {
    '~standard': { version: 1, vendor: 'ynuo', validate: (value) => ({ value: value as JsonObject }), jsonSchema },
  };
}

interface McpTool extends Omit<Offer, 'toRequest'> {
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
