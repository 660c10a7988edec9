// What a session keeps of each of its tasks.

import { activityInfo } from '@temporalio/activity';
import type { ConversationActivities, IncomingMessage } from '../../core/contracts/conversation.js';
import { asText, clip, type Json } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import type { TaskResult } from '../../core/task.js';
import { shortenToTokens } from '../../platform/model/tokens.js';
import { effectOf } from '../../platform/store/effects/effects.js';
import type { LedgerEntry } from '../../platform/store/effects/ledger.js';
import { AnswerPieces } from '../../platform/store/log/answer-pieces.js';
import { sessionOf } from '../../platform/store/owners.js';
import { type StoredMessage, Turns } from '../../platform/store/sessions/messages.js';
import type { StoredAttachment } from '../../platform/store/values/files.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { keepAttachments, receiveAttachments } from '../attachments/attachments.js';
import { lineOf } from './history.js';

type SaveMessage = ConversationActivities['saveMessage'];

interface Line {
  text: string;
  brief?: string;
  at: number;
}

/** Arguments and results are in tokens, and words in characters. */
const kept = { calls: 30, args: 200, result: 2_000, words: 16_000 };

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
  if (task.rehearsal?.playback)
    return (await task.past.messages.ofTask(task.record.root)).find(({ id }) => id === message.id)?.attachments;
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
  if (!session || task.isDryRun || task.rehearsal?.playback) return;

  const said = (await store.messages.ofTask(record.root)).filter(({ text }) => text);
  await task.loadAttachments();
  const attachments = ownOf(task);
  const inputs =
    Object.keys(record.inputs).length > 0 ? [`Inputs: ${asText(await task.redactor.mask(record.inputs))}`] : [];
  const places = await placesInLog(task);
  // A question is stored with the message that answers it.
  const placeOf = (at: number): number =>
    places.get(said[at]?.id ?? '') ?? places.get(said[at + 1]?.id ?? '') ?? places.size;
  const [first, ...later] = said.map(({ role, text }, at): Line => ({ text: lineOf(role, text), at: placeOf(at) }));
  const plain = (text: string): Line => ({ text, at: 0 });
  const lines = [
    ...(first ? [first] : []),
    ...(attachments ?? []).map(({ id, name }) => plain(`Attached: ${id}, ${JSON.stringify(name)}`)),
    ...inputs.map(plain),
    ...[...later, ...(await callLines(task, places))].sort((a, b) => a.at - b.at),
    plain(answer === undefined ? `Ended: ${status}. ${reason?.message}` : lineOf('assistant', answer)),
  ];
  const turn = {
    lines: lines.map(({ text }) => clip(text, kept.words)),
    briefs: lines.map(({ brief = '' }) => brief),
    root: record.vault ?? record.root,
    base: record.base,
    untrusted: untrusted || task.strangersInConversation.length > 0,
    attachments,
  };
  await new Turns(store, session).add(record.key, record.startedAt, turn);
  if (answer !== undefined) await saveAgentMessage(task, 'answer', answer);
}

/** The order in which calls began and messages came, by their IDs. */
async function placesInLog({ store, record }: TaskContext): Promise<Map<string, number>> {
  const places = new Map<string, number>();
  for await (const event of store.events.all(record.root, { types: ['tool_call', 'message'] })) {
    const id = event.type === 'message' ? event.data.id : event.data.requestId;
    if (id && !places.has(id)) places.set(id, places.size);
  }
  return places;
}

/** Writes go first where not all calls fit, since a later turn must know what was done. */
async function callLines(task: TaskContext, places: Map<string, number>): Promise<Line[]> {
  const calls = await task.store.ledger.list(task.record.root, '', ['read', 'write']);
  const made = calls.filter(
    (call) => call.state === 'failed' || (call.effect === 'read' ? call.state === 'done' : effectOf(call)),
  );
  const chosen = made
    .toSorted((a, b) => Number(a.effect === 'write') - Number(b.effect === 'write'))
    .slice(-kept.calls);
  const lines = await Promise.all(
    chosen.map((call) => callLine(task, call, places.get(call.requestId) ?? places.size)),
  );
  return made.length > lines.length
    ? [{ text: `(${made.length - lines.length} more calls were made.)`, at: -1 }, ...lines]
    : lines;
}

async function callLine(task: TaskContext, call: LedgerEntry, at: number): Promise<Line> {
  const args = shortenToTokens(await task.load(call.args), kept.args);
  const effect = call.effect === 'write' ? ` (write, ${effectOf(call)?.status ?? 'not made'})` : '';
  const head = `Tool ${call.tool}${effect} ${args}`;
  if (!call.output) return { text: call.reason ? `${head} failed: ${clip(call.reason.message, 400)}` : head, at };
  const output = await task.load(call.output);
  const result = shortenToTokens(output, kept.result);
  const remedy = call.effect === 'read' ? ' Call it again to see all.' : '';
  const isCut = result.length < asText(output).length;
  return {
    text: `${head} returned ${result}${isCut ? remedy : ''}`,
    brief: `${head} (Its result is left out.${remedy})`,
    at,
  };
}
