// This compiles against release 0.1.0, so it must go on compiling.
import {
  type Agent,
  defineAgent,
  defineTool,
  type Json,
  type JsonObject,
  type Plan,
  type Schema,
  type TaskResult,
  type Tool,
  type ToolContext,
} from 'ynuo';
import type { StartOptions, Task, TypedTaskResult, YnuoClient } from 'ynuo/client';
import type { TaskRequest } from 'ynuo/workflows';
import { z } from 'zod';

declare const ynuo: YnuoClient;
declare const body: JsonObject;
const goal = 'Refund it.';

// A unit test calls a tool's functions.
const refund = defineTool({
  name: 'refund',
  description: 'Refunds an amount.',
  input: z.object({ amount: z.number() }),
  approval: ({ amount }) => amount > 100,
  run: (_args, { context }: ToolContext) => context.tenant,
  resource: { name: (context: JsonObject) => String(context.tenant), limit: 1 },
});
const signal = AbortSignal.abort();
const call: ToolContext = { requestId: 'r', signal, deadline: 0, attempt: 1, taskId: 't', stepId: 's', context: {} };
refund.run({ amount: 1 }, call);
if (typeof refund.approval === 'function') refund.approval({ amount: 1 });
const logged = (tool: Tool): Tool => defineTool({ ...tool, run: (args, context) => tool.run(args, context) });

// It fakes results and tasks.
const rest = { taskId: 't', steps: [], effects: [], usage: { modelCalls: 0, inputTokens: 0, outputTokens: 0 } };
export const handMade: TaskResult<{ total: number }> = { ...rest, status: 'done' };
export const done = <Output>(output: Output): TypedTaskResult<Output> => ({ ...rest, status: 'done', output });
export const fake: Pick<Task, 'result' | 'answer' | 'resolve'> = {
  result: async () => ({ ...rest, status: 'done' }),
  answer: async (_id: string, _value: Json) => {},
  resolve: async () => {},
};
export const fakeClient: Pick<YnuoClient, 'start'> = {
  start: async (options: StartOptions) => ynuo.task(`${options.id}`),
};

const output = z.object({ total: z.number() });
const model = (context: JsonObject): string => String(context.model);
const typed = defineAgent({ name: 'a', input: z.object({ id: z.string() }), output, tools: [logged(refund)], model });
const other = defineAgent({ name: 'b', input: z.object({ n: z.number() }), output });
export const annotated: Agent<typeof output> = typed;
export const stated = defineAgent<typeof output>({ name: 'c', input: z.object({}), output, team: [typed, other] });
export const derived = defineAgent({ ...typed, name: 'd' });

// Inputs whose keys the compiler doesn't know.
ynuo.start({ agent: typed, goal, inputs: body, context: body });
ynuo.start({ agent: typed, goal, inputs: JSON.parse('{}') });
ynuo.start({ agent: typed, goal, inputs: {} as Record<string, string> | undefined });
ynuo.start<typeof output>({ agent: typed, goal, inputs: { id: '1' } });
for (const agent of [typed, other]) ynuo.start({ agent, goal, inputs: body });

// Wrappers.
export const start = (options: StartOptions): Promise<Task> => ynuo.start(options);
export const forward = (options: Parameters<YnuoClient['start']>[0]): Promise<unknown> => ynuo.start(options);
export const withOptions = (options: Omit<StartOptions, 'agent'>): Promise<Task> =>
  ynuo.start({ ...options, agent: typed });
export const startAny = <A extends Agent>(agent: A): Promise<unknown> => ynuo.start({ agent, goal, inputs: { a: 1 } });
export async function run<Output extends Schema>(options: StartOptions<Output>) {
  const result = await (await ynuo.start(options)).result();
  return result.status === 'done' ? result.output : undefined;
}
export const total: number | undefined = (await run({ agent: typed, goal }))?.total;
export const widened: Task<unknown> = await ynuo.start({ agent: typed, goal });
export const result: TaskResult = await (await ynuo.start({ agent: typed, goal })).result();
export async function outputOf<Output>(task: Task<Output>): Promise<Output | undefined> {
  const ended = await task.result();
  return ended.status === 'done' ? ended.output : undefined;
}

// Values are read back as JSON.
export const inputsOf = (request: TaskRequest | StartOptions): JsonObject | undefined => request.inputs;
export const outputOfPlan = (plan: Plan): Json | undefined => plan.output;
export const argsOf = ({ steps }: Plan): Json[] => steps.map((step) => ('tool' in step && step.args) || null);
