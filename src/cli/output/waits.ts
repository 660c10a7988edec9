import { userInfo } from 'node:os';
import type { Task } from '../../client/index.js';
import { YnuoError } from '../../core/errors.js';
import type { Wait } from '../../core/task.js';
import { oneLine, stripControls, toJson } from '../../platform/terminal/text.js';
import { commandLine } from '../project/command-line.js';
import { readRef } from './result.js';

export function currentUser(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under a user ID that has no name.
    return `uid ${process.getuid?.()}`;
  }
}

function indent(text: string): string {
  return stripControls(text).replace(/^/gm, '    ');
}

/** What a person needs in order to decide. Arguments are shown whole, because an approval covers exactly them. */
export async function describeWait(task: Task, wait: Wait): Promise<string> {
  const step = wait.stepId ? `Step "${oneLine(wait.stepId)}"` : 'The task';
  const who = wait.taskId === task.id ? step : `${step} of ${oneLine(wait.taskId)}`;
  const until = wait.expiresAt ? ` (until ${wait.expiresAt})` : '';
  if (wait.kind === 'question') return `${who} asks${until}:\n${indent(wait.question)}`;
  const args = wait.argsRef ? await readRef(task, wait.argsRef) : wait.args;
  const need = wait.kind === 'approval' ? 'needs approval to call' : 'does not know the outcome of its call to';
  const call = `${who} ${need} ${oneLine(wait.tool)}${until}, request ID ${wait.requestId}:`;
  return `${call}\n${indent(toJson(args, 2))}\n  ${oneLine(wait.message)}`;
}

/** The commands that settle a request, one a line. */
export function settlingCommands(taskId: string, { id, kind }: Wait): string {
  const line = (name: string, rest = ''): string => `  ${commandLine(name, taskId, id)}${rest}`;
  if (kind === 'question') return line('answer', " 'YOUR ANSWER'");
  if (kind === 'approval') return `${line('approve')}\n${line('reject', " --reason 'WHY'")}`;
  return [
    line('resolve', " happened --output 'ITS RESULT'"),
    line('resolve', ' absent'),
    line('resolve', ' skip'),
  ].join('\n');
}

const kindNames: Record<Wait['kind'], string> = {
  approval: 'approval',
  question: 'answer',
  unknown_outcome: 'word on an unknown outcome',
};

/** The ID of the task's only request of this kind. */
export async function soleRequest(task: Task, kind: Wait['kind']): Promise<string> {
  const { waitingFor, state, warning } = await task.status();
  if (warning) throw new YnuoError(warning.code, warning.message);
  const fitting = waitingFor.filter((wait) => wait.kind === kind);
  if (fitting.length === 1 && fitting[0]) return fitting[0].id;
  const details = `For details: ${commandLine('show', task.id)}`;
  if (fitting.length === 0) {
    throw new YnuoError(
      'no_request',
      `The task ${task.id} is ${state} and waits for no ${kindNames[kind]}. ${details}`,
    );
  }
  const ids = fitting.map(({ id }) => oneLine(id)).join(', ');
  throw new YnuoError('bad_usage', `The task ${task.id} has several such requests, so name one: ${ids}. ${details}`);
}

/** Splits the words of `TASK [REQUEST] VALUE`. */
export function requestAndValue(
  name: string,
  first?: string,
  second?: string,
): [request: string | undefined, value: string] {
  if (first === undefined)
    throw new YnuoError('bad_usage', `The ${name} is missing. It goes last on the command line.`);
  return second === undefined ? [undefined, first] : [first, second];
}
