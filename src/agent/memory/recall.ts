import type { EventData } from '../../core/events.js';
import { canonicalJson, clip, type Json } from '../../core/json.js';
import type { Agent } from '../../define/agents/agent.js';
import { contextKey, digest } from '../../platform/digest.js';
import { resolveEmbeddingModel } from '../../platform/model/config.js';
import { type NoteDraft, Notes } from '../../platform/store/memory/notes.js';
import type { Owner } from '../../platform/store/owners.js';
import type { Store } from '../../platform/store/store.js';
import type { TaskRecord } from '../../platform/store/tasks/tasks.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { searchNotes } from './search-notes.js';

interface Recalled {
  session: string[];
  notes: string[];
}

const limits = { standing: 5, found: 5, query: 4_000 };

/** What earlier tasks left that bears on the query. It is logged, and a retry or reset gets the same again. */
export async function recall(task: TaskContext, query: string): Promise<Recalled> {
  const { store, record } = task;
  const hasNotes = isMemoryEnabled(task.agent.definition, 'notes');
  const { history: session = [] } = record;
  if (!hasNotes && record.session === undefined) return { session, notes: [] };

  const key = digest(query);
  const logged = await readEventData<Recalled & { query: string }>(task.past, record, 'recall');
  // A replay has no notes to search but those that the task was shown.
  const earlier = logged.find((entry) => entry.query === key) ?? (task.past === store ? undefined : logged[0]);
  if (earlier) return { session: earlier.session, notes: earlier.notes };

  const { notes, outage } = hasNotes ? await findNotes(task, query) : { notes: [] };
  const recalled = await task.redactor.mask({ session, notes });
  const fallback = outage ? ` Words alone were used: ${outage}` : '';
  await task.log({
    key: `recall:${key}`,
    type: 'recall',
    message: `Recalled turns: ${session.length}, notes: ${notes.length}.${fallback}`,
    data: { query: key, ...recalled },
  });
  return recalled;
}

async function findNotes(task: TaskContext, query: string): Promise<{ notes: string[]; outage?: string }> {
  const { store, record, signal } = task;
  const all = await new Notes(store).list(ownerOf(record), ['preference', 'lesson']);
  const standing = all.filter((note) => note.standing).slice(0, limits.standing);
  const others = all.filter((note) => !standing.includes(note));
  const model = resolveEmbeddingModel(task.agent.definition.embeddingModel);
  const masked = clip(await task.redactor.mask(query), limits.query);
  const { found, outage } = await searchNotes(masked, others, { store, model, signal });
  const notes = [...standing, ...found.slice(0, limits.found)].map(
    ({ kind, text }) => `${kind === 'preference' ? 'The user said' : 'Lesson'}: ${text}`,
  );
  return { notes, outage };
}

/** The arguments that worked when this very call last failed, or else the same ones. */
export async function correctedArgs(
  task: TaskContext,
  tool: string,
  args: Json,
  { silent = false } = {},
): Promise<Json> {
  if (!isMemoryEnabled(task.agent.definition, 'notes')) return args;
  const corrected = task.rehearsal?.playback
    ? await recordedCorrection(task, tool, args)
    : await findCorrection(new Notes(task.store), ownerOf(task.record), tool, args);
  if (corrected === undefined) return args;
  if (silent) return corrected;
  await task.log({
    key: `corrected:${digest(tool, args)}`,
    type: 'memory',
    message: `${tool} gets the arguments that worked in an earlier task.`,
    data: { tool, from: args, to: corrected },
  });
  return corrected;
}

async function recordedCorrection(task: TaskContext, tool: string, args: Json): Promise<Json | undefined> {
  const logged = await readEventData<EventData['memory']>(task.past, task.record, 'memory');
  const masked = digest(tool, await task.redactor.mask(args));
  return logged.find((data) => digest(data.tool, data.from) === masked)?.to;
}

export function isMemoryEnabled({ memory }: Agent, layer: 'notes' | 'templates'): boolean {
  return typeof memory === 'object' ? memory[layer] === true : memory === true;
}

export function ownerOf({ agent, principal, context }: TaskRecord): Owner {
  if (principal) return { agent, principal: principal.id };
  return Object.keys(context).length > 0 ? { agent, context: contextKey(context) } : { agent };
}

/** The data of this task's own events of one type, in order. */
export async function readEventData<Data>({ db }: Store, { root, taskId }: TaskRecord, type: string): Promise<Data[]> {
  const rows = await db
    .selectFrom('events')
    .select('entry')
    .where((where) => where.and({ root, task_id: taskId, type }))
    .orderBy('position')
    .execute();
  return rows.map((row) => JSON.parse(row.entry).data);
}

export type Correction = NonNullable<NoteDraft['correction']>;

/** A correction expires, because the original arguments may become right again without any call failing. */
const lifetimeMs = 30 * 24 * 3_600_000;
const maxArgumentChars = 4_000;

function callKey(tool: string, args: Json): string {
  return digest(tool, args);
}

function noteOn(correction: Correction): NoteDraft {
  const { tool, from, to } = correction;
  const text = `${tool}: ${clip(canonicalJson(from), 300)} becomes ${clip(canonicalJson(to), 300)}`;
  return { kind: 'arguments', subject: callKey(tool, from), text, correction };
}

async function findCorrection(notes: Notes, owner: Owner, tool: string, args: Json): Promise<Json | undefined> {
  const note = await notes.find(owner, { kind: 'arguments', subject: callKey(tool, args) });
  return note && Date.now() - note.at < lifetimeMs ? note.correction?.to : undefined;
}

/** Stores corrections that worked. An older one is updated if its result was corrected, or dropped if that failed. */
export async function updateCorrections(
  notes: Notes,
  owner: Owner,
  { at, worked, failed }: { at: number; worked: Correction[]; failed: { tool: string; args: Json }[] },
): Promise<void> {
  if (worked.length + failed.length === 0) return;
  const fresh = worked.filter(
    ({ from, to }) => canonicalJson(from) !== canonicalJson(to) && canonicalJson([from, to]).length <= maxArgumentChars,
  );
  const moves = new Map(fresh.map(({ tool, from, to }) => [callKey(tool, from), to]));
  const targets = new Set(fresh.map(({ tool, to }) => callKey(tool, to)));
  const broken = new Set(failed.map(({ tool, args }) => callKey(tool, args)));
  const forgotten: string[] = [];
  const followed: Correction[] = [];
  for (const { id, subject, correction } of await notes.list(owner, ['arguments'])) {
    if (!correction || moves.has(subject)) continue;
    const target = callKey(correction.tool, correction.to);
    const to = moves.get(target);
    if (targets.has(subject) || (to === undefined && broken.has(target))) forgotten.push(id);
    else if (to !== undefined) followed.push({ ...correction, to });
  }
  await notes.remove(forgotten);
  await notes.put(owner, at, [...followed, ...fresh].map(noteOn));
}
