import { type Kysely, sql } from 'kysely';
import type { UsageFilter } from '../../../core/contracts/controls.js';
import type { Usage } from '../../../core/task.js';
import type { UsageTotals } from '../../../core/tenants.js';
import { digest } from '../../digest.js';
import { underPath } from '../database/dialect.js';
import { type Owner, ownerFrom, principalKey } from '../owners.js';
import type { Database } from '../schema.js';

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

// A root task's sums come from its model replies until it is pruned, and from `pruned_tasks` afterwards.

export type OwnerUsage = Owner & UsageTotals;

const figures = ['model_calls', 'input_tokens', 'cached_input_tokens', 'output_tokens', 'cost'] as const;

/** One row for each root task, with what its sub-agents have spent. Grouped by key alone, SQLite would scan all tasks. */
export function spendingOfTrees(db: Kysely<Database>) {
  return db
    .selectFrom('tasks')
    .leftJoin('decisions', 'decisions.root', 'tasks.key')
    .whereRef('tasks.key', '=', 'tasks.root')
    .groupBy(['tasks.started_at', 'tasks.key'])
    .select(({ fn }) => [
      fn.count<number>('decisions.key').as('model_calls'),
      fn.coalesce(fn.sum<number | null>('input_tokens'), sql.lit(0)).as('input_tokens'),
      fn.coalesce(fn.sum<number | null>('cached_input_tokens'), sql.lit(0)).as('cached_input_tokens'),
      fn.coalesce(fn.sum<number | null>('output_tokens'), sql.lit(0)).as('output_tokens'),
      fn.sum<number | null>('cost').as('cost'),
    ]);
}

/** The sums of the root tasks that started in the period, for each principal and agent. */
export async function usageByOwner(db: Kysely<Database>, filter: UsageFilter): Promise<OwnerUsage[]> {
  const { principal, agent, since = 0, until = Number.MAX_SAFE_INTEGER } = filter;
  const whose = principal === undefined ? sql`` : sql`principal = ${principalKey(principal)} and`;
  const chosen = sql<boolean>`${whose} started_at >= ${since} and started_at < ${until}`;
  // One statement, so that a task which is being pruned counts once.
  const trees = spendingOfTrees(db)
    .select('owner')
    .where('dry_run', 'is', null)
    .where(chosen)
    // A principal or a start of the period has a better index.
    .$if(agent !== undefined && principal === undefined && since === 0, (tasks) =>
      tasks.where('agent', '=', agent ?? '').where('listed_at', 'is not', null),
    )
    .unionAll(db.selectFrom('pruned_tasks').select(figures).select('owner').where(chosen));
  const rows = await db
    .selectFrom(trees.as('trees'))
    .select(({ fn }) => [
      'owner',
      fn.countAll<number>().as('tasks'),
      fn.sum<number>('model_calls').as('modelCalls'),
      fn.sum<number>('input_tokens').as('inputTokens'),
      fn.sum<number>('output_tokens').as('outputTokens'),
      fn.sum<number>('cached_input_tokens').as('cached'),
      fn.sum<number | null>('cost').as('cost'),
    ])
    .groupBy('owner')
    .execute();
  return rows
    .map(({ owner, cached, cost, ...sums }) => ({
      ...ownerFrom(owner),
      ...sums,
      ...(cached > 0 && { cachedInputTokens: cached }),
      ...(cost !== null && { cost }),
    }))
    .filter((row) => agent === undefined || row.agent === agent);
}
