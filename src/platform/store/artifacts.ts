import type { Kysely } from 'kysely';
import { LRUCache } from 'lru-cache';
import type { Value } from '../../core/contracts/values.js';
import { YnuoError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import { digestText } from '../digest.js';
import type { Database } from './schema.js';

/** Values too large for a history. An artifact never changes, and belongs to one root task. */
export class Artifacts {
  // Every item of a forEach reads the same list, which must not be parsed again each time.
  private readonly parsed = new LRUCache<string, { value: Json }>({ max: 5_000, maxSize: ceilings.resultBytes });

  constructor(private readonly db: Kysely<Database>) {}

  async put(root: string, value: unknown): Promise<string> {
    return this.putJson(root, JSON.stringify(value ?? null));
  }

  /** The result is shared with other readers: copy it before changing it. */
  async get<T = Json>(ref: string): Promise<T> {
    const cached = this.parsed.get(ref);
    if (cached) return cached.value as T;
    const json = await this.getJson(ref);
    const value: Json = JSON.parse(json);
    this.parsed.set(ref, { value }, { size: json.length });
    return value as T;
  }

  /** With `root`, another task's artifact counts as missing. */
  async getJson(ref: string, root?: string): Promise<string> {
    const row = await this.db.selectFrom('artifacts').selectAll().where('ref', '=', ref).executeTakeFirst();
    if (row && (root === undefined || row.root === root)) return row.json;
    throw new YnuoError(
      'artifact_missing',
      `The task has no value "${ref}" in this store. Check the reference, and YNUO_DATABASE_URL or YNUO_HOME.`,
    );
  }

  /** The value itself where it is small, and otherwise a reference to it. */
  async save(root: string, value: unknown, inlineBytes: number = ceilings.inlineBytes): Promise<Value> {
    const json = JSON.stringify(value ?? null);
    const bytes = Buffer.byteLength(json);
    return bytes <= inlineBytes ? { inline: JSON.parse(json) } : { ref: await this.putJson(root, json), bytes };
  }

  async load(value: Value): Promise<Json> {
    return 'inline' in value ? value.inline : this.get(value.ref);
  }

  clearCache(): void {
    this.parsed.clear();
  }

  private async putJson(root: string, json: string): Promise<string> {
    const ref = digestText(root + json);
    await this.db
      .insertInto('artifacts')
      .values({ ref, root, json })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    return ref;
  }
}
