// Works out which call of the ledger a request is, and which values its tool would get.

import type { CallRequest, PinnedArguments } from '../../../core/contracts/calls.js';
import type { Value } from '../../../core/contracts/common.js';
import { isObject, type Json, type JsonObject } from '../../../core/json.js';
import { soleReference } from '../../../core/plans/references.js';
import type { Tool } from '../../../define/tools/tool.js';
import { resourceOf } from '../../../define/tools/tool-policy.js';
import { digest } from '../../../platform/digest.js';
import { Resolver, unresolved } from '../../../platform/expressions/resolve.js';
import { dropOptionalNulls, toJsonSchema } from '../../../platform/schemas/schema.js';
import { type LedgerEntry, unsentCall } from '../../../platform/store/effects/ledger.js';
import { currentRun } from '../../../runtime/current-run.js';
import { RetryLater } from '../../../runtime/retries.js';
import type { TaskContext } from '../../../runtime/task-context.js';
import { correctedArgs } from '../../memory/recall.js';
import { withGenerated } from '../replayed-call.js';
import { fingerprintOf } from './call-identity.js';
import { applyEdit, arrivesAsEdited } from './edits.js';
import { originsOf } from './origins.js';
import { parseArguments, pinArguments, pinnedValues } from './pinned-arguments.js';
import { refusePlaceholders, unmaskArguments, withheldFrom } from './unmasking.js';

export interface IdentifiedCall {
  tool: Tool;
  /** The arguments as the plan or the model stated them. */
  stated: Json;
  /** A model has added `repeat: true` to them. */
  isInsistent?: boolean;
  requestId: string;
  /** What the ledger knows of the call. */
  entry?: LedgerEntry;
}

export interface PreparedCall extends IdentifiedCall {
  /** The arguments as the tool gets them. */
  parsed: unknown;
  intent: LedgerEntry;
  /** A person has approved exactly these values. */
  approved: boolean;
  /** This worker's schema parses the arguments to other values than those that were approved or sent. */
  changed: boolean;
}

export async function identifyCall(task: TaskContext, tool: Tool, request: CallRequest): Promise<IdentifiedCall> {
  const { root, path } = task.record;
  let written = await argumentsOf(task, tool, request);
  const isInsistent = request.args !== undefined && insistsOnRepeat(tool, written);
  if (isInsistent)
    written = Object.fromEntries(Object.entries(written as JsonObject).filter(([name]) => name !== 'repeat'));
  for (const edit of request.edits ?? []) written = await applyEdit(task, written, edit);
  const usual = dropOptionalNulls(tool.input, written);
  // A recorded call has had its correction logged, and any other must leave no trace.
  const silent = request.onlyIfRecorded;
  const args = tool.effect === 'read' ? await correctedArgs(task, tool.name, usual, { silent }) : usual;
  const find = async (stated: Json): Promise<IdentifiedCall> => {
    let requestId = digest(root, path, request.step.id, request.item, request.position, tool.name, stated);
    let entry = await task.store.ledger.get(requestId);
    // The other side would take the call for a duplicate of the one that was undone, or that had other values.
    while (entry?.state === 'undone' || entry?.superseded) {
      if (entry.state === 'undone') await stopIfOvertaken(task, request, entry);
      requestId = digest(requestId, 'again');
      entry = await task.store.ledger.get(requestId);
    }
    return { tool, stated, isInsistent, requestId, entry };
  };
  const call = await find(args);
  if (call.entry || !JSON.stringify(written).includes(':null')) return call;
  // Which nulls are dropped depends on the schema, which a deploy may have changed since the call was sent.
  for (const variant of [written, withoutNullFields(written)]) {
    const earlier = await find(variant);
    if (earlier.entry) return earlier;
  }
  return call;
}

/** Only a reset makes an undone write again. Without one, this attempt was held up until its task had rolled back. */
async function stopIfOvertaken(task: TaskContext, { baseRunId }: CallRequest, undone: LedgerEntry): Promise<void> {
  const undo = await task.store.ledger.get(digest(undone.requestId, 'undo'));
  const own = [currentRun().runId, baseRunId];
  if (own.includes(undone.runId) || (undo && own.includes(undo.runId)))
    throw new RetryLater(`Another worker has made this call of ${undone.tool}, and it has been undone since.`);
}

function insistsOnRepeat({ effect, input }: Tool, args: Json): boolean {
  if (effect === 'read' || !isObject(args) || args.repeat !== true) return false;
  const { properties } = toJsonSchema(input, 'input');
  return !isObject(properties) || !('repeat' in properties);
}

