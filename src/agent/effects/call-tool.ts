import type { CallReply, CallRequest, InputNeeded } from '../../core/contracts/calls.js';
import { YnuoError } from '../../core/errors.js';
import { canonicalJson, clip } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import { policyOf, settlingTimeOf } from '../../define/tools/tool-policy.js';
import { type Contested, isInDoubt, type LedgerEntry } from '../../platform/store/effects/ledger.js';
import { noteCall } from '../../runtime/current-run.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { type IdentifiedCall, identifyCall, type PreparedCall } from './arguments/prepare-call.js';
import { outcomeOf } from './call-outcome.js';
import { deliver, settle } from './deliver.js';
import { type Delivery, record, type SendableDelivery } from './delivery.js';
import { type GateOptions, passGate } from './gate/gate.js';
import type { Ask, Made, Passage, Stop } from './gate/passage.js';
import { isUnsent } from './gate/repeats.js';
import { takeResult } from './gate/reservations.js';
import { noteTerms } from './gate/terms.js';
import { claimOf, expireJob, takeJobResult } from './jobs.js';
import { type Recheck, rechecksOf } from './recheck.js';
import { applyResolution } from './reconcile.js';
import { deliveryOf, findTool, sentArguments } from './recorded-call.js';
import { refuse, withoutWaiting } from './refusal.js';
import { withinResultBudget } from './result-budget.js';

/** Makes one tool call, or says who must be asked first or what it waits for. */
export async function callTool(task: TaskContext, request: CallRequest, options: GateOptions = {}): Promise<CallReply> {
  const tool = await findTool(task, request.tool);
  await task.loadAttachments();
  const hasLimits = Boolean(tool.once || tool.caps || request.fallbackFor);
  if ((await task.rehearsal?.playback?.awaitCall(task.record, request, hasLimits)) === false)
    return { kind: 'deferred' };
  let identified: IdentifiedCall | undefined;
  let passage: Passage | undefined;
  let stop: Stop | YnuoError | undefined;
  const rechecks = await rechecksOf(task, request, callTool);
  try {
    identified = await identifyCall(task, tool, request);
    if (identified.entry?.effect === 'write') noteCall(task.store, identified.entry);
    if (request.onlyIfRecorded && !identified.entry) return { kind: 'deferred' };
    const policy = policyOf(tool, task.record.context);
    // The workflow read the tool's policy when the task began, and a deploy may have changed it.
    if (request.policy && canonicalJson(request.policy) !== canonicalJson(policy)) return { kind: 'policy', policy };
    ({ passage, stop } = await passGate(task, request, identified, options));
    if (isUnsent(identified.entry) && !(stop instanceof YnuoError)) stop = await afterRechecks(passage, rechecks, stop);
  } catch (error) {
    if (!(error instanceof YnuoError)) throw error;
    if (request.onlyIfRecorded && !identified) return { kind: 'deferred' };
    stop = error;
  }

  if (identified?.entry && (stop || passage?.call.changed)) {
    const reply = await settleEarlierAttempts(task, request, identified, identified.entry);
    if (reply) return reply;
    if (passage?.call.changed) return callAnew(task, request, passage.call);
  }
  if (stop instanceof YnuoError) {
    const isEdited = request.edits?.at(-1)?.tool === tool.name && !identified?.entry && !options.askBecause;
    return isEdited
      ? askAgain(task, request, stop)
      : refuse(task, request, stop, passage?.call ?? identified ?? { tool });
  }
  const { call } = passage as Passage;
  if (task.isDryRun && stop?.kind !== 'made') {
    const outcome = await withoutWaiting(task, request, call, stop);
    if (outcome) return outcome;
    stop = undefined;
  }
  if (stop?.kind === 'blocked') return { ...stop, unsent: !call.entry };
  if (stop?.kind === 'made') return adopt(task, request, call, stop);
  if (stop) {
    await noteTerms(task, tool, call.requestId, passage);
    return {
      ...(await ask(task, 'approval', call.intent, stop.message)),
      quorum: stop.quorum,
      approvals: stop.approvals,
    };
  }
  const reply = await send(passage as Passage);
  if (reply.kind === 'contested') return callTool(task, request, { isContested: true });
  for (const recheck of rechecks)
    if (reply.kind === 'blocked' || (reply.kind === 'ok' && recheck.hasWaited)) await recheck.noteOwnWrites();
  return reply;
}

