// A span lives in one process, and the API can't give a new span an old one's ID. So a task's `invoke_agent` span is
// ended and exported as the task begins, before it has children, and a `task` span at the end has the time and outcome.
import { activityInfo } from '@temporalio/activity';
import type { ExecutionActivities } from '../../core/contracts/activities.js';
import { YnuoError } from '../../core/errors.js';
import { asText, clip } from '../../core/json.js';
import type { TaskResult } from '../../core/task.js';
import { isTraceContext } from '../../core/trace-context.js';
import { scrub } from '../../platform/redaction/scrub.js';
import type { TaskRecord } from '../../platform/store/tasks/tasks.js';
import { flushSpans, traceContextOf } from '../../platform/tracing.js';
import { currentRun } from '../current-run.js';
import { NotOnThisWorker, type Runtime, type TaskContext } from '../task-context.js';
import { endSpan, messagesAttribute, type SpanResult, startSpan, taskAttributes } from './spans.js';

type BeginInput = Parameters<ExecutionActivities['beginTask']>[0];

/** The workflow's start is by the server's clock, which may be ahead. */
const startTimeOf = (startedAt: number): Date => new Date(Math.min(startedAt, Date.now()));

/** Makes the task's span under its caller's or its controller's. Returns what the task's record keeps of it. */
export async function beginTrace(task: TaskContext, parent: TaskRecord['trace']): Promise<TaskRecord['trace']> {
  const { record, redactor } = task;
  // A local activity whose workflow task was lost runs again as attempt 1.
  const { attempt, isLocal } = activityInfo();
  const earlier = attempt > 1 || isLocal ? (await task.store.tasks.get(record.key))?.trace : undefined;
  if (earlier) return earlier;
  const session = parent?.session ?? (record.session && scrub(record.session));
  const span = startSpan(parent, {
    name: `invoke_agent ${record.agent}`,
    startTime: startTimeOf(record.startedAt),
    attributes: { 'gen_ai.operation.name': 'invoke_agent', ...taskAttributes(task, session) },
  });
  if (span?.isRecording()) {
    const content: SpanResult['content'] = async () => {
      // Together, since the goal may repeat a value that only its field in the inputs shows to be a secret.
      const { goal, inputs } = await redactor.mask({ inputs: record.inputs, goal: record.goal });
      const text = Object.keys(inputs).length > 0 ? `${goal}\nInputs: ${asText(inputs)}`.trim() : goal;
      return { 'gen_ai.input.messages': messagesAttribute([{ role: 'user', content: text }]) };
    };
    await endSpan(span, () => ({ content }), redactor.mask);
    await flushSpans();
  }
  const own = traceContextOf(span) ?? parent;
  return own && { ...own, session };
}

export async function endTrace(task: TaskContext, result: TaskResult): Promise<TaskResult> {
  const { record, redactor } = task;
  const span =
    record.trace &&
    startSpan(record.trace, {
      name: `task ${record.agent}`,
      startTime: startTimeOf(record.startedAt),
      attributes: taskAttributes(task),
    });
  if (!span) return result;
  const { status, reason, usage, output, outputRef } = result;
  const ending: SpanResult = {
    // Not under `gen_ai.usage`, or a service that adds up a trace's tokens would count them twice.
    attributes: {
      'ynuo.task.status': status,
      'ynuo.usage.model_calls': usage.modelCalls,
      'ynuo.usage.input_tokens': usage.inputTokens,
      'ynuo.usage.cached_input_tokens': usage.cachedInputTokens,
      'ynuo.usage.output_tokens': usage.outputTokens,
      'ynuo.usage.cost': usage.cost,
    },
    failure: status === 'failed' ? reason : undefined,
    async content() {
      if (status !== 'done') return {};
      const value = outputRef ? await task.store.artifacts.get(outputRef) : output;
      const text = asText(await redactor.mask(value ?? null));
      return { 'gen_ai.output.messages': messagesAttribute([{ role: 'assistant', content: text }], 'stop') };
    },
  };
  await endSpan(span, () => ending, redactor.mask);
  return result;
}

/** A request that is refused never becomes a task, so a failed span is all that its caller's trace shows. */
export async function traceRefusal<T>({ store }: Runtime, input: BeginInput, beginning: Promise<T>): Promise<T> {
  try {
    return await beginning;
  } catch (error) {
    if (!(error instanceof YnuoError) || error instanceof NotOnThisWorker) throw error;
    // The request may be anything.
    const { request, lineage, startedAt } = input;
    const agent = typeof request?.agent === 'string' ? clip(scrub(request.agent), 100) : undefined;
    const controller = lineage && (await store.tasks.get(lineage.parent).catch(() => undefined));
    const span = startSpan(controller?.trace ?? (isTraceContext(request?.trace) ? request.trace : undefined), {
      name: agent ? `invoke_agent ${agent}` : 'invoke_agent',
      startTime: startTimeOf(startedAt),
      attributes: {
        'gen_ai.operation.name': 'invoke_agent',
        'gen_ai.agent.name': agent,
        'ynuo.task.id': currentRun().workflowId,
      },
    });
    // The error's own message may quote the request, and without a task there are no rules by which to mask it.
    const failure = { code: error.code, message: 'The request was refused.' };
    if (span) await endSpan(span, () => ({ failure }), scrub);
    throw error;
  }
}
