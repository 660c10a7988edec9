import { Context } from '@temporalio/activity';
import type { ExecutionActivities } from '../../core/contracts/activities.js';
import { resultKey, type Value } from '../../core/contracts/common.js';
import type { Progress, StepProgress } from '../../core/contracts/model-activities.js';
import { hasCode, type Reason } from '../../core/errors.js';
import { asSentence, type Json } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import type { StepStatus } from '../../core/plans/plan.js';
import type { TaskResult } from '../../core/task.js';
import { reportEffects } from '../../platform/store/effects/effects.js';
import { isInDoubt, type LedgerEntry } from '../../platform/store/effects/ledger.js';
import { sessionOf } from '../../platform/store/owners.js';
import { currentRun } from '../../runtime/current-run.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { judgeGoals, logUnmetOrder } from '../answer/goals.js';
import { recordTurn } from '../conversation/record-turn.js';
import { groupByStep, isSettled, withCompletedCalls } from './stored-progress.js';

type Input = Parameters<ExecutionActivities['closeTask']>[0];

/** The result of a task that isn't done travels in a failure or a memo, which must stay small. */
const partialOutputBytes = 64_000;

export async function closeTask(task: TaskContext, given: Input): ReturnType<ExecutionActivities['closeTask']> {
  const { store, record } = task;
  // A local call runs before its workflow task is recorded, so the ledger may have one that the workflow never heard of.
  const isCutShort = !given.steps.every(isSettled);
  const calls = await store.ledger.list(record.root, record.path, isCutShort ? ['read', 'write'] : ['write']);
  const input = isCutShort ? withCompletedCalls(task.runtime, record, given, calls) : given;
  const { ending, goals, output, scope, needsAnswer, untrusted, taint, byModel } = input;
  const writes = calls.filter(({ effect }) => effect === 'write');
  const writesByStep = groupByStep(writes, record.path);
  const steps = input.steps.map((entry) => ({
    ...entry,
    status: finalStatus(entry, writesByStep.get(entry.step.id) ?? []),
  }));
  const usage = await store.decisions.usage(record.root, record.path);
  const hasGoals =
    goals?.length || usage.modelCalls > 0 || input.background.brief || (record.goal && steps.length === 0);
  const judged = hasGoals || record.order ? await judgeGoals(task, { goals, steps, ending, writes }) : undefined;
  if (judged && record.order && ending.status === 'done') await logUnmetOrder(task, judged);
  const unread = await outputToLeaveUnread(task, ending.output);
  // A restored store may lack the steps' results, and must still record the ending.
  const partial = () =>
    partialResults(task, input).catch((error) =>
      hasCode(error, 'artifact_missing') ? undefined : Promise.reject(error),
    );
  const value = unread ? undefined : await (ending.output ? task.load(ending.output) : partial());
  const reason = await task.redactor.mask(reasonOf(input, task.isDryRun ? [] : writes));
  // Before the task counts as closed, since followers and the session's next task go on from there.
  await recordTurn(task, { status: ending.status, reason }, value, untrusted);
  const kept =
    value === undefined
      ? unread
      : await store.artifacts.save(record.root, value, ending.output ? ceilings.inlineOutputBytes : partialOutputBytes);
  const result: TaskResult = {
    taskId: record.taskId,
    status: ending.status,
    ...(kept && ('inline' in kept ? { output: kept.inline } : { outputRef: kept.ref })),
    reason,
    goals: judged,
    steps: steps.map(({ step, status, error, failedItems }) => ({ id: step.id, status, error, failedItems })),
    ...(await reportEffects(
      store,
      record,
      input.writes === 'rolled_back' && task.agent.definition.rollback !== false ? writes.map(afterRollback) : writes,
    )),
    usage,
    verification: ending.verification,
  };
  await store.tasks.finish(
    record,
    { goals, output, steps, scope, needsAnswer, untrusted, taint, byModel },
    result,
    task.runId,
  );
  return { ...result, hasEndHook: task.agent.definition.onEnd !== undefined && !task.rehearsal };
}

