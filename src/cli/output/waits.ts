import type { Task } from '../../client/index.js';
import { describeApprovers, whyNotApprover } from '../../core/approvers.js';
import { type Approvers, type Wait, withWholeValue } from '../../core/task.js';
import { oneLine, stripControls, toJson } from '../../platform/terminal/text.js';
import { currentUser } from '../arguments/values.js';
import { commandLine } from './command-line.js';

function indent(text: string): string {
  return stripControls(text).replace(/^/gm, '    ');
}

export function withArguments<W extends Wait>(task: Task, wait: W): Promise<W> {
  return withWholeValue(wait, (ref) => task.read(ref));
}

/** What a person needs in order to decide. Arguments are shown whole, because an approval covers exactly them. */
export async function describeWait(task: Task, wait: Wait): Promise<string> {
  const step = wait.stepId ? `Step "${oneLine(wait.stepId)}"` : 'The task';
  const who = wait.taskId === task.id ? step : `${step} of ${oneLine(wait.taskId)}`;
  const until = wait.expiresAt ? ` (until ${wait.expiresAt})` : '';
  if (wait.kind === 'question') return `${who} asks${until}:\n${indent(wait.question)}`;
  if (wait.kind === 'plan') {
    const { plan } = await withArguments(task, wait);
    return `${who} needs approval of its plan${until}:\n${indent(toJson(plan, 2))}\n  ${oneLine(wait.message)}`;
  }
  const { args } = await withArguments(task, wait);
  const need = wait.kind === 'approval' ? 'needs approval to call' : 'does not know the outcome of its call to';
  const call = `${who} ${need} ${oneLine(wait.tool)}${until}, request ID ${wait.requestId}:`;
  const approvers =
    wait.kind === 'approval' && wait.approvers ? `\n  ${oneLine(describeApprovers(wait.approvers))}` : '';
  return `${call}\n${indent(toJson(args, 2))}\n  ${oneLine(wait.message)}${approvers}`;
}

/** For a request that has been shown, and has since got an approval or been escalated. */
export function describeStillOpen(taskId: string, wait: Wait): string {
  const who = wait.kind === 'approval' && wait.approvers ? describeApprovers(wait.approvers) : '';
  return `${oneLine(`The request ${wait.id} is still open. ${who}`)}\n${settleElsewhere(taskId, wait)}`;
}

export function settleElsewhere(taskId: string, wait: Wait): string {
  return `Settle it from another terminal:\n${settlingCommands(taskId, wait)}`;
}

/** The commands that settle a request, one a line. */
export function settlingCommands(
  taskId: string,
  { id, kind, approvers }: Pick<Wait, 'id' | 'kind'> & { approvers?: Approvers },
): string {
  const line = (name: string, rest = ''): string => `  ${commandLine(name, taskId, id)}${rest}`;
  if (kind === 'question') return line('answer', " 'YOUR ANSWER'");
  const permission = approvers?.permission === undefined ? [] : ['--permission', oneLine(approvers.permission)];
  const approve = commandLine('approve', taskId, id, ...(approvers ? ['--by', 'YOUR NAME'] : []), ...permission);
  if (kind !== 'unknown_outcome') return `  ${approve}\n${line('reject', " --reason 'WHY'")}`;
  return [
    line('resolve', " happened --output 'ITS RESULT'"),
    line('resolve', ' absent'),
    line('resolve', ' skip'),
  ].join('\n');
}

/** Whoever sits at a prompt approves under their user name, and with no permission. */
export function needsOthers(wait: Wait): boolean {
  return wait.kind === 'approval' && !!wait.approvers && !!whyNotApprover(wait.approvers, { by: currentUser() });
}
