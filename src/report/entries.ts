import type { DecisionData } from '../core/contracts/log.js';
import type { JsonObject } from '../core/json.js';
import type { TaskEvent } from '../core/task.js';
import { decisionFacts, factsOf, inlineOrRef, storedFields } from './facts.js';
import type { Entry } from './types.js';

export const verdictTypes = ['approved', 'rejected', 'answered', 'resolved'];
export const endStates = ['done', 'failed', 'aborted'];

/** Event types that are left out, because another event says the same or more. */
const repeatedTypes = ['model', 'plan', 'template', 'preferences'];
const warningTypes = ['fallback', 'deviation', 'refused', 'rejected', 'warning', 'review'];
const warningActions = ['unusable_reply', 'refused', 'contradicts', 'fail', 'give_up'];

/** Turns events into entries. What has a start and an end, such as a call or a wait, becomes one entry. */
export class Entries {
  readonly all: Entry[] = [];
  private readonly open = new Map<string, Entry>();
  private readonly latestAttempts = new Map<string, Entry>();
  private readonly approvals = new Set<Entry>();

  /** Returns the entry that the event made or completed. */
  add(event: TaskEvent): Entry | undefined {
    const { position, taskId, stepId, type, message, data = {} } = event;
    if (repeatedTypes.includes(type)) return undefined;
    const entry: Entry = { position, taskId, stepId, kind: 'note', text: message, at: Date.parse(event.at), facts: [] };
    entry.item = itemOf(event);
    const job = data.outcome === 'pending' && this.open.get(`${data.requestId}:${data.attempt}`);
    // The call stays open until the event that reports its job.
    if (job) return Object.assign(job, { text: `The job of ${data.tool}` });
    if (type === 'tool_result') {
      const attempt = this.close(`${data.requestId}:${data.attempt}`, entry.at);
      if (attempt) return Object.assign(attempt, this.outcome(message, data));
    }
    this.all.push(Object.assign(entry, this.detailsOf(entry, type, data)));
    return entry;
  }

  private detailsOf(entry: Entry, type: string, data: JsonObject): Partial<Entry> {
    if (verdictTypes.includes(type)) this.close(`request:${data.id}`, entry.at);
    switch (type) {
      case 'decision': {
        const decision = data as unknown as DecisionData;
        const tone = warningActions.includes(decision.action) ? 'warning' : undefined;
        const time = decision.modelCalls > 0 && { at: entry.at - decision.latencyMs, until: entry.at };
        return { kind: 'decision', tone, facts: decisionFacts(decision), ...time };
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
          refs: write?.refs,
          facts: write?.facts ?? [],
        };
      }
      case 'tool_refused':
        return { tone: 'failure', text: `${data.tool} was not called. ${entry.text}` };
      case 'waiting': {
        const facts = factsOf({ Request: data.id, Kind: data.kind });
        const text = `Waits for a person: ${entry.text}`;
        if (data.kind === 'approval') this.approvals.add(entry);
        return { ...this.begin(`request:${data.id}`, entry), kind: 'wait', requestId: `${data.id}`, text, facts };
      }
      case 'order':
        return this.order(entry, data);
      case 'state':
        return this.move(entry, `${data.to}`);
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
    const text = data.attempt === 1 && !data.error ? message.replace(', attempt 1:', ':') : message;
    const retried = ['error', 'timeout', 'lost'].includes(`${data.outcome}`) || undefined;
    return { text, tone: data.error ? 'failure' : undefined, retried, ...callDetails(data) };
  }

  private order(entry: Entry, { id, status }: JsonObject): Partial<Entry> {
    if (status === 'open') return { ...this.begin(`order:${id}`, entry), kind: 'order', subAgent: `${id}` };
    this.close(`order:${id}`, entry.at);
    return { tone: status === 'done' ? undefined : 'failure' };
  }

  private move(entry: Entry, to: string): Partial<Entry> {
    this.close(`pause:${entry.taskId}`, entry.at);
    if (to === 'paused') return { ...this.begin(`pause:${entry.taskId}`, entry), kind: 'wait' };
    if (endStates.includes(to)) this.abandonAll(entry);
    const isRoutine = ['planning', 'executing', 'finalizing', 'waiting_input'].includes(to);
    return { minor: isRoutine, tone: isRoutine || to === 'done' ? undefined : 'failure' };
  }

  /** Says what became of each request and call that the task's end has left open. */
  private abandonAll(ending: Entry): void {
    for (const entry of this.open.values()) {
      if (entry.taskId !== ending.taskId) continue;
      if (this.approvals.has(entry)) {
        entry.text = entry.text.replace(/^Waits for a person:/, 'Never sent, because nobody approved it:');
        entry.unsent = true;
      } else if (entry.kind === 'call') Object.assign(entry, { text: `${entry.text}: no result`, tone: 'warning' });
      else entry.text = entry.text.replace(/^Waits for/, 'Waited for');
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

/** The workflow's own events name an item only in their message. */
function itemOf({ type, message, data = {} }: TaskEvent): number | undefined {
  if (typeof data.item === 'number') return data.item;
  const index = type === 'step' ? message.match(/^Step "[^"[]*\[(\d+)\]"/)?.[1] : undefined;
  return index === undefined ? undefined : Number(index);
}

function refsOf(data: JsonObject): string[] | undefined {
  const refs = storedFields.flatMap((name) => (name in data || !data[`${name}Ref`] ? [] : `${data[`${name}Ref`]}`));
  return refs.length > 0 ? refs : undefined;
}

function callDetails(data: JsonObject): Partial<Entry> {
  return { requestId: `${data.requestId}`, refs: refsOf(data), facts: callFacts(data) };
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
