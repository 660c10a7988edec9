// Halts, and the tasks that wait for one to be lifted or for a key to come out of doubt.
import type { Kysely } from 'kysely';
import type { Halt, Obstacle, OperatorNote, Waiters } from '../../../core/contracts/controls.js';
import { YnuoError } from '../../../core/errors.js';
import { asSentence } from '../../../core/json.js';
import { quote } from '../../../core/suggest.js';
import { statement, takeLock, withLock } from '../database/dialect.js';
import { appendRow } from '../log/events.js';
import { principalKey } from '../owners.js';
import type { Database } from '../schema.js';
import type { TaskRecord } from '../tasks/tasks.js';

/** What a halt can name of a call. A sub-agent has its controllers' names too, and a fallback those of its tools. */
export interface HaltTarget {
  agents: string[];
  tools: string[];
  principal?: string;
}

/** Claims share it and a new halt takes it alone, so no claim that has missed the halt commits after it. */
const haltLock = 'halts';
/** Each claim reads them all. */
const maxHalts = 1_000;

const selectHalts = statement((db) =>
  db.selectFrom('halts').select('halt').where('halt', 'is not', null).orderBy('at'),
);

export async function listHalts(db: Kysely<Database>): Promise<Halt[]> {
  return (await selectHalts(db, {})).map(({ halt }) => JSON.parse(halt as string));
}

export async function findHalt(db: Kysely<Database>, target: HaltTarget): Promise<Obstacle | undefined> {
  const halt = (await listHalts(db)).find(
    ({ agent, tool, principal = target.principal }) =>
      (agent === undefined || target.agents.includes(agent)) &&
      (tool === undefined || target.tools.includes(tool)) &&
      principal === target.principal,
  );
  if (!halt) return undefined;
  const message = `Writes are halted: ${asSentence(halt.reason)} They go on when ${halt.id} is lifted.`;
  return { on: halt.id, reason: { code: 'halted', message } };
}

export async function findHaltForClaim(
  transaction: Kysely<Database>,
  target: HaltTarget,
): Promise<Obstacle | undefined> {
  await takeLock(transaction, haltLock, { shared: true });
  return findHalt(transaction, target);
}

/** An entry of the audit that belongs to no task. It lies with the principal that it names, for `erase`. */
export async function logForStore(
  transaction: Kysely<Database>,
  { key, type, principal, ...entry }: { key: string; type: string; principal?: string; message: string; data: object },
): Promise<void> {
  await appendRow(transaction, { root: principalKey(principal), path: '', taskId: '' }, key, type, entry);
}

export function addHalt(db: Kysely<Database>, given: Omit<Halt, 'at'>): Promise<Halt> {
  return withLock(db, haltLock, async (transaction) => {
    if ((await listHalts(transaction)).length >= maxHalts)
      throw new YnuoError(
        'too_many_halts',
        `${maxHalts} halts are in force. Lift some, and put a wider one in their place.`,
      );
    const { id, principal, by = 'An operator', reason } = given;
    const at = Date.now();
    const halt = { ...given, at: new Date(at).toISOString() };
    await transaction
      .insertInto('halts')
      .values({ id, at, halt: JSON.stringify(halt) })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    await logForStore(transaction, {
      key: id,
      type: 'halt',
      principal,
      message: `${by} halted writes: ${reason}`,
      data: halt,
    });
    return halt;
  });
}

export async function liftHalt(db: Kysely<Database>, { id, ...note }: OperatorNote & { id: string }): Promise<Waiters> {
  await withLock(db, haltLock, async (transaction) => {
    const row = await transaction.selectFrom('halts').select('halt').where('id', '=', id).executeTakeFirst();
    if (!row)
      throw new YnuoError('unknown_halt', `There is no halt ${quote(id)}. \`ynuo halts\` lists those in force.`);
    if (row.halt === null) return;
    const { agent, tool, principal }: Halt = JSON.parse(row.halt);
    await transaction.updateTable('halts').set({ halt: null }).where('id', '=', id).execute();
    const message = `${note.by ?? 'An operator'} lifted ${id}.`;
    const data = { id, agent, tool, principal, ...note };
    await logForStore(transaction, { key: `lift:${id}`, type: 'lift', principal, message, data });
  });
  return takeWaiters(db, [id]);
}

/** Call it after the obstacles are gone. A task notes that it waits before it looks, so one of the two sees the other. */
export async function takeWaiters(db: Kysely<Database>, obstacles: string[]): Promise<Waiters> {
  if (obstacles.length === 0) return [];
  const rows = await db.deleteFrom('waiters').where('obstacle', 'in', obstacles).returningAll().execute();
  return rows.map(({ task_id: taskId, namespace }) => ({ taskId, namespace }));
}

/** Gives those of the obstacles that still stand. */
export async function awaitObstacles(db: Kysely<Database>, task: TaskRecord, obstacles: string[]): Promise<string[]> {
  const { root, taskId, namespace } = task;
  await db
    .insertInto('waiters')
    .values(obstacles.map((obstacle) => ({ obstacle, root, task_id: taskId, namespace })))
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  const doubts = db
    .selectFrom('reservations')
    .select('scope')
    .where('scope', 'in', obstacles)
    .where('in_doubt', '=', 1);
  const standing = [
    ...(await listHalts(db)).map(({ id }) => id),
    ...(await doubts.execute()).map(({ scope }) => scope),
  ];
  return obstacles.filter((obstacle) => standing.includes(obstacle));
}
