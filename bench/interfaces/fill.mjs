// Gives a store a past, by copying every row that one real turn of a chat has left.
import { sql } from 'kysely';
import { capScope } from '../../dist/platform/digest.js';
import { isPostgres, postgresSchema } from '../../dist/platform/store/database/dialect.js';
import { Notes } from '../../dist/platform/store/memory/notes.js';
import { principalKey, sessionKey } from '../../dist/platform/store/owners.js';

/** Each value of the real turn is replaced in its copies. */
export const original = {
  agent: 'clerk',
  principal: 'first-principal',
  session: 'first-session',
  invoice: 'first-invoice',
  tool: 'pay',
};
export const minute = 60_000;
export const tasksPerPrincipal = 20;
export const turnsPerSession = 5;
/** The oldest tasks alone have the agent "auditor" and the tool "refund". */
export const rareTasks = 10;
const tasksAtOnce = 250;
const tablesByRoot = ['tasks', 'artifacts', 'calls', 'decisions', 'events', 'labels', 'messages'];

const literal = (value) => (typeof value === 'string' ? `'${value.replaceAll("'", "''")}'` : String(value));

/** The task's rows as SQL, by table. */
async function readRows(db, taskId) {
  const { root } = await db.selectFrom('tasks').select('root').where('task_id', '=', taskId).executeTakeFirstOrThrow();
  const requests = db.selectFrom('calls').select('request_id').where('root', '=', root);
  const conditions = {
    ...Object.fromEntries(tablesByRoot.map((table) => [table, ['root', '=', root]])),
    turns: ['task', '=', root],
    reservations: ['request_id', 'in', requests],
    cap_totals: ['scope', '=', capScope('payments', original.principal)],
  };
  const tables = [];
  for (const [table, condition] of Object.entries(conditions)) {
    const rows = await db
      .selectFrom(table)
      .selectAll()
      .where(...condition)
      .execute();
    if (rows.length === 0) continue;
    const inOrder = rows.toSorted((a, b) => a.position - b.position).map(({ position: _, ...row }) => row);
    const values = inOrder.map((row) => `(${Object.values(row).map(literal)})`).join();
    tables.push({ table, columns: Object.keys(inOrder[0]), values });
  }
  return tables;
}

/** Returns a function that turns the original's SQL into that of a copy. */
function copier(taskId, { number, age, agent, principal, session, tool }) {
  const replacements = {
    [taskId]: `old-${number}`,
    [original.agent]: agent,
    [original.principal]: principal,
    [original.session]: session,
    [original.invoice]: `INV-${number}`,
    [original.tool]: tool,
    [principalKey(original.principal)]: principalKey(principal),
    [sessionKey(original)]: sessionKey({ agent, principal, session }),
    [capScope('payments', original.principal)]: capScope('payments', principal),
  };
  // Digests are scattered over their indexes, so the copies' are too.
  const prefix = (Math.imul(number, 2654435761) >>> 0).toString(16).padStart(8, '0');
  const replace = (found) =>
    replacements[found] ?? (found.length === 13 ? String(found - age) : prefix + found.slice(prefix.length));
  const names = [taskId, ...Object.values(original)].join('|');
  const pattern = new RegExp(`\\b(?:${names}|[0-9a-f]{32}|\\d{13})\\b`, 'g');
  return (text) => text.replace(pattern, replace);
}

/** The oldest first, a minute apart. The latest are the turns of the `sessions` of "ann", given by name and length. */
function listCopies(count, sessions) {
  const customers = Array.from({ length: count }, (_, index) => ({
    principal: `customer-${Math.floor(index / tasksPerPrincipal)}`,
    session: `chat-${Math.floor(index / turnsPerSession)}`,
    ...(index < rareTasks && { agent: 'auditor', tool: 'refund' }),
  }));
  const turns = Object.entries(sessions).flatMap(([session, length]) =>
    Array.from({ length }, () => ({ principal: 'ann', session })),
  );
  return [...customers, ...turns].map((copy, number, { length }) => ({
    ...original,
    ...copy,
    number,
    age: (length - number) * minute,
  }));
}

export async function fill(store, taskId, count, sessions) {
  const { db } = store;
  const schema = isPostgres(db) ? [postgresSchema] : [];
  const [tables, copies] = [await readRows(db, taskId), listCopies(count, sessions)];
  for (let from = 0; from < copies.length; from += tasksAtOnce) {
    const copiers = copies.slice(from, from + tasksAtOnce).map((copy) => copier(taskId, copy));
    await db.transaction().execute(async (transaction) => {
      for (const { table, columns, values } of tables) {
        const rows = copiers.map((copy) => copy(values));
        // A principal's tasks share the total of their cap.
        await sql`insert into ${sql.id(...schema, table)} (${sql.raw(columns.join())}) values ${sql.raw(rows.join())}
          on conflict do nothing`.execute(transaction);
      }
    });
  }
  const notes = new Notes(store);
  for (let customer = 0; customer < count / tasksPerPrincipal; customer += 1) {
    const drafts = Array.from({ length: tasksPerPrincipal }, (_, index) => ({
      kind: 'preference',
      subject: `subject ${index}`,
      text: `Send the receipt of order ${index} by mail.`,
    }));
    await notes.put({ agent: 'clerk', principal: `customer-${customer}` }, Date.now(), drafts);
  }
  // The reads must not pay for the fill's housekeeping, and Postgres gathers its statistics within a minute or so.
  await sql.raw(isPostgres(db) ? 'analyze' : 'pragma wal_checkpoint(truncate)').execute(db);
}