/** Before a wait it notes how the call's guards stand, and after one it confirms them. Throws `stale_check`. */
async function afterRechecks(passage: Passage, rechecks: Recheck[], given?: Stop): Promise<Stop | undefined> {
  const { call, demands } = passage;
  let stop = given;
  for (const recheck of stop?.kind === 'made' ? [] : rechecks) {
    const doubt = stop ? await recheck.noteOwnWrites() : await recheck.confirm(call.requestId);
    if (!doubt || stop?.kind === 'blocked') continue;
    // Those who approved did so on other grounds, so they are all asked anew.
    const asking = (stop as Ask | undefined) ?? {
      kind: 'ask',
      message: `${call.tool.name} needs approval.`,
      quorum: demands.find(({ quorum }) => quorum)?.quorum,
    };
    stop = { ...asking, message: `${asking.message} ${doubt}` };
  }
  return stop;
}

/** Gives the call the result of the write that has been made in its place. */
async function adopt(task: TaskContext, request: CallRequest, call: PreparedCall, made: Made): Promise<CallReply> {
  if (made.scope === undefined) {
    const { requestId, tool, attempts: attempt, stepId } = made.entry;
    const outcome = `happened, in step "${stepId}"`;
    const data = { requestId, tool, effect: 'write', attempt, item: request.item, outcome } as const;
    const entry = { key: `made:${call.requestId}`, stepId: request.step.id, message: `${tool}: ${outcome}`, data };
    await task.log({ type: 'tool_outcome', ...entry });
    return outcomeOf(task, request, call, made.entry);
  }
  const { tool, intent, parsed } = call;
  const delivery = deliveryOf(task, tool, { intent, args: parsed, decision: request.decision });
  const latest = await task.store.ledger.get(intent.requestId);
  const entry =
    isUnsent(latest) || latest?.state === 'failed' ? await takeResult(delivery, latest ?? intent, made) : undefined;
  return entry ? outcomeOf(task, request, call, entry) : callTool(task, request);
}

/** An approver's arguments were refused, so the request opens again as it was. */
async function askAgain(task: TaskContext, request: CallRequest, refusal: YnuoError): Promise<CallReply> {
  const why = `${request.tool} needs approval again, because the changed arguments can't be used. ${refusal.message}`;
  const reply = await callTool(
    task,
    { ...request, edits: request.edits?.slice(0, -1) },
    { askBecause: clip(why, 2_000) },
  );
  return reply.kind === 'approval' ? { ...reply, dropsEdit: true } : reply;
}

async function send({ task, request, call, twins: known, limits }: Passage): Promise<CallReply | Contested> {
  const { tool, intent, parsed } = call;
  const { rerunOf } = await task.rootRecord();
  const delivery: SendableDelivery = {
    ...deliveryOf(task, tool, { intent, args: parsed, decision: request.decision }),
    slotUntil: request.slotUntil,
    messagesSeen: request.messagesSeen,
    limits,
    twins: known && { known, family: rerunOf },
    run: (context) => tool.run(parsed, context),
  };
  const unusable = request.resolution && (await applyResolution(delivery, request.resolution, request));
  const delivered = await withinResultBudget(delivery, (within) => deliver(within, !call.entry && !request.resolution));
  if ('kind' in delivered)
    return delivered.kind === 'held' || delivered.kind === 'blocked'
      ? { ...delivered, unsent: !call.entry }
      : delivered;
  const entry = await followJob(delivery, request, delivered);
  return entry.state === 'unknown'
    ? replyToUnknown(delivery, request, entry, unusable)
    : outcomeOf(task, request, call, entry);
}

/**
 * For a call that was sent before, and that this worker would not send as it was. What came of the earlier attempts
 * still counts, so this returns nothing only where they certainly had no effect.
 */
