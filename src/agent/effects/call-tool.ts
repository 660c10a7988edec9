import type { CallOutcome, CallReply, CallRequest } from '../../core/contracts/calls.js';
import { messageOf, YnuoError } from '../../core/errors.js';
import { asSentence, isObject, toJson } from '../../core/json.js';
import { callToolOption } from '../../define/tools/tool-policy.js';
import type { LedgerEntry } from '../../platform/store/ledger.js';
import { acceptanceFailure } from '../../runtime/acceptance-failure.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { clipReason } from './attempt.js';
import { approvalNeeded, inheritedWrite, refuseRepeats } from './call-guards.js';
import { deliver } from './deliver.js';
import type { SendableDelivery } from './delivery.js';
import { type PreparedCall, prepareCall } from './prepare-call.js';
import { findTool } from './recorded-call.js';
import { applyResolution } from './resolution.js';
import { inspectResult } from './results.js';

/** Arguments up to this size are shown in a request to a person. */
const shownBytes = 8_000;

/** Makes one tool call, or says who must be asked first. */
export async function callTool(task: TaskContext, request: CallRequest): Promise<CallReply> {
  const tool = findTool(task, request.tool);
  let call: PreparedCall | undefined;
  try {
    call = await prepareCall(task, tool, request);
    if (!call.recorded) {
      const inherited = await inheritedWrite(task, call);
      if (inherited) return outcomeOf(task, request, call, inherited);
      await refuseRepeats(task, request, call);
      const why = await approvalNeeded(task, request, call);
      if (why) return ask(task, 'approval', call.intent, why);
    }
  } catch (error) {
    if (!(error instanceof YnuoError)) throw error;
    return refuse(task, request, error, call?.intent.fingerprint);
  }
  return make(task, request, call);
}

async function make(task: TaskContext, request: CallRequest, call: PreparedCall): Promise<CallReply> {
  const { tool, intent, parsed } = call;
  const { reconcile } = tool;
  const delivery: SendableDelivery = {
    task,
    tool,
    intent,
    decision: request.decision,
    slotUntil: request.slotUntil,
    run: (context) => tool.run(parsed, context),
    inspect: (returned) => inspectResult(tool, parsed, returned),
    reconcile: reconcile && ((context) => reconcile.call(tool, parsed, context)),
  };
  const unusable = request.resolution && (await applyResolution(delivery, request.resolution));
  const entry = await deliver(delivery, !call.recorded && !request.resolution);
  if (entry === 'slot_expired') return { kind: 'slot_expired' };
  if (entry.state !== 'unknown') return outcomeOf(task, request, call, entry);
  if (request.resolution?.outcome === 'skip') {
    const reason = { code: 'skipped', message: `A person skipped the call of ${tool.name}, whose outcome is unknown.` };
    return { kind: 'failed', reason, wrong: true, fingerprint: entry.fingerprint };
  }
  const cause = unusable ? `The result given for it can't be used. ${unusable}` : entry.reason?.message;
  return ask(task, 'unknown_outcome', entry, `It is unknown whether ${tool.name} had its effect. ${cause}`);
}

async function ask(
  task: TaskContext,
  kind: 'approval' | 'unknown_outcome',
  entry: LedgerEntry,
  message: string,
): Promise<CallReply> {
  const args = await task.store.artifacts.save(task.record.root, await task.load(entry.args), shownBytes);
  const { requestId, fingerprint, attempts } = entry;
  return { kind, requestId, fingerprint, attempt: attempts, args, message: await task.redactor.mask(message) };
}

/** The call was never sent. */
async function refuse(
  task: TaskContext,
  { step, item, position, tool }: CallRequest,
  error: YnuoError,
  fingerprint?: string,
): Promise<CallOutcome> {
  const reason = clipReason(await task.redactor.mask({ code: error.code, message: error.message }));
  const data = { tool, code: reason.code, principal: task.record.principal?.id ?? null };
  await task.log({
    key: `refused:${step.id}:${item}:${position}:${tool}`,
    stepId: step.id,
    type: 'tool_refused',
    message: reason.message,
    data,
  });
  return { kind: 'failed', reason, wrong: true, fingerprint };
}

async function outcomeOf(
  task: TaskContext,
  request: CallRequest,
  call: PreparedCall,
  entry: LedgerEntry,
): Promise<CallOutcome> {
  const { fingerprint, reason, output = { inline: null } } = entry;
  const applied = entry.state === 'done' && entry.effect === 'write';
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
  if (request.fallbackFor && call.tool.correctedArgs) await logCorrection(task, request, call, entry);
  return { kind: 'ok', value: output };
}

async function logCorrection(
  task: TaskContext,
  request: CallRequest,
  { tool, parsed, intent }: PreparedCall,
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
  const data = { tool: request.fallbackFor ?? null, from: await task.load(intent.args), to };
  await task.log({
    key: `correction:${entry.requestId}`,
    stepId: request.step.id,
    type: 'correction',
    message: `${tool.name} found other arguments for ${request.fallbackFor}.`,
    data,
  });
}
