// Tells the user's backend that a task waits for a person, or has ended.
import { activityInfo } from '@temporalio/activity';
import type { HookActivities } from '../../core/contracts/activities.js';
import { messageOf } from '../../core/errors.js';
import { isObject, type Json, type JsonObject } from '../../core/json.js';
import { isEscalated } from '../../core/machine/work.js';
import { type TypedTaskResult, withWholeValue } from '../../core/task.js';
import type { HookContext } from '../../define/agents/agent.js';
import { findAgent } from '../../define/agents/load-agent.js';
import { digest } from '../../platform/digest.js';
import { callbackTimeout, callUser } from '../../platform/user-code.js';
import { RetryLater } from '../../runtime/retries.js';
import { loadTaskContext, type Runtime, type TaskContext } from '../../runtime/task-context.js';
import { withinTrace } from '../../runtime/tracing/spans.js';

const maxDelay = 600_000;
/** About a day. */
const endHookAttempts = 150;
const attemptsLogged = 10;

export async function onWaiting(
  task: TaskContext,
  { wait }: Parameters<HookActivities['onWaiting']>[0],
): Promise<boolean> {
  const { definition } = task.agent;
  if (!definition.onWaiting || task.rehearsal) return false;
  const { root, taskId, principal, context } = task.record;
  const { taskId: rootTaskId, agent } = (await task.store.tasks.get(root)) ?? task.record;
  const whole = await withWholeValue(wait, (ref) => task.store.artifacts.get(ref));
  const open = structuredClone({ ...whole, rootTaskId, agent, principal: principal?.id });
  const occasion = isEscalated(wait) ? 'escalation' : 'onWaiting';
  const about = { requestId: digest(root, occasion, wait.id), taskId, principal, context };
  await runHook('onWaiting', about, (hookContext) => definition.onWaiting?.(open, hookContext), task);
  return true;
}

export async function onEnd(runtime: Runtime, input: Parameters<HookActivities['onEnd']>[0]): Promise<void> {
  const { result, firstRunId } = input;
  const task = input.task === undefined ? undefined : await loadTaskContext(runtime, input.task);
  const { definition } = task?.agent ?? findAgent(runtime.agents, input.agent ?? undefined);
  if (!definition.onEnd || runtime.rehearsal || task?.isDryRun || input.dryRun) return;
  const { principal, context } = task?.record ?? input;
  const { taskId, status, outputRef } = result;
  const whole = outputRef
    ? { ...result, output: structuredClone(await runtime.store.artifacts.get(outputRef)) }
    : result;
  const about = {
    requestId: digest(firstRunId, 'onEnd', status),
    taskId,
    principal,
    context: isObject(context) ? (context as JsonObject) : {},
  };
  const run = (hookContext: HookContext): unknown =>
    withinTrace(task, () => definition.onEnd?.(whole as TypedTaskResult<Json>, hookContext));
  await runHook('onEnd', about, run, task, endHookAttempts);
}

/** An attempt is not cancelled once it has started, so a hook that settles its own request still ends. */
async function runHook(
  name: string,
  about: Omit<HookContext, 'attempt' | 'signal'>,
  run: (context: HookContext) => unknown,
  task: TaskContext | undefined,
  maxAttempts = Number.POSITIVE_INFINITY,
): Promise<void> {
  const { attempt } = activityInfo();
  const context = { ...structuredClone(about), attempt, signal: AbortSignal.timeout(callbackTimeout) };
  try {
    await callUser(`the hook ${name}`, () => run(context));
  } catch (error) {
    const isLast = attempt >= maxAttempts;
    const cause = (await task?.redactor.mask(messageOf(error))) ?? messageOf(error);
    const message = `${cause} ${isLast ? 'It is given up.' : 'It will be tried again.'}`;
    const data = { hook: name, attempt, requestId: about.requestId };
    if (isLast || attempt <= attemptsLogged)
      await task?.log({ key: `hook:${about.requestId}:${attempt}`, type: 'warning', message, data });
    throw isLast
      ? Object.assign(error as Error, { message })
      : new RetryLater(message, Math.min(250 * 2 ** attempt, maxDelay));
  }
}
