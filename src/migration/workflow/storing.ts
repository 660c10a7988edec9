// What a command must get into the store before it counts as carried out.
import { ApplicationFailure } from '@temporalio/workflow';
import { largeVerdictOf } from '../core/decisions/input-requests.js';
import { openQuestion, takeMessage, whyUnread } from '../core/decisions/messages.js';
import type { PendingMessage } from '../core/state.js';
import { reasonOf } from './activities.js';
import { saveEvents } from './outside-events.js';
import type { Task } from './task.js';

const endedFirst = { code: 'task_ended', message: 'The task ended before it could take the message.' };

/** Returns nothing where there is nothing to store, so that most commands finish at once. */
export function storeCommandEffects(task: Task): Promise<void> | undefined {
  if (!nextChange(task)) return task.storing;
  task.storing ??= task.trackInFlight(() => storeAll(task));
  return task.storing;
}

/** One at a time, so that a pause and a resume reach the store in their order. */
async function storeAll(task: Task): Promise<void> {
  for (let change = nextChange(task); change; change = nextChange(task)) await change();
  task.storing = undefined;
}

function nextChange(task: Task): (() => Promise<void>) | undefined {
  const { state } = task;
  if (!state.begun || task.closing) return undefined;
  const held = state.paused === true;
  if (held !== (state.held === true) && task.patched('heldWrites')) {
    return async () => {
      const summary = held ? 'Hold writes' : 'Release writes';
      await task.runNow('holdWrites', { held, at: Date.now() }, { summary }).catch(reasonOf);
      state.held = held;
    };
  }
  const [message] = state.inbox ?? [];
  if (message) return () => saveMessage(task, message);
  if (state.arrivals?.length && task.patched('outsideEvents')) return () => saveEvents(task);
  const verdict = largeVerdictOf(state);
  if (!verdict) return undefined;
  return async () => {
    const holder = verdict.kind === 'unknown_outcome' ? verdict.resolution : verdict;
    const key = { approval: 'args', question: 'value', unknown_outcome: 'output' }[verdict.kind];
    const value = Reflect.get(holder, key);
    const stored = await task.runNow('saveValue', { value }, { summary: 'Store an answer' }).catch(reasonOf);
    if (!('code' in stored)) Object.assign(holder, { [key]: null, stored });
    verdict.isLarge = undefined;
  };
}

async function saveMessage(task: Task, message: PendingMessage): Promise<void> {
  const { state } = task;
  try {
    message.refusal = state.ending ? endedFirst : whyUnread(state);
    if (!message.refusal) {
      const asked = openQuestion(state);
      const question = asked && { id: asked.id, text: asked.question };
      const input = { ...message, question, isAnswerOnly: !task.profile.hasModel };
      const { number, isRepeat } = await task.runNow('saveMessage', input, { summary: 'Store a message' });
      // A person may have answered the question meanwhile.
      if (!isRepeat) message.refusal = whyUnread(state);
      if (number === undefined ? !isRepeat : number > (state.storedMessages ?? 0)) takeMessage(task, message, number);
    }
  } catch (error) {
    message.refusal = reasonOf(error);
  }
  if (message.refusal)
    task.record('refused', `A message was refused. ${message.refusal.message}`, {
      data: { code: message.refusal.code },
    });
  state.inbox = state.inbox?.slice(1);
  task.changed = true;
}

/** Lets the sender of a message know whether the task took it. */
export async function awaitStored(task: Task, message: PendingMessage): Promise<void> {
  const { state } = task;
  await task.waitFor(() => !state.inbox?.includes(message) || (state.ending !== undefined && !state.begun));
  const refusal = state.begun ? message.refusal : endedFirst;
  if (refusal) throw ApplicationFailure.nonRetryable(refusal.message, refusal.code);
}
