// A root task's sums come from its model replies until it is pruned, and from `pruned_tasks` afterwards.
import { type Kysely, sql } from 'kysely';
import type { UsageFilter } from '../../core/contracts/tenants.js';
import type { UsageTotals } from '../../core/tenants.js';
import { type Owner, ownerFrom, principalKey } from './owners.js';
import type { Database } from './schema.js';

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
