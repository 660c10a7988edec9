// Requests to a person, and their verdicts.

import type { EventType } from '../../../core/events.js';
import { asText, clip } from '../../../core/json.js';
import { ceilings } from '../../../core/limits.js';
import type { Wait } from '../../../core/task.js';
import type { State } from '../state.js';
import { keepLatest, openOrders } from '../state.js';
import { type InputRequest, inputRequestsOf, type Verdict, verdictKindFor, waitsOfOrder } from '../work.js';
import type { TaskMachine } from './task-machine.js';

export function expiryIn(task: TaskMachine, milliseconds: number | undefined): string | undefined {
  return milliseconds === undefined ? undefined : new Date(task.now() + milliseconds).toISOString();
}

export function openRequest(task: TaskMachine, wait: Wait): InputRequest {
  const message = wait.kind === 'question' ? wait.question : wait.message;
  task.log('waiting', message, { stepId: wait.stepId, data: { id: wait.id, kind: wait.kind } });
  task.changed = true;
  return { wait };
}

export function askQuestion(task: TaskMachine, text: string, stepId?: string, timeout?: number): InputRequest {
  const id = `${task.path}question-${task.nextSerial()}`;
  const expiresAt = expiryIn(task, timeout);
  return openRequest(task, { id, kind: 'question', taskId: task.id, stepId, question: text, expiresAt });
}

/** Gives a verdict to the request that it names, here or in a sub-agent. */
export function applyVerdict(task: TaskMachine, id: string, verdict: Verdict): void {
  const { state } = task;
  const prompt = [state.prompt, ...state.works.flatMap(inputRequestsOf)].find(
    (open) => open?.wait.id === id && verdictKindFor(open.wait) === verdict.kind && !open.verdict,
  );
  const { type, detail } = describe(verdict);
  const who = verdict.by ?? 'A person';
  task.changed = true;
  state.settled ??= [];
  keepLatest(state.settled, [id, `${clip(who, 200)} has already ${type} it.`], 100);
  if (!prompt) {
    openOrders(task.state)
      .find((order) => waitsOfOrder(order).some((wait) => wait.id === id))
      ?.verdicts.push({ id, verdict });
    return;
  }
  prompt.verdict = verdict;
  const hasValue = verdict.kind !== 'approval' || verdict.args !== undefined;
  if (hasValue && JSON.stringify(verdict).length > ceilings.inlineBytes && task.patched('boundedPayloads'))
    verdict.isLarge = true;
  const data = { id, by: verdict.by ?? null, ...(detail && { detail: clip(detail, 1_000) }) };
  task.record(type, `${who} ${type} ${id}${detail ? `: ${detail}` : '.'}`, {
    stepId: prompt.wait.stepId,
    data,
  });
}

/** A verdict whose value has yet to be moved to the store. */
export function largeVerdictOf(state: State): Verdict | undefined {
  const verdicts = [state.prompt, ...state.works.flatMap(inputRequestsOf)].map((request) => request?.verdict);
  return verdicts.find((verdict) => verdict?.isLarge);
}

function describe(verdict: Verdict): { type: EventType; detail?: string } {
  if (verdict.kind === 'approval') {
    const detail = [verdict.args && 'with other arguments', verdict.reason].filter(Boolean).join('. ');
    return { type: verdict.approved ? 'approved' : 'rejected', detail };
  }
  if (verdict.kind === 'question') return { type: 'answered', detail: asText(verdict.value) };
  return { type: 'resolved', detail: verdict.resolution.outcome };
}
