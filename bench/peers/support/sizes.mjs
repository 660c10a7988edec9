import { DatabaseSync } from '@photostructure/sqlite';
import { Client, Connection } from '@temporalio/client';
import { query } from '../../support/postgres.mjs';

/** The pages in use, whether they are in the file or still in its write-ahead log. */
export function databaseBytes(file) {
  const database = new DatabaseSync(file, { readOnly: true });
  const pragma = (name) => database.prepare(`PRAGMA ${name}`).get()[name];
  try {
    return (pragma('page_count') - pragma('freelist_count')) * pragma('page_size');
  } finally {
    database.close();
  }
}

/** Tables and indexes, after Postgres has compressed large values. */
export async function postgresBytes(url) {
  const [{ size }] = await query(url, 'select pg_database_size(current_database()) as size');
  return Number(size);
}

/** The size of each run's history, as the server counts it against its limits. */
export async function historySizes(address, workflowId) {
  const connection = await Connection.connect({ address });
  const { workflowService: service } = connection;
  const runs = [];
  try {
    let runId;
    do {
      const run = { namespace: 'default', execution: { workflowId, runId } };
      const { workflowExecutionInfo: info } = await service.describeWorkflowExecution(run);
      runs.push({ bytes: Number(info.historySizeBytes), events: Number(info.historyLength) });
      const { history } = await service.getWorkflowExecutionHistory({ ...run, maximumPageSize: 1 });
      runId = history.events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
    } while (runId);
    return runs;
  } finally {
    await connection.close();
  }
}

/** The events of a workflow's latest run. */
export async function historyEvents(address, workflowId) {
  const connection = await Connection.connect({ address });
  const history = new Client({ connection }).workflow.getHandle(workflowId).fetchHistory();
  return (await history.finally(() => connection.close())).events;
}
