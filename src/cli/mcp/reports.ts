// What a caller is told of a task. Values stay masked.
import type { CallToolResult, ServerContext } from '@modelcontextprotocol/server';
import type { Task } from '../../client/index.js';
import { withOutput } from '../../client/task/result.js';
import { messageOf, type Reason, YnuoError } from '../../core/errors.js';
import { asText, clip } from '../../core/json.js';
import { holdsCalls } from '../../core/machine/status.js';
import type { TaskResult, TaskStatus, Wait } from '../../core/task.js';
import { scrub } from '../../platform/redaction/scrub.js';
import { note } from '../../platform/terminal/output.js';
import { oneLine } from '../../platform/terminal/text.js';
import { summarise } from '../output/task.js';

/** Escaped twice over, this still fits the 10 MB that the official clients read as one message on stdio. */
const maxOutputChars = 500_000;
const maxListed = 20;

/** Some clients show a model only the text, and others only the structured content, so each has all of it. */
export function toolResult(report: object, isError = false): CallToolResult {
  const text = JSON.stringify(report);
  return { content: [{ type: 'text', text }], structuredContent: JSON.parse(text), ...(isError && { isError }) };
}

export async function endedReport(task: Task, result: TaskResult, offset = 0): Promise<CallToolResult> {
  const { taskId, status, output, reason, goals, effects, effectsOmitted, verification } = await withOutput(
    task,
    result,
  );
  const report = { taskId, status, ...partOf(output, offset), reason, goals, effects, effectsOmitted, verification };
  return toolResult(report, status !== 'done');
}

function partOf(output: unknown, offset: number): object {
  const text = asText(output);
  if (offset === 0 && text.length <= maxOutputChars) return { output };
  const outputPart = text.slice(offset, offset + maxOutputChars).replace(/[\uD800-\uDBFF]$(?<=.{2})/s, '');
  const nextOffset = offset + outputPart.length;
  if (nextOffset >= text.length) return { outputPart };
  const next = `This is a part of the output, which has ${text.length} characters. For more, call get_task with nextOffset as "offset".`;
  return { outputPart, nextOffset, next };
}

export function openReport(taskId: string, status: TaskStatus): CallToolResult {
  return toolResult({
    taskId,
    status: status.state,
    progress: progressOf(status),
    waitingFor: status.waitingFor.slice(0, maxListed).map(describeWait),
    warning: warningFor(status),
    next: adviceFor(taskId, status),
  });
}

/** A halt's reason, and the key of another task's write, are for operators. */
function warningFor({ warning }: TaskStatus): Reason | undefined {
  if (!warning || !holdsCalls(warning)) return warning;
  return { code: warning.code, message: 'A write is on hold. The task goes on by itself when that ends.' };
}

/** One line on where a task stands, with what its running tools say of themselves. */
export function progressOf(status: TaskStatus): string {
  const waits = status.waitingFor.map((wait) => `waits for a person (${wait.kind.replace('_', ' ')})`);
  const parts = [summarise(status), ...new Set(waits), warningFor(status)?.message];
  return oneLine(parts.filter(Boolean).join('; '));
}

/** Only a question has its ID, because nothing else can be settled here. */
function describeWait(wait: Wait): object {
  const { kind, expiresAt } = wait;
  if (wait.kind === 'question') return { kind, questionId: wait.id, question: wait.question, expiresAt };
  return { kind, tool: wait.tool, message: wait.message, expiresAt };
}

function adviceFor(taskId: string, { state, waitingFor }: TaskStatus): string {
  if (waitingFor.some(({ kind }) => kind === 'question'))
    return 'The task has a question. Put it to the user unless you know the answer, and pass that on with answer_task.';
  const again = 'Do not start the task again.';
  if (waitingFor.length === 0 && state !== 'paused') return `The task goes on. Call get_task for its result. ${again}`;
  return `The task waits for a person's decision, which cannot be given over MCP. Tell the user that whoever runs this server has to look at the task ${taskId}, and call get_task after that. ${again}`;
}

export function logError(error: unknown): void {
  note(`error: ${clip(oneLine(scrub(messageOf(error))), 2_000)}`);
}

/** What a caller may read of an error. The cause of an unexpected one goes to the operator alone. */
export function reasonFor(error: unknown, { mcpReq }: ServerContext): Reason {
  if (error instanceof YnuoError) return { code: error.code, message: scrub(error.message) };
  if (!mcpReq.signal.aborted) logError(error);
  return { code: 'unavailable', message: 'The server could not do this now, and its log says why. Try again later.' };
}
