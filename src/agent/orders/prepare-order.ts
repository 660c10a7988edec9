import { activityInfo } from '@temporalio/activity';
import type { ForStep } from '../../core/contracts/common.js';
import type { PreparedOrder, WorkOrderInput } from '../../core/contracts/orders.js';
import { YnuoError } from '../../core/errors.js';
import { asText, clip, type JsonObject } from '../../core/json.js';
import type { AgentStep } from '../../core/plan.js';
import { dependenciesOf, stepsReferencedBy } from '../../core/references.js';
import { digest } from '../../platform/digest.js';
import { resolveReferences } from '../../platform/expressions/resolve.js';
import { fence } from '../../platform/model/fence.js';
import { isInDoubt } from '../../platform/store/ledger.js';
import { checkBudgets } from '../../runtime/model-budget.js';
import { capsOf } from '../../runtime/model-caps.js';
import { checkMaskedInputs } from '../../runtime/parse-masked.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { subAgentsFor, taskTypeOf } from './team.js';

type OrderRequest = ForStep<AgentStep> & { path: string; failed: string[]; findings: string[] };

export async function prepareOrder(task: TaskContext, request: OrderRequest): Promise<PreparedOrder> {
  const { step, path, failed, findings } = request;
  const writesDone = await writesUnder(task, path);
  await checkBudgets(task, []);
  if (task.record.limits.maxDepth < 1) {
    throw new YnuoError(
      'max_depth',
      'This task is as deep as sub-agents may go. Do the work here, or raise limits.maxDepth of the root task.',
    );
  }
  const [subAgent, ...others] = subAgentsFor(task, step.agent).filter(({ name }) => !failed.includes(name));
  if (!subAgent) throw new YnuoError('no_executor', `The team has no executor left for an order to "${step.agent}".`);

  const { goal, inputs } = await contentOf(task, request);
  await checkMaskedInputs(task.redactor, subAgent.input, inputs, subAgent.name);
  const own = task.offeredTools().map(({ name }) => name);
  const tools = step.agent === 'self' ? own.filter((name) => step.tools?.includes(name) ?? true) : undefined;
  const { definition } = task.agent;
  const rules = { hasPolicy: definition.policy && true, caps: definition.caps && (await capsOf(task, definition)) };
  const controllers = [
    ...(await task.controllers()).map((_, depth) => task.record.order?.controllers?.[depth] ?? {}),
    rules,
  ];
  const order: WorkOrderInput = { goal, inputs, tools, stepPath: path, writesDone, findings, controllers };
  return {
    key: digest(task.record.root, path).slice(0, 12),
    agent: subAgent.name,
    taskType: taskTypeOf(subAgent),
    taskQueue: subAgent.taskQueue ?? activityInfo().taskQueue,
    order: await task.store.artifacts.put(task.record.root, order),
    summary: clip((await task.redactor.mask(goal)).trim() || step.id, 300),
    alternatives: others.length,
  };
}

/** A sub-agent sees only its order, so the results that the step requires but doesn't quote go with it. */
async function contentOf(task: TaskContext, request: OrderRequest): Promise<{ goal: string; inputs: JsonObject }> {
  const { step } = request;
  const bindings = await task.stepBindings(request);
  const quoted = stepsReferencedBy([step.instruction, step.inputs ?? null, step.forEach ?? null, step.when ?? null]);
  const unquoted = dependenciesOf(step).filter(
    (id) => id !== step.group && !quoted.includes(id) && bindings.steps.get(id) !== null,
  );
  const results = unquoted.map((id) => fence(`result of ${id}`, asText(bindings.steps.get(id))));
  const goal = [asText(resolveReferences(step.instruction, bindings)), ...results].join('\n\n');
  return { goal, inputs: resolveReferences(step.inputs ?? {}, bindings) as JsonObject };
}

async function writesUnder(task: TaskContext, path: string): Promise<WorkOrderInput['writesDone']> {
  const writes = await task.store.ledger.list(task.record.root, path, ['write']);
  const doubtful = writes.find((write) => isInDoubt(write) && !write.skipped);
  if (doubtful) {
    throw new YnuoError(
      'unknown_outcome',
      `It is unknown whether the executor's call of ${doubtful.tool} (request ${doubtful.requestId}) had its effect, so the order can't go to another.`,
    );
  }
  const done = writes.filter(({ state }) => state === 'done');
  return Promise.all(
    done.map(async ({ tool, args, output }) => ({
      tool,
      args: await task.load(args),
      output: output ? await task.load(output) : null,
    })),
  );
}
