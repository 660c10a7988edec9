import type { CallData, DecisionData, TaskEvent } from '../core/events.js';
import { clip, type Json, type JsonObject } from '../core/json.js';
import { hasEnded, type TaskState } from '../core/task.js';
import { duration, formatNumber, pluralise, price } from './format.js';
import type { Entry } from './types.js';

const verdictTypes = ['approved', 'rejected', 'answered', 'resolved'];

/** Event types that are left out, because another event says the same or more. */
const repeatedTypes = ['model', 'plan', 'template', 'preferences', 'progress', 'wait_relayed', 'wait_closed'];
const warningTypes = ['fallback', 'deviation', 'refused', 'rejected', 'warning', 'review', 'reset'];
const warningActions = ['unusable_reply', 'refused', 'contradicts', 'fail', 'give_up'];

/** Turns events into entries. What has a start and an end, such as a call or a wait, becomes one entry. */
export class Entries {
  readonly all: Entry[] = [];
  private readonly open = new Map<string, Entry>();
  private readonly latestAttempts = new Map<string, Entry>();
  /** The open requests, each with its own words. */
  private readonly requests = new Map<Entry, { kind: string; message: string }>();

  /** Returns the entry that the event made or completed. */
  add(event: TaskEvent): Entry | undefined {
    const { position, taskId, stepId, type, message, data = {} } = event;
    // A request is logged again after a reset or an upgrade.
    if (repeatedTypes.includes(type) || (type === 'waiting' && this.open.has(`request:${data.id}`))) return undefined;
    // A controller logs the changes of its sub-agents' requests too.
    if (event.type === 'wait_changed' && event.data.wait.taskId !== taskId) return undefined;
    const entry: Entry = { position, taskId, stepId, kind: 'note', text: message, at: Date.parse(event.at), facts: [] };
    if (typeof data.item === 'number') entry.item = data.item;
    if (event.type === 'step' && event.data.status === 'failed') entry.error = event.data.error;
    const job = data.outcome === 'pending' && this.open.get(`${data.requestId}:${data.attempt}`);
    // The call stays open until the event that reports its job.
    if (job) return Object.assign(job, { text: `The job of ${data.tool}` });
    if (type === 'tool_result') {
      const attempt = this.close(`${data.requestId}:${data.attempt}`, entry.at);
      if (attempt) return Object.assign(attempt, this.outcome(message, data));
    }
    this.all.push(Object.assign(entry, this.detailsOf(entry, event)));
    return entry;
  }

  private detailsOf(entry: Entry, { type, data }: TaskEvent): Partial<Entry> {
    if (verdictTypes.includes(type)) this.close(`request:${data?.id}`, entry.at);
    switch (type) {
      case 'decision': {
        const tone = warningActions.includes(data.action) ? 'warning' : undefined;
        const time = data.modelCalls > 0 && { at: entry.at - data.latencyMs, until: entry.at };
        return { kind: 'decision', tone, facts: decisionFacts(data), ...time };
      }
      case 'tool_call': {
        const since = this.latestAttempts.get(`${data.requestId}`)?.until;
        this.latestAttempts.set(`${data.requestId}`, entry);
        return {
          ...this.begin(`${data.requestId}:${data.attempt}`, entry),
          kind: 'call',
          since,
          ...callDetails(data),
        };
      }
      case 'tool_result':
      case 'tool_outcome':
        return this.outcome(entry.text, data);
      case 'rollback': {
        const write = this.latestAttempts.get(`${data.requestId}`);
        const left = data.status !== 'undone' && ({ inForce: true, tone: 'failure' } as const);
        return {
          ...left,
          requestId: `${data.requestId}`,
          item: write?.item,
          input: write?.input,
          refs: write?.refs,
          facts: write?.facts ?? [],
        };
      }
      case 'tool_refused':
        return { tone: 'failure', text: `${data.tool} was not called. ${entry.text}`, ...callDetails(data) };
      case 'waiting': {
        const facts = factsOf({ Request: data.id, Kind: data.kind });
        const text = `Waits for a person: ${entry.text}`;
        this.requests.set(entry, { kind: data.kind, message: entry.text });
        return { ...this.begin(`request:${data.id}`, entry), kind: 'wait', requestId: `${data.id}`, text, facts };
      }
      case 'wait_changed': {
        // An approval has closed the request's entry, but it was not the last that is needed.
        const request = [...this.requests.keys()].findLast(({ requestId }) => requestId === data.id);
        if (request) Object.assign(request, this.begin(`request:${data.id}`, request), { until: undefined });
        return { stepId: data.wait.stepId };
      }
      case 'blocked':
        this.close(`blocked:${entry.taskId}`, entry.at);
        return data.reason ? { ...this.begin(`blocked:${entry.taskId}`, entry), kind: 'wait', tone: 'warning' } : {};
      case 'order':
        return this.order(entry, data);
      case 'state':
        return this.move(entry, data.to);
      case 'step':
        if (data.status === 'running') return { minor: true };
        this.closeAll(entry, (open) => open.kind === 'wait' && open.stepId === entry.stepId && !data.code);
        if (data.code === 'no_answer') this.closeAll(entry, (open) => open.stepId === entry.stepId);
        return { minor: data.status === 'completed', tone: data.status === 'failed' ? 'failure' : undefined };
      case 'graph':
        return {
          kind: 'plan',
          minor: data.origin === 'mode',
          facts: factsOf({ Cause: data.cause, Reason: data.reason }),
        };
      case 'event':
        return { refs: refsOf(data), facts: factsOf({ Output: inlineOrRef(data, 'value'), ID: data.id }) };
      case 'model_error':
        return { tone: 'warning', retried: true };
      case 'task':
        return {
          minor: true,
          facts: factsOf({ Goal: data.goal, Template: data.template, Input: inlineOrRef(data, 'input') }),
        };
      case 'deviation':
        return { minor: true, tone: 'warning', facts: factsOf({ Impact: data.impact, Fix: data.fix }) };
      default:
        return { tone: warningTypes.includes(type) ? 'warning' : undefined };
    }
  }

