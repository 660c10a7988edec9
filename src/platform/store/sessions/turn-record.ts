// A turn's requests, calls and effects are read from the log and the ledger each time, so they stay true after a late
// result or an operator's `settle`. Only `prune` makes a copy.
import type { Kysely } from 'kysely';
import type { TurnCall, TurnRecord } from '../../../core/conversation.js';
import type { TaskEvent } from '../../../core/events.js';
import { keepMostUrgent, listEffects } from '../effects/effects.js';
import { isInDoubt, Ledger, type LedgerEntry } from '../effects/ledger.js';
import { Events } from '../log/events.js';
import type { Database } from '../schema.js';
import { Messages } from './messages.js';

type Asked = TurnRecord['requests'][number];

const verdicts = ['approved', 'rejected', 'answered', 'resolved'] as const;
const types = ['task', 'message', 'waiting', 'wait_changed', 'wait_closed', 'tool_refused', ...verdicts] as const;
/** These keep a turn within one payload. */
const most = { requests: 200, calls: 200, argumentChars: 100_000 };

/** With `tools`, it has their calls and those that needed approval. Nothing for a task that has been pruned. */
export async function readTurnRecord(
  db: Kysely<Database>,
  root: string,
  tools?: string[] | 'all',
): Promise<TurnRecord | undefined> {
  // In this order, the ledger is never older than the ending or the position.
  const task = await db
    .selectFrom('tasks')
    .select(['task_id', 'ending', 'started_at'])
    .where('key', '=', root)
    .executeTakeFirst();
  if (!task) return undefined;
  const log = db.selectFrom('events').select(['position', 'at']).where('root', '=', root);
  const last = await log.orderBy('position', 'desc').limit(1).executeTakeFirst();
  const ending = task.ending ? JSON.parse(task.ending) : undefined;
  const { requests, messages } = await readRequests(db, root);
  const entries = await new Ledger(db).list(root, '', tools ? ['read', 'write'] : ['write']);

  const all = listEffects(entries.filter(({ effect }) => effect === 'write'));
  let room = most.argumentChars;
  const effects = keepMostUrgent(all).map((effect) => {
    room -= JSON.stringify(effect.args ?? '').length;
    return room >= 0 ? effect : { ...effect, args: undefined };
  });
  const asked = new Set(requests.map(({ request }) => 'requestId' in request && request.requestId));
  const wanted = entries.filter(
    ({ tool, requestId, superseded }) =>
      tools && !superseded && (tools === 'all' || tools.includes(tool) || asked.has(requestId)),
  );
  return {
    key: root,
    taskId: task.task_id,
    ending: ending?.status,
    at: new Date(ending?.at ?? last?.at ?? task.started_at).toISOString(),
    position: last?.position ?? 0,
    effects,
    effectsOmitted: all.length - effects.length || undefined,
    requests: requests.slice(-most.requests),
    calls: await placeCalls(db, root, wanted.slice(-most.calls), messages),
  };
}

/** Results and large values go with the task. */
export async function keepTurnRecord(db: Kysely<Database>, root: string): Promise<void> {
  const turn = await readTurnRecord(db, root, 'all');
  if (!turn) return;
  await new Messages(db).keepTurn({
    ...turn,
    ending: turn.ending ?? 'aborted',
    effects: turn.effects.map(({ argsRef: _, ...effect }) => effect),
    requests: turn.requests.map((asked) => ({
      ...asked,
      request: { ...asked.request, argsRef: undefined, planRef: undefined },
    })),
    calls: turn.calls.map(({ output: _, args, ...call }) => (args && 'inline' in args ? { ...call, args } : call)),
  });
}

type Arrival = { id: string; position: number };

async function readRequests(db: Kysely<Database>, root: string): Promise<{ requests: Asked[]; messages: Arrival[] }> {
  const requests = new Map<unknown, Asked>();
  const messages: Arrival[] = [];
  for await (const event of new Events(db).all(root, { types: [...types] })) {
    const { type, data, position, at } = event;
    const id = type === 'task' ? data.messageId : type === 'message' ? data.id : undefined;
    if (id !== undefined) {
      messages.push({ id, position });
      for (const asked of requests.values()) if (asked.request.outcome === 'open') asked.until = id;
    } else if (type === 'waiting' && data.wait) {
      const after = messages.at(-1)?.id;
      requests.set(data.id, { request: { ...data.wait, outcome: 'open', at }, position, after, until: after });
    } else if (type === 'tool_refused') {
      for (const asked of requests.values())
        if (asked.request.kind === 'approval' && asked.request.requestId === data.requestId) asked.wasRefused = true;
    } else {
      const asked = requests.get(data?.id);
      // A controller logs its sub-agents' requests too, and later than they do.
      if (asked?.request.taskId === event.taskId) asked.request = settle(asked.request, event);
    }
  }
  return { requests: [...requests.values()], messages };
}

function settle(request: Asked['request'], event: TaskEvent): Asked['request'] {
  // It follows an approval that is not yet enough.
  if (event.type === 'wait_changed') return { ...event.data.wait, outcome: 'open', at: request.at };
  if (event.type === 'wait_closed') {
    const hasExpired = request.expiresAt !== undefined && request.expiresAt <= event.at;
    return request.outcome === 'open' ? { ...request, outcome: hasExpired ? 'expired' : 'withdrawn' } : request;
  }
  const outcome = verdicts.find((type) => type === event.type);
  if (!outcome) return request;
  const { by, value, withdrawn } = event.data ?? {};
  if (withdrawn) return { ...request, outcome: 'withdrawn' };
  return {
    ...request,
    outcome,
    by: typeof by === 'string' ? by : undefined,
    answer: outcome === 'answered' ? value : undefined,
  };
}

async function placeCalls(
  db: Kysely<Database>,
  root: string,
  entries: LedgerEntry[],
  messages: Arrival[],
): Promise<TurnCall[]> {
  if (entries.length === 0) return [];
  const rows = await db.selectFrom('calls').select(['request_id', 'began']).where('root', '=', root).execute();
  const began = new Map(rows.map((row) => [row.request_id, row.began]));
  return entries.map((entry) => {
    const { requestId, tool, output, effect } = entry;
    const position = began.get(requestId) ?? 0;
    const after = messages.findLast((message) => message.position < position)?.id;
    const doubt = effect === 'write' && isInDoubt(entry);
    return {
      requestId,
      tool,
      status: statusOf(entry),
      isInDoubt: doubt,
      after,
      position,
      args: (entry.pinned ?? entry).args,
      output,
    };
  });
}

function statusOf({ state, effect, reason, awaits }: LedgerEntry): TurnCall['status'] {
  if (state === 'sent' || state === 'retrying' || (state === 'unknown' && awaits && !awaits.expired)) return 'running';
  // A write whose result was refused has still happened.
  return effect === 'read' && (reason || state === 'unknown') ? 'failed' : state;
}
