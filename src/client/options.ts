// What each method of the client takes. An option is obeyed or refused, never dropped.

import { eventName } from '../core/decisions/outside-events.js';
import { YnuoError } from '../core/errors.js';
import * as is from '../core/fields.js';
import { isObject } from '../core/json.js';
import { labelProblems } from '../core/labels.js';
import { ceilings } from '../core/limits.js';
import { sizeProblem } from '../define/plans/check-size.js';
import { cursorPattern } from './list-tasks.js';
import { moment } from './usage.js';

const signal = is.rule('an AbortSignal', (value) => value instanceof AbortSignal);
const principal = is.rule("a principal's ID", is.filledText.test);
const owner = { taskQueue: is.filledText, principal, agent: is.either(is.filledText, is.object) };
const cursor = is.rule(
  'the cursor of a listed task',
  (value) => typeof value === 'string' && cursorPattern.test(value),
);
const verdict = { by: is.text, permissions: is.texts, reason: is.text };
/** Each task that a halt holds has its reason in its state. */
const shortText = is.rule(
  'a text of 1 to 1,000 characters',
  (value) => is.filledText.test(value) && String(value).length <= 1_000,
);
const note = { by: shortText, reason: shortText };
const agent = is.rule('an agent or its name', (value) => is.filledText.test(isObject(value) ? value.name : value));

const methodOptions = {
  createClient: {
    client: is.object,
    address: is.text,
    namespace: is.text,
    home: is.text,
    databaseUrl: is.rule(
      'the URL of a Postgres database, or false',
      (value) => value === false || is.filledText.test(value),
    ),
    taskQueue: is.filledText,
    dataConverter: is.object,
  },
  list: {
    open: is.flag,
    ...owner,
    session: is.filledText,
    labels: is.object,
    dryRun: is.flag,
    after: cursor,
    limit: is.wholeNumber(1),
  },
  audit: { ...owner, agent, task: is.filledText, labels: is.object, tool: is.filledText, since: moment, until: moment },
  traceCall: { taskQueue: is.filledText },
  waiting: owner,
  usage: { ...owner, since: moment, until: moment },
  erase: { principal: is.required(principal), taskQueue: is.filledText },
  halt: { agent, tool: is.filledText, principal, ...note, reason: is.required(shortText) },
  lift: note,
  halts: {},
  reservations: { tool: is.filledText, key: is.anything, cap: is.filledText, by: is.anything },
  settle: { outcome: is.required(is.oneOf('happened', 'absent')), ...note },
  free: { tool: is.required(is.filledText), key: is.required(is.anything), ...note },
  task: {},
  status: { unmask: is.flag },
  result: { signal, onWarning: is.callable, unmask: is.flag },
  events: { after: is.wholeNumber(0), signal },
  stream: { after: is.wholeNumber(0), signal },
  watch: { text: is.flag, signal },
  read: { unmask: is.flag },
  rerun: {
    from: is.required(is.filledText),
    confirm: is.either(is.flag, is.callable),
    id: is.text,
    taskQueue: is.filledText,
  },
} satisfies Record<string, is.Fields>;

const commandOptions = {
  replan: { plan: is.object, check: is.flag, by: is.text },
  abort: { rollback: is.flag, reason: is.text, by: is.text },
  pause: { by: is.text },
  resume: { by: is.text },
  approve: { ...verdict, args: is.object },
  reject: verdict,
  message: { id: is.filledText, attachments: is.list, by: is.text },
  event: { id: eventName, by: is.text },
  answer: { by: is.text },
  resolve: { outcome: is.required(is.oneOf('happened', 'absent', 'skip')), output: is.anything, by: is.text },
} satisfies Record<string, is.Fields>;

export function checkMethodOptions(method: keyof typeof methodOptions, options: unknown): void {
  is.checkOptions(method, options, methodOptions[method]);
  const [problem] = labelProblems(isObject(options) && options.labels);
  if (problem) throw new YnuoError('invalid_options', `The call of ${method} ${problem}`);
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
