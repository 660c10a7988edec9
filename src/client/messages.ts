import { differentCaller, type SendRequest, type SessionKey, type SessionMessage } from '../core/conversation.js';
import { hasEnded } from '../core/lifecycle.js';
import { callerKey } from '../platform/digest.js';
import { recordsOf } from './connection.js';
import type { YnuoClient } from './create-client.js';
import { findDescription, stateOf } from './describe.js';
import { aboutTask, type Records } from './records.js';
import type { Task } from './task.js';
import { isPolled } from './workers.js';

export async function listMessages(
  records: Records,
  taskQueue: string,
  session: SessionKey & Pick<SendRequest, 'context'>,
): Promise<SessionMessage[]> {
  const all: SessionMessage[] = [];
  let read = await records.ofQueue(taskQueue);
  for (let after: number | undefined = 0; after !== undefined; ) {
    const page: { messages: SessionMessage[]; next?: number } | null = await read('readMessages', {
      ...session,
      after,
    });
    all.push(...(page?.messages ?? []));
    // Only a worker knows whether the agent exists, and which one is meant where none is named.
    if (!page && (session.agent === undefined || (await isPolled(records.temporal, taskQueue))))
      read = records.viaWorker(taskQueue);
    else after = page?.next;
  }
  return all;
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
