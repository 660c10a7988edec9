// What a command must get into the store before it counts as carried out.
import type { PendingMessage } from '../contracts/conversation.js';
import { requestWithLargeVerdict } from '../decisions/input-requests.js';
import { openQuestion, takeMessage, whyUnread } from '../decisions/messages.js';
import { noteEvents } from '../decisions/outside-events.js';
import type { Reason } from '../errors.js';
import type { Json } from '../json.js';
import type { State } from '../machine/state.js';
import { inputRequestsOf, type Verdict } from '../machine/work.js';
import { activityJob, type Task } from './task.js';

/** One change at a time, so that a pause and a resume reach the store in their order. */
export const storeOwner = 'store';
export const endedFirst = { code: 'task_ended', message: 'The task ended before it could take the message.' };

const eventsAtOnce = 200;
/** At up to three bytes a character, with the last event that passes it, this fits a payload. */
const eventChars = 300_000;

const noteHeld = ({ state }: Task, _: unknown, held: boolean): void => {
  state.held = held;
};

const holdWrites = activityJob<'holdWrites', boolean>('holdWrites', { done: noteHeld, failed: noteHeld });

const saveMessage = activityJob('saveMessage', {
  done(task, { number, isRepeat }) {
    const { state } = task;
    // A person may have answered the question meanwhile.
    const refusal = isRepeat ? undefined : whyUnread(state);
    const isNew = number === undefined ? !isRepeat : number > (state.storedMessages ?? 0);
    if (isNew) takeMessage(task, state.inbox?.[0] as PendingMessage, number);
    endMessage(task, refusal);
  },
  failed: (task, reason) => endMessage(task, reason),
});

const saveEvents = activityJob<'saveEvents', number>('saveEvents', {
  done: (task, _, count) => dropArrivals(task, count),
  failed(task, reason, count) {
    // A task that went on without its event would wait for it in silence.
    task.fail(reason);
    dropArrivals(task, count);
  },
});

const saveValue = activityJob<'saveValue', string>('saveValue', {
  done({ state }, stored, id) {
    const verdict = findVerdict(state, id);
    if (!verdict) return;
    const [holder, key] = valueIn(verdict);
    Object.assign(holder, { [key]: null, stored });
    verdict.isLarge = undefined;
  },
  failed: ({ state }, _, id) => void Object.assign(findVerdict(state, id) ?? {}, { isLarge: undefined }),
});

export const storingJobs = [holdWrites, saveMessage, saveEvents, saveValue];

export function storeCommands(task: Task): void {
  const { state } = task;
  if (task.isBusy(storeOwner)) return;
  const held = state.paused === true;
  const [message] = state.inbox ?? [];
  if (held !== (state.held === true)) {
    const summary = held ? 'Hold writes' : 'Release writes';
    task.run(storeOwner, holdWrites, { held, at: state.now }, { summary, about: held });
  } else if (message) storeMessage(task, message);
  else if (state.arrivals?.length) storeEvents(task);
  else storeLargeVerdict(task);
}

function storeMessage(task: Task, { update: _, ...message }: PendingMessage): void {
  const { state } = task;
  const refusal = state.ending ? endedFirst : whyUnread(state);
  if (refusal) return void endMessage(task, refusal);
  const asked = openQuestion(state);
  const question = asked && { id: asked.id, text: asked.question };
  const input = { ...message, question, isAnswerOnly: !task.profile.hasModel };
  task.run(storeOwner, saveMessage, input, { summary: 'Store a message' });
}

/** Takes the oldest message out of the inbox, and lets its sender know whether the task took it. */
export function endMessage(task: Task, refusal?: Reason): void {
  if (refusal) task.log('refused', `A message was refused. ${refusal.message}`, { data: { code: refusal.code } });
  task.reply(task.state.inbox?.shift()?.update, refusal);
  task.changed = true;
}

function storeEvents(task: Task): void {
  let chars = 0;
  const events = (task.state.arrivals ?? []).slice(0, eventsAtOnce).filter((event) => {
    const fits = chars < eventChars;
    chars += JSON.stringify(event).length;
    return fits;
  });
  task.run(storeOwner, saveEvents, { events }, { summary: 'Store events', about: events.length });
}

function dropArrivals({ state }: Task, count: number): void {
  state.arrivals?.splice(0, count);
  noteEvents(state);
}

function storeLargeVerdict(task: Task): void {
  const request = requestWithLargeVerdict(task.state);
  if (!request?.verdict) return;
  const waitId = request.wait.id;
  const value: Json = Reflect.get(...valueIn(request.verdict));
  task.run(storeOwner, saveValue, { value, waitId }, { summary: 'Store an answer', about: waitId });
}

/** A replan may have withdrawn the request meanwhile. */
function findVerdict(state: State, id: string): Verdict | undefined {
  return [state.prompt, ...state.works.flatMap(inputRequestsOf)].find((request) => request?.wait.id === id)?.verdict;
}

function valueIn(verdict: Verdict): [holder: object, key: string] {
  if (verdict.kind === 'unknown_outcome') return [verdict.resolution, 'output'];
  return [verdict, verdict.kind === 'approval' ? 'args' : 'value'];
}
