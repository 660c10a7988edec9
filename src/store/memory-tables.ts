import type { ColumnDefinitionBuilder, Kysely } from 'kysely';
import type { Database } from './schema.js';

/** Whose memory a row is. Tasks without a principal share a scope of their own. */
export interface Owner {
  agent: string;
  principal?: string;
}

export type MemoryTables = {
  turns: { task: string; owner: string; session: string; at: number; summary: string };
  notes: { id: string; owner: string; kind: string; at: number; note: string };
  note_vectors: { note: string; model: string; passages: string; vectors: Uint8Array };
  templates: { id: string; owner: string; status: string; at: number; template: string };
};

export function memoryTables(db: Kysely<Database>): Kysely<MemoryTables> {
  return db.withTables<MemoryTables>() as unknown as Kysely<MemoryTables>;
}

export function ownerKey({ agent, principal }: Owner): string {
  return JSON.stringify([agent, principal ?? null]);
}

export function ownerFrom(key: string): Owner {
  const [agent, principal] = JSON.parse(key);
  return principal === null ? { agent } : { agent, principal };
}

export async function createMemoryTables(db: Kysely<unknown>): Promise<void> {
  const required = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull();
  await db.schema
    .createTable('turns')
    .addColumn('task', 'text', (column) => column.primaryKey())
    .addColumn('owner', 'text', required)
    .addColumn('session', 'text', required)
    .addColumn('at', 'bigint', required)
    .addColumn('summary', 'text', required)
    .execute();
  await db.schema.createIndex('turns_by_session').on('turns').columns(['owner', 'session', 'at']).execute();
  await db.schema
    .createTable('notes')
    .addColumn('id', 'text', (column) => column.primaryKey())
    .addColumn('owner', 'text', required)
    .addColumn('kind', 'text', required)
    .addColumn('at', 'bigint', required)
    .addColumn('note', 'text', required)
    .execute();
  await db.schema.createIndex('notes_by_owner').on('notes').columns(['owner', 'kind', 'at']).execute();
  await db.schema
    .createTable('note_vectors')
    .addColumn('note', 'text', required)
    .addColumn('model', 'text', required)
    .addColumn('passages', 'text', required)
    .addColumn('vectors', 'blob', required)
    .addPrimaryKeyConstraint('vectors_by_model', ['note', 'model'])
    .addForeignKeyConstraint('vectors_of_note', ['note'], 'notes', ['id'], (key) => key.onDelete('cascade'))
    .execute();
  await db.schema
    .createTable('templates')
    .addColumn('id', 'text', (column) => column.primaryKey())
    .addColumn('owner', 'text', required)
    .addColumn('status', 'text', required)
    .addColumn('at', 'bigint', required)
    .addColumn('template', 'text', required)
    .execute();
  await db.schema.createIndex('templates_by_owner').on('templates').columns(['owner', 'at']).execute();
}
