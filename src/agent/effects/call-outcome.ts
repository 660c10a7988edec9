import type { CallOutcome, CallRequest } from '../../core/contracts/calls.js';
import { messageOf } from '../../core/errors.js';
import { asSentence, isObject, toJson } from '../../core/json.js';
import { callToolOption } from '../../define/tools/tool-policy.js';
import type { LedgerEntry } from '../../platform/store/effects/ledger.js';
import { acceptanceFailure } from '../../runtime/parse-masked.js';
import type { TaskContext } from '../../runtime/task-context.js';
import type { PreparedCall } from './arguments/prepare-call.js';

type MadeCall = Pick<PreparedCall, 'tool' | 'parsed'>;

/** What the workflow is told of a call that the ledger has as done or failed. */
export async function outcomeOf(
  task: TaskContext,
  request: CallRequest,
  call: MadeCall,
  entry: LedgerEntry,
): Promise<CallOutcome> {
  const { fingerprint, reason, output = { inline: null } } = entry;
  const applied = entry.state === 'done' && entry.effect === 'write';
  if (reason?.code === 'not_rehearsed') return { kind: 'failed', reason, wrong: false };
  if (reason) {
    const tries = entry.failures > 1 && !entry.wrong ? ` It was tried ${entry.attempts} times.` : '';
    const aboutResult = reason.code === 'invalid_result' || reason.code === 'check_failed';
    const named = asSentence(aboutResult ? reason.message : `${entry.tool}: ${reason.message}`);
    return {
      kind: 'failed',
      reason: { code: reason.code, message: named + tries },
      wrong: entry.wrong === true,
      applied,
      fingerprint,
    };
  }
  if (entry.hasNoResult) return { kind: 'ok', value: output, hasNoResult: true };
  if (request.final && request.step.acceptance !== undefined) {
    const problems = await acceptanceFailure(task, request, await task.load(output));
    if (problems)
      return {
        kind: 'failed',
        reason: { code: 'check_failed', message: `The result of ${entry.tool} ${problems}` },
        wrong: true,
        applied,
        fingerprint,
      };
  }
  if (request.fallbackFor && !request.isRecheck && call.tool.correctedArgs)
    await logCorrection(task, request, call, entry);
  return { kind: 'ok', value: output };
}

async function logCorrection(
  task: TaskContext,
  request: CallRequest,
  { tool, parsed }: MadeCall,
  entry: LedgerEntry,
): Promise<void> {
  const output = entry.output ? await task.load(entry.output) : null;
  // A hint for memory is not worth the call's result.
  const to = await callToolOption(tool, 'correctedArgs', async () => {
    const args = await tool.correctedArgs?.(parsed, output);
    if (args && !isObject(args)) throw new Error('It must return an object of arguments, or nothing.');
    return args && toJson(args);
  }).catch(async (error) => {
    const key = `correction:${entry.requestId}`;
    await task.log({ key, stepId: request.step.id, type: 'warning', message: messageOf(error) });
    return undefined;
  });
  if (!to) return;
  const data = { tool: request.fallbackFor ?? null, from: await task.load(entry.args), to };
  await task.log({
    key: `correction:${entry.requestId}`,
    stepId: request.step.id,
    type: 'correction',
    message: `${tool.name} found other arguments for ${request.fallbackFor}.`,
    data,
  });
}
