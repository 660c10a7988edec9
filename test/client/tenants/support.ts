export async function listed(ynuo, filter = {}) {
  const tasks = [];
  for await (const task of ynuo.list(filter)) tasks.push(task);
  return tasks;
}

export const listedIds = async (ynuo, filter) => (await listed(ynuo, filter)).map(({ id }) => id).sort();

/** Every table's rows, as sorted lines of JSON. */
export async function dumpOf({ db }) {
  const dump = {};
  for (const { name, schema } of await db.introspection.getTables()) {
    // Only Postgres has them in a table, which changes all the time.
    if (name === 'leases') continue;
    const rows = await (schema ? db.withSchema(schema) : db).selectFrom(name).selectAll().execute();
    dump[name] = rows.map((row) => JSON.stringify(row)).sort();
  }
  return dump;
}

/** Every run that Temporal lists, with the bytes of its history and its entry in the list. */
export async function runsOf(temporal) {
  const runs = [];
  for await (const { workflowId, runId, memo } of temporal.workflow.list()) {
    const history = await temporal.workflow.getHandle(workflowId, runId).fetchHistory();
    const text = Buffer.from(history.constructor.encode(history).finish()).toString() + JSON.stringify(memo);
    runs.push({ workflowId, runId, text });
  }
  return runs;
}