/** An output that can neither go inline nor be streamed as text, and that no session is told of. */
async function outputToLeaveUnread({ store, record }: TaskContext, output?: Value): Promise<Value | undefined> {
  // JSON takes up to six bytes for a character.
  if (!output || !('ref' in output) || output.bytes <= 6 * ceilings.inlineOutputBytes + 2) return undefined;
  return !sessionOf(record) && (await store.artifacts.belongsTo(record.root, output.ref)) ? output : undefined;
}

/** A step often fails for want of what an earlier one, with `onError: 'continue'`, could not get. That is the real cause. */
function withEarlierFailures({ ending: { status, reason }, steps }: Input): Reason | undefined {
  if (status !== 'failed' || !reason) return reason;
  const earlier = steps
    .filter(({ step, error }) => step.onError === 'continue' && error && !reason.message.includes(error.message))
    .slice(0, 3)
    .map(({ step, error }) => `In step "${step.id}": ${error?.message}`);
  return earlier.length > 0 ? { ...reason, message: [asSentence(reason.message), ...earlier].join(' ') } : reason;
}

function reasonOf(input: Input, writes: LedgerEntry[]): Reason | undefined {
  const reason = withEarlierFailures(input);
  if (!reason || !input.writes || input.writes === 'rolled_back' || !writes.some(({ state }) => state === 'done'))
    return reason;
  const cause = input.writes === 'kept' ? 'This came after the last write' : 'Nothing else went wrong';
  const note = `${cause}, so nothing was undone: the writes in \`effects\` are still in force.`;
  return { code: reason.code, message: `${asSentence(reason.message)} ${note}` };
}

/** Every write that is in force after a rollback is listed with the reason. */
function afterRollback(write: LedgerEntry): LedgerEntry {
  const problem = 'It is still in force, because the rollback had ended before it could be undone.';
  return write.state === 'done' && !write.undo ? { ...write, undo: { status: 'applied', problem } } : write;
}

/** The ledger decides the status of a step that wrote. A step that the ending cut short is failed, or pending if it never acted. */
function finalStatus({ status, sent }: StepProgress, writes: LedgerEntry[]): StepStatus {
  if (writes.some((write) => isInDoubt(write) && !write.skipped)) return 'unknown';
  const isInForce = writes.some(({ state }) => state === 'done');
  const undone = writes.some(({ state }) => state === 'undone') && !isInForce;
  if (undone && status !== 'failed') return 'compensated';
  if (status === 'pending' || (status === 'waiting' && !sent)) return isInForce ? 'failed' : 'pending';
  return status === 'running' || status === 'waiting' || status === 'unknown' ? 'failed' : status;
}

/** By step: a completed step's result, and for an unfinished one the calls that did succeed. */
async function partialResults(task: TaskContext, { steps, scope }: Progress): Promise<Json | undefined> {
  const { root, path } = task.record;
  const calls = groupByStep(
    (await task.store.ledger.list(root, path, ['read', 'write'])).filter(
      ({ state, reason }) => state === 'done' && !reason,
    ),
    path,
  );
  const results: [string, Json][] = [];
  let room: number = ceilings.resultBytes;
  // What doesn't fit is named by its reference.
  const within = async (value: Value = { inline: null }): Promise<Json> => {
    if ('inline' in value) return value.inline;
    room -= value.bytes;
    return room >= 0 ? task.load(value) : { ref: value.ref };
  };
  for (const { step, status } of steps) {
    const made = calls.get(step.id);
    if (status === 'completed') results.push([step.id, await within(await task.findValue(scope, resultKey(step.id)))]);
    else if (made)
      results.push([
        step.id,
        await Promise.all(
          made.map(async ({ tool, args, output }) => ({
            tool,
            args: await within(args),
            output: await within(output),
          })),
        ),
      ]);
  }
  return results.length > 0 ? Object.fromEntries(results) : undefined;
}

export async function cancelTask(): Promise<void> {
  const { workflowId, runId } = currentRun();
  await Context.current().client.workflow.getHandle(workflowId, runId).cancel();
}
