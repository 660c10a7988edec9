// The commands that a task takes. They come from any client in any language, so their shape is always checked.

import { type AttachmentRef, attachmentRefsForms, isAttachmentRefs } from '../attachments.js';
import { checkMessage } from '../decisions/messages.js';
import { readEvent } from '../decisions/outside-events.js';
import type { TaskMachine } from '../decisions/task-machine.js';
import { YnuoError } from '../errors.js';
import { isDeeperThan, isObject, type Json } from '../json.js';
import { ceilings } from '../limits.js';
import { noteWait, type State } from '../machine/state.js';
import { quote, suggest } from '../suggest.js';
import { checkRate, type Fields, malformed, optionalText, senderOf, verdictCommands, withCommand } from './fields.js';
import { readAnswer, readApproval, readRejection, readResolution, verdictCommand } from './verdicts.js';

interface Command {
  /** The fields that it takes. */
  fields: string[];
  /** Reads arguments in the order of the client's method. The Temporal UI sends one object instead. */
  fromArguments(first: string, second: unknown): Fields;
  /** Throws if the command is malformed or doesn't fit the task's state. Otherwise returns its effect, not yet applied. */
  prepare(task: TaskMachine, fields: Fields, now: number): () => void;
  /** It counts toward `ceilings.commandsPerMinute`. */
  rateLimited?: boolean;
  /** It is taken even when the task is already ending. */
  whileEnding?: boolean;
}

const maxNesting = ceilings.resultNesting;

const withReason = (reason: string, options: unknown): Fields => ({ reason, 'second argument': options });
const withId = (id: string, second: unknown): Fields => ({ ...(isObject(second) ? second : { outcome: second }), id });

const commands = {
  replan: { fields: ['reason', 'plan', 'by'], fromArguments: withReason, prepare: prepareReplan, rateLimited: true },
  pause: { fields: ['by'], fromArguments: () => ({}), prepare: (task) => preparePause(task, true), rateLimited: true },
  resume: {
    fields: ['by'],
    fromArguments: () => ({}),
    prepare: (task) => preparePause(task, false),
    rateLimited: true,
  },
  // An ending task may still be waiting for a write, or undoing writes that its owner would keep.
  abort: { fields: ['reason', 'rollback', 'by'], fromArguments: withReason, prepare: prepareAbort, whileEnding: true },
  approve: {
    fields: ['id', 'by', 'permissions', 'reason', 'args'],
    fromArguments: withId,
    prepare: verdictCommand('approval', readApproval),
  },
  reject: {
    fields: ['id', 'by', 'permissions', 'reason'],
    fromArguments: withId,
    prepare: verdictCommand('approval', readRejection),
  },
  answer: {
    fields: ['id', 'value', 'by'],
    fromArguments: (id, value) => ({ id, value }),
    prepare: verdictCommand('question', readAnswer),
  },
  resolve: {
    fields: ['id', 'outcome', 'output', 'by'],
    fromArguments: withId,
    prepare: verdictCommand('unknown_outcome', readResolution),
  },
  message: {
    fields: ['text', 'id', 'untrusted', 'fromUser', 'attachments', 'by'],
    fromArguments: (text, options) => ({ ...(isObject(options) && options), text }),
    prepare: prepareMessage,
    rateLimited: true,
  },
  // An ending task may still learn from it what became of a write.
  event: {
    fields: ['name', 'value', 'id', 'by'],
    fromArguments: (name, value) => ({ name, value }),
    prepare: prepareEvent,
    whileEnding: true,
  },
} satisfies Record<string, Command>;

export type CommandName = keyof typeof commands;
export const commandNames = Object.keys(commands) as CommandName[];

export function isCommand(name: string): name is CommandName {
  return Object.hasOwn(commands, name);
}

export function fieldsOf(name: CommandName, [first, second]: unknown[]): Fields {
  const fields = typeof first === 'string' ? commands[name].fromArguments(first, second) : (first ?? {});
  if (isObject(fields)) return fields;
  throw malformed('Its argument must be an object.');
}

/** Checks a command without changing the task, and returns the function that carries it out. */
export function prepareCommand(task: TaskMachine, name: CommandName, args: unknown[], now = task.now()): () => void {
  const { state } = task;
  const command: Command = commands[name];
  if (state.ending && !command.whileEnding) throw new YnuoError('task_ended', endingMessage(state));
  if (command.rateLimited) checkRate(state.commandRate, now);
  const fields = fieldsOf(name, args);
  if (isDeeperThan(fields as Json, maxNesting)) throw malformed(`It is nested more than ${maxNesting} levels deep.`);
  // Clients in other languages send null for a field that they leave out.
  const unknown = Object.keys(fields).find((key) => !command.fields.includes(key) && (fields[key] ?? null) !== null);
  if (unknown !== undefined)
    throw malformed(`${name} has no option ${quote(unknown)}.${suggest(unknown, command.fields)}`);
  const apply = command.prepare(task, fields, now);
  const by = senderOf(fields, args);
  return () => {
    if (command.rateLimited) countCommand(task);
    task.changed = true;
    // A verdict has an entry of its own.
    if (!verdictCommands.includes(name)) logCommand(task, name, fields, by);
    apply();
  };
}

