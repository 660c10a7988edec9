import type { RerunPreview, TaskSnapshot } from '../../core/contracts/activities.js';
import { resultKey, type Scope } from '../../core/contracts/common.js';
import type { Planned } from '../../core/contracts/model-activities.js';
import { YnuoError } from '../../core/errors.js';
import { isSatisfied } from '../../core/machine/state.js';
import { memberIds } from '../../core/plans/groups.js';
import { dependenciesOf } from '../../core/plans/references.js';
import { fromEarlierContent, type Taint } from '../../core/plans/taint.js';
import { suggest } from '../../core/suggest.js';
import type { TaskRequest } from '../../core/task.js';
import { effectOf, rootStepOf } from '../../platform/store/effects/effects.js';
import type { LedgerEntry } from '../../platform/store/effects/ledger.js';
import type { Store } from '../../platform/store/store.js';
import type { TaskRecord } from '../../platform/store/tasks/tasks.js';
import type { Runtime, TaskContext } from '../../runtime/task-context.js';
import { restoredError, restoredKey } from '../effects/lost-writes.js';
import { checkCallersPlan } from '../planning/given-plan.js';
import { closeIfTerminated } from './close-terminated.js';

export interface RerunSource {
  record: TaskRecord;
  snapshot: TaskSnapshot;
  request: TaskRequest;
  writes: LedgerEntry[];
  /** The key of the first task of those that are reruns of each other. */
  family: string;
  /** What the user wrote in mid-task, which may have corrected the goal. */
  corrections: string[];
  /** The steps that run again. */
  again: Set<string>;
}

export async function rerunSource(store: Store, { of, from }: { of: string; from: string }): Promise<RerunSource> {
  const found = await store.tasks.find(of);
  if (!found?.snapshot) {
    throw new YnuoError(
      'cannot_rerun',
      `The store has no ending of the task "${of}". It is still open, it never began, or its data has been removed. Start a new task instead.`,
    );
  }
  const { record, snapshot } = found;
  if (await store.events.has(record.root, restoredKey)) throw restoredError();
  if (record.order)
    throw new YnuoError(
      'cannot_rerun',
      `The task "${of}" is a work order. Rerun its controller's task from the agent step.`,
    );
  const ids = snapshot.steps.map(({ step }) => step.id);
  if (!ids.includes(from))
    throw new YnuoError('unknown_step', `The task "${of}" has no step "${from}".${suggest(from, ids)}`);
  const { agent, goal, inputs, principal, context, session, priority, interactive, approvePlan, limits } = record;
  const messages = await store.messages.ofTask(record.root);
  const request = {
    agent,
    goal: goal || undefined,
    inputs,
    principal,
    context,
    session,
    priority,
    interactive,
    approvePlan,
    limits,
    labels: record.labels,
    // What was only rehearsed must not pass for made.
    dryRun: record.dryRun === undefined ? undefined : true,
    untrusted: [record, ...messages].some(({ untrusted }) => untrusted) || undefined,
    fromUser: [record, ...messages].some(({ fromUser }) => fromUser) || undefined,
  };
  const writes = await store.ledger.list(record.root, '', ['write']);
  const undone = writes.filter(({ state }) => state === 'undone').map((write) => rootStepOf(write, ''));
  return {
    record,
    snapshot,
    request,
    writes,
    family: record.rerunOf ?? record.key,
    corrections: (await store.messages.ofTask(record.root, { numbered: true })).map(({ text }) => text),
    again: stepsToRun(snapshot, from, new Set([...undone, ...(snapshot.withoutResult ?? [])])),
  };
}

/** The named step, every step without a result that still stands, and all that follows from those. */
function stepsToRun({ steps }: TaskSnapshot, from: string, lost: Set<string>): Set<string> {
  const stale = steps.filter(
    ({ status, step, replaced }) => !replaced && (lost.has(step.id) || !isSatisfied({ step, status })),
  );
  const dependents = new Map(steps.map(({ step }): [string, string[]] => [step.id, []]));
  // A group runs again as a whole.
  for (const { step, replaced } of steps)
    if (!replaced) for (const id of [...dependenciesOf(step), ...memberIds(step)]) dependents.get(id)?.push(step.id);
  const again = new Set([from, ...stale.map(({ step }) => step.id)]);
  for (const id of again) for (const dependent of dependents.get(id) ?? []) again.add(dependent);
  return again;
}

export async function planRerun(task: TaskContext, { snapshot, again }: RerunSource): Promise<Planned> {
  const { goals, output, needsAnswer, untrusted, scope } = snapshot;
  const steps = snapshot.steps.filter(({ step, replaced }) => !replaced || again.has(step.id));
  const plan = await checkCallersPlan(task, { goals, output, steps: steps.map(({ step }) => step) });
  const kept = steps.filter(({ step }) => !again.has(step.id));
  const values: Scope['values'] = {};
  for (const { step } of kept) {
    // Saved anew, so that the rerun owns all that it refers to.
    values[resultKey(step.id)] = await task.save(await task.result(scope, step.id));
  }
  const archive = await task.store.artifacts.put(task.record.root, values);
  // Earlier releases did not say who wrote a plan, and their planner always gave it goals.
  const byModel = snapshot.byModel ?? Boolean(goals?.length);
  const unknown = untrusted ? [fromEarlierContent] : undefined;
  const taint = snapshot.taint ?? {
    plan: byModel ? unknown : undefined,
    steps: unknown ? kept.map(({ step }): [string, Taint] => [step.id, unknown]) : [],
  };
  const reports = kept.map(({ step, status, error }) => ({ id: step.id, status, error }));
  return { plan, origin: 'caller', needsAnswer, reused: { steps: reports, archive, untrusted, taint, byModel } };
}

export async function previewRerun(
  runtime: Runtime,
  { taskId, from }: { taskId: string; from: string },
  signal: AbortSignal,
): Promise<RerunPreview> {
  await closeIfTerminated(runtime, taskId, signal);
  const { store } = runtime;
  const { record, writes, family, again } = await rerunSource(store, { of: taskId, from });
  for (const key of [family, ...(await store.tasks.reruns(family))])
    if (key !== record.key) writes.push(...(await store.ledger.list(key, '', ['write'])));
  const repeats = writes.filter((write) => again.has(rootStepOf(write, ''))).flatMap((write) => effectOf(write) ?? []);
  const { agent, goal, priority } = record;
  const request = { agent, goal: goal || undefined, priority, rerun: { of: taskId, from } };
  return { request, repeats: repeats.filter(({ status }) => status !== 'undone').slice(0, 2_000) };
}