async function settleEarlierAttempts(
  task: TaskContext,
  request: CallRequest,
  { tool }: IdentifiedCall,
  recorded: LedgerEntry,
): Promise<CallReply | undefined> {
  if (recorded.effect === 'read') return undefined;
  const parsed = await sentArguments(task, tool, recorded);
  const delivery = deliveryOf(task, tool, { intent: recorded, args: parsed, decision: request.decision });
  const unusable = request.resolution && (await applyResolution(delivery, request.resolution, request));
  const entry = await followJob(delivery, request, await settle(delivery));
  if (entry.state === 'done') return outcomeOf(task, request, { tool, parsed }, entry);
  return isInDoubt(entry) ? replyToUnknown(delivery, request, entry, unusable) : undefined;
}

/** Ends a call whose tool has started a job, if its event has come or its time is up. */
async function followJob(delivery: Delivery, { awaited }: CallRequest, entry: LedgerEntry): Promise<LedgerEntry> {
  if (!isPending(entry)) return entry;
  const latest = await takeJobResult(delivery, entry);
  return isPending(latest) && awaited === latest.attempts ? expireJob(delivery, latest) : latest;
}

function isPending({ state, awaits }: LedgerEntry): boolean {
  return state === 'unknown' && awaits !== undefined && !awaits.expired;
}

/** One request ID has one set of values, so the call with the new values gets a new one. */
async function callAnew(
  task: TaskContext,
  request: CallRequest,
  { tool, entry, parsed }: PreparedCall,
): Promise<CallReply> {
  const delivery = deliveryOf(task, tool, { intent: entry as LedgerEntry, args: parsed, decision: request.decision });
  const audit = { type: 'tool_outcome', outcome: 'superseded, since its arguments now parse to other values' } as const;
  const ended = await record(delivery, audit, (latest) => ({ ...latest, state: 'failed', superseded: true }));
  // A read that had succeeded keeps its result, and so does a write that has just turned out to have happened.
  return ended.superseded ? callTool(task, request) : outcomeOf(task, request, { tool, parsed }, ended);
}

async function replyToUnknown(
  { task, tool }: Delivery,
  { resolution }: CallRequest,
  entry: LedgerEntry,
  unusable: string | undefined,
): Promise<CallReply> {
  if (isPending(entry))
    return { kind: 'pending', claim: claimOf(entry), attempt: entry.attempts, until: entry.awaits?.until };
  if (resolution?.outcome === 'skip') {
    const message = `A person skipped the call of ${entry.tool}, whose outcome is unknown.`;
    return { kind: 'failed', reason: { code: 'skipped', message }, wrong: true, fingerprint: entry.fingerprint };
  }
  const cause = unusable ? `The result given for it can't be used. ${unusable}` : entry.reason?.message;
  const settledAt = entry.deadline + settlingTimeOf(tool);
  const until = settledAt > Date.now() && !entry.awaits ? new Date(settledAt).toISOString() : undefined;
  const late = until ? ` It may still land until ${until}.` : '';
  await noteTerms(task, tool, entry.requestId);
  const message = `It is unknown whether ${entry.tool} had its effect. ${cause}${late}`;
  // A person may know better than the default, which is a guess, but not better than the tool. A repeat may be harmless.
  const isBinding = tool.settles !== undefined && tool.delivery !== 'at-least-once' && !task.rehearsal;
  return { ...(await ask(task, 'unknown_outcome', entry, message)), settlesAt: isBinding ? until : undefined };
}

async function ask(
  task: TaskContext,
  kind: 'approval' | 'unknown_outcome',
  entry: LedgerEntry,
  why: string,
): Promise<InputNeeded> {
  const { requestId, fingerprint, attempts, pinned, origins } = entry;
  const args = await task.store.artifacts.save(
    task.record.root,
    await task.load((pinned ?? entry).args),
    ceilings.shownBytes,
  );
  return {
    kind,
    requestId,
    fingerprint,
    attempt: attempts,
    args,
    pinned,
    origins,
    message: await task.redactor.mask(why),
  };
}
