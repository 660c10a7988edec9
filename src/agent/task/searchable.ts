import { Context } from '@temporalio/activity';
import { LRUCache } from 'lru-cache';
import { searchAttributes } from '../../core/names.js';
import type { Runtime } from '../../runtime/task-context.js';

const probeTimeout = 3_000;
const answers = new LRUCache<Runtime, Promise<boolean>>({ max: 100, ttl: 60_000 });

/** Whether the namespace has Ynuo's search attributes. A workflow that sets one which it lacks can't go on. */
export function isSearchable(runtime: Runtime): Promise<boolean> {
  const answer = answers.get(runtime) ?? probe().catch(() => false);
  answers.set(runtime, answer, { noUpdateTTL: true });
  return answer;
}

/** By a query, because Temporal Cloud doesn't let a worker list the attributes. */
async function probe(): Promise<boolean> {
  const { client } = Context.current();
  const query = Object.values(searchAttributes).map(({ name }) => `${name} = 'none'`);
  await client.withDeadline(Date.now() + probeTimeout, () => client.workflow.count(query.join(' AND ')));
  return true;
}
