// How each worker fares with each model, so that the workers of a store share its provider's limit.
import type { Kysely } from 'kysely';
import type { Database } from '../schema.js';

export type ModelLoad = Database['model_loads'];

const timeKept = 3_600_000;

export function loadsOfOthers(db: Kysely<Database>, model: string, worker: string): Promise<ModelLoad[]> {
  return db.selectFrom('model_loads').selectAll().where('model', '=', model).where('worker', '!=', worker).execute();
}

export async function saveLoad(db: Kysely<Database>, load: ModelLoad): Promise<void> {
  await db
    .insertInto('model_loads')
    .values(load)
    .onConflict((conflict) => conflict.columns(['model', 'worker']).doUpdateSet(load))
    .execute();
  await db
    .deleteFrom('model_loads')
    .where('at', '<', load.at - timeKept)
    .execute();
}
