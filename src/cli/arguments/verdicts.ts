// Reads the arguments of approve, reject, answer and resolve.
import { userInfo } from 'node:os';
import { Option } from 'commander';
import type { Task } from '../../client/index.js';
import { whyNotApprover } from '../../core/approvers.js';
import { YnuoError } from '../../core/errors.js';
import { isObject, type JsonObject } from '../../core/json.js';
import type { Resolution, Wait } from '../../core/task.js';
import { type Verdict, verdictKindFor } from '../../core/work.js';
import { oneLine } from '../../platform/terminal/text.js';
import { commandLine } from '../output/command-line.js';
import { readValue } from './values.js';

export const byOption = new Option('--by <name>', 'who decides (default: your user name)');

export function currentUser(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under a user ID that has no name.
    return `uid ${process.getuid?.()}`;
  }
}

/** Whoever sits at a prompt approves under their user name, and with no permission. */
export function needsOthers(wait: Wait): boolean {
  return wait.kind === 'approval' && !!wait.approvers && !!whyNotApprover(wait.approvers, { by: currentUser() });
}

const kindNames: Record<Verdict['kind'], string> = {
  approval: 'approval',
  question: 'answer',
  unknown_outcome: 'word on an unknown outcome',
};

/** The ID of the task's only request of this kind. */
export async function soleRequest(task: Task, kind: Verdict['kind']): Promise<string> {
  const { TaskHandle } = await import('../../client/task-handle.js');
  const { waitingFor, state } = await TaskHandle.readRequests(task);
  const fitting = waitingFor.filter((wait) => verdictKindFor(wait) === kind);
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