function withoutNullFields(value: Json): Json {
  if (Array.isArray(value)) return value.map(withoutNullFields);
  if (!isObject(value)) return value;
  const fields = Object.entries(value).filter(([, inner]) => inner !== null);
  return Object.fromEntries(fields.map(([key, inner]) => [key, withoutNullFields(inner)]));
}

/** Throws where the call is invalid. */
export async function prepareCall(
  task: TaskContext,
  call: IdentifiedCall,
  request: CallRequest,
): Promise<PreparedCall> {
  const { tool, stated, requestId, entry } = call;
  const { record } = task;
  const { runId } = currentRun();
  const masked = await task.redactor.mask(stated);
  const args = await task.save(masked);
  refusePlaceholders(tool, await withheldFrom(task, tool, stated));
  const given = await unmaskArguments(task, tool, stated);
  const wasApproved = request.approved === requestId;
  // An approval from 0.1.0 has no pin. That person saw the arguments as stated.
  const earlierPin = entry ? entry.pinned : wasApproved ? (request.approvedArgs ?? { args }) : undefined;
  const { parsed, pinned, changed } = await valuesFor(
    task,
    { ...call, stepId: request.step.id },
    { saved: args, given },
    earlierPin,
  );
  const edit = request.edits?.at(-1);
  const isEdited =
    edit?.tool === tool.name && !earlierPin && (await arrivesAsEdited(task, tool, edit, { given, parsed }));
  const isNewlyApproved = (wasApproved && !changed) || isEdited;
  const approved = entry?.approved === true || isNewlyApproved;
  const approvals =
    isNewlyApproved && request.approvals ? await task.redactor.mask(request.approvals) : entry?.approvals;
  const [fingerprint, parsedFingerprint] = [masked, await task.load(pinned.args)].map((json) =>
    fingerprintOf(tool.name, json),
  );
  const intent: LedgerEntry = {
    ...unsentCall,
    requestId,
    effect: tool.effect ?? 'write',
    task: record.key,
    path: record.path,
    taskQueue: record.taskQueue,
    stepId: request.step.id,
    item: request.item,
    tool: tool.name,
    fingerprint: fingerprint as string,
    parsedFingerprint: parsedFingerprint === fingerprint ? undefined : parsedFingerprint,
    origins: request.isRecheck ? undefined : originsOf(task, request, masked),
    args,
    pinned,
    approved: approved || undefined,
    approvals,
    maskedForRecord: masked !== stated || undefined,
    resource: resourceOf(tool, record.context),
    planned: task.isDryRun && tool.effect !== 'read' ? {} : undefined,
    // The planner's early reads know only the present run.
    runId: entry?.runId === runId ? runId : (request.baseRunId ?? runId),
  };
  return { ...call, parsed, intent, approved, changed };
}

async function valuesFor(
  task: TaskContext,
  { tool, stated, requestId, stepId }: IdentifiedCall & { stepId: string },
  { saved, given }: { saved: Value; given: Json },
  earlierPin: PinnedArguments | undefined,
): Promise<{ parsed: unknown; pinned: PinnedArguments; changed: boolean }> {
  const earlier = earlierPin && (await pinnedValues(task, tool, earlierPin, given));
  if (earlierPin && earlier?.changed === false) return { ...earlier, pinned: earlierPin };
  const fresh = await parseArguments(tool, given).catch(async (error) => {
    if ((await withheldFrom(task, tool, stated)).length > 0)
      error.message += ' They hold placeholders for masked values, which a tool gets back with `unmask: true`.';
    throw error;
  });
  const playback = task.rehearsal?.playback;
  const parsed = playback
    ? await withGenerated(task, playback, { tool, requestId, stepId }, { given, parsed: fresh })
    : fresh;
  return {
    parsed,
    pinned: await pinArguments(task, tool, { stated, saved, given, parsed }),
    changed: earlier !== undefined,
  };
}

async function argumentsOf(task: TaskContext, tool: Tool, request: CallRequest): Promise<Json> {
  if (request.args) return task.load(request.args);
  const { step } = request;
  const planned = (('args' in step ? step.args : undefined) ?? {}) as Json;
  const resolver = new Resolver(await task.stepBindings(request));
  const args = resolver.resolve(planned);
  // JavaScript leaves out an argument whose field is missing. If the tool needs it, a repair should know what there is.
  const leftOut =
    isObject(planned) && isObject(args) ? Object.keys(planned).filter((name) => !Object.hasOwn(args, name)) : [];
  for (const name of leftOut) {
    const reference = soleReference((planned as JsonObject)[name]);
    if (reference && [toJsonSchema(tool.input, 'input').required].flat().includes(name))
      throw unresolved(reference.text, resolver.whyMissing(reference));
  }
  return args;
}