function logCommand(task: TaskMachine, command: CommandName, fields: Fields, by?: string): void {
  const [reason, name, id] = ['reason', 'name', 'id'].map((key) => optionalText(fields, key));
  const rollback = command === 'abort' ? fields.rollback !== false : undefined;
  const message = `${by ?? 'Somebody'} sent the command "${command}"${reason ? `: ${reason}` : '.'}`;
  task.log('command', message, { data: { command, by: by ?? null, reason, rollback, name, id } });
}

export function endingMessage({ ending }: State): string {
  return `The task is ending as ${ending?.status}, and takes no more commands.`;
}

/** A signal has no sender to tell, so its refusal goes into the task's record. Of a flood, only the start does. */
export function refuseSignal(task: TaskMachine, name: string, { code, message }: YnuoError): void {
  if (countCommand(task) > ceilings.commandsPerMinute + 1) return;
  task.log('refused', `The ${name} signal was refused. ${message}`, { data: { code } });
}

function countCommand(task: TaskMachine): number {
  task.state.commandRate = withCommand(task.state.commandRate, task.now());
  return task.state.commandRate.count;
}

function prepareReplan(task: TaskMachine, fields: Fields): () => void {
  const { replans } = task.state;
  const given = optionalText(fields, 'reason');
  const plan = fields.plan ?? undefined;
  if (plan !== undefined && !isObject(plan)) throw malformed('"plan" must be an object with "steps".');
  if (!given && !plan)
    throw malformed('Send { "reason": "what should change" }, with "plan" if you bring the new steps.');
  if (replans.length >= ceilings.queuedReplans || JSON.stringify([replans, plan]).length > ceilings.queuedPlanChars) {
    throw new YnuoError(
      'too_many_replans',
      `At most ${ceilings.queuedReplans} replans, of ${ceilings.queuedPlanChars} characters together, can wait for a step boundary. Send fewer or smaller ones.`,
    );
  }
  const reason = given ?? 'The caller sent a new plan.';
  return () => {
    task.log('replan', `A replan was asked for: ${reason}`);
    replans.push({ cause: 'signal', reason, plan });
  };
}

function prepareMessage(task: TaskMachine, fields: Fields): () => void {
  const { text, untrusted, fromUser } = fields;
  if (typeof text !== 'string' || text.trim() === '') throw malformed('Send { "text": "what the user wrote" }.');
  if (text.length > ceilings.goalChars)
    throw malformed(`"text" is longer than ${ceilings.goalChars} characters. Send the rest as an attachment.`);
  const id = optionalText(fields, 'id');
  const attachments = (fields.attachments ?? undefined) as AttachmentRef[] | undefined;
  if (attachments !== undefined && !isAttachmentRefs(attachments))
    throw malformed(`"attachments" must be ${attachmentRefsForms}.`);
  checkMessage(task, text);
  return () => {
    const message = {
      id: id ?? `message-${task.state.startedAt}-${task.nextSerial()}`,
      text,
      untrusted: untrusted === true || undefined,
      fromUser: fromUser === true || undefined,
      attachments,
    };
    task.state.inbox = [...(task.state.inbox ?? []), message];
  };
}

function prepareEvent(task: TaskMachine, fields: Fields): () => void {
  const { name, value, id } = readEvent(fields);
  return () => {
    task.state.arrivals ??= [];
    task.state.arrivals.push({ name, value, id: id ?? `event-${task.state.startedAt}-${task.nextSerial()}` });
  };
}

function preparePause({ state }: TaskMachine, paused: boolean): () => void {
  if (paused && state.paused)
    throw new YnuoError('wrong_state', 'The task is already paused. Use resume to let it go on.');
  if (!paused && !state.paused)
    throw new YnuoError('wrong_state', `The task is ${state.lifecycle}, not paused, so there is nothing to resume.`);
  return () => {
    state.paused = paused;
    if (!paused) noteWait(state);
  };
}

function prepareAbort(task: TaskMachine, fields: Fields): () => void {
  const rollback = fields.rollback ?? true;
  if (typeof rollback !== 'boolean') throw malformed('"rollback" must be true or false.');
  const reason = optionalText(fields, 'reason') ?? 'The task was aborted.';
  return () => task.abort(reason, rollback);
}
