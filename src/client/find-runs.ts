// The server narrows a list where it can, and the caller checks each run that is left.
import type { Client, WorkflowExecutionInfo } from '@temporalio/client';
import { searchAttributes } from '../core/names.js';
import { listRuns } from './list-runs.js';
import { grpcCodeOf, invalidArgument } from './outages.js';

/** A memo may have 160 KB, and one reply of the server 4 MB by default. */
const pageSize = 100;
/** A query has no parameters, and what an escape means is up to the server's database. Other values stay out of it. */
const plainValue = /^[\p{L}\p{N}_@.:+/|=# -]{1,120}$/u;

/** The condition that a field has one of the values, or none where one of them can't be written into a query. */
export function isOneOf(field: string, values: (string | undefined)[]): string[] {
  if (!values.every((value) => value !== undefined && plainValue.test(value))) return [];
  return [`${field} IN (${values.map((value) => `'${value}'`).join(', ')})`];
}

/** The runs of tasks that meet the conditions, without those that the search attributes show to be somebody else's. */
export async function* candidateRuns(
  client: Client,
  conditions: string[],
  owner: { principal?: string; agent?: string },
): AsyncGenerator<WorkflowExecutionInfo> {
  const { agent, principal } = searchAttributes;
  const matches = [...isOneOf(principal.name, [owner.principal]), ...isOneOf(agent.name, [owner.agent])];
  if (matches.length > 0) {
    // A task lacks the attributes until it has begun, and for good if it began before they were registered.
    const narrowed = [...conditions, `((${matches.join(' AND ')}) OR ${agent.name} IS NULL)`];
    let isAccepted = false;
    try {
      for await (const run of listRuns(client, narrowed.join(' AND '), pageSize)) {
        isAccepted = true;
        yield run;
      }
      return;
    } catch (error) {
      if (isAccepted || grpcCodeOf(error) !== invalidArgument) throw error;
    }
  }
  yield* listRuns(client, conditions.join(' AND '), pageSize);
}
