// Mirrors a task's log to the worker's logger and metrics. Both are Temporal's, so a user's own Runtime gets them too.
import { Context } from '@temporalio/activity';
import type { LogLevel, MetricMeter } from '@temporalio/common';
import type { EventBody, EventType } from '../core/events.js';
import type { JsonObject } from '../core/json.js';
import type { TaskRecord } from '../platform/store/tasks.js';

/** Fields are picked by their names, whatever the kind of event. */
type Entry = EventBody<EventType, JsonObject>;

export const durationMetrics = { tool: 'ynuo_tool_call_duration', model: 'ynuo_model_call_duration' };

const finalStates: unknown[] = ['done', 'failed', 'aborted'];
const warnOutcomes: unknown[] = ['failed', 'error', 'timeout', 'lost', 'refused', 'unknown', 'given up', 'undo_failed'];
const warnTypes = ['model_error', 'tool_refused', 'warning'];
const infoTypes = ['state', 'tool_result', 'tool_outcome', 'model', 'waiting', 'approved', 'rejected', 'rollback'];
/** Arguments and results are left out, because worker logs are shipped elsewhere and have their own retention. */
const toolFields = ['tool', 'requestId', 'effect', 'attempt', 'outcome', 'durationMs', 'code', 'status'];
const modelFields = ['role', 'model', 'inputTokens', 'cachedInputTokens', 'outputTokens', 'cost', 'latencyMs'];

/** Call this only with a masked entry that the store accepted as new, so that retries repeat no line or count. */
export function emitTelemetry(task: TaskRecord, event: EventBody): void {
  const entry = event as Entry;
  try {
    const { log, metricMeter } = Context.current();
    log.log(levelOf(entry), entry.message, logFieldsOf(task, entry));
    recordMetrics(metricMeter, task, entry);
  } catch {
    // A late write may outlive its worker's context, and a logging failure must not fail what is already stored.
  }
}

function levelOf({ type, data = {} }: Entry): LogLevel {
  if (warnTypes.includes(type) || warnOutcomes.includes(data.outcome ?? data.status ?? data.to)) return 'WARN';
  return infoTypes.includes(type) ? 'INFO' : 'DEBUG';
}

function logFieldsOf({ taskId, agent }: TaskRecord, { type, stepId, data = {} }: Entry): Record<string, unknown> {
  const details = [...toolFields, ...modelFields].filter((name) => name in data).map((name) => [name, data[name]]);
  return {
    event: type,
    taskId,
    agent,
    ...(stepId && { stepId }),
    ...(type === 'state' && { state: data.to }),
    ...Object.fromEntries(details),
  };
}

/** Every label is a name from the config or a word from a short list, so the number of series is bounded. */
function recordMetrics(meter: MetricMeter, { agent, path }: TaskRecord, { type, data = {} }: Entry): void {
  const labels = (...names: string[]) => ({
    agent,
    ...Object.fromEntries(names.map((name) => [name, String(data[name])])),
  });
  const count = (name: string, help: string, tags: Record<string, string>, amount: unknown = 1): void =>
    meter.createCounter(name, undefined, help).add(Math.round(Number(amount)), tags);
  const time = (name: string, help: string, tags: Record<string, string>, milliseconds: unknown): void =>
    meter.createHistogram(name, 'int', 'ms', help).record(Math.max(Number(milliseconds), 0), tags);

  if (type === 'state' && finalStates.includes(data.to)) {
    count('ynuo_tasks_ended', 'Tasks that ended', { agent, status: String(data.to), kind: path ? 'order' : 'task' });
  } else if (type === 'tool_result' && data.outcome !== 'ok after its timeout') {
    // The attempt that ends late has been counted as a timeout.
    const tags = labels('tool', 'effect', 'outcome');
    count('ynuo_tool_calls', 'Attempts of tool calls that ended', tags);
    if ('durationMs' in data) time(durationMetrics.tool, 'Milliseconds an attempt took', tags, data.durationMs);
  } else if (type === 'tool_outcome' && data.outcome === 'unknown') {
    count('ynuo_unknown_outcomes', 'Writes of which nothing says whether they happened', labels('tool'));
  } else if (type === 'model_error') {
    count('ynuo_model_errors', 'Model requests that failed', labels('model', 'code'));
  } else if (type === 'model') {
    const tags = labels('role', 'model');
    count('ynuo_model_calls', 'Model requests that were answered', tags);
    time(durationMetrics.model, 'Milliseconds a model took', tags, data.latencyMs);
    count('ynuo_model_tokens', 'Tokens used', { ...tags, direction: 'input' }, data.inputTokens);
    count('ynuo_model_tokens', 'Tokens used', { ...tags, direction: 'output' }, data.outputTokens);
    // Temporal's counters hold whole numbers.
    if ('cost' in data) count('ynuo_model_cost_micros', 'Cost in millionths', tags, Number(data.cost) * 1e6);
  }
}
