// The policies of a call's agent and of each controller above it. They can only tighten.
import { Context } from '@temporalio/activity';
import { WorkflowFailedError } from '@temporalio/client';
import { ApplicationFailure } from '@temporalio/common';
import type { PolicyQuestion, PolicyVerdict } from '../../../core/contracts/calls.js';
import { YnuoError } from '../../../core/errors.js';
import { asSentence, clip, isObject } from '../../../core/json.js';
import { serveWorkflowType, workflowTaskTimeout } from '../../../core/names.js';
import { isFilledText } from '../../../core/predicates.js';
import { describeValue } from '../../../core/suggest.js';
import type { Agent } from '../../../define/agents/agent.js';
import type { PolicyCall } from '../../../define/tools/rules.js';
import { digest } from '../../../platform/digest.js';
import type { TaskRecord } from '../../../platform/store/tasks/tasks.js';
import { callRule } from '../../../platform/user-code.js';
import { RetryLater } from '../../../runtime/retries.js';
import { loadTaskContext, type Runtime, TaskContext } from '../../../runtime/task-context.js';
import { callContext } from '../delivery.js';
import { quorumOf } from './approval.js';
import { earlierCalls } from './earlier-calls.js';
import { type Passage, toolsBehind } from './passage.js';

type Asked = Pick<PolicyQuestion, 'requestId' | 'stepId' | 'tool' | 'effect'>;

const timeToAnswer = 30_000;

export async function policy(passage: Passage): Promise<undefined> {
  const { task, request, call } = passage;
  const { record, agent } = task;
  if (!record.path && !agent.definition.policy) return undefined;
  for (const { name } of toolsBehind(task, request, call.tool)) await askPolicies(passage, name);
  return undefined;
}

async function askPolicies(passage: Passage, tool: string): Promise<void> {
  const { task, call, demands } = passage;
  const { record, runtime } = task;
  const { requestId, stepId, pinned, args } = call.intent;
  const asked: Asked = { requestId, stepId, tool, effect: call.tool.effect ?? 'write' };
  const seen = new Set<string>();
  for (const [depth, owner] of [...(await task.controllers()), record].entries()) {
    if (seen.has(owner.agent)) continue;
    seen.add(owner.agent);
    const definition = runtime.agents.get(owner.agent)?.definition;
    let verdict: PolicyVerdict | undefined;
    if (definition?.policy) verdict = await decide(task, definition, asked, await task.redactor.restore(call.parsed));
    else if (!definition && record.order?.controllers?.[depth]?.hasPolicy) {
      const stored = await task.store.artifacts.put(record.root, await task.load(pinned?.args ?? args));
      verdict = await askElsewhere(owner, { ...asked, controller: owner.key, caller: record.key, args: stored });
    }
    if (!verdict) continue;
    passage.policy = verdict.ask ? 'asked' : (passage.policy ?? 'passed');
    if (verdict.deny) throw new YnuoError('denied', `${tool} was denied: ${asSentence(verdict.deny)}`);
    const because = `the policy of the agent "${owner.agent}" asks for it`;
    if (verdict.ask) demands.push({ because, quorum: verdict.ask === true ? undefined : verdict.ask });
  }
}

async function decide(task: TaskContext, agent: Agent, asked: Asked, args: unknown): Promise<PolicyVerdict> {
  const { tool, effect, requestId } = asked;
  const earlier = await earlierCalls(task, { except: requestId });
  const call: PolicyCall = { tool, effect, args: copyOf(args), earlier };
  return callRule(`the policy of the agent "${agent.name}"`, async () => {
    const answer: unknown = await agent.policy?.(call, callContext(task, asked));
    if (answer === undefined || answer === null || answer === false) return {};
    const [key, ...others] = isObject(answer) ? Object.keys(answer) : [];
    const { deny, ask } = Object(answer);
    if (isFilledText(deny)) return { deny: clip(deny, 1_000) };
    if (key === 'ask' && others.length === 0) return { ask: quorumOf(task, ask) };
    throw new Error(`It returned ${describeValue(answer)}, and must return nothing, { deny: 'a reason' } or { ask }.`);
  });
}

/** What a policy does to its arguments must not reach the tool. Instances of classes are passed as they are. */
function copyOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(copyOf);
  if (!isObject(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, copyOf(inner)]));
}

/** Only the controller's workers have its policy. The call waits for as long as none of them answers. */
async function askElsewhere({ taskQueue }: TaskRecord, question: PolicyQuestion): Promise<PolicyVerdict> {
  try {
    return await Context.current().client.workflow.execute(serveWorkflowType, {
      workflowId: `ynuo-policy:${digest(question.requestId, question.controller, Date.now())}`,
      taskQueue,
      workflowTaskTimeout,
      workflowExecutionTimeout: timeToAnswer,
      args: ['askPolicy', question],
    });
  } catch (error) {
    if (!(error instanceof WorkflowFailedError)) throw error;
    if (error.cause instanceof ApplicationFailure) throw new YnuoError('rule_failed', error.cause.message);
    throw new RetryLater(
      `The call waits for a worker of the task queue "${taskQueue}", which has its controller's policy.`,
    );
  }
}

export async function askPolicy(
  runtime: Runtime,
  { controller, caller, args, ...asked }: PolicyQuestion,
): Promise<PolicyVerdict> {
  const { agent, record } = await loadTaskContext(runtime, controller);
  const task = new TaskContext(runtime, (await runtime.store.tasks.get(caller)) ?? record, agent);
  const { redactor } = task;
  try {
    const values = await redactor.restore(await runtime.store.artifacts.get(args));
    return await redactor.mask(await decide(task, agent.definition, asked, values));
  } catch (error) {
    if (error instanceof YnuoError) error.message = await redactor.mask(error.message);
    throw error;
  }
}
