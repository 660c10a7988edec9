// What people and other systems did to a recorded task, in the words of a case.
import type { TaskEvent } from '../core/events.js';
import { canonicalJson, type Json, type JsonObject } from '../core/json.js';
import type { TaskResult } from '../core/task.js';
import { digest } from '../platform/digest.js';
import type { Store } from '../platform/store/store.js';
import type { StoredAttachment } from '../platform/store/values/files.js';
import { findGivenValue } from '../rehearsal/recorded-people.js';
import type { Arrival, CaseAttachment, CaseVerdict } from './case-schema.js';

export interface Recorded {
  store: Store;
  root: string;
  /** In the order of their times. */
  events: TaskEvent[];
  result: Partial<TaskResult>;
  /** What the case can't repeat. */
  gaps: Set<string>;
  readAttachments(stored?: StoredAttachment[]): Promise<CaseAttachment[] | undefined>;
}

type Verdict = TaskEvent<'approved' | 'rejected' | 'answered' | 'resolved'>;

/** A request to a person, with its last verdict. */
interface Request {
  asked: TaskEvent<'waiting'>;
  verdict?: Verdict;
}

export function ofType<Type extends TaskEvent['type']>(events: TaskEvent[], ...types: Type[]): TaskEvent<Type>[] {
  return events.filter(({ type }) => types.includes(type as Type)) as TaskEvent<Type>[];
}

async function load({ store }: Recorded, value: Json | undefined, ref?: string): Promise<Json> {
  return ref ? store.artifacts.get(ref) : (value ?? null);
}

export async function readPeople(
  recorded: Recorded,
): Promise<{ answers: Json[]; verdicts: CaseVerdict[]; arrivals: Arrival[]; asked: number }> {
  const { events, store, gaps } = recorded;
  const given = ofType(events, 'approved', 'rejected', 'answered', 'resolved');
  const requests = ofType(events, 'waiting').map((asked): Request => {
    const isOwn = ({ taskId, data }: Verdict): boolean => taskId === asked.taskId && data?.id === asked.data.id;
    return { asked, verdict: given.findLast(isOwn) };
  });
  const arrivals = await readArrivals(recorded, requests);
  const answers: Json[] = [];
  const verdicts: CaseVerdict[] = [];
  for (const [index, { asked, verdict }] of requests.entries()) {
    const { wait } = asked.data;
    const byMessage = verdict?.data?.by === 'The user' || verdict?.data?.by === 'Ynuo';
    if ((byMessage || !verdict) && arrivals.some(({ atRequest }) => atRequest === index + 1)) continue;
    if (verdict?.type === 'answered') answers.push(await readAnswer(recorded, verdict));
    else if (!verdict || !wait) gaps.add(`The record has no usable verdict for the request ${asked.data.id}. Add one.`);
    else if (wait.kind === 'plan')
      verdicts.push({ approve: verdict.type === 'approved', reason: verdict.data?.reason });
    else if (wait.kind !== 'question') {
      const args = (await load(recorded, wait.args, wait.argsRef)) as JsonObject;
      const call = { tool: wait.tool, args };
      if (verdict.type === 'resolved') {
        const outcome = verdict.data.detail as CaseVerdict['outcome'];
        const saved = outcome === 'happened' ? (await store.ledger.get(wait.requestId))?.output : undefined;
        verdicts.push({ ...call, outcome, output: saved && (await store.artifacts.load(saved)) });
      } else {
        const edit = verdict.data?.editedTool ? await readEdit(recorded, verdict, args) : undefined;
        verdicts.push({ ...call, approve: verdict.type === 'approved', edit, reason: verdict.data?.reason });
      }
    }
  }
  return { answers, verdicts, arrivals, asked: requests.length };
}

async function readAnswer({ store, gaps }: Recorded, verdict: TaskEvent<'answered'>): Promise<Json> {
  const value = await findGivenValue(store, verdict);
  if (value !== undefined) return value;
  const { detail = '' } = verdict.data;
  if (detail.endsWith('…')) gaps.add('The log has only the start of a long answer. Complete it in "answers".');
  return detail;
}

/** The arguments that differ from those that were shown. */
async function readEdit(
  { store, gaps }: Recorded,
  verdict: Verdict,
  shown: JsonObject,
): Promise<JsonObject | undefined> {
  const edited = (await findGivenValue(store, verdict)) as JsonObject | undefined;
  if (!edited) {
    gaps.add(`The record lacks the edit of ${verdict.data?.id}. Add it to "verdicts".`);
    return undefined;
  }
  const changed = Object.keys({ ...shown, ...edited }).filter(
    (name) => canonicalJson(shown[name]) !== canonicalJson(edited[name]),
  );
  return Object.fromEntries(changed.map((name) => [name, edited[name] ?? null]));
}

async function readArrivals(recorded: Recorded, requests: Request[]): Promise<Arrival[]> {
  const { store, root, events, result } = recorded;
  const calls = ofType(events, 'tool_call').filter(({ data }) => data.attempt === 1 && data.effect !== 'undo');
  const timing = (at: string): Arrival => {
    const open = requests.findLastIndex(({ asked, verdict }) => asked.at <= at && (!verdict || verdict.at >= at));
    return open >= 0 ? { atRequest: open + 1 } : { atCall: calls.filter((call) => call.at <= at).length || undefined };
  };
  const messages = await store.messages.ofTask(root);
  const untaken = await store.db
    .selectFrom('outside_events')
    .select('key')
    .where('root', '=', root)
    .where('taker', 'is', null)
    .execute();
  const arrivals: Arrival[] = [];
  for (const event of ofType(events, 'message', 'event')) {
    if (event.type === 'event') {
      const { name, id, value, valueRef } = event.data;
      // An event is kept until it is taken, so its time doesn't matter, unless it came too late for that.
      if (untaken.some(({ key }) => key === digest(root, name, id))) continue;
      arrivals.push({ event: name, value: await load(recorded, value, valueRef) });
      continue;
    }
    const stored = messages.find(({ id, role }) => role === 'user' && id === event.data.id);
    if (!stored) continue;
    const { text, untrusted, fromUser, at } = stored;
    const attachments = await recorded.readAttachments(stored.attachments);
    arrivals.push({ message: text, attachments, untrusted, fromUser, ...timing(at) });
  }
  if (result.reason?.code === 'aborted') {
    const moves = ofType(events, 'state').filter(({ taskId }) => taskId === result.taskId);
    const undoing = moves.find(({ data }) => data.to === 'rolling_back');
    const at = (undoing ?? moves.at(-1))?.at ?? '';
    arrivals.push({ abort: result.reason.message, rollback: undoing !== undefined, ...timing(at) });
  }
  return arrivals;
}
