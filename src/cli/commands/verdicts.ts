// approve, reject, answer and resolve: a person's word on an open request.

import type { Task } from '../../client/index.js';
import { aboutTask, type Records } from '../../client/reads/records.js';
import { findStillNeeded } from '../../client/task/commands.js';
import { openRequests } from '../../client/task/status.js';
import { describeApprovers } from '../../core/approvers.js';
import { YnuoError } from '../../core/errors.js';
import { isObject, type JsonObject } from '../../core/json.js';
import { type Verdict, verdictKindFor } from '../../core/machine/work.js';
import type { Resolution } from '../../core/task.js';
import { note } from '../../platform/terminal/output.js';
import { oneLine } from '../../platform/terminal/text.js';
import { connectExisting } from '../access/connect.js';
import { readValue } from '../arguments/values.js';
import { commandLine } from '../output/command-line.js';
import type { ConfigOption } from '../project/config.js';

interface Options extends ConfigOption {
  by: string;
  permission?: string[];
  reason?: string;
  args?: string;
  output?: string;
}

/** An optional argument. */
type Word = string | undefined;

const kindNames: Record<Verdict['kind'], string> = {
  approval: 'approval',
  question: 'answer',
  unknown_outcome: 'word on an unknown outcome',
};

export async function approve(id: string, given: Word, options: Options): Promise<void> {
  const { by, permission: permissions, reason } = options;
  const args = options.args === undefined ? undefined : readArguments(options.args);
  const { records, task, request } = await openRequest(id, given, 'approval', options);
  await task.approve(request, { by, permissions, reason, args });
  const needed = await findStillNeeded(records, id, { id: request, by, args });
  const standing = needed ? `The request is still open. ${describeApprovers(needed)}` : 'The request is closed.';
  const edit = args
    ? ` A new one opens if a rule refuses the new arguments, or they need more approvers: ${commandLine('show', id)}`
    : '';
  note(oneLine(`Approved ${request} as ${by}. ${standing}${edit}`));
}

export async function reject(id: string, given: Word, options: Options): Promise<void> {
  const { by, reason } = options;
  const { task, request } = await openRequest(id, given, 'approval', options);
  await task.reject(request, { by, reason });
  note(`Rejected ${request} as ${by}.`);
}

export async function answer(id: string, first: Word, second: Word, options: Options): Promise<void> {
  const [given, text] = requestAndValue('answer', first, second);
  const { task, request } = await openRequest(id, given, 'question', options);
  if (text === request) throw new YnuoError('bad_usage', `${request} is the question's ID. Put the answer after it.`);
  await task.answer(request, readValue(text), { by: options.by });
  note(`Answered ${request}.`);
}

export async function resolve(id: string, first: Word, second: Word, options: Options): Promise<void> {
  const [given, outcome] = requestAndValue('outcome', first, second);
  const resolution = readResolution(outcome, options.output);
  const { task, request } = await openRequest(id, given, 'unknown_outcome', options);
  await task.resolve(request, { ...resolution, by: options.by });
  note(`Resolved ${request} as ${outcome}.`);
}

async function openRequest(
  taskId: string,
  given: Word,
  kind: Verdict['kind'],
  options: Options,
): Promise<{ records: Records; task: Task; request: string }> {
  const { ynuo, records } = await connectExisting(options);
  return { records, task: ynuo.task(taskId), request: given ?? (await soleRequest(records, taskId, kind)) };
}

/** The ID of the task's only request of this kind. */
async function soleRequest(records: Records, taskId: string, kind: Verdict['kind']): Promise<string> {
  const fitting = (await openRequests(records, taskId)).filter((wait) => verdictKindFor(wait) === kind);
  if (fitting.length === 1 && fitting[0]) return fitting[0].id;
  const details = `For details: ${commandLine('show', taskId)}`;
  if (fitting.length === 0) {
    const { state } = aboutTask(await records.find(taskId));
    throw new YnuoError('no_request', `The task ${taskId} is ${state} and waits for no ${kindNames[kind]}. ${details}`);
  }
  const ids = fitting.map(({ id }) => oneLine(id)).join(', ');
  throw new YnuoError('bad_usage', `The task ${taskId} has several such requests, so name one: ${ids}. ${details}`);
}

/** Splits the words of `TASK [REQUEST] VALUE`. */
function requestAndValue(name: string, first?: string, second?: string): [request: string | undefined, value: string] {
  if (first === undefined)
    throw new YnuoError('bad_usage', `The ${name} is missing. It goes last on the command line.`);
  return second === undefined ? [undefined, first] : [first, second];
}

export function readArguments(text: string): JsonObject {
  const args = readValue(text);
  if (isObject(args)) return args as JsonObject;
  throw new YnuoError(
    'bad_usage',
    `--args takes all arguments of the call as a JSON object, such as '{"amount": 20}'.`,
  );
}

export function readResolution(outcome: string, output?: string): Resolution {
  if (outcome === 'happened') return { outcome, output: output === undefined ? undefined : readValue(output) };
  if (outcome !== 'absent' && outcome !== 'skip') {
    throw new YnuoError('bad_usage', `The outcome must be happened, absent or skip, not "${outcome}".`);
  }
  if (output !== undefined) throw new YnuoError('bad_usage', '--output goes only with the outcome "happened".');
  return { outcome };
}
