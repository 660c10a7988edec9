// Works out a call's `once` key and amounts, and what follows where the store has no room for them.

import { toMilliseconds } from '../../../core/durations.js';
import { YnuoError } from '../../../core/errors.js';
import { asText, canonicalJson, clip, type Json } from '../../../core/json.js';
import { describeValue, quote } from '../../../core/suggest.js';
import type { ApprovalContext } from '../../../define/tools/rules.js';
import { capScope, contextKey, onceScope, readKey } from '../../../platform/digest.js';
import { toTypedJson } from '../../../platform/schemas/typed-json.js';
import type { LedgerEntry } from '../../../platform/store/effects/ledger.js';
import { findConflict, findRehearsedConflict, type Limit } from '../../../platform/store/effects/reservations.js';
import { callRule } from '../../../platform/user-code.js';
import { describePeriod } from '../../../runtime/models/budgets.js';
import { TaskContext } from '../../../runtime/task-context.js';
import { callContext, type Delivery, save, saveWith } from '../delivery.js';
import { recordedOutput } from '../recorded-call.js';
import { saveOutput } from '../results.js';
import type { Made, Passage, Stop, Subject } from './passage.js';

export async function once({ task, call, subjects, limits }: Passage): Promise<undefined> {
  for (const subject of subjects) limits.push(...(await keyOf(task, subject, callContext(task, call.intent))));
  return undefined;
}

export async function caps({ task, call, subjects, limits }: Passage): Promise<undefined> {
  // A fallback that shares a cap with its tool counts once.
  for (const subject of subjects)
    for (const limit of await amountsOf(task, subject, callContext(task, call.intent)))
      if (!limits.some(({ scope }) => scope === limit.scope)) limits.push(limit);
  return undefined;
}

export async function keyOf(task: TaskContext, { tool, args }: Subject, context: ApprovalContext): Promise<Limit[]> {
  if (!tool.once) return [];
  const key = await callRule(`the "once" function of ${tool.name}`, async () =>
    readKey(await tool.once?.(args, context)),
  );
  return [{ scope: onceScope(tool.name, key), label: await labelOf(task, key) }];
}

export async function amountsOf(
  task: TaskContext,
  { tool, args }: Subject,
  context: ApprovalContext,
): Promise<Limit[]> {
  const limits: Limit[] = [];
  for (const cap of tool.caps ?? []) {
    const { name, max, per } = cap;
    const of = `function of the cap ${quote(name)} of ${tool.name}`;
    const by = cap.by && (await callRule(`the "by" ${of}`, async () => readKey(await cap.by?.(args, context))));
    const amount = await callRule(`the "amount" ${of}`, async () => {
      const given = cap.amount ? await cap.amount(args, context) : 1;
      if (Number.isFinite(given) && given >= 0) return given;
      throw new Error(`It gave ${describeValue(given)}, and must give a finite number of at least 0.`);
    });
    const label = by === undefined ? undefined : await labelOf(task, by);
    limits.push({
      scope: capScope(name, by),
      cap: name,
      label,
      amount,
      max,
      per: per ? toMilliseconds(per) : undefined,
    });
  }
  return limits;
}

async function labelOf({ redactor }: TaskContext, key: Json): Promise<string> {
  return clip(asText(await redactor.mask(key)), 200);
}

/** It says nothing of what others have used, since a model is told. */
export function describeCap({ cap = '', max, per }: Limit): string {
  return `the cap ${quote(cap)}, which allows ${max}${describePeriod(per)}`;
}

/** Throws `cap_exceeded` or `already_done`. */
export async function findObstacle(passage: Passage): Promise<Stop | undefined> {
  const { task, call, limits } = passage;
  const { name } = call.tool;
  if (limits.length === 0) return undefined;
  const [{ db }, { dryRun: batch }, { requestId }] = [task.store, task.record, call];
  const conflict = await (batch
    ? findRehearsedConflict(db, { batch, requestId, limits })
    : findConflict(db, requestId, limits, task.now()));
  if (!conflict) return undefined;
  const { limit, holder } = conflict;
  if (!holder)
    throw new YnuoError(
      'cap_exceeded',
      `${name} was not called, because its amount of ${limit.amount} would pass ${describeCap(limit)}. Do not split or change it to get through.`,
    );
  if (holder.isInDoubt) {
    const message = `Another write of ${name} has the key ${limit.label}, and this one waits until its outcome is known.`;
    return { kind: 'blocked', on: limit.scope, reason: { code: 'key_in_doubt', message } };
  }
  const entry = await task.store.ledger.get(holder.requestId);
  const first = entry && (await ownerOf(task, entry));
  if (first && entry.output && !entry.reason && (await isSameCall(passage, first, entry)))
    return { kind: 'made', entry, scope: first.record.root === task.record.root ? undefined : limit.scope };
  throw new YnuoError(
    'already_done',
    `${name} was not called, because a write with the key ${limit.label} has been made already, and it is made only once.`,
  );
}

/** Only its record and its placeholders are used, so its agent need not be on this worker. */
async function ownerOf({ runtime, agent }: TaskContext, entry: LedgerEntry): Promise<TaskContext | undefined> {
  const record = await runtime.store.tasks.get(entry.task);
  return record && new TaskContext(runtime, record, agent);
}

/** Tasks without a principal are told apart by their context. */
async function isSameCall({ task, call }: Passage, first: TaskContext, entry: LedgerEntry): Promise<boolean> {
  const whose = ({ record }: TaskContext): string =>
    JSON.stringify(record.principal ? [record.principal.id] : contextKey(record.context));
  const values = (owner: TaskContext, { args, pinned }: LedgerEntry): Promise<string[]> =>
    Promise.all(
      [args, pinned?.args ?? args].map(async (one) =>
        canonicalJson(await owner.redactor.restore(await owner.load(one))),
      ),
    );
  if (whose(task) !== whose(first)) return false;
  const [own, theirs] = [await values(task, call.intent), await values(first, entry)];
  return own.some((json, index) => json === theirs[index]);
}

/** Records the call as done with the other task's result. Nothing where that write has changed meanwhile. */
export async function takeResult(delivery: Delivery, own: LedgerEntry, made: Made): Promise<LedgerEntry | undefined> {
  const { task } = delivery;
  const first = await ownerOf(task, made.entry);
  if (!first) return undefined;
  const output = await recordedOutput(first, made.entry);
  const entry: LedgerEntry = {
    ...own,
    ...(await saveOutput(task, { output: toTypedJson(output) }, own)),
    state: 'done',
    reason: undefined,
    shares: undefined,
    tookFrom: made.entry.requestId,
    hasNoResult: made.entry.hasNoResult,
  };
  const audit = { type: 'tool_outcome', outcome: `happened, as ${made.entry.requestId} of another task` } as const;
  // The real write must stay free to be undone.
  if (task.isDryRun) return save(delivery, entry, audit);
  return saveWith(delivery, entry, audit, (taken, event) =>
    task.store.ledger.take(task.record, taken, event, made.scope ?? ''),
  );
}
