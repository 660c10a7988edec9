import type { Kysely } from 'kysely';

export async function createMemoryTables(_db: Kysely<unknown>): Promise<void> {}
