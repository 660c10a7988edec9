// Mirrors a task's log to the worker's logger and metrics. Both are Temporal's, so a user's own Runtime gets them too.
import { Context } from '@temporalio/activity';
import type { LogLevel, MetricMeter, MetricTags } from '@temporalio/common';
import type { EventBody, EventType } from '../core/events.js';
import type { JsonObject } from '../core/json.js';
import type { LoadedAgent } from '../define/agents/load-agent.js';
import type { TaskRecord } from '../platform/store/tasks/tasks.js';

/** Fields are picked by their names, whatever the kind of event. */
type Entry = EventBody<EventType, JsonObject>;
type Counter = keyof typeof counters;

export const durationMetrics = { tool: 'ynuo_tool_call_duration', model: 'ynuo_model_call_duration' };

const counters = {
  ynuo_tasks_ended: 'Tasks that ended',
  ynuo_tool_calls: 'Attempts of tool calls that ended',
  ynuo_unknown_outcomes: 'Writes of which nothing says whether they happened',
  ynuo_model_errors: 'Model requests that failed',
  ynuo_model_calls: 'Model requests that were answered',
  ynuo_model_tokens: 'Tokens used',
  ynuo_model_cost_micros: 'Cost in millionths',
};

const finalStates: unknown[] = ['done', 'failed', 'aborted'];
const attemptOutcomes = ['ok', 'refused', 'error', 'timeout', 'cancelled', 'lost'];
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
    if (task.dryRun === undefined) recordMetrics(metricMeter, task, entry);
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
  const count = (name: Counter, tags: MetricTags, amount: unknown = 1): void => add(meter, name, tags, amount);
  const time = (name: string, help: string, tags: Record<string, string>, milliseconds: unknown): void =>
    meter.createHistogram(name, 'int', 'ms', help).record(Math.max(Number(milliseconds), 0), tags);

  if (type === 'state' && finalStates.includes(data.to)) {
    count('ynuo_tasks_ended', { agent, status: String(data.to), kind: path ? 'order' : 'task' });
  } else if (type === 'tool_result' && data.outcome !== 'ok after its timeout') {
    // The attempt that ends late has been counted as a timeout.
    const tags = labels('tool', 'effect', 'outcome');
    count('ynuo_tool_calls', tags);
    if ('durationMs' in data) time(durationMetrics.tool, 'Milliseconds an attempt took', tags, data.durationMs);
  } else if (type === 'tool_outcome' && data.outcome === 'unknown') {
    count('ynuo_unknown_outcomes', labels('tool'));
  } else if (type === 'model_error') {
    count('ynuo_model_errors', labels('model', 'code'));
  } else if (type === 'model') {
    const tags = labels('role', 'model');
    count('ynuo_model_calls', tags);
    time(durationMetrics.model, 'Milliseconds a model took', tags, data.latencyMs);
    count('ynuo_model_tokens', { ...tags, direction: 'input' }, data.inputTokens);
    count('ynuo_model_tokens', { ...tags, direction: 'output' }, data.outputTokens);
    // Temporal's counters hold whole numbers.
    if ('cost' in data) count('ynuo_model_cost_micros', tags, Number(data.cost) * 1e6);
  }
}

/** Prometheus sees no increase in a series that first appears with a count, so these exist before anything happens. */
export function startCounters(meter: MetricMeter, agents: Map<string, LoadedAgent>): void {
  for (const [agent, { tools }] of agents) {
    for (const status of finalStates)
      for (const kind of ['task', 'order']) add(meter, 'ynuo_tasks_ended', { agent, status: String(status), kind }, 0);
    for (const { name: tool, effect = 'write' } of tools.values()) {
      // An MCP server may bring hundreds of reads.
      if (effect === 'read') continue;
      add(meter, 'ynuo_unknown_outcomes', { agent, tool }, 0);
      for (const outcome of attemptOutcomes) add(meter, 'ynuo_tool_calls', { agent, tool, effect, outcome }, 0);
    }
  }
}

function add(meter: MetricMeter, name: Counter, tags: MetricTags, amount: unknown): void {
  // Temporal leaves out a label without a value. This one would keep a count from its series that began at 0.
  const labels = { ...tags, activityType: undefined as never };
  meter.createCounter(name, undefined, counters[name]).add(Math.round(Number(amount)), labels);
}
