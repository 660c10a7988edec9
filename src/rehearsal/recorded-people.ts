// Plays all who wrote to the recorded task: its user, its approvers, its operators and the senders of its events.
import { permissionsAsked } from '../core/approvers.js';
import type { Value } from '../core/contracts/common.js';
import type { TaskEvent } from '../core/events.js';
import { canonicalJson, isObject, type Json } from '../core/json.js';
import { quote } from '../core/suggest.js';
import type { Wait } from '../core/task.js';
import { createRedactor } from '../platform/redaction/redactor.js';
import { findKeptValue } from '../platform/store/log/kept-values.js';
import type { Store } from '../platform/store/store.js';
import { Queues, type RecordedEvent, type Recording } from './recording.js';

interface Signal {
  at: number;
  name: string;
  fields: object;
}

/** A request of the recorded task, with its verdicts. */
interface Asked {
  approvers: number;
  verdicts: (Signal & { fields: { args?: Json } })[];
  isTaken?: boolean;
}

const verdictSignals = { approved: 'approve', rejected: 'reject', answered: 'answer', resolved: 'resolve' };

/** By these a request finds its like in the record, the closest first. */
function keysOf(wait: Pick<Wait, 'id' | 'kind' | 'taskId' | 'stepId'> & Partial<Wait>): string[] {
  const { id, kind, taskId, stepId } = wait;
  if (kind === 'question' || kind === 'plan') return [`${kind} ${taskId} ${stepId}`, `${kind} ${taskId}`];
  // The ID starts with the call's request ID, which 0.2.0 didn't log.
  const ofCall = id.split('-', 2).join();
  return 'args' in wait ? [ofCall, canonicalJson([kind, wait.tool, wait.args])] : [ofCall];
}

export class RecordedPeople {
  /** What came unasked, in order. */
  readonly commands: Signal[] = [];
  private readonly asked = new Queues<Asked>();

  static async of(recording: Recording): Promise<RecordedPeople> {
    const people = new RecordedPeople();
    await people.readRequests(recording);
    people.commands.push(...(await readCommands(recording)));
    return people;
  }

  /** A call or plan that nobody was asked about is approved, so that what follows it shows. A text says what is lacking. */
  repliesTo(wait: Wait): Signal[] | string {
    const asked = keysOf(wait)
      .flatMap((key) => this.asked.get(key)?.find(({ isTaken }) => !isTaken) ?? [])
      .at(0);
    if (asked) asked.isTaken = true;
    else if (wait.kind === 'question') return `It asks ${quote(wait.question)}, and the record has no answer.`;
    else if (wait.kind === 'unknown_outcome') return [];
    const approvers = wait.kind === 'approval' ? wait.approvers : undefined;
    const permissions = approvers && permissionsAsked(approvers);
    const { verdicts = [], approvers: needed = 0 } = asked ?? {};
    const given = verdicts.filter(({ name }) => name === 'approve');
    const isApproved = given.length >= needed && given.length === verdicts.length;
    // Today's rule may ask for more people, or for others.
    const further = Array.from({ length: isApproved ? (approvers?.count ?? 1) : 0 }, (_, serial) => ({
      at: verdicts.at(-1)?.at ?? 0,
      name: 'approve',
      fields: { by: `approver ${serial + 1}` },
    }));
    return [...verdicts, ...further].map(({ at, name, fields }) => ({
      at,
      name,
      fields: { ...fields, id: wait.id, ...(name === 'approve' && { permissions }) },
    }));
  }

  private async readRequests(recording: Recording): Promise<void> {
    const byId = new Map<string, Asked>();
    // The workflow's entries may reach the log out of order.
    const inOrder = recording.events.toSorted((a, b) => a.moment.at - b.moment.at || (a.serial ?? 0) - (b.serial ?? 0));
    for (const event of inOrder) {
      const name = verdictSignals[event.type as keyof typeof verdictSignals];
      const decided = name && !event.data?.withdrawn && byId.get(String(event.data?.id));
      if (decided) decided.verdicts.push({ at: event.moment.at, name, fields: await fieldsOf(recording, event) });
      if (event.type !== 'waiting') continue;
      const { id, kind, wait } = event.data;
      const asked = { approvers: (wait?.kind === 'approval' && wait.approvers?.count) || 1, verdicts: [] };
      byId.set(id, asked);
      for (const key of keysOf({ ...wait, id, kind, taskId: event.taskId, stepId: event.stepId } as Wait))
        this.asked.add(key, asked);
    }
  }
}

async function fieldsOf(recording: Recording, event: RecordedEvent): Promise<object> {
  const { by, reason, detail, editedTool } = event.data ?? {};
  // The call's last outcome is replayed, so only a write that stayed in doubt is asked about.
  if (event.type === 'resolved') return { by, outcome: 'skip' };
  if (event.type !== 'answered' && !editedTool) return { by, reason };
  const value = await findGivenValue(recording.store, event);
  if (event.type !== 'answered') return { by, reason, args: value };
  return { by, value: await restored(recording, value === undefined ? detail : value) };
}

/** A verdict's answer or edited arguments, masked. Earlier releases logged an answer only as text, and no edit. */
export async function findGivenValue(store: Store, { taskId, data }: TaskEvent): Promise<Json | undefined> {
  if (data?.value !== undefined) return data.value;
  const { record } = (await store.tasks.find(taskId)) ?? {};
  const stored = record && (await findKeptValue(store.db, record, `verdict:${data?.id}`));
  return stored === undefined ? undefined : store.artifacts.load(stored as Value);
}

function restored<T>({ store, record }: Recording, value: T): Promise<T> {
  return createRedactor(store, record.vault ?? record.root).restore(value);
}

async function readCommands(recording: Recording): Promise<Signal[]> {
  const { store, record, kept } = recording;
  const events = recording.events.filter(({ taskId }) => taskId === record.taskId);
  const messages = await store.messages.ofTask(record.root);
  const plans = kept.filter((value) => isObject(value) && 'replan' in value) as { replan: string; plan: Json }[];
  const signals: Signal[] = [];

  for (const event of events) {
    const add = (name: string, fields: object): unknown => signals.push({ at: event.moment.at, name, fields });
    if (event.type === 'message') {
      const { id, text, untrusted, fromUser } =
        messages.find((one) => one.id === event.data.id && one.role === 'user') ?? {};
      add('message', { id, text: await restored(recording, text), untrusted, fromUser });
    } else if (event.type === 'event') {
      const { name, id, value, valueRef } = event.data;
      add(
        'event',
        await restored(recording, { name, id, value: valueRef ? await store.artifacts.get(valueRef) : value }),
      );
    } else if (event.type === 'command' && event.data.command === 'replan') {
      const { reason } = await restored(recording, event.data);
      const isOwn = reason === undefined || plans[0]?.replan === reason;
      add('replan', { reason, plan: isOwn ? plans.shift()?.plan : undefined });
    } else if (event.type === 'command' && event.data.command !== 'message' && event.data.command !== 'event') {
      const { command, reason, rollback } = event.data;
      add(command, { reason, rollback });
    }
  }
  // An abort under an earlier release shows only in how the task ended.
  const states = events.filter((event) => event.type === 'state');
  const ending = states.find(({ data }) => data.to === 'rolling_back') ?? states.at(-1);
  if (ending && states.at(-1)?.data.to === 'aborted' && !signals.some(({ name }) => name === 'abort'))
    signals.push({ at: ending.moment.at, name: 'abort', fields: { rollback: ending.data.to === 'rolling_back' } });
  return signals.sort((a, b) => a.at - b.at);
}
