// What a session keeps of each of its tasks.

import { activityInfo } from '@temporalio/activity';
import type { ConversationActivities, IncomingMessage } from '../../core/contracts/conversation.js';
import { asText, clip, type Json } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import type { TaskResult } from '../../core/task.js';
import { AnswerPieces } from '../../platform/store/answer-pieces.js';
import { effectOf } from '../../platform/store/effects.js';
import type { StoredAttachment } from '../../platform/store/files.js';
import type { LedgerEntry } from '../../platform/store/ledger.js';
import type { StoredMessage } from '../../platform/store/messages.js';
import { sessionOf } from '../../platform/store/owners.js';
import { Turns } from '../../platform/store/turns.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { keepAttachments, receiveAttachments } from '../attachments/receive.js';
import { lineOf } from './history.js';

type SaveMessage = ConversationActivities['saveMessage'];

const kept = { calls: 30, args: 400, result: 4_000, words: 16_000 };

async function messageOf(task: TaskContext, message: Omit<StoredMessage, 'taskId' | 'at'>): Promise<StoredMessage> {
  const text = await task.redactor.mask(message.text);
  return { ...message, text, taskId: task.record.taskId, at: new Date().toISOString() };
}

/** The attachments that are not from earlier tasks, if there are any. */
function ownOf({ attachments }: TaskContext): StoredAttachment[] | undefined {
  const own = attachments.filter(({ turnsAgo }) => !turnsAgo);
  return own.length > 0 ? own : undefined;
}

async function receive(task: TaskContext, message: IncomingMessage): Promise<StoredAttachment[] | undefined> {
  if (!message.attachments?.length) return undefined;
  await task.loadAttachments();
  const untrusted = message.untrusted || message.fromUser || task.record.untrusted || task.record.fromUser;
  const arrival = { messageId: message.id, untrusted, known: task.attachments };
  const attachments = await receiveAttachments(task, message.attachments, arrival);
  await keepAttachments(task, attachments);
  return attachments;
}

/** A task's goal is the user's first message to it. */
export async function saveGoal(task: TaskContext, id = task.record.key): Promise<void> {
  const { goal, session } = task.record;
  if (session === undefined) return;
  const message = await messageOf(task, { id, role: 'user', text: goal, attachments: ownOf(task) });
  await task.store.messages.add(task.record, message);
}

async function saveAgentMessage(task: TaskContext, name: string, text: string): Promise<void> {
  const message = {
    id: `${task.record.key}-${name}`,
    role: 'assistant',
    text: clip(text, ceilings.goalChars),
  } as const;
  await task.store.messages.add(task.record, await messageOf(task, message));
}

export async function saveMessage(task: TaskContext, input: Parameters<SaveMessage>[0]): ReturnType<SaveMessage> {
  const { id, text, untrusted, fromUser, isAnswerOnly, question } = input;
  await task.redactor.reserve(text);
  const attachments = await receive(task, input);
  if (question) await saveAgentMessage(task, question.id, question.text);
  const message = await messageOf(task, { id, role: 'user', text, untrusted, fromUser, attachments });
  const { root, number, isNew } = await task.store.messages.add(task.record, message, { numbered: !isAnswerOnly });
  await task.log({
    key: `message:${id}`,
    type: 'message',
    message: clip(`The user wrote: ${message.text}`, 2_000),
    data: { id },
  });
  // The workflow tells a repeat of a numbered message by its number, which also holds for a retry of this activity.
  if (root === task.record.root && number > 0) return { number };
  return { isRepeat: !isNew && activityInfo().attempt === 1 };
}

/** Completes the streamed answer, and adds the task to its session. A second run adds nothing. */
export async function recordTurn(
  task: TaskContext,
  { status, reason }: Pick<TaskResult, 'status' | 'reason'>,
  output: Json | undefined,
  untrusted: boolean,
): Promise<void> {
  const { store, record } = task;
  if (record.path !== '') return;
  const session = sessionOf(record);
  const isText = typeof output === 'string' && output.length <= ceilings.inlineOutputBytes;
  const answer = status === 'done' && (session || isText) ? asText(await task.redactor.mask(output)) : undefined;
  await new AnswerPieces(store.db, record).complete(isText ? (answer ?? '') : '');
  if (!session) return;

  const said = (await store.messages.ofTask(record.root)).filter(({ text }) => text);
  await task.loadAttachments();
  const attachments = ownOf(task);
  const inputs =
    Object.keys(record.inputs).length > 0 ? [`Inputs: ${asText(await task.redactor.mask(record.inputs))}`] : [];
  const lines = [
    ...said.map(({ role, text }) => lineOf(role, text)),
    ...(attachments ?? []).map(({ id, name }) => `Attached: ${id}, ${JSON.stringify(name)}`),
    ...inputs,
    ...(await callLines(task)),
    answer === undefined ? `Ended: ${status}. ${reason?.message}` : lineOf('assistant', answer),
  ];
  const turn = {
    lines: lines.map((line) => clip(line, kept.words)),
    root: record.vault ?? record.root,
    base: record.base,
    untrusted: untrusted || task.strangersInConversation.length > 0,
    attachments,
  };
  await new Turns(store, session).add(record.key, record.startedAt, turn);
  if (answer !== undefined) await saveAgentMessage(task, 'answer', answer);
}

/** Writes go first where not all calls fit, since a later turn must know what was done. */
async function callLines(task: TaskContext): Promise<string[]> {
  const calls = await task.store.ledger.list(task.record.root, '', ['read', 'write']);
  const made = calls.filter((call) => (call.effect === 'read' ? call.state === 'done' : effectOf(call)));
  const byWeight = made.toSorted((a, b) => Number(a.effect === 'write') - Number(b.effect === 'write'));
  const chosen = new Set(byWeight.slice(-kept.calls));
  const lines = await Promise.all(made.filter((call) => chosen.has(call)).map((call) => callLine(task, call)));
  return made.length > lines.length ? [`(${made.length - lines.length} more calls were made.)`, ...lines] : lines;
}

async function callLine(task: TaskContext, call: LedgerEntry): Promise<string> {
  const args = clip(asText(await task.load(call.args)), kept.args);
  const result = call.output ? ` returned ${clip(asText(await task.load(call.output)), kept.result)}` : '';
  const effect = call.effect === 'write' ? ` (write, ${effectOf(call)?.status})` : '';
  return `Tool ${call.tool}${effect} ${args}${result}`;
}
