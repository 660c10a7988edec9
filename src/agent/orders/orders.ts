// A controller's activities for a sub-agent's work order: before it, while it runs, and on its result.
import { activityInfo, Context } from '@temporalio/activity';
import { type WorkflowExecutionDescription, WorkflowNotFoundError } from '@temporalio/client';
import { optionalTsToMs } from '@temporalio/common/time';
import type { CallOutcome } from '../../core/contracts/calls.js';
import type { Ending, ForStep, Value } from '../../core/contracts/common.js';
import type { OrderCheck, PreparedOrder, WorkOrderInput } from '../../core/contracts/orders.js';
import { YnuoError } from '../../core/errors.js';
import { asText, clip, type JsonObject } from '../../core/json.js';
import type { AgentStep } from '../../core/plans/plan.js';
import { dependenciesOf, stepsReferencedBy } from '../../core/plans/references.js';
import type { Agent } from '../../define/agents/agent.js';
import { digest } from '../../platform/digest.js';
import { resolveReferences } from '../../platform/expressions/resolve.js';
import { fence } from '../../platform/model/messages.js';
import { isInDoubt } from '../../platform/store/effects/ledger.js';
import { pendingState } from '../../runtime/current-run.js';
import { capsOf, checkBudgets } from '../../runtime/models/budgets.js';
import { acceptanceFailure, checkMaskedInputs, validateMasked } from '../../runtime/parse-masked.js';
import type { Runtime, TaskContext } from '../../runtime/task-context.js';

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

/** The sub-agent's worker may run another version of the agent, so the controller checks against its own. */
export async function acceptOrder(
  task: TaskContext,
  input: ForStep<AgentStep> & { agent: string; value: Value },
): Promise<CallOutcome> {
  const result = await task.load(input.value);
  // Whoever took the order over, the next step expects what the named sub-agent promises.
  const schema = subAgentsFor(task, input.step.agent)[0]?.output;
  const valid = schema && (await validateMasked(task.redactor, schema, result, { decode: 'stored' }));
  const problem =
    valid?.ok === false
      ? `does not fit the schema: ${valid.problems.join('; ')}`
      : await acceptanceFailure(task, input, result);
  if (!problem) return { kind: 'ok', value: input.value };
  return {
    kind: 'failed',
    reason: { code: 'invalid_result', message: clip(`Its result ${problem}`, 1_500) },
    wrong: true,
  };
}

function taskTypeOf({ taskType, name }: Agent): string {
  return taskType ?? name;
}

/** The sub-agent that the step names, then the others of its task type. */
function subAgentsFor({ agent }: TaskContext, name: string): Agent[] {
  if (name === 'self') return [{ name: agent.definition.name }];
  const { team = [] } = agent.definition;
  const named = team.find((member) => member.name === name);
  return named ? [named, ...team.filter((member) => member !== named && taskTypeOf(member) === taskTypeOf(named))] : [];
}

/** A sub-agent that ends by itself has reported so, before its workflow closes. This finds those that can't. */
export async function checkOrder(
  _runtime: Runtime,
  { workflowId, taskQueue, unservedFor, isUnwanted }: OrderCheck,
): Promise<Ending | null> {
  const handle = Context.current().client.workflow.getHandle(workflowId);
  const gone: Ending = { status: 'failed', reason: { code: 'terminated', message: 'Its workflow was terminated.' } };
  try {
    const description = await handle.describe();
    if (description.status.name !== 'RUNNING') return gone;
    // One that has begun shows its state, and ends by itself.
    if (isUnwanted && !description.memo?.state && waitingSince(description) <= Date.now()) {
      await handle.terminate('Its controller ended before a worker had begun it.');
      return { status: 'aborted' };
    }
    // This very worker serves its own queue, so work that waits there only waits for its turn.
    if (unservedFor === undefined || taskQueue === Context.current().info.taskQueue) return null;
    if (Date.now() - waitingSince(description) < unservedFor) return null;
    const message = `No worker served the task queue "${taskQueue}" in time. Start one, or raise limits.orderTimeout.`;
    await handle.terminate(message);
    return { status: 'failed', reason: { code: 'no_worker', message } };
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return gone;
    throw error;
  }
}

/** Since when the workflow has had work that no worker takes. */
function waitingSince({ raw }: WorkflowExecutionDescription): number {
  const untaken = [raw.pendingWorkflowTask, ...(raw.pendingActivities ?? [])].filter(
    (work) => work?.state === pendingState.scheduled,
  );
  return Math.min(
    Number.POSITIVE_INFINITY,
    ...untaken.map((work) => optionalTsToMs(work?.scheduledTime) ?? Date.now()),
  );
}
