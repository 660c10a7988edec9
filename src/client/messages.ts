import type { CallsWanted, Read, RecordReads } from '../core/contracts/record.js';
import {
  closingText,
  differentCaller,
  type SendRequest,
  type SessionKey,
  type SessionMessage,
  type SessionRequest,
  type SessionSummary,
  type TurnRecord,
} from '../core/conversation.js';
import { hasEnded, type TaskResult } from '../core/task.js';
import { callerKey } from '../platform/digest.js';
import type { YnuoClient } from './client.js';
import { aboutTask, type Records, recordsOf } from './reads/records.js';
import type { Task } from './task/task.js';
import { findDescription, isOpen, stateOf } from './temporal/describe.js';
import { isPolled } from './temporal/workers.js';

type SessionQuery = SessionKey & Pick<SendRequest, 'context'>;

export interface Conversation {
  /** What the user wrote, the questions that a message has answered, and the answers. */
  said: SessionMessage[];
  /** By the ID of their task. */
  turns: Map<string, TurnRecord>;
}

export async function listMessages(
  records: Records,
  taskQueue: string,
  session: SessionQuery,
): Promise<SessionMessage[]> {
  return completeMessages(await readConversation(records, taskQueue, session, {}));
}

/** Without `wanted`, it reads no turns. */
export async function readConversation(
  records: Records,
  taskQueue: string,
  session: SessionQuery,
  wanted?: CallsWanted,
): Promise<Conversation> {
  const stopped = new Map<string, TaskResult['status']>();
  for (;;) {
    const { said, turns } = await readPages(records, taskQueue, session, wanted);
    const known = stopped.size;
    // A workflow that was terminated or timed out records no ending, so only Temporal can tell that it is over.
    for (const turn of turns.values()) {
      turn.ending ??= stopped.get(turn.taskId);
      if (turn.ending) continue;
      const run = await findDescription(records.temporal, turn.taskId);
      const state = run ? stateOf(run) : 'aborted';
      if (!run || !isOpen(run)) stopped.set(turn.taskId, state as TaskResult['status']);
    }
    // A task that has closed since it was read may have an answer and more writes by now.
    if (stopped.size === known) return { said, turns };
  }
}

async function readPages(
  records: Records,
  taskQueue: string,
  session: SessionQuery,
  turns?: CallsWanted,
): Promise<Conversation> {
  const all: Conversation = { said: [], turns: new Map() };
  for (let after: number | undefined = 0; after !== undefined; ) {
    const input: Parameters<RecordReads['readMessages']>[0] = { ...session, after, turns };
    const page = await readOfAgent(records, taskQueue, session.agent, (read) => read('readMessages', input));
    all.said.push(...(page?.messages ?? []));
    for (const turn of page?.turns ?? []) all.turns.set(turn.taskId, turn);
    after = page?.next;
  }
  return all;
}

export async function listSessions(
  records: Records,
  taskQueue: string,
  owner: Parameters<RecordReads['listSessions']>[0],
): Promise<SessionSummary[]> {
  return (await readOfAgent(records, taskQueue, owner.agent, (read) => read('listSessions', owner))) ?? [];
}

/** Only a worker knows whether an agent without tasks exists, and which one is meant where none is named. */
async function readOfAgent<T>(
  records: Records,
  taskQueue: string,
  agent: string | undefined,
  ask: (read: Read) => Promise<T | null>,
): Promise<T | null> {
  const found = await ask(await records.ofQueue(taskQueue));
  if (found || (agent !== undefined && !(await isPolled(records.temporal, taskQueue)))) return found;
  return ask(records.viaWorker(taskQueue));
}

/** Puts each turn's questions, requests and ending among what was said. */
export function completeMessages(
  { said, turns }: Conversation,
  titleOf?: (tool: string) => string | undefined,
): SessionMessage[] {
  const byTask = new Map<string, SessionMessage[]>();
  for (const message of said) byTask.set(message.taskId, [...(byTask.get(message.taskId) ?? []), message]);
  const completed = said.flatMap((message) => {
    const [turn, own = []] = [turns.get(message.taskId), byTask.get(message.taskId)];
    if (!turn) return [message];
    const answer = own.find(({ id, role }) => role === 'assistant' && id === `${turn.key}-answer`);
    const shown = message === answer ? [] : withRequests(message, turn, own);
    const ending = turn.ending ?? (answer && 'done');
    if (message !== own.at(-1) || !ending) return shown;
    const { key, taskId, at, effects, effectsOmitted } = turn;
    const text = (ending === 'done' && answer?.text) || closingText(ending, turn, titleOf);
    const closing: SessionMessage = { id: `${key}-answer`, role: 'assistant', taskId, at, ...answer, text };
    return [...shown, { ...closing, ending, effects, ...(effectsOmitted && { effectsOmitted }) }];
  });
  // A task that was given only a plan has no words.
  return completed.filter(({ text }) => text);
}

/** A question is stored only with the message that answers it, so any other is taken from the log. */
function withRequests(message: SessionMessage, turn: TurnRecord, own: SessionMessage[]): SessionMessage[] {
  const { key, taskId, ending } = turn;
  const shown = [{ ...message }];
  for (const { request: logged, after = own[0]?.id } of turn.requests) {
    const request: SessionRequest = ending && logged.outcome === 'open' ? { ...logged, outcome: 'withdrawn' } : logged;
    const id = `${key}-${request.id}`;
    const [first = message] = shown;
    if (message.role === 'assistant') {
      if (message.id === id) first.requests = [{ ...request, outcome: 'answered' }];
    } else if (after !== message.id) continue;
    else if (request.kind !== 'question') first.requests = [...(first.requests ?? []), request];
    else if (!own.some((other) => other.role === 'assistant' && other.id === id))
      shown.push({ id, role: 'assistant', text: request.question, taskId, at: request.at, requests: [request] });
  }
  return shown;
}

/** The task that is still working on these messages of a session, if one is. */
export async function openTaskOf(client: YnuoClient, messages: { taskId: string }[]): Promise<Task | undefined> {
  const last = messages.at(-1);
  if (!last) return undefined;
  const run = await findDescription(recordsOf(client).temporal, last.taskId);
  return run && !hasEnded(stateOf(run)) ? client.task(last.taskId) : undefined;
}

/** A user's answer or approval moves their task on, so they must still have its permissions and context. */
export async function refuseOtherCaller(
  records: Records,
  taskId: string,
  caller: Pick<SendRequest, 'principal' | 'context'>,
): Promise<void> {
  const found = await records.find(taskId);
  if (!aboutTask(found).isOpen) return;
  const task = await (await records.of(found))('findTask', found.ref);
  if (task && task.caller !== callerKey(caller)) throw differentCaller(taskId);
}
