// What all of a task's spans have in common. Only activities make spans, so the replay of a workflow makes none.
import {
  type Attributes,
  type Context,
  context,
  createContextKey,
  diag,
  ROOT_CONTEXT,
  type Span,
  type SpanOptions,
  SpanStatusCode,
  TraceFlags,
  trace,
} from '@opentelemetry/api';
import { messageOf, type Reason, YnuoError } from '../../core/errors.js';
import { asText, clip, type Json } from '../../core/json.js';
import type { TraceContext } from '../../core/trace-context.js';
import type { Message } from '../../platform/model/messages.js';
import { spanContextOf } from '../../platform/tracing.js';
import type { TaskContext } from '../task-context.js';

/** What a span says once its work has ended. */
export interface SpanResult {
  attributes?: Attributes;
  failure?: Reason;
  /** Called only where content is asked for. All that it returns must be masked. */
  content?(): Promise<Attributes>;
}

interface SpanDescription<T> {
  start(): SpanOptions & { name: string };
  end(outcome: PromiseSettledResult<T>): SpanResult | Promise<SpanResult>;
}

const taskKey = createContextKey('ynuo.task');

function contextUnder(parent: TraceContext | undefined): Context {
  return parent ? trace.setSpanContext(ROOT_CONTEXT, spanContextOf(parent)) : ROOT_CONTEXT;
}

/** Runs an activity's work so that the spans which users' code makes in it belong to the task's trace. */
export function withinTrace<T>(task: TaskContext | undefined, run: () => T): T {
  const own = task?.record.trace;
  return own ? context.with(contextUnder(own).setValue(taskKey, task), run) : run();
}

/** The traced task on whose behalf the calling code runs. */
export function tracedTask(): TaskContext | undefined {
  return context.active().getValue(taskKey) as TaskContext | undefined;
}

/** Makes none under a span that is not sampled, whatever this worker's sampler says, since its parent would be missing. */
export function startSpan(
  parent: TraceContext | undefined,
  { name, ...options }: SpanOptions & { name: string },
): Span | undefined {
  if (parent && !(spanContextOf(parent).traceFlags & TraceFlags.SAMPLED)) return undefined;
  try {
    return trace.getTracer('ynuo').startSpan(name, options, contextUnder(parent));
  } catch (error) {
    diag.warn('Ynuo could not start a span.', error);
    return undefined;
  }
}

export function taskAttributes({ record }: TaskContext, session = record.trace?.session): Attributes {
  return { 'gen_ai.agent.name': record.agent, 'gen_ai.conversation.id': session, 'ynuo.task.id': record.taskId };
}

/** Runs `run` in a span. Its parent is always the task's span, which is the one that no crash can lose. */
export function inSpan<T>(task: TaskContext, description: SpanDescription<T>, run: () => Promise<T>): Promise<T> {
  const { trace: parent } = task.record;
  if (!parent) return run();
  const { attributes, ...options } = description.start();
  const span = startSpan(parent, { ...options, attributes: { ...taskAttributes(task), ...attributes } });
  if (!span) return withinTrace(task, run);
  const running = context.with(trace.setSpan(ROOT_CONTEXT, span).setValue(taskKey, task), run);
  return Promise.allSettled([running]).then(async ([outcome]) => {
    await endSpan(
      span,
      () => description.end(outcome),
      (text) => task.redactor.mask(text),
    );
    return running;
  });
}

/** Never throws, because no task may fail for the sake of its trace. */
export async function endSpan(
  span: Span,
  describe: () => SpanResult | Promise<SpanResult>,
  mask: (text: string) => string | Promise<string>,
): Promise<void> {
  if (!span.isRecording()) return;
  const endedAt = new Date();
  try {
    try {
      const { attributes = {}, failure, content } = await describe();
      span.setAttributes(attributes);
      if (failure) span.setAttribute('error.type', failure.code).setStatus({ code: SpanStatusCode.ERROR });
      if (!capturesContent()) return;
      if (failure) span.setStatus({ code: SpanStatusCode.ERROR, message: clip(await mask(failure.message), 1_500) });
      if (content) span.setAttributes(await content());
    } finally {
      span.end(endedAt);
    }
  } catch (error) {
    diag.warn('Ynuo could not complete a span.', error);
  }
}

export function failureOf(error: unknown, signal?: AbortSignal): Reason {
  const code = signal?.aborted ? 'cancelled' : error instanceof YnuoError ? error.code : 'unexpected';
  return { code, message: messageOf(error) };
}

/** Instrumentations take either `true`, or the places where content may go. */
function capturesContent(): boolean {
  const setting = process.env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT ?? '';
  return ['true', 'span_only', 'span_and_event'].includes(setting.trim().toLowerCase());
}

// Content in the form that OpenTelemetry's conventions for generative AI give it. It must be masked before it is cut.

const maxTextChars = 20_000;

export function valueAttribute(value: Json): string {
  return clip(asText(value), maxTextChars);
}

/** Files, and a provider's own fields such as reasoning, are left out, because they are not masked. */
export function messagesAttribute(messages: Message[], finishReason?: string): string {
  return JSON.stringify(
    messages.map((message) => ({ role: message.role, parts: partsOf(message), finish_reason: finishReason })),
  );
}

function partsOf(message: Message): object[] {
  const content = clip(message.content, maxTextChars);
  if (message.role === 'tool') return [{ type: 'tool_call_response', id: message.callId, response: content }];
  const calls = (message.role === 'assistant' && message.toolCalls) || [];
  return [
    ...(content ? [{ type: 'text', content }] : []),
    ...calls.map(({ id, name, arguments: args }) => ({
      type: 'tool_call',
      id,
      name,
      arguments: clip(args, maxTextChars),
    })),
  ];
}
