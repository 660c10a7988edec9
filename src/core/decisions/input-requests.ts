// Requests to a person, and their verdicts.

import type { EventData, VerdictData } from '../events.js';
import { asText, clip, type Json } from '../json.js';
import { ceilings } from '../limits.js';
import { keepLatest, noteWait, openOrders, type State } from '../machine/state.js';
import {
  type CallInputRequest,
  type InputRequest,
  inputRequestsOf,
  mayWait,
  stillOpen,
  type Verdict,
  verdictKindFor,
  versionOf,
  waitsOfOrder,
} from '../machine/work.js';
import type { Wait } from '../task.js';
import type { TaskMachine } from './task-machine.js';

export function expiryIn(task: TaskMachine, milliseconds: number | undefined): string | undefined {
  return milliseconds === undefined ? undefined : new Date(task.now() + milliseconds).toISOString();
}

export function openRequest(task: TaskMachine, wait: Wait): InputRequest {
  logWait(task, wait);
  task.changed = true;
  return { wait };
}

export function logWait(task: TaskMachine, wait: Wait): void {
  const { id, kind, taskId, stepId } = wait;
  const message = wait.kind === 'question' ? wait.question : wait.message;
  const data = { id, kind, wait };
  if (taskId === task.id) task.log('waiting', message, { stepId, data });
  else task.log('wait_relayed', message, { data });
  task.state.logged.waits.push([id, versionOf(wait)]);
  if (kind === 'question') task.state.hasAsked = true;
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
  noteWait(state);
  state.settled ??= [];
  keepLatest(state.settled, [id, `${clip(who, 200)} has already ${type} it.`], 100);
  if (!prompt) {
    openOrders(task.state)
      .find((order) => waitsOfOrder(order).some((wait) => wait.id === id))
      ?.verdicts.push({ id, verdict });
    return;
  }
  const open = stillOpen(prompt.wait, verdict);
  if (open) prompt.wait = open;
  else prompt.verdict = verdict;
  const hasValue = verdict.kind !== 'approval' || verdict.args !== undefined;
  if (hasValue && JSON.stringify(verdict).length > ceilings.inlineBytes) verdict.isLarge = true;
  const isRefusal = verdict.kind === 'approval' && !verdict.approved && !verdict.withdrawn;
  const data = {
    id,
    by: verdict.by ?? null,
    ...(detail && { detail: clip(detail, 1_000) }),
    ...describeCall(prompt.wait),
    ...(verdict.kind === 'approval' && verdict.reason && { reason: clip(verdict.reason, 1_000) }),
    ...(verdict.kind === 'approval' && verdict.withdrawn && { withdrawn: true as const }),
    ...(!verdict.isLarge && { value: givenValue(verdict) }),
    ...(isRefusal && refusedCalls(task, prompt)),
    ...(verdict.kind === 'approval' && verdict.args && 'tool' in prompt.wait && { editedTool: prompt.wait.tool }),
  };
  task.log(type, `${who} ${type} ${id}${detail ? `: ${detail}` : '.'}`, {
    stepId: prompt.wait.stepId,
    data,
  });
}

/** A call that is refused never reaches the ledger, so the audit has only this of it. */
function describeCall(wait: Wait): VerdictData {
  if (wait.kind === 'question' || wait.kind === 'plan') return {};
  const { requestId, tool, args, argsRef, origins } = wait;
  return { requestId, tool, ...(argsRef ? { inputRef: argsRef } : { input: args }), ...(origins && { origins }) };
}

function givenValue(verdict: Verdict): Json | undefined {
  if (verdict.kind === 'question') return verdict.value;
  return verdict.kind === 'approval' ? verdict.args : undefined;
}

/** By these the store knows the calls that the refusal holds for. */
export function refusedCalls(
  task: TaskMachine,
  { wait, fingerprint }: Partial<CallInputRequest>,
): EventData['rejected'] {
  if (wait?.kind === 'approval') return { ...describeCall(wait), fingerprint };
  const writes = task.profile.tools.flatMap(([name, { write }]) => (write ? [name] : []));
  const planned = task.state.steps.flatMap(({ step, status }) => {
    if (status !== 'pending') return [];
    return 'tool' in step ? [step.tool] : 'instruction' in step ? (step.tools ?? writes) : [];
  });
  return { planTools: [...new Set(planned)].filter((name) => task.policy(name).write) };
}

/** A request whose verdict has a value that has yet to be moved to the store. */
export function requestWithLargeVerdict(state: State): InputRequest | undefined {
  return [state.prompt, ...mayWait(state.works).flatMap(inputRequestsOf)].find((request) => request?.verdict?.isLarge);
}

function describe(verdict: Verdict): { type: 'approved' | 'rejected' | 'answered' | 'resolved'; detail?: string } {
  if (verdict.kind === 'approval') {
    const detail = [verdict.args && 'with other arguments', verdict.reason].filter(Boolean).join('. ');
    return { type: verdict.approved ? 'approved' : 'rejected', detail };
  }
  if (verdict.kind === 'question') return { type: 'answered', detail: asText(verdict.value) };
  return { type: 'resolved', detail: verdict.resolution.outcome };
}