  private outcome(message: string, data: JsonObject): Partial<Entry> {
    const tool = `${data.effect === 'undo' ? 'Undo of ' : ''}${data.tool}`;
    const text = data.attempt === 1 && !data.error ? `${tool}: ${data.outcome}` : message;
    const retried = ['error', 'timeout', 'lost'].includes(`${data.outcome}`) || undefined;
    return { text, tone: data.error ? 'failure' : undefined, retried, ...callDetails(data) };
  }

  private order(entry: Entry, { id, status }: JsonObject): Partial<Entry> {
    if (status === 'open') return { ...this.begin(`order:${id}`, entry), kind: 'order', subAgent: `${id}` };
    this.close(`order:${id}`, entry.at);
    return { tone: status === 'done' ? undefined : 'failure' };
  }

  private move(entry: Entry, to: TaskState): Partial<Entry> {
    this.close(`pause:${entry.taskId}`, entry.at);
    if (to === 'paused') return { ...this.begin(`pause:${entry.taskId}`, entry), kind: 'wait' };
    if (hasEnded(to)) this.abandonAll(entry);
    const isRoutine = ['planning', 'executing', 'finalizing', 'waiting_input'].includes(to);
    return { minor: isRoutine, tone: isRoutine || to === 'done' ? undefined : 'failure' };
  }

  /** Says what became of each request and call that the task's end has left open. */
  private abandonAll(ending: Entry): void {
    for (const entry of this.open.values()) {
      if (entry.taskId !== ending.taskId) continue;
      const request = this.requests.get(entry);
      if (request?.kind === 'approval')
        Object.assign(entry, { text: `Never sent, because nobody approved it: ${request.message}`, unsent: true });
      else if (request) entry.text = `Waited for a person: ${request.message}`;
      else if (entry.kind === 'call') Object.assign(entry, { text: `${entry.text}: no result`, tone: 'warning' });
    }
    this.closeAll(ending, () => true);
  }

  private begin(key: string, entry: Entry): Partial<Entry> {
    this.open.set(key, entry);
    return { open: true };
  }

  private close(key: string, until: number): Entry | undefined {
    const entry = this.open.get(key);
    this.open.delete(key);
    return entry && Object.assign(entry, { open: undefined, until });
  }

  private closeAll({ taskId, at }: Entry, isOver: (open: Entry) => boolean): void {
    for (const [key, entry] of this.open) if (entry.taskId === taskId && isOver(entry)) this.close(key, at);
  }
}

function refsOf(data: JsonObject): string[] | undefined {
  const refs = storedFields.flatMap((name) => (name in data || !data[`${name}Ref`] ? [] : `${data[`${name}Ref`]}`));
  return refs.length > 0 ? refs : undefined;
}

function callDetails(data: JsonObject): Partial<Entry> {
  const { requestId, input } = data as Partial<CallData>;
  return { requestId, input: summariseInput(input), refs: refsOf(data), facts: callFacts(data) };
}

function callFacts(data: JsonObject): Entry['facts'] {
  return factsOf({
    Input: inlineOrRef(data, 'input'),
    Output: inlineOrRef(data, 'output'),
    Error: data.error,
    Effect: data.effect,
    'Led to by': data.decision,
    'Request ID': data.requestId,
  });
}

type Facts = Entry['facts'];

const factChars = 6_000;
const summaryChars = 200;
/** The fields of an event's data whose large values are stored apart, as `input` is behind `inputRef`. */
export const storedFields = ['input', 'output', 'value'] as const;

/** Leaves out what is absent or empty. */
export function factsOf(named: Record<string, Json | undefined>): Facts {
  return Object.entries(named).flatMap(([name, value]): Facts => {
    if (value === undefined || value === '') return [];
    const text = typeof value === 'string' ? value : JSON.stringify(value, null, 2);
    const rest = text.length > factChars ? `\n(${formatNumber(text.length)} characters in all)` : '';
    return [[name, clip(text, factChars) + rest]];
  });
}

/** An event's value, or a note of where it is stored if it was too large to fetch. */
export function inlineOrRef(data: JsonObject, name: (typeof storedFields)[number]): Json | undefined {
  const ref = data[`${name}Ref`];
  return name in data || !ref ? data[name] : `Stored as ${ref}. "ynuo show --step" prints it.`;
}

/** Enough of a call's arguments to tell it from its neighbours. */
export function summariseInput(input: Json | undefined): string | undefined {
  const text = JSON.stringify(input ?? {});
  return text === '{}' ? undefined : clip(text, summaryChars);
}

function decisionFacts(data: DecisionData): Facts {
  const { thought, reason, input, modelCalls, cost } = data;
  const tokens = `${formatNumber(data.inputTokens)} in, ${formatNumber(data.outputTokens)} out`;
  return factsOf({
    Observation: data.observation,
    Thought: thought === reason ? undefined : thought,
    Reason: reason,
    Action: data.action,
    Input: Object.keys(input).length > 0 ? input : undefined,
    Item: data.item,
    Confidence: data.confidence,
    'Decided by': data.by === 'rule' ? 'a rule' : data.model,
    ...(modelCalls > 0 && {
      Tokens: modelCalls > 1 ? `${tokens}, in ${pluralise(modelCalls, 'call')}` : tokens,
      Cost: cost === undefined ? undefined : price(cost),
      Latency: duration(data.latencyMs),
    }),
  });
}
