import type { Kysely } from 'kysely';
import type { Usage } from '../../core/task.js';
import { digest } from '../digest.js';
import { underPath } from './dialect.js';
import type { Database } from './schema.js';

interface Decision<Reply> {
  key: string;
  root: string;
  path: string;
  role: string;
  reply: Reply;
  inputTokens: number;
  cachedInputTokens?: number;
  outputTokens: number;
  cost?: number;
}

/** Model replies by position and input, so that a retry or reset takes the same path and pays nothing twice. */
export class Decisions {
  constructor(private readonly db: Kysely<Database>) {}

  async get<Reply>(key: string): Promise<Reply | undefined> {
    const row = await this.db.selectFrom('decisions').select('reply').where('key', '=', key).executeTakeFirst();
    return row && JSON.parse(row.reply);
  }

  /** Returns the stored reply. If two attempts race, the first one's is kept, and the other is counted too. */
  async put<Reply>(decision: Decision<Reply>): Promise<Reply> {
    const { reply, inputTokens, cachedInputTokens = 0, outputTokens, cost, ...place } = decision;
    const row = {
      ...place,
      reply: JSON.stringify(reply),
      input_tokens: Math.round(inputTokens),
      cached_input_tokens: Math.round(cachedInputTokens),
      output_tokens: Math.round(outputTokens),
      cost: cost ?? null,
    };
    const insert = (values: typeof row): Promise<{ reply: string }> =>
      this.db
        .insertInto('decisions')
        .values(values)
        .onConflict((conflict) => conflict.column('key').doUpdateSet({ key: values.key }))
        .returning('reply')
        .executeTakeFirstOrThrow();
    const kept = await insert(row);
    // A reply includes its latency, so the same text is the same call, saved again after an outage.
    if (kept.reply !== row.reply)
      await insert({ ...row, key: digest(row.key, row.reply), role: 'unused', reply: 'null' });
    return JSON.parse(kept.reply);
  }

  /** What the task at `path` and its sub-agents have spent. */
  async usage(root: string, path: string): Promise<Usage> {
    const total = await this.db
      .selectFrom('decisions')
      .select(({ fn }) => [
        fn.countAll<number>().as('calls'),
        fn.sum<number | null>('input_tokens').as('input'),
        fn.sum<number | null>('cached_input_tokens').as('cached'),
        fn.sum<number | null>('output_tokens').as('output'),
        fn.sum<number | null>('cost').as('cost'),
      ])
      .where('root', '=', root)
      .where(underPath(path))
      .executeTakeFirstOrThrow();
    return {
      modelCalls: total.calls,
      inputTokens: total.input ?? 0,
      ...(total.cached ? { cachedInputTokens: total.cached } : {}),
      outputTokens: total.output ?? 0,
      ...(total.cost !== null && { cost: total.cost }),
    };
  }
}
