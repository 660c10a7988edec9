// What each method of the client takes. An option is obeyed or refused, never dropped.

import { z } from 'zod';
import { YnuoError } from '../../core/errors.js';
import { ceilings } from '../../core/limits.js';
import { isFilledText } from '../../core/predicates.js';
import { describeValue } from '../../core/suggest.js';
import { labelsSchema, requestFields } from '../../define/plans/check-request.js';
import { sizeProblem } from '../../define/plans/limits.js';
import * as is from '../../platform/options.js';
import { isMoment, momentForms } from './period.js';

const cursorPattern = /^(open|\d{19})_\d{19}_[\da-f-]{36}$/;
const signal = z.instanceof(AbortSignal).describe('an AbortSignal');
const moment = z.custom(isMoment).describe(`a Date, ${momentForms}`);
const principal = is.filledText.describe("a principal's ID");
const agent = is.named('an agent or its name');
const owner = { taskQueue: is.filledText, principal, agent };
const verdict = { by: is.text, permissions: is.texts, reason: is.text };
/** Each task that a halt holds has its reason in its state. */
const shortText = is.filledText.max(1_000).describe('a text of 1 to 1,000 characters');
const note = { by: shortText, reason: shortText };
const databaseUrlForms = 'the URL of a Postgres database, or false';

const methodOptions = {
  createClient: is.options({
    client: is.object,
    address: is.text,
    namespace: is.text,
    home: is.text,
    databaseUrl: is.filledText.describe(databaseUrlForms).or(z.literal(false)).describe(databaseUrlForms),
    taskQueue: is.filledText,
    dataConverter: is.object,
  }),
  list: is.options({
    open: is.flag,
    ...owner,
    session: is.filledText,
    labels: labelsSchema,
    dryRun: is.flag,
    after: z.string().regex(cursorPattern).describe('the cursor of a listed task'),
    limit: is.wholeNumber(1),
  }),
  audit: is.options({
    ...owner,
    task: is.filledText,
    labels: labelsSchema,
    tool: is.filledText,
    since: moment,
    until: moment,
  }),
  traceCall: is.options({ taskQueue: is.filledText }),
  waiting: is.options(owner),
  usage: is.options({ ...owner, since: moment, until: moment }),
  erase: is.options({ principal, taskQueue: is.filledText }, 'principal'),
  halt: is.options({ agent, tool: is.filledText, principal, ...note }, 'reason'),
  lift: is.options(note),
  halts: is.options({}),
  reservations: is.options({ tool: is.filledText, key: is.anything, cap: is.filledText, by: is.anything }),
  settle: is.options({ outcome: z.enum(['happened', 'absent']), ...note }, 'outcome'),
  free: is.options({ tool: is.filledText, key: is.anything, ...note }, 'tool', 'key'),
  task: is.options({}),
  status: is.options({ unmask: is.flag }),
  result: is.options({ signal, onWarning: is.callable, unmask: is.flag }),
  events: is.options({ after: is.wholeNumber(0), signal }),
  stream: is.options({ after: is.wholeNumber(0), signal }),
  watch: is.options({ text: is.flag, signal }),
  read: is.options({ unmask: is.flag }),
  rerun: is.options(
    { from: is.filledText, confirm: is.flag.or(is.callable), id: is.text, taskQueue: is.filledText },
    'from',
  ),
};

const sessionOwner = {
  ...owner,
  principal: z.object({ id: is.filledText }).describe('an object such as { id: "ann" }'),
  context: is.object,
};

/** The values of a request are checked with the request. Here a slip in any key gets its suggestion. */
const unchecked = (keys: string[]): is.Shape => Object.fromEntries(keys.map((key) => [key, is.anything]));
const ofTask = ['context', 'mode', 'limits', 'approvePlan', 'labels', 'untrusted', 'fromUser', 'attachments', 'trace'];

const requestOptions = {
  start: is.options({ ...unchecked(Object.keys(requestFields)), id: is.anything, taskQueue: is.filledText }),
  send: is.options(
    { ...sessionOwner, session: is.filledText, text: is.filledText, id: shortText, ...unchecked(ofTask) },
    'session',
    'text',
  ),
  messages: is.options({ ...sessionOwner, session: is.filledText }, 'session'),
  sessions: is.options({ ...sessionOwner, limit: is.wholeNumber(1, 1_000).describe('a whole number from 1 to 1,000') }),
};

const commandOptions = {
  replan: is.options({ plan: is.object, check: is.flag, by: is.text }),
  abort: is.options({ rollback: is.flag, reason: is.text, by: is.text }),
  pause: is.options({ by: is.text }),
  resume: is.options({ by: is.text }),
  approve: is.options({ ...verdict, args: is.object }),
  reject: is.options(verdict),
  message: is.options({ id: is.filledText, attachments: is.list, by: is.text }),
  event: is.options({ id: is.eventName, by: is.text }),
  answer: is.options({ by: is.text }),
  resolve: is.options({ outcome: z.enum(['happened', 'absent', 'skip']), output: is.anything, by: is.text }, 'outcome'),
};

export function checkMethodOptions(method: keyof typeof methodOptions, options: unknown): void {
  is.checkOptions(method, options, methodOptions[method]);
}

export function checkRequestOptions(method: keyof typeof requestOptions, options: unknown): void {
  is.checkOptions(method, options, requestOptions[method], 'invalid_request');
}

/** The command's one argument, from the caller's options and the method's other arguments. Throws `invalid_command`. */
export function commandArgument(name: keyof typeof commandOptions, options: unknown, others: object = {}): object {
  is.checkOptions(name, options, commandOptions[name], 'invalid_command');
  const argument = { ...(options as object), ...others };
  const limit = name === 'replan' ? ceilings.queuedPlanChars : ceilings.verdictChars;
  const tooLong = `is longer than ${limit} characters. Send something shorter, such as an address from which a tool can read the rest.`;
  const problem = sizeProblem(argument, tooLong) ?? (JSON.stringify(argument).length > limit ? tooLong : undefined);
  if (problem) throw new YnuoError('invalid_command', `The ${name} command ${problem}`);
  return argument;
}

export function checkId(method: string, id: unknown, what = 'an ID first'): string {
  if (isFilledText(id)) return id;
  throw new YnuoError('invalid_options', `${method} takes ${what}, not ${describeValue(id)}.`);
}

export function nameOf(agent: string | { name: string } | undefined): string | undefined {
  return typeof agent === 'object' ? agent?.name : agent;
}
