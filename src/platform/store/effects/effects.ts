import { clip } from '../../../core/json.js';
import { type Effect, isUnsettled, type TaskResult } from '../../../core/task.js';
import type { Store } from '../store.js';
import type { TaskRecord } from '../tasks/tasks.js';
import { isInDoubt, type LedgerEntry } from './ledger.js';

const effectsListed = 2_000;
const unrehearsedListed = 200;
/** A result may travel in a failure or a memo. Arguments beyond this are stored. */
const inlineChars = 100_000;
const byUrgency: Effect['status'][] = ['unknown', 'undo_failed', 'refused', 'applied', 'planned', 'undone'];

const landedLate = 'Only after the task had ended was it known to have happened.';

export const madeByAnother = 'Another task has made this write, and this one took its result.';

/** Nothing for a write that certainly didn't happen. */
export function effectOf(entry: LedgerEntry): Effect | undefined {
  const { requestId, tool, item, state, undo, pinned } = entry;
  const { args } = pinned ?? entry;
  const values = entry.argsLost ? {} : 'inline' in args ? { args: args.inline } : { argsRef: args.ref };
  const write = { requestId, stepId: entry.path + entry.stepId, tool, ...(item !== undefined && { item }), ...values };
  if (entry.planned) return { ...write, origins: entry.origins, ...asPlanned(entry) };
  if (isInDoubt(entry)) {
    const job = entry.awaits && `It was started, and the event ${JSON.stringify(entry.awaits.event)} has not arrived.`;
    const message = entry.reason?.message ?? job;
    return { ...write, status: 'unknown', message: message && clip(message, 300) };
  }
  if (state === 'undone') return { ...write, status: 'undone' };
  if (state !== 'done') return undefined;
  if (entry.tookFrom)
    return { ...write, requestId: entry.tookFrom, status: 'applied', reused: true, message: madeByAnother };
  return undo ? { ...write, status: undo.status, message: clip(undo.problem, 300) } : { ...write, status: 'applied' };
}

function asPlanned({ planned = {}, tookFrom, state, reason }: LedgerEntry): Pick<Effect, 'status'> & Partial<Effect> {
  const { approval, halt } = planned;
  if (tookFrom) {
    const message = 'It would not be sent. Another task has made this write, and this one would take its result.';
    return { status: 'refused', rule: 'already_done', reused: true, message };
  }
  const failure = reason && `It would fail: ${clip(reason.message, 300)}`;
  const undo = state === 'undone' && 'It would be undone again, since the task does not get to its end.';
  const message = [halt, approval, failure, undo].filter(Boolean).join(' ') || undefined;
  return { status: 'planned', needsApproval: approval !== undefined, rule: halt && 'halted', message };
}

type Report = Pick<TaskResult, 'effects' | 'effectsOmitted' | 'notRehearsed'>;

/** In order of completion. */
export function listEffects(writes: LedgerEntry[]): Effect[] {
  const inOrder = [...writes.filter((entry) => !isInDoubt(entry)), ...writes.filter(isInDoubt)];
  return inOrder.flatMap((entry) => effectOf(entry) ?? []);
}

/** A list too long for a result keeps first what someone must act on. */
export function keepMostUrgent(all: Effect[]): Effect[] {
  if (all.length <= effectsListed) return all;
  const urgency = ({ status }: Effect): number => byUrgency.indexOf(status);
  const kept = new Set(all.toSorted((a, b) => urgency(a) - urgency(b)).slice(0, effectsListed));
  return all.filter((effect) => kept.has(effect));
}

export async function reportEffects(store: Store, task: TaskRecord, writes: LedgerEntry[]): Promise<Report> {
  const { effects: all, notRehearsed } =
    task.dryRun === undefined
      ? { effects: listEffects(writes), notRehearsed: undefined }
      : await reportDryRun(store, task, writes);
  const effects = keepMostUrgent(all);
  let room = inlineChars;
  for (const effect of effects) {
    room -= JSON.stringify([effect.args, effect.origins]).length;
    if (room >= 0 || effect.args === undefined) continue;
    Object.assign(effect, {
      argsRef: await store.artifacts.put(task.root, effect.args),
      args: undefined,
      origins: undefined,
    });
  }
  const omitted = all.length - effects.length;
  return { effects, ...(omitted > 0 && { effectsOmitted: omitted }), ...(notRehearsed && { notRehearsed }) };
}

/** A write may land, or an operator may settle it, after its task's result was recorded. */
export async function updateEffects(store: Store, effects: Effect[], ending?: TaskResult['status']): Promise<Effect[]> {
  const updated: Effect[] = [];
  for (const effect of effects) {
    const entry = isUnsettled(effect) ? await store.ledger.get(effect.requestId) : undefined;
    const status = entry ? effectOf(entry)?.status : effect.status;
    if (status === undefined) continue;
    const isLate = effect.status === 'unknown' && status === 'applied';
    if (isLate) updated.push({ ...effect, status, message: ending === 'done' ? undefined : landedLate });
    else updated.push(status === 'undone' && entry ? { ...effect, status, message: undefined } : effect);
  }
  return updated;
}

/** A refused write never reaches the ledger, so the log has it. */
async function reportDryRun(store: Store, { root, path }: TaskRecord, writes: LedgerEntry[]): Promise<Report> {
  const placed = writes.map((entry) => ({
    at: entry.sequence || Number.MAX_SAFE_INTEGER,
    effect: effectOf(entry) as Effect,
  }));
  const notRehearsed: Report['notRehearsed'] = [];
  for await (const event of store.events.all(root, { types: ['tool_refused', 'not_rehearsed'] })) {
    const { path: own = '', item } = event.data;
    const [stepId, message] = [own + (event.stepId ?? '') || undefined, clip(event.message, 300)];
    if (!own.startsWith(path)) continue;
    if (event.type === 'not_rehearsed') notRehearsed.push({ stepId, item, why: message });
    else if (event.data.effect === 'write') {
      const { requestId = '', tool, code: rule, origins, input: args, inputRef: argsRef } = event.data;
      const write = { requestId, stepId: stepId ?? '', tool, item, args, argsRef, origins };
      placed.push({ at: event.position, effect: { ...write, status: 'refused', rule, message } });
    }
  }
  const effects = placed.sort((a, b) => a.at - b.at).map(({ effect }) => effect);
  return { effects, notRehearsed: notRehearsed.slice(0, unrehearsedListed) };
}

/** The step of the task at `path` that made the call, itself or through a sub-agent. */
export function rootStepOf(entry: LedgerEntry, path: string): string {
  return `${entry.path.slice(path.length)}${entry.stepId}`.split(/[/[]/)[0] as string;
}
